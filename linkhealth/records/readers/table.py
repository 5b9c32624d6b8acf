"""A CSV catalogue, with one link to a row, and a plain list of URLs."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import TextIOWrapper
from itertools import islice, takewhile
from typing import IO
from unicodedata import normalize

from linkhealth.domain.enums import Role
from linkhealth.domain.file_types import extension_of
from linkhealth.errors import InputError
from linkhealth.records.errors import ErrorCollector
from linkhealth.records.extra_links import with_extra_links
from linkhealth.records.formats import GENERIC, FileFormat, FileStart
from linkhealth.records.line_limit import LineLimit
from linkhealth.records.options import reading_options
from linkhealth.records.parsing import MEGABYTE, EmptyError, NotRecordsError, OtherTableError
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.syntax import Syntax
from linkhealth.records.url_fields import mail_addresses, starts_like_url

COLUMNS = ("url", "record", "title", "role", "protocol", "layer", "format", "custodian", "publisher", "rights")

_EMPTY_ROW = dict.fromkeys(COLUMNS, "")
_DELIMITERS = ",;\t|"
_SEVERAL_CELLS = re.compile(r"\t\S|^[^?]*?[,;][^/=,;]+$")
_ADDRESS = re.compile(r":/|www\.|^[/\\]|^\S+\.\w+/")
_GEONETWORK_INDEX = re.compile(r'"?schema"?;"?uuid"?;')  # lies among the records that it exports
_LINES_ABOVE_HEADER = 50
_MOST_LINKS_HELD = 10_000  # a record with more comes in parts, which the store joins
_UNKNOWN = "it is not XML, JSON, Turtle or a list of URLs, and has no column named url; `columns` can name another"
_NOT_UTF8 = 'it is not UTF-8 text; save it again as "CSV UTF-8"'


@dataclass(frozen=True)
class _Header:
    line: int  # the header's last line
    delimiter: str
    names: list[str]

    @cached_property
    def has_extra_links(self) -> bool:
        return not reading_options().extra_fields.keys().isdisjoint(self.names)


def read_text(start: FileStart, stream: IO[bytes]) -> Iterator[RawRecord]:
    head, limit = start.head, LineLimit()
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(_NOT_UTF8) if b"url" in head.replace(b"\0", b"").lower() else _other_text(_NOT_UTF8, head)
    lines = re.split(r"\r\n?|\n", head.decode("utf-8-sig", "replace"))
    if header := _find_header(lines):
        return limit.records(_read_table(limit.lines(_lines(stream)), header))
    written = [line.strip() for line in lines[: _LINES_ABOVE_HEADER + 1] if _has_content(line)]
    if b"\0" in head[:1024]:
        raise NotRecordsError("it is not text, XML or JSON", well_formed=False)
    if _GEONETWORK_INDEX.match(lines[0]):
        raise OtherTableError(_UNKNOWN)
    if _is_list(written):
        return limit.records(_read_list(limit.lines(_lines(stream))))
    if any(map(starts_like_url, written)) and extension_of(start.name) not in ("csv", "tsv"):  # it may have been a list
        raise EmptyError(_UNKNOWN)
    raise _other_text(_UNKNOWN, head)


def _other_text(message: str, head: bytes) -> OtherTableError:
    return OtherTableError(message, has_addresses=bool(re.search(rb"://|www\.", head.replace(b"\0", b""))))


def _lines(stream: IO[bytes]) -> Iterator[str]:
    try:
        with TextIOWrapper(stream, "utf-8-sig", newline="") as text:
            while line := text.readline(MEGABYTE):
                if len(line) == MEGABYTE:
                    raise InputError("one of its lines is over 1 MB")
                if "\0" in line:
                    raise InputError("it holds NUL bytes, so it is damaged or is not UTF-8 text")
                yield line
    except UnicodeDecodeError:
        raise InputError(_NOT_UTF8) from None


def _has_content(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _is_list(lines: list[str]) -> bool:
    """Whether the lines are a list of URLs, perhaps with a title, rather than prose or a table with no header."""
    urls = [line for line in lines if starts_like_url(line.lstrip('<"'))]
    return 2 * len(urls) >= len(lines) and not all(map(_SEVERAL_CELLS.search, urls))


def _read_list(lines: Iterator[str]) -> Iterator[RawRecord]:
    begun = False
    for number, line in enumerate(lines, 1):
        if not _has_content(line):
            continue
        url = re.split(r"\s#", line.strip(), maxsplit=1)[0].strip().strip('"')
        if begun := begun or starts_like_url(url.lstrip("<")):
            link = RawLink(url, "url", usual_role=Role.DOWNLOAD, locator=f"line {number}")
            yield RawRecord(url, links=[link], open_end=url if line.endswith(url) else None)


def column_names(cells: list[str]) -> list[str]:
    """A header's names in lower case. A column that the source's `columns` names takes our name, from any other too."""
    names = list(map(_folded, cells))
    ours = {_folded(own): name for name, own in reading_options().columns.items() if _folded(own) in names}
    return [ours.get(name, "" if name in ours.values() else name) for name in names]


def _folded(name: str) -> str:
    return " ".join(normalize("NFC", name).lower().split())


def _find_header(lines: list[str]) -> _Header | None:
    """The header is the first line, with its delimiter, that has a column named url and the most known columns."""
    found, first, columns = [], lines[: _LINES_ABOVE_HEADER + 1], reading_options().columns
    for number, line in enumerate(takewhile(lambda line: not starts_like_url(line), first), 1):
        for mark in _DELIMITERS if "url" in line.lower() or '"' in line or columns else ():
            reader = csv.reader(first[number - 1 :], delimiter=mark, skipinitialspace=True)  # a cell may be wrapped
            names = column_names(next(reader))
            if "url" in names:
                found.append(_Header(number + reader.line_num - 1, mark, names))
    found = [header for header in found if not _is_row_of_other_table(header, lines)]
    header = max(found, key=lambda header: len(set(header.names) & set(COLUMNS)), default=None)
    if header and (repeated := [name for name in COLUMNS if header.names.count(name) > 1]):
        raise InputError(f"line {header.line}: two columns are named {repeated[0]}")
    if header and (missing := [own for name, own in columns.items() if name not in header.names]):
        raise InputError(f"line {header.line}: no column is named {missing[0]!r}, as the source's `columns` has it")
    return header


def _is_row_of_other_table(header: _Header, lines: list[str]) -> bool:
    """A table that describes fields has a cell that says url too, but other words below it in place of addresses."""
    if len(header.names) == 1 or {"url", "record"} <= set(header.names):
        return False
    column, has_words = header.names.index("url"), False
    with suppress(csv.Error):  # reading the table will name the line
        for cells in csv.reader(lines[header.line :], delimiter=header.delimiter, skipinitialspace=True):
            cell = "".join(cells[column : column + 1]).strip()
            if _ADDRESS.search(cell) or any(map(starts_like_url, cells[len(header.names) :])):  # or shifted by a comma
                return False
            has_words |= bool(cell)
    above = [line for line in lines[: header.line - 1] if all(line.split(header.delimiter))]
    return has_words or any(line.count(header.delimiter) + 1 == len(header.names) for line in above)


def _read_table(lines: Iterator[str], header: _Header) -> Iterator[RawRecord]:
    errors, held = ErrorCollector(), None
    for number, cells, is_open in _rows(lines, header):
        try:
            record = _row(cells, header, number)
        except InputError as error:
            errors.add(f"line {number}", error)
            continue
        if record is None:
            continue
        if is_open and header.names[: len(cells)][-1] == "url":
            record.open_end = record.links[0].url if record.links else ""
        if held and record.key and held.key == record.key and len(held.links) < _MOST_LINKS_HELD:
            held.links += record.links
            held.title, held.open_end = held.title or record.title, record.open_end
            held.publisher, held.rights = held.publisher or record.publisher, held.rights or record.rights
        else:
            if held:
                yield held
            held = record
    if held:
        yield held
    errors.raise_any()


def _rows(lines: Iterator[str], header: _Header) -> Iterator[tuple[int, list[str], bool]]:
    """The rows that are not blank: the number of each one's first line, its cells, and whether it lacks a newline."""
    row_lines: list[str] = []
    ended = False

    def body() -> Iterator[str]:
        nonlocal ended
        for line in islice(lines, header.line, None):
            row_lines.append(line)
            yield line
        ended = True

    reader = csv.reader(body(), delimiter=header.delimiter, skipinitialspace=True)
    number = header.line + 1
    widths: set[int] = set()
    try:
        for cells in reader:
            if ended:
                raise InputError(f"line {number}: a quotation mark is never closed")
            if len(row_lines) > 1:  # an unclosed quotation mark may have swallowed the next rows
                next(csv.reader(row_lines, reader.dialect, strict=True))
            if "".join(cells).strip():
                # Rows typed by hand may all leave out their last cells. One that does so only at the very end is cut.
                is_last = not row_lines[-1].endswith(("\n", "\r"))
                if is_last and widths == {len(header.names)} and len(cells) < min(widths):
                    raise InputError(f"line {number}: the file ends in the middle of a row")
                widths.add(len(cells))
                yield number, cells, is_last
            number = header.line + reader.line_num + 1
            row_lines.clear()
    except csv.Error:
        raise InputError(f"line {number}: a quotation mark is never closed, or a cell is over 128 KB") from None


