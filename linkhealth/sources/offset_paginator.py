"""Reads a list that is paged by position, and trusts nothing that the server says but its total.

A page may be capped, short, empty or refused, so each starts where the entries that really came end. The list is
whole when as many distinct identifiers have come as the server ever said that it has.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from linkhealth.domain.reasons import Reason
from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord
from linkhealth.sources.client import FetchError

PAGE_SIZE = 100
MOST_IN_VAIN = 20  # pages in a row that bring nothing new

_PASSES = ((PAGE_SIZE, False), (PAGE_SIZE, True), (37, False))  # size, and backwards: each cuts the list elsewhere
_SMALL_PAGE = 10
_GOOD_PAGES_BEFORE_GROWTH = 3


class PageEntry(NamedTuple):
    """One place in the list."""

    identifier: str
    records: list[RawRecord]


@dataclass(frozen=True, slots=True)
class OffsetPage:
    entries: list[PageEntry]
    total: int


class RefusedError(InputError):
    """The server answered, but not with a page."""


Fetch = Callable[[int, int, bool], OffsetPage]  # from this offset, this many, and whether backwards


class OffsetPaginator:
    def __init__(self, fetch: Fetch, total: int) -> None:
        self.total = total
        self.is_cut_off = False  # the server lets us see only a part of the list
        self._fetch = fetch
        self._seen: set[int] = set()  # hashes, which are smaller
        self._largest = PAGE_SIZE
        self._has_changed = False  # then some that we have counted may be gone, and stand in for others
        self._was_clean = False  # the last pass brought every entry, and none moved meanwhile
        self._refused = 0  # entries, in this pass
        self._end_refused = False  # which may be a limit on paging, and no fault of the last entry
        self._complaint = ""

    def records(self) -> Iterator[RawRecord]:
        """Each once. Afterwards, see `shortfall`."""
        for size, backwards in _PASSES:
            before = self.count
            yield from self._pass(size, backwards)
            if self.is_cut_off or self.count == before or self._is_accounted_for:
                break
        if self.total and not self.shortfall:
            self._look_at_far_end()

    @property
    def count(self) -> int:
        return len(self._seen)

    def has(self, identifier: str) -> bool:
        return hash(identifier) in self._seen

    @property
    def shortfall(self) -> str:
        """Why the list may not be whole; empty if it is."""
        count = self.count
        if count > self.total:
            return f"{count:,} records came where it counts {self.total:,}, so it changed meanwhile or caps its total"
        if count == self.total and not self.is_cut_off:
            return "it kept changing while it was read" if self._has_changed and not self._was_clean else ""
        came = f"only {count:,} of its {self.total:,} records came" if count < self.total else f"{count:,} records came"
        cause = ", and it will give no more" if self.is_cut_off else ""
        return came + cause + (f" ({self._complaint})" if self._complaint else "")

    @property
    def _is_accounted_for(self) -> bool:
        """Whether another pass would be in vain."""
        if self.count >= self.total:
            return self._was_clean
        return self.count + self._refused >= self.total and not self._end_refused

    def _pass(self, full_size: int, backwards: bool) -> Iterator[RawRecord]:
        passed: set[int] = set()
        offset = overlap = in_vain = good_pages = self._refused = 0
        size, total, may_have_shifted, self._was_clean = full_size, None, False, False
        while total is None or offset < total:
            # Each page repeats the last entry of the one before, which shows whether the list has shifted.
            size = min(size, self._largest, size if total is None else total - offset + overlap)
            overlap = overlap if size > 1 else 0
            batch = self._try(offset - overlap, size, backwards)
            entries = batch.entries if batch else []
            if batch and (entries or total is None):  # a server that has lost its index says 0
                total = max(batch.total, offset - overlap + len(entries))
                self._has_changed |= total != self.total
                self.total = max(self.total, total)
            if not entries and size > 1:  # halve the page, to close in on a record that spoils it
                size, good_pages = size // 2, 0
                continue
            marks = _marks(entries)
            may_have_shifted |= offset > 0 and not (overlap and marks and marks[0] in passed)
            self._end_refused = not entries
            if not entries:
                self._refused += 1
            elif size == 1 and in_vain:
                size = full_size
            elif (good_pages := good_pages + 1) >= _GOOD_PAGES_BEFORE_GROWTH:
                size, good_pages = min(2 * size, full_size), 0
            in_vain = in_vain + 1 if passed.issuperset(marks) else 0
            if in_vain >= MOST_IN_VAIN:
                self.is_cut_off = True
                return
            passed.update(marks)
            offset, overlap = offset - overlap + (len(entries) or 1), int(len(entries) > overlap)
            new = {entry.identifier for mark, entry in zip(marks, entries, strict=True) if mark not in self._seen}
            self._seen.update(marks)
            for entry in dict(zip(marks, entries, strict=True)).values():
                if entry.identifier in new:
                    yield from entry.records
        self._was_clean = not may_have_shifted and len(passed) >= total > 0

    def _look_at_far_end(self) -> None:
        """If the total is capped, the last record is one that we have not seen."""
        complaint, batch = self._complaint, self._try(0, 1, True)
        self._complaint = complaint
        if batch and batch.entries and hash(batch.entries[0].identifier) not in self._seen:
            self.is_cut_off = batch.total <= self.total  # or else it was added just now

    def _try(self, offset: int, size: int, backwards: bool) -> OffsetPage | None:
        try:
            return self._fetch(offset, size, backwards)
        except FetchError as error:
            is_too_much = error.reason in (Reason.TIMEOUT, Reason.TOO_LARGE) or error.status == 504
            if is_too_much and size > _SMALL_PAGE:
                self._largest = size // 2
            elif not error.is_about_request:
                raise
            self._complaint = str(error)
        except RefusedError as error:
            self._complaint = str(error)
        return None


def _marks(entries: list[PageEntry]) -> list[int]:
    """Two records may share an identifier. Sorted by it, and as pages overlap, they meet on some page."""
    forms: dict[str, list[PageEntry]] = defaultdict(list)
    for entry in entries:
        if entry not in forms[entry.identifier]:
            forms[entry.identifier].append(entry)
    places = (forms[entry.identifier].index(entry) for entry in entries)
    return [hash((entry.identifier, n) if n else entry.identifier) for entry, n in zip(entries, places, strict=True)]
