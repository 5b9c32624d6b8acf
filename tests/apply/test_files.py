"""Correcting records that are kept in files."""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
import zipfile
from io import BytesIO
from urllib.parse import quote
from xml.sax.saxutils import escape

import openpyxl
import pytest

from linkhealth.services import actions
from tests.support.correcting import accept, change_list, keep, package, relocate
from tests.support.programs import LINKHEALTH, need, running
from tests.support.pycsw import iso_record

OLD, NEW = "http://old.example/a.zip", "https://new.example/data/a.zip"
ARCGIS, WMS = "http://maps.example/arcgis/rest/services/roads/MapServer", "http://maps.example/ows?service=WMS"
DCAT = 'xmlns:dcat="http://www.w3.org/ns/dcat#" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'


def aardvark(url):
    references = json.dumps({"http://schema.org/downloadUrl": url}).replace("/", r"\/")
    return json.dumps({"id": "a", "dct_title_s": OLD, "dct_references_s": references, "gbl_mdVersion_s": "Aardvark"})


def rdf(url):
    distribution = f'<dcat:Distribution rdf:about="{OLD}"><dcat:downloadURL rdf:resource="{escape(url)}"/>'
    dataset = f'<dcat:Dataset rdf:about="{OLD}#set"><dcat:distribution rdf:resource="{OLD}"/></dcat:Dataset>'
    return f"<rdf:RDF {DCAT}>{dataset}<!-- {OLD} -->{distribution}</dcat:Distribution></rdf:RDF>"


DOCUMENTS = {
    "iso.xml": lambda url: iso_record(OLD, f"See {OLD}", [url, OLD + ".md5"]).replace("\n", "\r\n"),
    "cdata.xml": lambda url: iso_record("a", links=["http://x"]).replace("http://x", f"<![CDATA[{url}]]>"),
    "utf16.xml": lambda url: iso_record("a", "Forêts", [url]).encode("utf-16"),
    "latin.xml": lambda url: (
        b'<?xml version="1.0" encoding="ISO-8859-1"?>' + iso_record("a", "Forêts", [url]).encode("latin-1")
    ),
    "graph.rdf": rdf,
    "graph.ttl": lambda url: (
        f"@prefix dcat: <http://www.w3.org/ns/dcat#> .\n<urn:a> a dcat:Dataset ; dcat:distribution <{OLD}> .\n"
        f"<{OLD}> dcat:downloadURL <{url}> .\n"
    ),
    "nested.json": aardvark,
    "ckan.json": lambda url: package(OLD, url),
    "table.csv": lambda url: f"\ufeffrecord,url,title\r\n{OLD},{json.dumps(url) if ',' in url else url},A\r\n",
    "list.txt": lambda url: f"# {OLD}\n{url}\n{OLD}.md5",
}


@pytest.mark.parametrize("new", [NEW, NEW + "?a=1,2&b=3"])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_only_the_link_changes_and_it_is_escaped_as_its_format_needs(portal, name, new):
    file = keep(portal, {name: DOCUMENTS[name](OLD)}) / name
    relocate(portal, {OLD: new})
    portal.run("apply")
    expected = DOCUMENTS[name](new)
    assert file.read_bytes() == (expected if isinstance(expected, bytes) else expected.encode())
    portal.run("ingest")
    assert new in portal.column("url")
    assert change_list(portal) == []


def test_a_layer_is_renamed_in_its_link_alone(portal):
    def record(layer):
        return iso_record("a", "old:roads", [("http://maps.example/wms", "OGC:WMS", layer)])

    folder = keep(portal, {"a.xml": record("old:roads")})
    accept(portal, "http://maps.example/wms", new_layer="new:roads")
    portal.run("apply")
    assert (folder / "a.xml").read_text() == record("new:roads")


