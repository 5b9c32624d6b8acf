import gzip
import io
import json
import os
import tarfile
import zipfile

import pytest

from tests.records.samples import CKAN, CSV, FGDC, iso
from tests.records.test_workbook import xlsx


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def keys(portal):
    return sorted(set(portal.column("record")))


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "records", {"a.xml": iso("a"), "more/b.xml": iso("b")})
    return tmp_path / "records"


TWO = {"x/a.xml": iso("a"), "x/b": iso("b"), "x/README": "Read me", "__MACOSX/x/._a.xml": "\0\5"}


@pytest.mark.parametrize(
    "data",
    [
        zipped(TWO),
        gzip.compress(tarred(TWO)),
        gzip.compress(f"<all>{iso('a')}{iso('b')}</all>".encode()),
        zipped({"inner.zip": zipped({"a.xml": iso("a")}), "b.xml.gz": gzip.compress(iso("b").encode())}),
    ],
    ids=["zip", "tar.gz", "gzip", "nested"],
)
def test_a_dump_is_unpacked_whatever_its_name_and_a_cut_one_withdraws_nothing(portal, tmp_path, data):
    put(tmp_path, {"dump": data})
    portal.run("ingest", tmp_path / "dump")
    assert keys(portal) == ["a", "b"]
    put(tmp_path, {"dump": data[:-30]})
    assert "cut short" in portal.run("ingest", tmp_path / "dump", exit_code=3).stderr
    assert keys(portal) == ["a", "b"]


def test_a_tar_cut_between_its_members_is_not_taken_for_whole(portal, tmp_path):
    whole = tarred(TWO)
    put(tmp_path, {"dump.tar": whole[: whole.index(b"x/b")]})
    assert "cut short" in portal.run("ingest", tmp_path / "dump.tar", exit_code=3).stderr


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.xml": data})], ids=["gzip", "zip"])
def test_an_archive_that_expands_beyond_reason_is_refused(portal, tmp_path, monkeypatch, pack):
    monkeypatch.setattr("linkhealth.sources.archives._FREE_BYTES", 1000)  # to keep the sample small
    put(tmp_path, {"dump": pack(b"[" + b" " * 40_000_000)})
    assert "expands to more than 500 times" in portal.run("ingest", tmp_path / "dump", exit_code=3).stderr


def test_archives_may_not_nest_without_end(portal, tmp_path):
    data = iso().encode()
    for _ in range(5):
        data = zipped({"inner.zip": data})
    put(tmp_path, {"dump.zip": data})
    assert "nested more than 4 deep" in portal.run("ingest", tmp_path / "dump.zip", exit_code=3).stderr


