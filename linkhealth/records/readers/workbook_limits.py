"""Measures a workbook before the library opens it. The library holds every cell, each with its own copy of its text."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO

from linkhealth.errors import InputError
from linkhealth.records.parsing import LARGEST_WHOLE, MEGABYTE

MOST_CELLS = 20_000_000  # up to a sheet's last, empty or not

_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]*? )?r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_SHARED_STRINGS = "xl/sharedstrings.xml"
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,10})<""")
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell)?([\s/][^<>]*|)>")
_ODS_SPACES = re.compile(rb'text:c="(\d{1,18})"')
_REPEATED = re.compile(rb'-repeated="(\d+)"')


def checked_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file in a workbook. Raises InputError if the workbook is past a limit."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_WHOLE:
            raise InputError(f"it unpacks to over {LARGEST_WHOLE // MEGABYTE} MB; save the sheet as CSV")
        lengths: list[int] = []
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename.lower() != _SHARED_STRINGS):
            xml = _unpacked(archive, entry)
            if entry.filename.lower() == _SHARED_STRINGS:
                lengths = list(map(len, _SHARED_STRING.split(xml)[1:]))
            elif entry.filename == "content.xml":
                _check(*_size_of_ods(xml))
            else:
                _check(_span_of_xlsx(xml), _shared_text(xml, lengths))
            yield entry.filename, xml


def check_text_size(size: int) -> None:
    if size > LARGEST_WHOLE:
        raise InputError(f"a sheet's cells hold over {LARGEST_WHOLE // MEGABYTE} MB of text; delete what is not needed")


def _check(cells: int, text: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"a sheet spans over {MOST_CELLS:,} cells; delete any that lie far from its table")
    check_text_size(text)


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile sets the others no bound
        raise zipfile.BadZipFile("it is packed by a method other than deflate")
    entry.file_size += 1  # zipfile stops at the stated size, but the library does not
    with archive.open(entry) as member:
        content = member.read(entry.file_size)
    if len(content) == entry.file_size:
        raise zipfile.BadZipFile(f"{entry.filename} is larger than it is said to be")
    return content


def _span_of_xlsx(xml: bytes) -> int:
    columns, last_row = {b"A"}, 0
    for cell in _CELL.finditer(xml):
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    return max(map(_column_number, columns)) * last_row


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _shared_text(xml: bytes, lengths: list[int]) -> int:
    """At most how much text the cells take from the shared strings. They are counted one by one only if it matters."""
    if (most := max(lengths, default=0) * xml.count(b"v>") // 2) <= LARGEST_WHOLE:
        return most
    return sum(lengths[index] for cell in _SHARED_CELL.finditer(xml) if (index := int(cell[1])) < len(lengths))


def _size_of_ods(xml: bytes) -> tuple[int, int]:
    """Its cells and its text. A row or a cell may be repeated; empty ones after a sheet's last value do not count."""
    span = row = column = height = width = text = 0
    rows = 1
    for tag in _ODS_TAG.finditer(xml):
        times = int(repeated[1]) if (repeated := _REPEATED.search(tag[2])) else 1
        if not tag[1]:  # a new sheet
            span, row, height, width = span + height * width, 0, 0, 0
        elif tag[1] == b"-row":
            row, column, rows = row + times, 0, times
        else:
            column += times
            if b"value" in tag[2]:
                height, width = row, max(width, column)
                if rows * times > 1:  # the text of other cells is within the file's own size
                    end = following.start() if (following := _ODS_TAG.search(xml, tag.end())) else len(xml)
                    text += rows * times * (end - tag.start() + _spaces(xml[tag.end() : end]))
    return span + height * width, text + _spaces(xml)


def _spaces(xml: bytes) -> int:
    """A run of spaces is saved as a number."""
    return sum(map(int, _ODS_SPACES.findall(xml)))