def _row(cells: list[str], header: _Header, number: int) -> RawRecord | None:
    if len(header.names) == 1:  # then a comma is part of the URL
        cells = [header.delimiter.join(cells).rstrip(header.delimiter)]
    if "".join(cells[len(header.names) :]).strip():
        raise InputError(f"it has more cells than the header; put quotation marks round any with {header.delimiter!r}")
    row = _EMPTY_ROW | dict(zip(header.names, map(str.strip, cells), strict=False))
    url = row["url"]
    if url.lower() == "url":  # the header again, where two files were joined
        return None
    fields = ((name, cell, f"line {number}") for name, cell in row.items()) if header.has_extra_links else ()
    if not url:  # a record with no link, unless it is a note under the table
        is_record = row["record"] and row["title"]
        return (
            with_extra_links(RawRecord(row["record"], row["title"], [], row["publisher"]), fields)
            if is_record
            else None
        )
    link = RawLink(url, "url", _role(row["role"]), row["protocol"], row["layer"], format=row["format"])
    link.custodian, link.usual_role, link.by_curator = _custodian(row["custodian"]), Role.DOWNLOAD, True
    link.locator = f"line {number}"
    record = RawRecord(row["record"] or url, row["title"], [link], row["publisher"], rights=row["rights"])
    return with_extra_links(record, fields) if fields else record


def _role(cell: str) -> Role | None:
    try:
        return Role(cell.lower()) if cell else None
    except ValueError:
        raise InputError(f"the role {cell[:60]!r} is not one of {', '.join(Role)}") from None


def _custodian(cell: str) -> str:
    """A cell that is not one address is kept as it is: the link must still be checked, and `notify` reports it."""
    addresses = mail_addresses(cell) if cell.count("@") == 1 else []
    return addresses[0] if addresses else cell


TEXT = FileFormat(lambda start: start.syntax is Syntax.TEXT, read_text, priority=GENERIC)
