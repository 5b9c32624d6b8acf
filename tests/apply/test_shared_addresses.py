"""A change and its undo fall on their own link, where a record has the same address in several."""

import json

import pytest

from linkhealth.services import actions
from tests.support.ckan import IN_CKAN_GROUP, ckan  # noqa: F401
from tests.support.correcting import change_list, crashed_apply, keep, package, relocate
from tests.support.pycsw import iso_record

OWS, NEW = "http://maps.example/ows", "http://new.example"


def services(wms, wfs, above=""):
    rows = [f"a,{url},{protocol},roads\n" for url, protocol in ((wms, "wms"), (wfs, "wfs")) if url]
    return f"record,url,protocol,layer\n{above}" + "".join(rows)


def move(portal, link, url):
    with portal.context() as context:
        actions.take(context, actions.NewAction(kind="relocate", links=[link], new_url=url), "a curator")


@pytest.mark.parametrize("wfs", [OWS, f"{NEW}/wfs"])
@pytest.mark.parametrize("rows", [0, 2, 5])
def test_a_change_finds_its_own_service_when_rows_have_shifted(portal, wfs, rows):
    other = f"b,{NEW}/b.zip,,\n"
    file = keep(portal, {"a.csv": services(OWS, OWS) + other}) / "a.csv"
    file.write_text(services(OWS, OWS, other))
    portal.run("ingest")
    move(portal, 1, f"{NEW}/wms")
    if wfs != OWS:
        move(portal, 2, wfs)
    file.write_text(services(OWS, OWS, other * rows))
    portal.run("apply")
    assert file.read_text() == services(f"{NEW}/wms", wfs, other * rows)


@pytest.mark.parametrize("by_hand", [None, f"{NEW}/other"])
def test_a_change_whose_link_has_gone_spares_another_service_at_that_address(portal, by_hand):
    file = keep(portal, {"a.csv": services(OWS, OWS)}) / "a.csv"
    move(portal, 1, f"{NEW}/wms")
    file.write_text(services(by_hand, OWS))
    portal.run("apply", exit_code=3)
    assert file.read_text() == services(by_hand, OWS)


def test_an_undo_spares_the_service_that_another_step_gave_the_same_address(portal):
    file = keep(portal, {"a.csv": services(OWS, OWS)}) / "a.csv"
    for link in 1, 2:
        move(portal, link, f"{NEW}/ows")
    portal.run("apply")
    file.write_text(services(f"{NEW}/ows", f"{NEW}/ows", above := f"b,{NEW}/b.zip,,\n" * 3))
    portal.run("apply", "--undo", 1)
    assert file.read_text() == services(OWS, f"{NEW}/ows", above)


def dataset(url):
    return json.dumps({"dataset": [{"identifier": "a", "landingPage": url, "distribution": [{"accessURL": url}]}]})


def named(url):
    return iso_record("a", links=[(url, "OGC:WMS", "new:roads")])


@pytest.mark.parametrize(
    ("name", "record", "old", "new"),
    [
        ("a.json", dataset, "http://old.example/a.html", f"{NEW}/a"),
        ("a.xml", named, f"{OWS}?layers=old:roads", f"{OWS}?layers=new:roads"),
    ],
    ids=["one link becomes two", "the name was the new layer already"],
)
def test_an_undo_that_would_not_restore_the_record_is_left_to_a_person(portal, name, record, old, new):
    file = keep(portal, {name: record(old)}) / name
    relocate(portal, {old: new})
    portal.run("apply")
    assert "For a person: 1." in portal.run("apply", "--undo", 1).stderr
    assert file.read_text() == record(new)


@pytest.mark.parametrize("field", ["id", "name"])
def test_an_undo_spares_a_newer_resource_that_has_taken_over_the_address_and_the_position(portal, field):
    def record(*resources):
        return json.dumps({"id": "a", "resources": [{field: year, "url": url} for year, url in resources]})

    file = keep(portal, {"a.json": record(("2025", "http://old.example/2025.csv"))}) / "a.json"
    relocate(portal, {"http://old.example/2025.csv": f"{NEW}/latest.csv"})
    portal.run("apply")
    file.write_text(edited := record(("2026", f"{NEW}/latest.csv"), ("2025", f"{NEW}/2025.csv")))
    portal.run("apply", "--undo", 1)
    assert file.read_text() == edited


