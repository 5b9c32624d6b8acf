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
from linkhealth.sources.failures import MAX_IDLE_PAGES

PAGE_SIZE = 100

_PASSES = ((100, False), (100, True), (37, False))  # percent of a page, and backwards: each cuts the list elsewhere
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
    def __init__(self, fetch: Fetch, total: int, page_size: int = PAGE_SIZE) -> None:
        self.total = total
        self.is_cut_off = False  # the server lets us see only a part of the list
        self._fetch = fetch
        self._seen: set[int] = set()  # hashes of identifiers, to save memory
        self._page_size = self._largest = page_size
        self._has_changed = False  # if the list changed, deleted entries may be counted in place of others
        self._was_clean = False  # the last pass brought every entry, and none moved meanwhile
        self._refused = 0  # how many entries the server refused in this pass
        self._end_refused = False  # a refused last entry may only show a limit on paging
        self._last_error = ""

    def records(self) -> Iterator[RawRecord]:
        """Yield each record once. Afterwards, `shortfall` says whether all came."""
        for percent, backwards in _PASSES:
            before = self.count
            yield from self._pass(self._page_size * percent // 100, backwards)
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
        return came + cause + (f" ({self._last_error})" if self._last_error else "")

    @property
    def _is_accounted_for(self) -> bool:
        """Whether another pass could bring nothing more."""
        if self.count >= self.total:
            return self._was_clean
        return self.count + self._refused >= self.total and not self._end_refused

    def _pass(self, full_size: int, backwards: bool) -> Iterator[RawRecord]:
        passed: set[int] = set()
        offset = overlap = idle_pages = good_pages = self._refused = 0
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
            digests = _digests(entries)
            may_have_shifted |= offset > 0 and not (overlap and digests and digests[0] in passed)
            self._end_refused = not entries
            if not entries:
                self._refused += 1
            elif size == 1 and idle_pages:
                size = full_size
            elif (good_pages := good_pages + 1) >= _GOOD_PAGES_BEFORE_GROWTH:
                size, good_pages = min(2 * size, full_size), 0
            idle_pages = idle_pages + 1 if passed.issuperset(digests) else 0
            if idle_pages >= MAX_IDLE_PAGES:
                self.is_cut_off = True
                return
            passed.update(digests)
            offset, overlap = offset - overlap + (len(entries) or 1), int(len(entries) > overlap)
            new = {entry.identifier for digest, entry in zip(digests, entries, strict=True) if digest not in self._seen}
            self._seen.update(digests)
            for entry in dict(zip(digests, entries, strict=True)).values():
                if entry.identifier in new:
                    yield from entry.records
        self._was_clean = not may_have_shifted and len(passed) >= total > 0

    def _look_at_far_end(self) -> None:
        """If the total is capped, the last record is one that we have not seen."""
        last_error, batch = self._last_error, self._try(0, 1, True)
        self._last_error = last_error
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
            self._last_error = str(error)
        except RefusedError as error:
            self._last_error = str(error)
        return None


def _digests(entries: list[PageEntry]) -> list[int]:
    """A hash for each entry. Two that share an identifier get different ones: they meet on a page, as pages overlap."""
    forms: dict[str, list[PageEntry]] = defaultdict(list)
    for entry in entries:
        if entry not in forms[entry.identifier]:
            forms[entry.identifier].append(entry)
    places = (forms[entry.identifier].index(entry) for entry in entries)
    return [hash((entry.identifier, n) if n else entry.identifier) for entry, n in zip(entries, places, strict=True)]