def test_a_renamed_layer_stays_in_the_words_of_a_links_title(portal):
    def record(layer):
        return iso_record("a", links=[(f"{WMS}&layers={layer}", "OGC:WMS", "All roads by type")])

    folder = keep(portal, {"a.xml": record("roads")})
    relocate(portal, {WMS + "&layers=roads": WMS + "&layers=new:roads"})
    portal.run("apply")
    assert (folder / "a.xml").read_text() == record("new:roads")


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (ARCGIS + "/3", ARCGIS + "/5", "Zone 3 roads"),
        (ARCGIS + "/3", NEW, ""),
        (OLD, ARCGIS + "/3", ""),
        (WMS + "&layers=roads", WMS + "&layers=streets", "roads"),
        (WMS + "&layers=old:roads", WMS, "old:roads"),
    ],
)
def test_a_new_location_may_name_another_layer_and_no_title_changes_with_it(portal, old, new, name):
    def record(url):
        return json.dumps({"id": "a", "resources": [{"id": "r", "url": url, "name": name}]})

    file = keep(portal, {"a.json": record(old)}) / "a.json"
    relocate(portal, {old: new})
    for words, url in ([], new), (["--undo", 1], old):
        portal.run("apply", *words)
        assert file.read_text() == record(url)
        portal.run("ingest")
        assert change_list(portal) == []


def test_stripped_parameters_stay_in_the_record(portal):
    folder = keep(portal, {"a.json": package("a", OLD + "?utm_source=x")}, strip_params=["utm_*"])
    relocate(portal, {OLD: NEW})
    portal.run("apply")
    assert (folder / "a.json").read_text() == package("a", NEW + "?utm_source=x")


def test_a_change_that_cannot_be_spelt_is_left_and_the_others_are_made(portal):
    def graph(*urls):
        links = "".join(f"; dcat:distribution [ dcat:downloadURL <{url}> ] " for url in urls)
        return f"@prefix dcat: <http://www.w3.org/ns/dcat#> .\n<urn:a> a dcat:Dataset {links}.\n"

    folder = keep(portal, {"a.ttl": graph(OLD, OLD + "2")})
    relocate(portal, {OLD: NEW, OLD + "2": NEW + "> ; dcat:accessURL <http://other.example/"})
    portal.run("apply")
    assert (folder / "a.ttl").read_text() == graph(NEW, OLD + "2")
    assert [change.state for change in change_list(portal)] == ["applied", "manual"]


GRAPHS = {
    "graph.ttl": DOCUMENTS["graph.ttl"],
    "graph.rdf": rdf,
    "graph.jsonld": lambda url: json.dumps(
        {"@context": {"dcat": "http://www.w3.org/ns/dcat#"}, "@id": "urn:a", "@type": "dcat:Dataset"}
        | {"dcat:distribution": {"dcat:downloadURL": {"@id": url}}}
    ),
}


@pytest.mark.parametrize("ending", [" b.zip", "?layers=a|b", "?id[]=1"])
@pytest.mark.parametrize("name", GRAPHS)
def test_valid_rdf_stays_valid(portal, name, ending):
    file = keep(portal, {name: GRAPHS[name](OLD)}) / name
    relocate(portal, {OLD: NEW + ending})
    assert "percent-encoded" in portal.run("apply").stderr
    assert file.read_text() == GRAPHS[name](OLD)
    relocate(portal, {OLD: (encoded := NEW + quote(ending, safe="?="))})
    portal.run("apply")
    assert file.read_text() == GRAPHS[name](encoded)


@pytest.mark.parametrize("new", [NEW, NEW + " b.zip"])
@pytest.mark.parametrize("name", GRAPHS)
def test_an_iri_that_was_invalid_is_corrected_and_restored(portal, name, new):
    file = keep(portal, {name: GRAPHS[name](old := OLD + " b.zip")}) / name
    relocate(portal, {old: new})
    for words, url in ([], new), (["--undo", 1], old):
        portal.run("apply", *words)
        assert file.read_text() == GRAPHS[name](url)


def test_a_comma_is_quoted_in_a_table_of_one_column(portal):
    file = keep(portal, {"a.csv": f"URL\n{OLD}\n"}) / "a.csv"
    relocate(portal, {OLD: NEW + "?bbox=1,2"})
    portal.run("apply")
    assert file.read_text() == f'URL\n"{NEW}?bbox=1,2"\n'


