"""Where `apply` meets decisions, harvests, mail and viewers."""

import json

import pytest

from linkhealth.domain.changes import manual
from linkhealth.services import apply, corrections, queries, repairs
from linkhealth.store.conflicts import ConflictError
from linkhealth.store.writes import record_writes
from tests.mail.conftest import each_office, office, server  # noqa: F401
from tests.mail.office import RIVERS, row
from tests.support.correcting import change_list, decide, keep, package, relocate, undo
from tests.support.desk import BEARER, visiting
from tests.support.smtp import html_of, text_of
from tests.support.web import MISSING, Reply, redirect, static

A, B, C = (f"http://old.example/{name}.zip" for name in "abc")


def test_a_corrected_list_of_urls_is_not_taken_for_a_lost_one(each_portal):
    moves = {f"{A}?n={n}": f"{B}?n={n}" for n in range(21)}
    file = keep(each_portal, {"list.txt": "\n".join(moves)}) / "list.txt"
    relocate(each_portal, moves)
    each_portal.run("apply")
    assert "21 links corrected." in each_portal.run("ingest").stderr
    assert change_list(each_portal) == []
    with each_portal.context() as context:
        assert [link.url for link in corrections.lineage(context, 1).after] == [f"{B}?n=0"]
    file.write_text("\n".join(f"{C}?n={n}" for n in range(21)))
    each_portal.run("ingest", exit_code=3)


def test_a_last_url_that_a_correction_shortens_is_not_taken_for_a_cut_file(portal):
    keep(portal, {"list.txt": f"{B}\n{A}?version=1"})
    relocate(portal, {f"{A}?version=1": A})
    portal.run("apply")
    portal.run("ingest")
    assert change_list(portal) == []


