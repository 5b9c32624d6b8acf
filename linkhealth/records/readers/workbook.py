"""Workbooks in .xlsx and .ods. Each sheet is turned into CSV, so that both are read by the same rules."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from typing import IO, TYPE_CHECKING, Any

from linkhealth.domain.file_types import extension_of
from linkhealth.errors import InputError
from linkhealth.records.errors import ErrorCollector
from linkhealth.records.formats import FileFormat, FileStart
from linkhealth.records.parsing import OtherTableError, PassedOverError, read_whole
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers.table import column_names, read_text
from linkhealth.records.readers.workbook_limits import check_text_size, checked_members
from linkhealth.records.syntax import HEAD, Syntax
from linkhealth.records.url_fields import starts_like_url

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_EXTENSIONS = ("xlsx", "xlsm", "ods")
_LINE_BREAKS = re.compile(r"[\r\n]+")


@dataclass
class _Unseen:
    """What a workbook has that the library does not show, so that a cell may not be what it seems."""

    links: bool = False  # behind other words
    values: bool = False  # of formulas that were never calculated
    merges: bool = False


def is_workbook(start: FileStart) -> bool:
    return is_packed_workbook(start.head) or (extension_of(start.name) in _EXTENSIONS and b"\0" in start.head)


def is_packed_workbook(head: bytes) -> bool:
    """Whether a zip file is a workbook, whatever its name. The names of its first members show that."""
    return head.startswith(b"PK") and bool(re.search(rb"\0xl/(?:work|_rels)|mimetype\S*?opendocument\.spread", head))


def read_workbook(start: FileStart, stream: IO[bytes]) -> Iterator[RawRecord]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data, errors, found = read_whole(stream), ErrorCollector(), False
    unread: dict[str, str] = {}  # why, by the start of the sheet's locators
    try:
        is_xlsx, unseen = _inspect(data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        for about in (about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet):
            try:
                sheet = book.get_sheet_by_name(about.name, load_hyperlinks=is_xlsx, load_merged_cells=is_xlsx)
                for record in _read_sheet(sheet, start.name, is_xlsx, unseen):
                    if about.visible != SheetVisibleEnum.Visible:
                        raise OtherTableError("it is hidden", has_addresses=True)
                    found = True
                    yield record
            except OtherTableError as error:
                if error.has_addresses or (is_xlsx and any(link.target for link in sheet.hyperlinks)):
                    unread[f"sheet {about.name}, "] = f"sheet {about.name}: {error}"
            except InputError as error:
                errors.add(f"sheet {about.name}", InputError(re.sub(r"\bline (?=\d)", "row ", str(error))))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        kind = InputError if found else PassedOverError  # it may never have been a table of links
        raise kind(f"the workbook is damaged, or locked with a password ({str(error)[:100]})") from None
    errors.raise_any()
    if not found:
        raise OtherTableError(
            "; ".join(unread.values()) or "no sheet has links in a column named url", has_addresses=bool(unread)
        )
    if unread:
        raise PassedOverError("; ".join(unread.values()), tuple(unread))


def _inspect(data: bytes) -> tuple[bool, _Unseen]:
    """Refuse a workbook that is past the limits. Returns whether it is .xlsx, and what the library will not show."""
    unseen, is_xlsx = _Unseen(), True
    for name, xml in checked_members(data):
        is_xlsx &= name != "content.xml"
        if re.fullmatch(r"xl/worksheets/[^/]+|content\.xml", name):
            unseen.links |= b"HYPERLINK(" in xml or b"<text:a " in xml
            unseen.values |= bool(re.search(rb'<c r="\w+"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>', xml))
            unseen.merges |= bool(re.search(rb'number-rows-spanned="(?!1")', xml))
    return is_xlsx, unseen


def _read_sheet(sheet: "CalamineSheet", name: str, is_xlsx: bool, unseen: _Unseen) -> Iterator[RawRecord]:
    if not sheet.start:
        return
    errors, table = ErrorCollector(), BytesIO()
    text = TextIOWrapper(table, "utf-8", newline="")
    writer, size = csv.writer(text), 0
    for row in _rows(sheet, is_xlsx, unseen, errors):
        check_text_size(size := size + writer.writerow(row))  # a merged cell is written once for each of its rows
    text.detach().seek(0)
    for record in read_text(FileStart(f"{name}.csv", bytes(table.getbuffer()[:HEAD]), Syntax.TEXT), table):
        for link in record.links:
            link.locator = f"sheet {sheet.name}, {link.locator.replace('line', 'row')}"
        yield record
    errors.raise_any()


def _rows(sheet: "CalamineSheet", is_xlsx: bool, unseen: _Unseen, errors: ErrorCollector) -> Iterator[list[str]]:
    """The sheet's rows as text, with merged cells filled in and a link's address in place of its words."""
    rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    targets = {link.range[0]: link.target for link in sheet.hyperlinks} if is_xlsx else {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if is_xlsx else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    first_column = sheet.start[1] if sheet.start else 0
    names: list[str] = []
    for number, row in enumerate(rows):
        cells = list(map(_text, row))
        if not names:
            names = header if "url" in (header := column_names(cells)) else []
        elif any(cells):
            at = names.index("url")
            if not starts_like_url(cells[at]) and (target := targets.get((number, at))):
                cells[at] = target
            if doubt := _doubt(dict(zip(names, cells, strict=True)), unseen):
                errors.add(f"line {number + 1}", InputError(doubt))
                cells = [""] * len(cells)
        yield cells[first_column:]


def _doubt(row: dict[str, str], unseen: _Unseen) -> str:
    if (url := row["url"]).startswith("#") or (unseen.values and not url):
        return "its url is a formula with no value; correct it, and save the workbook from a spreadsheet program"
    if unseen.links and url and url.lower() != "url" and "://" not in url and not starts_like_url(url):
        return f"its url shows {url[:60]!r}, which may hide an address; put the address itself in the cell"
    if unseen.merges and url and row.get("record") == "":
        return "its record is empty, or is merged with the cell above; repeat the record in each row"
    return ""


def _text(cell: object) -> str:
    """A cell as a spreadsheet shows it, on one line so that lines and rows have the same numbers."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return _LINE_BREAKS.sub("\t", str(getattr(cell, "value", cell)).strip())  # an error, such as #REF!, has a value


WORKBOOK = FileFormat(is_workbook, read_workbook, _EXTENSIONS)
