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


@pytest.mark.parametrize("spoil", ["hide", "rename its column"])
def test_links_of_a_sheet_that_is_no_longer_read_are_kept_but_a_deleted_row_is_not(portal, spoil):
    def save(rows, is_spoilt):
        def change(sheet):
            sheet.parent.create_sheet("Notes").append(["See", PAGE])
            more = sheet.parent.create_sheet("More")
            more.append(["link" if is_spoilt and spoil != "hide" else "url", "title"])
            more.append([ZIP, "Weirs"])
            more.sheet_state = "hidden" if is_spoilt and spoil == "hide" else "visible"

        file.write_bytes(xlsx([["url"], *([f"{PAGE}/{n}"] for n in range(rows))], change))

    file = portal.folder / "links.xlsx"
    for rows in 3, 2:
        save(rows, is_spoilt=False)
        portal.run("ingest", file)
    save(2, is_spoilt=True)
    assert "1 link would be lost" in portal.run("ingest", file, exit_code=3).output
    assert sorted(portal.column("url")) == sorted([ZIP, f"{PAGE}/0", f"{PAGE}/1"])


def repacked(data, members):
    with zipfile.ZipFile(BytesIO(data)) as old, zipfile.ZipFile(out := BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            new.writestr(name, content)
    return out.getvalue()


def test_one_long_text_in_many_cells_is_refused():
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>1</v></c></row>' for n in range(1, 600))
    members = {
        "xl/sharedStrings.xml": f"<sst><si><t>url</t></si><si><t>{'x' * 2**20}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    repeated = '<table:table-row table:number-rows-repeated="600"'
    for data in (
        repacked(xlsx(ROWS), members),
        ods([["x" * 2**20]], lambda xml: xml.replace("<table:table-row", repeated)),
        ods([["a b"]], lambda xml: xml.replace("a b", 'a<text:s text:c="600000000"/>b')),
    ):
        with pytest.raises(InputError, match="512 MB of text"):
            read(data, "links.xlsx")


def test_a_workbook_that_understates_its_size_is_refused():
    with zipfile.ZipFile(out := BytesIO(xlsx(ROWS)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", " " * 1000)
        archive.getinfo("xl/more.xml").file_size = 10
    with pytest.raises(InputError, match="damaged"):
        read(out.getvalue(), "links.xlsx")
