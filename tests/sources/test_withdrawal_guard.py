import gzip

import pytest

from linkhealth.services import ingest as service
from tests.records.samples import iso
from tests.sources.test_files import keys, put, zipped
from tests.support.web import Reply


def url(n, name="a"):
    return f"https://files.example/{name}/{n}.zip"


def table(rows, name="a", linked=None, filler=""):
    cells = (url(n, name) if linked is None or n < linked else filler for n in range(rows))
    return "record,title,url\n" + "".join(f"{name}{n},Set {n},{cell}\n" for n, cell in enumerate(cells))


@pytest.fixture
def ingest(tmp_path, portal):
    def run(files, *options, exit_code=0):
        put(tmp_path / "records", files)
        return portal.run("ingest", tmp_path / "records", *options, exit_code=exit_code).stderr

    return run


@pytest.mark.parametrize("filler", ["", "#REF!"])
def test_losing_most_links_waits_for_force_however_often_it_is_tried(each_portal, tmp_path, filler):
    portal, file = each_portal, tmp_path / "links.csv"
    file.write_text(table(40))
    portal.run("ingest", file)
    file.write_text(table(40, linked=3, filler=filler))
    for _ in range(2):
        assert "37 of its 40 links are gone" in portal.run("ingest", file, exit_code=3).stderr
    assert {url(n) for n in range(40)} <= set(portal.column("url"))
    assert "37 links withdrawn" in portal.run("ingest", file, "--force").stderr


def test_a_small_source_does_not_lose_every_link(ingest):
    ingest({"a.csv": table(3)})
    assert "3 of its 3 links are gone" in ingest({"a.csv": table(3, linked=0)}, exit_code=3)


def test_moving_every_link_to_another_host_needs_no_force(ingest):
    ingest({"a.csv": table(40)})
    assert "40 links corrected" in ingest({"a.csv": table(40).replace("files.", "data.")})


@pytest.mark.parametrize(
    ("rest", "said"), [(table(30, "b", 2), "28 of its 30 links"), (table(2, "b"), "28 of its 30 records")]
)
def test_each_file_is_guarded(portal, ingest, rest, said):
    ingest({"a.csv": table(100), "b.csv": table(30, "b")})
    assert f"b.csv: {said} are gone" in ingest({"b.csv": rest}, exit_code=3)
    assert len(portal.export()) == 130


def test_a_doubtful_harvest_does_not_empty_a_record(portal, ingest, tmp_path):
    ingest({"a.csv": table(5), "more/b.csv": f"record,url\na0,{url(0, 'b')}\n"})
    (tmp_path / "records/more/b.csv").unlink()
    assert "1 of its 6 links are gone (more/: it is empty)" in ingest({}, exit_code=3)
    assert len(portal.export()) == 6


@pytest.mark.parametrize("lost", [2, 10], ids=["distributions", "datasets"])
def test_turtle_that_is_cut_between_statements_withdraws_nothing(portal, ingest, lost):
    lines = ["@prefix d: <http://www.w3.org/ns/dcat#> . @prefix : <urn:x:> ."]
    lines += [f":all d:dataset :set{n} ." for n in range(30)]
    for n in range(30):
        lines += [f':set{n} d:title "Set" ; d:distribution :file{n} .', f":file{n} d:downloadURL <{url(n)}> ."]
    ingest({"all.ttl": "\n".join(lines)})
    ingest({"all.ttl": "\n".join(lines[: -1 if lost == 2 else -lost])}, exit_code=3)
    assert len(portal.export()) == 30


@pytest.mark.parametrize("kept", [0, 3, 12, -1])
def test_a_table_cut_inside_a_url_stores_no_stump_and_withdraws_nothing(portal, ingest, kept):
    whole = table(30)
    ingest({"a.csv": whole})
    cut = whole[: whole.index(url(25))] + url(25)[:kept]
    for _ in range(2):
        assert "a.csv: it is cut short" in ingest({"a.csv": cut}, exit_code=3)
    assert sorted(portal.column("url")) == sorted(map(url, range(30)))


