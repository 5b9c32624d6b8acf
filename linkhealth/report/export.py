"""Writes the export as JSON Lines or CSV, with one row for each current link of each record."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from linkhealth.domain.text import spreadsheet_cell


def write_jsonl(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    encode = json.JSONEncoder(default=datetime.isoformat).encode
    out.writelines(encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows(map(csv_cell, row) for row in rows)


def csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, datetime) else spreadsheet_cell(value)
