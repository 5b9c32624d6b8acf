"""Refuses a text that is nearly all lines with no record, which cost time to read and next to nothing to pack."""

from collections.abc import Iterable, Iterator
from typing import AnyStr

from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord

MOST_IDLE_LINES = 1_100_000  # a spreadsheet may save all of its 1,048,576 rows
_LINES_PER_LINK = 20


class LineLimit:
    """Pass a file's lines through `lines`, and what is read from them through `records`."""

    def __init__(self) -> None:
        self._most = MOST_IDLE_LINES

    def lines(self, lines: Iterable[AnyStr]) -> Iterator[AnyStr]:
        for number, line in enumerate(lines):
            if number > self._most:
                raise InputError(f"over {MOST_IDLE_LINES:,} of its lines are blank or hold no record")
            yield line

    def records(self, records: Iterable[RawRecord]) -> Iterator[RawRecord]:
        for record in records:
            self._most += _LINES_PER_LINK * (len(record.links) + 1)
            yield record