def test_a_list_cut_inside_a_url_is_noticed_over_http_too(portal, web):
    texts = [f"{url(1)}\n{url(2)}\n{url(3)}\n"]
    address = web.url("/list.txt", lambda _: Reply(texts[-1], type="text/plain"))
    portal.run("ingest", address)
    texts.append(f"{url(1)}\n{url(2)[:-2]}")
    assert "cut short" in portal.run("ingest", address, exit_code=3).stderr
    assert sorted(portal.column("url")) == [url(1), url(2), url(3)]


def test_a_table_with_no_final_newline_is_edited_like_any_other(portal, ingest):
    for text in table(30), table(30), table(27), table(27) + "home,Home,https://files.example/a/":
        ingest({"a.csv": text.rstrip()})
        assert len(portal.export()) == len(text.splitlines()) - 1


def test_a_table_saved_as_an_unreadable_workbook_is_named_and_withdraws_nothing(portal, ingest, tmp_path):
    ingest({"a.csv": table(30), "b.csv": table(3, "b")})
    (tmp_path / "records/b.csv").unlink()
    said = ingest({"b.xlsx": zipped({"xl/workbook.xml": ""})}, exit_code=3)
    assert "b.xlsx: the workbook is damaged" in said and "3 records of b.csv are gone" in said
    assert len(portal.export()) == 33


def test_unrelated_tables_hold_up_nothing_and_give_no_links(portal, ingest, tmp_path):
    strays = {
        "a.xlsx": zipped({"xl/workbook.xml": ""}),
        "terms.csv": "name,key\nWhere,url\nWhen,year\n",
        "last.csv": "name,key\nWhen,year\nWhere,url\n",
        "examples.csv": f'key,example\nid,"one of\n{url(1)}"\nhome,{url(2)}\n',
        "depths.csv": "station,depth\n1,2\n".encode("utf-16"),
    }
    said = ingest({"a.xml": iso("a"), "b.xml": iso("b")} | strays)
    assert "Passed over a.xlsx" in said and "Passed over examples.csv" in said and "terms" not in said
    (tmp_path / "records/a.xml").unlink()
    ingest({})
    assert keys(portal) == ["b"]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("patterns", "read"),
    [
        ({"include": ["*.XML"], "ignore": ["drafts/"]}, ["a", "c"]),
        ({"include": ["new"]}, ["b", "c"]),
        ({"ignore": ["/a.xml", "*.csv"]}, ["b", "c"]),
    ],
)
def test_patterns_choose_the_files(portal, tmp_path, packed, patterns, read):
    files = {"a.xml": iso("a"), "new/drafts/b.xml": iso("b"), "new/a.xml": iso("c"), "bad.csv": ""}
    put(*(tmp_path, {"all": zipped(files)}) if packed else (tmp_path / "all", files))
    portal.configure(sources=[{"name": "all", "location": str(tmp_path / "all"), **patterns}])
    portal.run("ingest")
    assert keys(portal) == read


@pytest.mark.parametrize("start", [table(1), url(1), '{"dataset": []}'], ids=["csv", "list", "json"])
def test_endless_blank_lines_are_refused(ingest, start):
    data = gzip.compress(start.encode() + b"\n" * 20_000_000)
    assert "lines are blank" in ingest({"dump.gz": data}, exit_code=3)