@pytest.mark.parametrize("cell", [" {}", "{} ", "  {}  "])
def test_a_cell_that_needs_quotation_marks_has_no_space_outside_them(portal, cell):
    file = keep(portal, {"a.csv": f"record,url,title\na ,{cell.format(OLD)}, Roads \n"}) / "a.csv"
    relocate(portal, {OLD: NEW + "?bbox=1,2"})
    portal.run("apply")
    assert file.read_text() == f'record,url,title\na ,"{NEW}?bbox=1,2", Roads \n'


def test_a_layer_in_json_ld_is_not_taken_for_an_iri(portal):
    def record(layer):
        link = {"href": WMS, "protocol": "OGC:WMS", "name": layer}
        feature = {"id": "a", "type": "Feature", "properties": {"title": "A", "type": "dataset"}, "links": [link]}
        return json.dumps({"@context": "https://geojson.org/geojson-ld/geojson-context.jsonld", **feature})

    file = keep(portal, {"a.json": record("old:roads")}) / "a.json"
    accept(portal, WMS, new_layer="roads")
    portal.run("apply")
    assert file.read_text() == record("roads")


def test_without_write_nothing_changes_and_a_dry_run_gives_a_patch_for_git(portal):
    files = {"a b é.xml": iso_record("a", links=[OLD]).replace("\n", "\r\n"), "b.json": package("b", OLD)}
    folder = keep(portal, files, write=False)
    git = [need("git", "install git"), "-C", portal.folder]
    subprocess.run([*git, "init", "--quiet"], check=True)
    relocate(portal, {OLD: NEW})
    assert "write = true on the source files" in portal.run("apply", exit_code=2).stderr
    patch = portal.run("apply", "--dry-run").stdout_bytes
    assert {file.name: file.read_bytes().decode() for file in folder.iterdir()} == files
    subprocess.run([*git, "apply", "--whitespace=nowarn"], input=patch, check=True)
    assert all((folder / name).read_bytes().decode() == text.replace(OLD, NEW) for name, text in files.items())


def test_an_edit_by_someone_else_is_a_conflict_and_survives(each_portal):
    folder = keep(each_portal, {"a.json": package("a", OLD), "b.json": package("b", OLD)})
    relocate(each_portal, {OLD: NEW})
    (folder / "a.json").write_text(theirs := package("a", "https://theirs.example/a.zip"))
    (folder / "b.json").write_text(package("b", OLD, "https://added.example/"))
    assert "no longer has the old value" in each_portal.run("apply", exit_code=3).stderr
    assert (folder / "a.json").read_text() == theirs
    assert (folder / "b.json").read_text() == package("b", NEW, "https://added.example/")
    listed = [(change.state, change.file, change.locator) for change in change_list(each_portal)]
    assert listed == [("conflict", "a.json", "a-0"), ("applied", "b.json", "b-0")]


def test_a_record_in_an_archive_is_left_to_a_person(portal, tmp_path):
    with zipfile.ZipFile(tmp_path / "dump.zip", "w") as archive:
        archive.writestr("a.json", package("a", OLD))
    folder = keep(portal, {"dump.zip": (packed := (tmp_path / "dump.zip").read_bytes())})
    relocate(portal, {OLD: NEW})
    portal.run("apply")
    (change,) = change_list(portal)
    assert (change.state, change.file, "archive" in change.cause) == ("manual", "dump.zip/a.json", True)
    assert (folder / "dump.zip").read_bytes() == packed


def test_a_workbook_is_left_to_a_person(portal):
    workbook, saved = openpyxl.Workbook(), BytesIO()
    for row in (["record", "url"], ["a", OLD]):
        workbook.active.append(row)
    workbook.save(saved)
    keep(portal, {"links.xlsx": saved.getvalue()})
    relocate(portal, {OLD: NEW})
    assert "workbook" in portal.run("apply").stderr
    assert [change.state for change in change_list(portal)] == ["manual"]


