"""Reads all records of a CSW, even one that caps the results of any one search."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from owslib import fes

from linkhealth.domain import ogc
from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord
from linkhealth.sources.client import Client, Fetched, FetchError
from linkhealth.sources.csw.client import DUBLIN_CORE, IDENTIFIER, Csw, Dialect
from linkhealth.sources.events import HarvestError, HarvestEvent, RecordTotal
from linkhealth.sources.offset_paginator import PAGE_SIZE, OffsetPaginator

_DIALECTS = [Dialect(posts, sorts) for posts in (True, False) for sorts in (True, False)]
_ROUND = 1000  # where we cannot test a total, a multiple of this is taken for a cap
_MOST_BRANCHES = 200  # of one prefix
_LONGEST_PREFIX = 200
_ADVICE = "read it in parts, with filters"


def harvest_csw(client: Client, capabilities: Fetched) -> Iterator[HarvestEvent]:
    wanted = _filter_in(client.location) | client.source.filter
    cql = wanted.pop("cql", None)
    if cql and wanted:
        raise InputError("its filter should be either cql or fields, not both")
    conditions = [
        _like(name, value) if "*" in value else fes.PropertyIsEqualTo(name, value) for name, value in wanted.items()
    ]
    csw = Csw(client, capabilities, cql)
    total = _agree_on_dialect(csw, conditions)
    yield RecordTotal(total)
    given: set[int] = set()
    search = _Search(csw, conditions, can_split=not cql)
    for event in search.read("", total):
        if isinstance(event, HarvestError):
            yield event
        elif (digest := hash(repr(event))) not in given:  # the parts of a split search may overlap
            given.add(digest)
            yield event
            if len(given) > total:
                yield RecordTotal(len(given))
    if search.was_split and csw.count(conditions) < total:  # then the counts of its parts prove nothing
        yield HarvestError("it lost records while it was being read")


def _filter_in(location: str) -> dict[str, str]:
    """The filter in a location that is a GetRecords request."""
    query = ogc.parameters(location)
    if query.get("constraint", "").lstrip().startswith("<"):
        raise InputError("a constraint in XML cannot be part of a location; give it as the source's filter")
    return {"cql": query["constraint"]} if query.get("constraint") else {}


def _agree_on_dialect(csw: Csw, conditions: Sequence[Any]) -> int:
    """Find a dialect that works, and count the records. Some servers cannot sort, and some firewalls refuse POST."""
    refusals: list[InputError] = []
    for dialect in _DIALECTS:
        csw.dialect = dialect
        try:
            return csw.count(conditions)
        except InputError as error:
            _raise_unless_refusal(error)
            refusals.append(error)
    raise refusals[0]


class _Search:
    """A search that the server caps is split by how identifiers start.

    The parts are "starts with a", "starts with b" and so on, and last "starts with none of those". So they cover the
    whole whatever the identifiers are and however the server orders them. GeoNetwork 4 cannot compare texts by order.
    """

    def __init__(self, csw: Csw, conditions: Sequence[Any], can_split: bool) -> None:
        self.was_split = False
        self._csw = csw
        self._conditions = conditions
        self._can_split = can_split
        self._largest_true = 0  # no total up to this one can be a cap
        self._window = math.inf  # how far the server lets us page, once we have found out

    def read(self, prefix: str, total: int) -> Iterator[RawRecord | HarvestError]:
        """Yield all records whose identifiers start with the prefix."""
        rest = [*self._conditions, *([_starts(prefix)] if prefix else [])]
        branches: list[str] = []
        while total:
            paginator = OffsetPaginator(partial(self._csw.page, rest), total)
            is_capped = total > self._window or self._is_capped(rest, total)
            if not is_capped:
                yield from paginator.records()
                if not paginator.is_cut_off:
                    if missed := self._missed(rest, paginator):
                        yield from map(self._in_best_form, missed)
                    elif paginator.shortfall:
                        yield HarvestError(paginator.shortfall)
                    elif is_capped is None and total % _ROUND == 0:
                        yield HarvestError(f"it gave exactly {total:,} records, which may be a limit; {_ADVICE}")
                    return
                self._window = max(paginator.count, PAGE_SIZE)
            found = _branches(prefix, self._sample(rest, PAGE_SIZE), branches) if self._can_split else []
            if not (found and self._narrows(rest, found[0])):
                if is_capped:
                    yield from paginator.records()
                yield HarvestError(f"{paginator.shortfall or f'it stops at {total:,} records'}; {_ADVICE}")
                return
            self.was_split = True
            for branch in found:
                if not (count := self._csw.count([*self._conditions, _starts(branch)])):
                    yield HarvestError(f"it has records whose identifiers start with {branch}, but then finds none")
                yield from self.read(branch, count)
            branches += found
            rest = [*rest, *(fes.Not([_starts(branch)]) for branch in found)]
            total = self._csw.count(rest)

    def _missed(self, conditions: Sequence[Any], paginator: OffsetPaginator) -> list[RawRecord]:
        """The records that GeoNetwork counts but cannot give in ISO: all of them, in Dublin Core, or else none."""
        if (wanted := paginator.total - paginator.count) <= 0 or self._csw.schema == DUBLIN_CORE:
            return []
        plain = OffsetPaginator(partial(self._csw.page, conditions, schema=DUBLIN_CORE), paginator.total)
        missed = list(islice((record for record in plain.records() if not paginator.has(record.key)), wanted + 1))
        return missed if len(missed) == wanted and not plain.shortfall else []

    def _in_best_form(self, plain: RawRecord) -> RawRecord:
        """Ask for a record in ISO once more, so that a passing failure does not cost it its layers."""
        try:
            entries = self._csw.page([fes.PropertyIsEqualTo(IDENTIFIER, plain.key)], 0, 1, False).entries
        except InputError as error:
            _raise_unless_refusal(error)
            return plain
        return next((record for entry in entries for record in entry.records if record.key == plain.key), plain)

    def _is_capped(self, conditions: Sequence[Any], total: int) -> bool | None:
        """Leave out one record: a true total falls by one, and a capped one stays. None if we cannot tell."""
        if total <= max(self._largest_true, 1):
            return False
        if not (self._can_split and (sample := self._sample(conditions, 1))):
            return None
        without = self._count([*conditions, fes.PropertyIsNotEqualTo(IDENTIFIER, sample[0])])
        if without == total - 1:
            self._largest_true = total
            return False
        alone = self._count([*conditions, fes.PropertyIsEqualTo(IDENTIFIER, sample[0])]) if without == total else None
        return True if alone == 1 else None

    def _sample(self, conditions: Sequence[Any], size: int) -> list[str]:
        """Some identifiers that match. A bad record may spoil any page, so several are tried."""
        for offset, count in dict.fromkeys([(0, size), (0, 1), (1, 1), (2, 1)]):
            try:
                entries = self._csw.page(conditions, offset, count, False).entries
                if identifiers := [entry.identifier for entry in entries if entry.records]:
                    return identifiers
            except InputError as error:
                _raise_unless_refusal(error)
        return []

    def _narrows(self, conditions: Sequence[Any], branch: str) -> bool:
        """Whether the server does as it is asked, where it might refuse, ignore us or find nothing."""
        nothing = self._count([*conditions, _starts(branch), fes.Not([_starts(branch)])])
        return nothing == 0 and bool(self._count([*conditions, _starts(branch)]))

    def _count(self, conditions: Sequence[Any]) -> int | None:
        try:
            return self._csw.count(conditions)
        except InputError as error:
            _raise_unless_refusal(error)
            return None


def _raise_unless_refusal(error: InputError) -> None:
    """A firewall may forbid a request for its method or its words."""
    if isinstance(error, FetchError) and not (error.is_about_request or error.status == 403):
        raise error


def _branches(prefix: str, identifiers: list[str], known: list[str]) -> list[str]:
    """The new ways in which these identifiers go on from the prefix."""
    if len(known) >= _MOST_BRANCHES or len(prefix) >= _LONGEST_PREFIX:
        return []
    starts = {name[: len(prefix) + 1] for name in identifiers if len(name) > len(prefix)}
    return sorted(start for start in starts if start[:-1].lower() == prefix.lower() and start not in known)


def _starts(prefix: str) -> Any:
    return _like(IDENTIFIER, prefix.replace("\\", "?").replace("*", "?") + "*")


def _like(name: str, pattern: str) -> Any:
    return fes.PropertyIsLike(name, pattern, wildCard="*", singleChar="?")
