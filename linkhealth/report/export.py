"""Writes the export as JSON Lines or CSV, with one row for each current link of each record."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from io import StringIO
from itertools import islice
from typing import TextIO

from pydantic_core import to_json

from linkhealth.domain.text import spreadsheet_cell


def write_jsonl(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    out.writelines(to_json(dict(zip(columns, row, strict=True)), ensure_ascii=True).decode() + "\n" for row in rows)


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    out.writelines(csv_chunks(columns, rows, csv_cell))


def csv_chunks(
    columns: Sequence[str], rows: Iterable[Sequence[object]], cell: Callable[[object], object]
) -> Iterator[str]:
    """Most columns have few distinct values, so `cell` converts each value once for many rows."""
    yield ",".join(columns) + "\r\n"
    rest = iter(rows)
    while some := list(islice(rest, 1000)):
        by_column = zip(*some, strict=True)
        converted = (map({value: cell(value) for value in set(column)}.get, column) for column in by_column)
        csv.writer(out := StringIO()).writerows(zip(*converted, strict=True))
        yield out.getvalue()


def csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, datetime) else spreadsheet_cell(value)