def test_an_undo_in_the_second_file_of_a_record_is_listed_for_a_person(portal):
    keep(portal, {"a.xml": iso_record("a", links=[f"{NEW}/a.zip"]), "b.xml": iso_record("a", links=[OWS])})
    relocate(portal, {OWS: f"{NEW}/ows"})
    portal.run("apply")
    portal.run("apply", "--undo", 1)
    assert [change.state for change in change_list(portal)] == ["manual"]


def test_a_change_passes_over_a_file_of_its_record_that_has_only_the_other_service(portal):
    files = {f"{kind}.xml": iso_record("a", links=[(OWS, f"OGC:{kind}", "my:roads")]) for kind in ("WFS", "WMS")}
    folder = keep(portal, files)
    move(portal, 1, f"{NEW}/ows")
    portal.run("apply")
    assert sorted(NEW in file.read_text() for file in folder.iterdir()) == [False, True]


@pytest.mark.parametrize("first", [[], ["apply"]])
def test_a_new_location_does_not_pass_to_another_service_that_comes_to_the_old_address(portal, first):
    file = keep(portal, {"a.csv": services(OWS, None)}) / "a.csv"
    move(portal, 1, f"{NEW}/wms")
    for command in first:
        portal.run(command)
    file.write_text(file.read_text() + f"a,{OWS},wfs,roads\n")
    portal.run("ingest")
    portal.run("apply")
    assert file.read_text() == services(f"{NEW}/wms", OWS)


@pytest.mark.parametrize("wfs", [OWS, f"{NEW}/ows"])
def test_an_undo_gives_way_to_a_later_decision_on_its_own_service(each_portal, wfs):
    portal = each_portal
    file = keep(portal, {"a.csv": services(OWS, OWS)}) / "a.csv"
    move(portal, 1, f"{NEW}/ows")
    if wfs != OWS:
        move(portal, 2, wfs)
    portal.run("apply")
    portal.run("ingest")
    move(portal, 3, f"{NEW}/wms")
    portal.run("apply", "--undo", 1)
    assert file.read_text() == services(f"{NEW}/wms", wfs)


def test_a_link_that_a_crashed_run_gave_a_decided_address_keeps_it(portal):
    def record(data, page):
        return f"record,url,role\na,{data},download\na,{page},documentation\n"

    file = keep(portal, {"a.csv": record(f"{NEW}/a", f"{NEW}/b")}) / "a.csv"
    relocate(portal, {f"{NEW}/a": f"{NEW}/b", f"{NEW}/b": f"{NEW}/c"})
    crashed_apply(portal)
    portal.run("ingest")
    portal.run("apply")
    assert file.read_text() == record(f"{NEW}/b", f"{NEW}/c")


def test_a_decision_that_a_person_carried_out_does_not_revive_when_a_later_step_takes_it_back(portal):
    file = keep(portal, {"a.csv": services(OWS, OWS)}) / "a.csv"
    move(portal, 1, f"{NEW}/wms")
    file.write_text(services(f"{NEW}/wms", OWS))
    portal.run("ingest")
    move(portal, 3, OWS)
    for command in "apply", "ingest", "apply":
        portal.run(command)
    assert file.read_text() == services(OWS, OWS)


A, B, C = (f"http://old.example/{name}.zip" for name in "abc")


@pytest.mark.parametrize("between", [[], ["ingest"]])
@pytest.mark.parametrize("run", [crashed_apply, lambda portal: portal.run("apply", exit_code=3)], ids=["crash", "run"])
def test_a_change_in_conflict_spares_the_link_that_another_step_gave_its_old_address(each_portal, run, between):
    file = keep(each_portal, {"a.json": package("a", A, B)}) / "a.json"
    relocate(each_portal, {A: C, B: A})
    file.write_text(package("a", f"{NEW}/by-hand", B))
    run(each_portal)
    for command in *between, "apply":
        each_portal.run(command)
    assert file.read_text() == package("a", f"{NEW}/by-hand", A)
    assert change_list(each_portal)[0].state == "manual"