def test_addresses_that_differ_only_in_a_key_are_two_sources(portal, web):
    one, two = "f1rst-sheet", "sec0nd-sheet"
    address = web.url("/a.csv", lambda seen: Reply(table(2, seen.query["key"][0]), type="text/csv"))
    portal.run("ingest", f"{address}?key={one}")
    with portal.database() as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE sources SET fingerprint = NULL")  # as the first release left it
    for key in one, two, one:
        portal.run("ingest", f"{address}?key={key}")
    assert len(portal.export()) == 4 and len(set(portal.column("source"))) == 2
    portal.configure(sources=[{"name": "named", "location": f"{address}?key={one}"}])
    assert "named: 2 records (0 new" in portal.run("ingest").stderr
    stored = b"".join(file.read_bytes() for file in portal.folder.glob("linkhealth.db*"))
    assert one.encode() not in stored and two.encode() not in stored


def test_a_web_page_in_place_of_a_small_api_withdraws_nothing(portal, web):
    dataset = '{"identifier": "a", "distribution": [{"downloadURL": "https://files.example/a.zip"}]}'
    links = "".join(f'<a href="https://help.example/{n}.pdf">Guide {n}</a>' for n in range(12))
    answers = [Reply(f'{{"dataset": [{dataset}]}}', type="application/json")]
    address = web.url("/catalogue", lambda seen: answers[-1])
    portal.run("ingest", address)
    answers.append(Reply(f"<html><title>Survey office</title>{links}</html>"))
    assert "1 of its 1 records are gone" in portal.run("ingest", address, exit_code=3).output


def test_what_a_held_harvest_brought_does_not_make_up_for_the_loss_at_the_next(each_portal, tmp_path):
    portal, file = each_portal, tmp_path / "links.csv"
    for _ in range(2):  # the second time, the wrong records are withdrawn ones that come back
        file.write_text(table(30))
        portal.run("ingest", file, "--force")
        for last_row in ("", "", 'b99,A bad row,x,y,z,"', ""):
            file.write_text(table(30, "b") + last_row)
            said = portal.run("ingest", file, exit_code=3).stderr
        assert "30 of its 30 records are gone, and 30 of its 30 links" in said
    assert "30 withdrawn" in portal.run("ingest", file, "--force").stderr
    file.write_text(table(29, "b"))
    assert "1 withdrawn" in portal.run("ingest", file).stderr


def test_what_came_while_withdrawals_were_held_is_guarded_too(ingest):
    ingest({"a.csv": table(3)})
    ingest({"a.csv": "other,table\n", "b.csv": table(40, "b")}, exit_code=3)
    assert "38 of its 41 records" in ingest({"a.csv": table(3), "b.csv": table(2, "b")}, exit_code=3)


MIRRORS = table(25).replace("files.", "mirror.")


@pytest.mark.parametrize("name", ["0.csv", "b.csv"])
@pytest.mark.parametrize(
    "damaged",
    [MIRRORS.replace(",url", ",Adresse"), table(3).replace("files.", "mirror."), MIRRORS[:-4]],
    ids=["no url column", "most rows gone", "cut in a URL"],
)
def test_each_file_of_records_that_are_spread_over_two_is_guarded(ingest, portal, name, damaged):
    ingest({"a.csv": table(30), name: MIRRORS})
    assert f"  {name}: " in ingest({name: damaged}, exit_code=3)
    assert len(portal.export()) == 55


def test_a_file_that_is_renamed_as_all_its_links_move_needs_no_force(ingest, tmp_path):
    ingest({"2025.csv": table(25)})
    (tmp_path / "records/2025.csv").unlink()
    assert "25 links corrected" in ingest({"2026.csv": MIRRORS})


def test_what_an_interrupted_harvest_brought_does_not_make_up_for_the_loss_at_the_next(portal, tmp_path):
    def interrupt(doing, done, total):
        if done:
            raise KeyboardInterrupt

    (file := tmp_path / "links.csv").write_text(table(30))
    portal.run("ingest", file)
    file.write_text(table(4100, "b"))
    with portal.context() as context, pytest.raises(KeyboardInterrupt):
        service.ingest(context, [str(file)], progress=interrupt)
    assert "30 of its 30 records are gone" in portal.run("ingest", file, exit_code=3).stderr
