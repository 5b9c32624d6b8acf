import csv
import zipfile
from io import BytesIO, StringIO
from xml.sax.saxutils import escape

import pytest
from openpyxl import Workbook

from linkhealth.errors import InputError
from tests.records.samples import CSV, PAGE, ZIP, read, types

ROWS = list(csv.reader(StringIO(CSV)))


def xlsx(rows, change=lambda sheet: None):
    book, out = Workbook(), BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(out)
    return out.getvalue()


def ods(rows, change=lambda content: content):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    table = "".join(
        f"<table:table-row>{''.join(cell.format(escape(c)) for c in row)}</table:table-row>" for row in rows
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="Sheet">{table}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(out := BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
        archive.writestr("content.xml", change(content))
    return out.getvalue()


@pytest.mark.parametrize("save", [xlsx, ods])
@pytest.mark.parametrize("rows", [ROWS, [["Our links"], [""], *(["", *row, "note"] for row in ROWS)]])
def test_a_workbook_reads_like_its_csv(save, rows):
    assert read(save(rows)) == read(CSV)


def test_numbers_merged_cells_and_links_behind_words_are_read_as_they_look():
    def change(sheet):
        sheet.merge_cells("A2:A3")
        sheet["B2"].hyperlink, sheet["B3"].hyperlink = ZIP, "https://old.example/"

    [record] = read(xlsx([["record", "url"], [17, "Download"], [None, PAGE]], change))
    assert (record.key, list(types(record)), record.links[1].locator) == ("17", [ZIP, PAGE], "sheet Sheet, row 3")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (xlsx([["record", "url"], ["a", f'=HYPERLINK("{ZIP}")']]), "row 2: its url is a formula with no value"),
        (xlsx([["record", "url"], ["a", "#REF!"]]), "row 2: its url is a formula with no value"),
        (ods([["url"], ["Get"]], lambda xml: xml.replace("Get", '<text:a href="x">Get</text:a>')), "may hide an addr"),
        (xlsx([["record", "link"], ["a", ZIP]]), "no column named url"),
        (xlsx([["url", "role"], [ZIP, "data"]]), "sheet Sheet: row 2: the role"),
        (xlsx(ROWS)[:-200], "damaged"),
        (xlsx(ROWS, lambda sheet: sheet.cell(1_000_000, 16_000, "x")), "spans over"),
        (
            ods(
                ROWS,
                lambda xml: xml.replace("<table:table-row", '<table:table-row table:number-rows-repeated="9999999"'),
            ),
            "spans over",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_workbook_that_cannot_be_trusted_says_why(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data, "links.xlsx")


def test_a_sheet_with_addresses_that_is_not_read_is_named(portal):
    def change(sheet):
        sheet.parent.create_sheet("Notes").append(["See", PAGE])
        sheet.parent.create_sheet("Blank")

    (portal.folder / "export").write_bytes(xlsx(ROWS, change))
    assert "sheet Notes" in portal.run("ingest", portal.folder / "export").output
    assert len(portal.export()) == 3