@pytest.mark.parametrize("name", ["a.json", "list.txt"])
@pytest.mark.parametrize(("before", "after"), [([], []), ([], ["ingest"]), (["ingest"], [])])
def test_a_change_moves_a_second_link_at_its_address_only_if_a_harvest_had_shown_it(portal, name, before, after):
    def record(*urls):
        return package("a", *urls) if name == "a.json" else "\n".join(urls) + "\n"

    file = keep(portal, {name: record(A, B)}) / name
    relocate(portal, {B: A})
    for command in "apply", *before:
        portal.run(command)
    relocate(portal, {A: C})
    for command in *after, "apply":
        portal.run(command)
    assert file.read_text() == (record(C, C) if before else record(A, A))


def test_a_change_says_that_it_was_decided_before_a_complete_harvest(portal):
    folder = keep(portal, {"a.json": package("a", A), "z.json": package("z", NEW)})
    (folder / "z.json").write_text('{"id": "z", "resources": [')
    relocate(portal, {A: B})
    portal.run("apply")
    portal.run("ingest", exit_code=3)
    relocate(portal, {B: C})
    assert "no complete harvest" in portal.run("apply").stderr
    assert (folder / "a.json").read_text() == package("a", B)


def test_a_change_that_may_have_been_written_stays_listed_when_its_link_changes_role(each_portal):
    file = keep(each_portal, {"a.csv": f"record,url,role\na,{A},download\n"}) / "a.csv"
    relocate(each_portal, {A: B})
    crashed_apply(each_portal)
    file.write_text(f"record,url,role\na,{A},documentation\n")
    each_portal.run("ingest")
    assert [(change.url, change.new_url, change.state) for change in change_list(each_portal)] == [(A, B, "manual")]
    file.write_text(f"record,url,role\na,{B},documentation\n")
    each_portal.run("ingest")
    assert change_list(each_portal) == []


@pytest.mark.parametrize(
    ("name", "before", "by_hand"),
    [
        ("a.csv", f"record,url\na,{A}\n", f"record,url\na,{B}\na,{C}\n"),
        ("a.csv", f"record,url,year\na,{A},2025\n", f"record,url,year\na,{B},2026\n"),
        ("a.csv", f"url,title\n{A},2025\n", f"url,title\n{B},2026\n{C},2025\n"),
        ("a.xml", iso_record("a", links=[A]), iso_record("a", links=[B, C])),
    ],
    ids=["one more row", "other cells", "no record column", "ISO"],
)
def test_an_undo_spares_a_newer_link_where_links_have_no_id(portal, name, before, by_hand):
    file = keep(portal, {name: before}) / name
    relocate(portal, {A: B})
    portal.run("apply")
    file.write_text(by_hand)
    assert "For a person: 1." in portal.run("apply", "--undo", 1).stderr
    assert file.read_text() == by_hand


def test_an_undo_finds_its_row_in_a_table_that_a_spreadsheet_has_saved_again(portal):
    file = keep(portal, {"a.csv": f"record,url,title\na,{A},Main roads\n"}) / "a.csv"
    relocate(portal, {A: B})
    portal.run("apply")
    file.write_bytes(saved := f'\ufeffrecord;url;title\r\n"a";"{B}";"Main roads"\r\n'.encode())
    portal.run("apply", "--undo", 1)
    assert file.read_bytes() == saved.replace(B.encode(), A.encode())


@IN_CKAN_GROUP
def test_an_upload_keeps_its_name_when_an_earlier_resource_links_to_it(portal, ckan):  # noqa: F811
    organisation = ckan.organisation()
    dataset = ckan.dataset(organisation, [A, {"url": "a.zip", "url_type": "upload"}])
    link, upload = dataset["resources"]
    ckan.call("resource_patch", id=link["id"], url=upload["url"])
    location = f"{ckan.url}/organization/{organisation}"
    portal.configure(sources=[{"name": "portal", "location": location, "token": ckan.token, "write": True}])
    portal.run("ingest")
    relocate(portal, {upload["url"]: B})
    portal.run("apply")
    assert ckan.call("resource_show", id=upload["id"])["url"] == upload["url"]
    assert [change.state for change in change_list(portal)] == ["manual"]
