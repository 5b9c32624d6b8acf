"""Lets a reader go on past a bad line or item, and raise one error for them all at the end."""

from collections.abc import Iterator

from linkhealth.errors import InputError
from linkhealth.records.parsing import NotRecordsError
from linkhealth.records.raw import RawRecord

MAX_ERRORS = 10_000
_MAX_NAMED = 5


class ErrorCollector:
    def __init__(self) -> None:
        self._named: list[str] = []
        self._count = 0
        self._saw_no_record = True  # not even a damaged one

    def track(self, records: Iterator[RawRecord]) -> Iterator[RawRecord]:
        for record in records:
            self._saw_no_record = False
            yield record

    def add(self, where: str, error: InputError) -> None:
        if len(self._named) < _MAX_NAMED:
            self._named.append(f"{where}: {error}")
        self._count += 1
        self._saw_no_record &= isinstance(error, NotRecordsError)
        if self._count >= MAX_ERRORS:
            self.raise_any()

    def raise_any(self) -> None:
        if self._count:
            others = self._count - len(self._named)
            message = "; ".join(self._named) + (f" (and {others:,} more)" if others else "")
            raise NotRecordsError(message, well_formed=True) if self._saw_no_record else InputError(message)
