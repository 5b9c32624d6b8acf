"""Writes the export as JSON Lines or CSV, with one row for each current link of each record."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import TextIO

from pydantic_core import to_json

from linkhealth.domain.text import spreadsheet_cell


def write_jsonl(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    out.writelines(to_json(dict(zip(columns, row, strict=True)), ensure_ascii=True).decode() + "\n" for row in rows)


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(columns)
    rest = iter(rows)
    while some := list(islice(rest, 1000)):
        writer.writerows(zip(*map(_cells, zip(*some, strict=True)), strict=True))


def _cells(column: Sequence[object]) -> Iterator[object]:
    """Most columns have few distinct values, so each is converted once."""
    return map({value: csv_cell(value) for value in set(column)}.get, column)


def csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, datetime) else spreadsheet_cell(value)