PARTIAL_DCAT = f"""@prefix dcat: <http://www.w3.org/ns/dcat#> .
<urn:a> a dcat:Dataset ; dcat:distribution <urn:undescribed>, [ dcat:downloadURL <{A}> ] .
"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", f"record,url\na,{A}"), ("a.txt", f"{B}\n{A}"), ("a.ttl", PARTIAL_DCAT)]
)
def test_a_restored_link_is_not_taken_for_a_cut_file(each_portal, name, text):
    keep(each_portal, {name: text})
    relocate(each_portal, {A: f"{A}?version=2"})
    for command in "apply", "ingest", "apply --undo 1", "ingest":
        each_portal.run(*command.split())
    assert set(each_portal.column("url")) - {B} == {A}
    assert change_list(each_portal) == []


def test_a_decision_that_is_undone_or_replaced_during_a_run_is_not_written(each_portal):
    files = {f"{n}.json": package(str(n), url) for n, url in enumerate([A, B, C])}
    folder = keep(each_portal, files)
    relocate(each_portal, {url: url + "2" for url in (A, B, C)})

    def meanwhile(*_):
        undo(each_portal, 2, 3)
        relocate(each_portal, {C: C + "3"})

    with each_portal.context() as context:
        assert str(apply.apply(context, "a curator", progress=meanwhile)) == "Applied 1 change."
    each_portal.run("apply")
    assert [(folder / name).read_text() for name in files] == [
        package(str(n), url) for n, url in enumerate([A + "2", B, C + "3"])
    ]


def test_a_corrected_link_takes_no_decision_that_the_next_harvest_would_drop(each_portal):
    folder = keep(each_portal, {"a.json": package("a", A)})
    relocate(each_portal, {A: B})
    each_portal.run("apply")
    with pytest.raises(ConflictError, match="just been corrected"):
        relocate(each_portal, {A: C})
    undo(each_portal, 1)
    relocate(each_portal, {A: C})
    each_portal.run("apply")
    assert (folder / "a.json").read_text() == package("a", C)


def test_an_undo_with_a_mistyped_source_undoes_nothing(portal):
    folder = keep(portal, {"a.json": package("a", A)})
    relocate(portal, {A: B})
    portal.run("apply")
    portal.run("apply", "--undo", 1, "--source", "mistyped", exit_code=2)
    portal.run("apply")
    assert (folder / "a.json").read_text() == package("a", B)


def test_a_new_address_with_a_stripped_parameter_is_written_and_undone(portal):
    folder = keep(portal, {"a.json": package("a", A)}, strip_params=["session"])
    relocate(portal, {A: B + "?session=1"})
    portal.run("apply")
    assert (folder / "a.json").read_text() == package("a", B + "?session=1")
    portal.run("apply", "--undo", 1)
    assert (folder / "a.json").read_text() == package("a", A)


@pytest.mark.parametrize("found_by", ["apply", "a recheck"])
def test_an_accepted_repair_that_has_died_is_in_no_patch_and_leaves_the_list(each_portal, web, found_by):
    new = web.host(files := {"/a.zip": static()})
    old = web.host({"/a.zip": redirect(new + "/a.zip", 301)}) + "/a.zip"
    each_portal.load([old], write=True)
    each_portal.crawl(0)
    decide(each_portal, old, "repair")
    files["/a.zip"] = MISSING
    assert each_portal.run("apply", "--dry-run", exit_code=3).stdout == ""
    assert len(change_list(each_portal)) == 1
    if found_by == "apply":
        each_portal.run("apply", exit_code=3)
    else:
        with each_portal.context() as context:
            repairs.recheck_repairs(context, [1])
    assert change_list(each_portal) == []
    with each_portal.context() as context:
        link = queries.link_details(context, 1, 1).link
    assert (link.decided, link.repair) == (False, None)
    assert "Applied 0 changes" in each_portal.run("apply").stderr


def test_an_address_that_a_repair_has_replaced_stands_again_only_if_that_is_undone(each_portal, web):
    new = web.host(files := {"/a.zip": static()})
    old = web.host({"/a.zip": redirect(new + "/a.zip", 301)}) + "/a.zip"
    file = keep(each_portal, {"a.json": package("a", old)}) / "a.json"
    each_portal.crawl(0)
    relocate(each_portal, {old: B})
    decide(each_portal, old, "repair")
    files["/a.zip"] = MISSING
    each_portal.run("apply", exit_code=3)
    each_portal.run("apply")
    assert file.read_text() == package("a", old)
    with each_portal.context() as context:
        assert not queries.link_details(context, 1, 1).link.decided
    each_portal.run("apply", "--undo", 2)
    assert file.read_text() == package("a", B)


def test_the_apis_patch_hides_the_secrets_beside_a_change(portal):
    keep(portal, {"a.json": package("a", A, C + "?api_key=a-secret-of-theirs")})
    relocate(portal, {A: B})
    with visiting(portal, headers=BEARER) as api:
        patch = api.post("/api/changes/apply", json={"dry_run": True}).json()["patch"]
    assert B in patch and "a-secret-of-theirs" not in patch


def test_a_write_follows_no_redirect_to_another_host(portal, web):
    seen, record = [], json.loads(package("a", A))
    elsewhere = web.host({"/write": lambda request: seen.append(request) or Reply("{}", type="application/json")})

    def answer(result):
        return Reply(json.dumps({"success": True, "result": result}), type="application/json")

    catalogue = web.host(
        {
            "/api/3/action/package_search": answer({"count": 1, "results": [record]}),
            "/api/3/action/package_show": answer(record),
            "/api/3/action/package_revise": redirect(elsewhere + "/write", 307),
        }
    )
    portal.configure(sources=[{"name": "ckan", "location": catalogue + "/api/3/action/package_search", "write": True}])
    portal.run("ingest")
    relocate(portal, {A: B})
    assert "a redirect to another host is never followed" in portal.run("apply", exit_code=3).stderr
    assert seen == []


def test_a_link_that_is_removed_in_place_of_being_corrected_is_reported_as_removed(each_portal):
    each_portal.load([C, A])
    for day in (-4, -3, -2):
        each_portal.observe(day, {A: "not_found"})
    each_portal.run("ingest")
    relocate(each_portal, {A: B})
    decide(each_portal, A, "remove", note="Gone after all.")
    each_portal.load([C])
    report = json.loads(each_portal.run("report", "--format", "json").stdout)
    assert (report["corrected"], report["removed"]) == (0, 1)


def test_the_desk_tags_a_corrected_link_apart_from_a_withdrawn_one(each_portal):
    each_portal.load([A, C])
    each_portal.load([B])
    with visiting(each_portal, headers=BEARER) as desk:
        corrected, withdrawn = (desk.get("/links", params={"q": url}).text for url in (A, C))
    assert '"tag">corrected ' in corrected and '"tag">withdrawn ' not in corrected
    assert '"tag">corrected ' not in withdrawn


def test_a_preview_leaves_the_repairs_that_it_has_no_time_for_to_the_run(portal, web):
    new = web.host(files := {"/a.zip": static()}) + "/a.zip"
    keep(portal, {"a.json": package("a", web.host({"/a.zip": redirect(new, 301)}) + "/a.zip")})
    portal.crawl(0)
    files["/a.zip"] = MISSING
    with portal.context() as context:
        assert repairs.recheck_repairs(context, [1], dry_run=True, seconds=0) == {1}
        assert repairs.recheck_repairs(context, [1], dry_run=True, seconds=10) == set()


def leave_to_custodian(portal, url, new_url, cause, day=0):
    step = decide(portal, url, "relocate", new_url=new_url)
    (change,) = (change for change in change_list(portal) if change.action_id == step.id)
    with portal.context(day) as context, context.database.write() as connection:
        record_writes(connection, {(step.id, change.link_id, False): manual(cause)}, "a curator", context.clock())


def test_a_change_that_only_its_custodian_can_make_is_mailed_once(each_office):  # noqa: F811
    portal, urls = each_office.portal, [f"{A}?n={n}" for n in range(4)]
    portal.configure(mail={"hold": True})
    each_office.load(urls[0], row(urls[1], "documentation"), *urls[2:])
    each_office.mend(0, urls[1])
    for n, cause in enumerate(["edit_harvested", "edit_uploaded", "edit_in_archive", "edit_harvested"]):
        leave_to_custodian(portal, urls[n], f"{B}?n={n}", cause)
    undo(portal, 4)
    assert each_office.notify(1) == []
    (message,) = each_office.notify(1, "--release", "all")
    assert (message.recipients, message["Subject"]) == ([RIVERS], "Please correct 2 links to your data")
    for body in text_of(message), html_of(message):
        assert [f"{B}?n={n}" in body for n in range(4)] == [True, True, False, False]
    undo(portal, 2, day=2)
    (message,) = each_office.notify(3, "--release", "all")
    assert message["Subject"] == "Please disregard our correction of 1 link"
    for body in text_of(message), html_of(message):
        assert [f"{B}?n={n}" in body for n in range(4)] == [False, True, False, False]
    assert each_office.notify(5, "--release", "all") == []  # nor is a link that works then said to work again


def test_a_custodian_hears_again_of_a_change_that_stands_again(office):  # noqa: F811
    office.load(A)
    for day, new_url in (0, B), (2, C):
        leave_to_custodian(office.portal, A, new_url, "edit_harvested", day)
        assert new_url in text_of(*office.notify(day + 1))
    undo(office.portal, 2, day=4)
    assert B in text_of(*office.notify(5))
    assert office.notify(7) == []


def test_a_custodian_hears_that_a_repair_has_lapsed(office, web):  # noqa: F811
    portal, new = office.portal, web.host(files := {"/a.zip": static()}) + "/a.zip"
    office.load(old := web.host({"/a.zip": redirect(new, 301)}) + "/a.zip")
    portal.crawl(0)
    step = decide(portal, old, "repair")
    with portal.context() as context, context.database.write() as connection:
        record_writes(connection, {(step.id, 1, False): manual("edit_harvested")}, "a curator", context.clock())
    assert new in text_of(*office.notify(1))
    files["/a.zip"] = MISSING
    with portal.context(2) as context:
        repairs.recheck_repairs(context, [1])
    (message,) = office.notify(3)
    assert message["Subject"] == "Please disregard our correction of 1 link"
    assert office.notify(5) == []


def test_a_rehearsal_writes_to_no_catalogue_on_another_machine(portal):
    portal.load([A])
    portal.configure(sources=[{"name": "live", "location": "https://ckan.example/", "write": True}])
    assert "only to this machine, but the source live" in portal.run("apply", exit_code=2).stderr


@pytest.mark.parametrize("fault", [503, 500, 403, 200])
def test_an_accepted_repair_waits_while_its_failure_may_pass_or_be_ours(portal, web, fault):
    new = web.host(files := {"/a.zip": static()}) + "/a.zip"
    old = web.host({"/a.zip": redirect(new, 301)}) + "/a.zip"
    file = keep(portal, {"a.json": package("a", old)}) / "a.json"
    portal.crawl(0)
    decide(portal, old, "repair")
    files["/a.zip"] = Reply("<html><title>Not now</title><p>Ask your administrator.</p></html>", status=fault)
    with visiting(portal, headers=BEARER) as api:
        (previewed,) = api.post("/api/changes/apply", json={"dry_run": True}).json()["changes"]
    assert previewed["state"] == "failed"
    portal.run("apply", exit_code=3)
    assert file.read_text() == package("a", old)
    files["/a.zip"] = static()
    portal.run("apply")
    assert file.read_text() == package("a", new)


def test_all_verified_does_not_repair_an_address_that_an_undo_is_to_take_out(each_portal, web):
    typed = web.host({"/a.zip": redirect(web.url("/a.zip", static()), 301)}) + "/a.zip"
    file = keep(each_portal, {"a.csv": (before := f"record,url\na,{A}\n")}) / "a.csv"
    relocate(each_portal, {A: typed})
    each_portal.run("apply")
    each_portal.run("ingest")
    each_portal.crawl(0)
    undo(each_portal, 1)
    each_portal.run("apply", "--all-verified")
    assert file.read_text() == before


def test_all_verified_does_not_accept_an_undone_repair_once_its_link_has_another_role(each_portal, web):
    old = web.host({"/a.zip": redirect(web.url("/a.zip", static()), 301)}) + "/a.zip"
    file = keep(each_portal, {"a.csv": f"record,url,role\na,{old},download\n"}) / "a.csv"
    each_portal.crawl(0)
    for command in "apply --all-verified", "ingest", "apply --undo 1", "ingest":
        each_portal.run(*command.split())
    file.write_text(edited := f"record,url,role\na,{old},documentation\n")
    each_portal.run("ingest")
    each_portal.crawl(1)
    assert each_portal.column("repair_url") != [None]
    each_portal.run("apply", "--all-verified")
    assert (file.read_text(), change_list(each_portal)) == (edited, [])