def test_stray_files_neither_fail_a_harvest_nor_stop_a_withdrawal(portal, folder):
    strays = {
        "README.md": "https://docs.example/",
        "notes.txt": "Ask Records before editing",
        ".DS_Store": b"\0\0\0\1Bud1",
        ".git/config": "[core]",
        "logo.png": b"\x89PNG",
        "blob": b"\x7f\0\1\2",
        "gmd.xsd": "<schema",
        "style.xml": "<style><rule><fill/></rule></style>",
        "layers.json": '{"a": "a.xml"}',
        "shapes.geojson": '{"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {}}]}',
        "catalog.json": '{"type": "Catalog", "stac_version": "1.0.0", "id": "all", "title": "All", "links": []}',
        "depths.csv": "station,depth\n1,2.5\n",
    }
    put(folder, strays)
    (folder / "more" / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    portal.run("ingest", folder)
    assert keys(portal) == ["a", "b"]
    (folder / "a.xml").unlink()
    portal.run("ingest", folder)
    assert keys(portal) == ["b"]


@pytest.mark.parametrize(
    ("name", "whole", "damaged"),
    [
        *(("c.xml", iso("weirs"), bad) for bad in ("", "\0" * 99, iso("weirs")[:200], "<", "Not Found", "<html/>")),
        *(("c.xml", iso("weirs"), bad) for bad in ("<MD_Metadata/>", "<GetRecordsResponse><a/></GetRecordsResponse>")),
        ("c.xml", iso("weirs"), "Sorry, no database.\nPlease, try later.\n"),
        ("c.txt", "record,url\nweirs,https://files.example/c.zip", "https://files.example/c.zip,weirs"),
        *(("c", iso("weirs"), bad) for bad in ("", iso("weirs")[:200])),
        *(("c.json", json.dumps(CKAN), bad) for bad in ("{", "{}", "[]", "null", '{"message": "Slow down"}')),
        *(("c.csv", CSV, bad) for bad in (CSV[:9], CSV.splitlines()[0], CSV.replace("url", "link"))),
        ("c.zip", zipped({"c.xml": iso("weirs")}), zipped({})),
    ],
    ids=lambda value: ascii(value[:4]),  # further on, an archive holds the time, on which workers would disagree
)
def test_a_damaged_file_is_named_and_withdraws_nothing_while_the_rest_go_in(portal, folder, name, whole, damaged):
    put(folder, {name: whole})
    portal.run("ingest", folder)
    put(folder, {name: damaged, "d.xml": iso("d")})
    assert f"{name}: " in portal.run("ingest", folder, exit_code=3).stderr
    assert {"a", "b", "d", "weirs"} <= set(keys(portal))


def test_an_emptied_folder_withdraws_nothing_until_forced(portal, folder):
    portal.run("ingest", folder)
    (folder / "more" / "b.xml").unlink()
    assert "more/: it is empty" in portal.run("ingest", folder, exit_code=3).stderr
    (folder / "more").rmdir()
    (folder / "a.xml").unlink()
    portal.run("ingest", folder, exit_code=3)
    assert keys(portal) == ["a", "b"]
    portal.run("ingest", folder, "--force")
    assert keys(portal) == []


def test_a_file_that_cannot_be_opened_withdraws_nothing_even_when_forced(portal, folder):
    portal.run("ingest", folder)
    (folder / "a.xml").unlink()
    (folder / "a.xml").symlink_to(folder / "unmounted")
    assert "a.xml: it cannot be read" in portal.run("ingest", folder, "--force", exit_code=3).stderr
    assert keys(portal) == ["a", "b"]


def test_identical_files_with_no_identifier_stay_two_records(portal, tmp_path):
    put(tmp_path / "fgdc", {"one/fgdc.xml": FGDC, os.fsdecode(b"tw\xf6/fgdc.xml"): FGDC})
    for _ in range(2):
        portal.run("ingest", tmp_path / "fgdc")
        assert len(keys(portal)) == 2


def ckan_answer(names, matched):
    return json.dumps({"result": {"count": matched, "results": [CKAN | {"id": name} for name in names]}})


def csw_answer(names, matched):
    results = f'<SearchResults numberOfRecordsMatched="{matched}">{"".join(map(iso, names))}</SearchResults>'
    return f"<GetRecordsResponse>{results}</GetRecordsResponse>"


@pytest.mark.parametrize("answer", [ckan_answer, csw_answer])
def test_a_saved_answer_that_says_that_it_is_only_a_part_withdraws_nothing(portal, tmp_path, answer):
    put(tmp_path / "pages", {"1": answer("a", 3), "2": answer("bc", 3)})
    portal.run("ingest", tmp_path / "pages")
    (tmp_path / "pages" / "2").unlink()
    for _ in range(2):
        assert "3 records matched" in portal.run("ingest", tmp_path / "pages", exit_code=3).stderr
    assert keys(portal) == ["a", "b", "c"]
    put(tmp_path / "pages", {"1": answer("ab", 2)})
    portal.run("ingest", tmp_path / "pages")
    assert keys(portal) == ["a", "b"]


def test_the_index_of_a_geonetwork_export_is_passed_over(portal, tmp_path):
    index = '"schema";"uuid";"abstract"\n"iso19139";"a";"Weirs.\n\nSee https://rivers.example/"\n'
    put(tmp_path, {"export.zip": zipped({"index.csv": index, "a/metadata/metadata.xml": iso("a")})})
    portal.run("ingest", tmp_path / "export.zip")
    assert keys(portal) == ["a"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dif.xml", b'<DIF xmlns="http://gcmd.gsfc.nasa.gov/Aboutus/xml/dif/"><Entry_ID>a</Entry_ID></DIF>'),
        ("tds.xml", b'<catalog xmlns="http://www.unidata.ucar.edu/namespaces/thredds/InvCatalog/v1.0"/>'),
        ("contacts.xlsx", xlsx([["name", "home page"], ["Trust", "https://rivers.example/"]])),
    ],
    ids=["dif", "thredds", "workbook"],
)
def test_what_may_hold_records_but_is_not_read_is_named(portal, name, content):
    (folder := portal.folder / "mixed").mkdir()
    (folder / "links.csv").write_text("url\nhttps://files.example/a.zip\n")
    (folder / name).write_bytes(content)
    assert f"Passed over {name}" in portal.run("ingest", folder).output
    portal.run("ingest", folder / name, exit_code=3)