def test_a_change_never_falls_on_another_link_with_the_same_url(portal):
    def dataset(url):
        return json.dumps({"id": "a", "url": OLD, "resources": [{"id": "r", "url": url}]})

    folder = keep(portal, {"a.json": dataset(OLD)})
    with portal.context() as context:
        actions.take(context, actions.NewAction(kind="relocate", links=[1], new_url=NEW), "a curator")
    (folder / "a.json").write_text(theirs := dataset("https://theirs.example/a.zip"))
    portal.run("apply", exit_code=3)
    assert (folder / "a.json").read_text() == theirs
    (folder / "a.json").write_text(dataset(OLD))
    portal.run("apply")
    assert (folder / "a.json").read_text() == dataset(NEW)


def test_a_change_that_made_a_duplicate_is_not_undone_blindly(portal):
    folder = keep(portal, {"a.json": package("a", OLD, NEW)})
    relocate(portal, {OLD: NEW})
    portal.run("apply")
    portal.run("apply", "--undo", 1)
    assert (folder / "a.json").read_text() == package("a", NEW, NEW)
    assert [(change.is_undo, change.state) for change in change_list(portal)] == [(True, "manual")]


def test_a_read_only_folder_fails_with_its_cause_and_is_tried_again(portal):
    folder = keep(portal, {"a.json": package("a", OLD)})
    (folder / "a.json").chmod(0o640)
    relocate(portal, {OLD: NEW})
    folder.chmod(0o555)
    as_user = [need("setpriv", "install util-linux"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run([*as_user, *LINKHEALTH, "apply"], cwd=portal.folder, capture_output=True, text=True)
    assert (done.returncode, "Permission denied" in done.stderr) == (3, True)
    assert (folder / "a.json").read_text() == package("a", OLD)
    folder.chmod(0o755)
    portal.run("apply")
    assert (folder / "a.json").read_text() == package("a", NEW)
    assert (folder / "a.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("harvested", [False, True])
def test_undoing_a_step_restores_the_bytes(each_portal, harvested):
    files = {name: DOCUMENTS[name](OLD) for name in ("nested.json", "graph.rdf", "list.txt")}
    folder = keep(each_portal, files)
    shutil.copytree(folder, each_portal.folder / "before")
    relocate(each_portal, {OLD: NEW})
    assert "--undo: 1." in each_portal.run("apply").stderr
    if harvested:
        each_portal.run("ingest")
    each_portal.run("apply", "--undo", 1)
    assert all((folder / name).read_bytes() == (each_portal.folder / "before" / name).read_bytes() for name in files)
    each_portal.run("ingest")
    assert change_list(each_portal) == []


def many(portal, count):
    """Each record has a chain of two changes, so that making either of them twice would show."""
    folder = keep(portal, {f"{n:04}.json": package(f"r{n}", OLD, NEW) for n in range(count)})
    relocate(portal, {OLD: NEW, NEW: NEW + "2"})
    return folder, {f"{n:04}.json": package(f"r{n}", NEW, NEW + "2") for n in range(count)}


def test_after_a_kill_half_way_the_next_run_finishes_and_does_nothing_twice(portal):
    folder, expected = many(portal, 600)
    with running([*LINKHEALTH, "apply"], cwd=portal.folder) as process:
        while OLD in (folder / "0020.json").read_text():
            assert process.poll() is None
        process.send_signal(signal.SIGKILL)
    assert OLD in (folder / "0599.json").read_text()
    portal.run("apply")
    assert {file.name: file.read_text() for file in folder.iterdir()} == expected
    assert {change.state for change in change_list(portal)} == {"applied"}


def test_two_runs_at_once_make_each_change_once(each_portal):
    folder, expected = many(each_portal, 100)
    options = {"cwd": each_portal.folder, "stderr": subprocess.PIPE, "text": True}
    with running([*LINKHEALTH, "apply"], **options) as one, running([*LINKHEALTH, "apply"], **options) as other:
        said = sorted(process.communicate()[1].splitlines()[0] for process in (one, other))
    assert said == ["Applied 0 changes.", "Applied 200 changes."]
    assert {file.name: file.read_text() for file in folder.iterdir()} == expected


@pytest.mark.parametrize("linked", ["a.json", "."])
def test_a_symbolic_link_out_of_the_folder_is_not_written_through(portal, linked):
    folder = keep(portal, {"b.json": package("b", OLD)})
    (outside := portal.folder / "outside").mkdir()
    (outside / "a.json").write_text(package("a", OLD))
    (folder / "link.json").symlink_to(outside / linked)
    portal.run("ingest")
    relocate(portal, {OLD: NEW})
    assert "outside" not in portal.run("apply", "--dry-run").stdout
    assert "outside the source's folder" in portal.run("apply").stderr
    assert (outside / "a.json").read_text() == package("a", OLD)
    assert (folder / "b.json").read_text() == package("b", NEW)


@pytest.mark.parametrize(
    "files",
    [
        {"list.txt": f"{OLD}\n{OLD}2\n{OLD}\n"},
        {"table.csv": f"record,url\na,{OLD}\nb,{OLD}2\na,{OLD}\n"},
        {"one.txt": f"{OLD}\n", "two.txt": f"{OLD}2\n{OLD}\n"},
        {"a.json": package("a", OLD + "2"), "more.json": package("a", OLD)},
    ],
    ids=["list", "table", "two lists", "second file"],
)
def test_a_link_is_corrected_wherever_its_record_is_repeated(portal, files):
    folder = keep(portal, files)
    relocate(portal, {OLD: NEW})
    assert "Applied 1 change." in portal.run("apply").stderr
    assert all((folder / name).read_text() == re.sub(f"{OLD}(?!2)", NEW, text) for name, text in files.items())
    portal.run("ingest")
    assert change_list(portal) == []


def test_one_patch_serves_two_sources_that_read_the_same_file(portal):
    folder = keep(portal, {"a.json": package("a", OLD)})
    portal.configure(sources=[{"name": name, "location": "records"} for name in ("files", "twin")])
    portal.run("ingest")
    relocate(portal, {OLD: NEW})
    patch = portal.run("apply", "--dry-run").stdout_bytes
    subprocess.run([need("git", "install git"), "-C", folder, "apply"], input=patch, check=True)
    assert (folder / "a.json").read_text() == package("a", NEW)


@pytest.mark.parametrize("encoding", ["windows-1252", "ISO-8859-2", "UTF-16LE"])
def test_xml_is_corrected_in_the_encoding_that_it_declares(portal, encoding):
    def record(url):
        text = f'<?xml version="1.0" encoding="{encoding}"?>' + iso_record("a", links=[url])
        return text.encode(encoding, "xmlcharrefreplace")

    folder = keep(portal, {"a.xml": record(OLD + "?š")})
    relocate(portal, {OLD + "?š": NEW + "?žя"})
    portal.run("apply")
    assert (folder / "a.xml").read_bytes() == record(NEW + "?žя")


@pytest.mark.parametrize(("line", "tail"), [("<{}>\n", ""), ("{}\n", "?fore\u0302t")])
def test_a_listed_url_is_corrected_however_it_is_typed(portal, line, tail):
    folder = keep(portal, {"list.txt": line.format(OLD + tail)})
    relocate(portal, {OLD + tail: NEW})
    portal.run("apply")
    assert (folder / "list.txt").read_text() == line.format(NEW)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_file_of_another_user_keeps_its_group_and_its_access_list(portal):
    file = keep(portal, {"a.json": package("a", OLD)}) / "a.json"
    os.chown(file, 4321, 4322)
    # As Linux stores it: the owner and user 4323 may write, the file's group may read, and others may do nothing.
    entries = (1, 6, -1), (2, 6, 4323), (4, 4, -1), (16, 6, -1), (32, 0, -1)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(file, "system.posix_acl_access", access)
    os.utime(file, (0, 0))
    relocate(portal, {OLD: NEW})
    as_member = [need("setpriv", "install util-linux"), "--bounding-set=-chown", "--groups=4322"]
    subprocess.run([*as_member, *LINKHEALTH, "apply"], cwd=portal.folder, check=True)
    assert file.read_text() == package("a", NEW)
    assert (file.stat().st_gid, file.stat().st_mtime > 0) == (4322, True)
    assert os.getxattr(file, "system.posix_acl_access") == access
