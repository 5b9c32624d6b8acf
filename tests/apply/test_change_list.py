"""The change list, the successors of corrected links, and the night's step."""

from linkhealth.services import corrections
from linkhealth.services.steps import apply_changes
from tests.support.correcting import change_list, decide, relocate
from tests.support.desk import BEARER, visiting
from tests.support.web import MISSING, redirect, static

A, B, C, NEW = (f"http://old.example/{name}.zip" for name in ("a", "b", "c", "new"))


def record(key, *urls):
    return [{"record": key, "url": url, "role": "download"} for url in urls]


def successor(portal, link_id):
    with portal.context() as context:
        return [link.url for link in corrections.lineage(context, link_id).after]


def test_a_retired_record_is_one_entry(each_portal):
    each_portal.load(record("r", A, B, C))
    decide(each_portal, B, "retire")
    assert [(change.change, change.record, change.state) for change in change_list(each_portal)] == [
        ("retire", "r", "manual")
    ]
    each_portal.load(record("r", B, C))
    assert len(change_list(each_portal)) == 1


def test_a_finished_removal_does_not_come_back_with_its_url(each_portal):
    each_portal.load(record("r", A, B, C), write=True)
    decide(each_portal, A, "remove", note="Gone for good.")
    each_portal.run("apply")
    assert A in (each_portal.folder / "catalogue.csv").read_text()
    each_portal.load(record("r", B, C))
    each_portal.run("ingest", "--simulate-day", 8)
    each_portal.load(record("r", A, B, C))
    assert change_list(each_portal) == []


def test_a_link_that_a_person_corrects_has_a_successor_and_one_that_is_removed_has_none(each_portal):
    each_portal.load(record("r", A, B, C))
    each_portal.load(record("r", B, C))
    each_portal.load(record("other", A) + record("r", NEW, C))
    assert (successor(each_portal, 1), successor(each_portal, 2)) == ([], [NEW])


def test_a_change_that_a_restore_has_lost_is_made_again(portal):
    portal.load([A], write=True)
    relocate(portal, {A: NEW})
    portal.run("apply")
    portal.load([A], write=True)
    assert [change.state for change in change_list(portal)] == ["pending"]


def test_a_repair_that_has_died_since_it_was_accepted_is_not_written(portal, web):
    files = {"/a.zip": static(), "/b.zip": static()}
    new = web.host(files)
    old = web.host({path: redirect(new + path, 301) for path in files})
    portal.load([old + path for path in files], write=True)
    portal.crawl(0)
    assert portal.run("apply", "--all-verified", "--dry-run").stdout.count(new) == 2
    assert change_list(portal) == []
    files["/b.zip"] = MISSING
    portal.run("apply", "--all-verified", exit_code=3)
    portal.run("ingest")
    assert sorted(portal.column("url")) == sorted([new + "/a.zip", old + "/b.zip"])


def test_the_night_applies_only_to_sources_that_ask_for_it(portal):
    portal.catalogue([A], "asking", write=True, apply_nightly=True)
    portal.load([A], "other", write=True)
    relocate(portal, {A: NEW})
    assert apply_changes(portal.settings).text == "Applied 1 change."
    assert {change.source: change.state for change in change_list(portal)} == {"asking": "applied", "other": "pending"}


def test_the_api_previews_and_applies_and_says_which_source_lacks_write(portal):
    portal.catalogue([A], "open", write=True)
    portal.load([A], "closed")
    relocate(portal, {A: NEW})
    with visiting(portal, headers=BEARER) as api:
        assert NEW in api.post("/api/changes/apply", json={"dry_run": True}).json()["patch"]
        assert NEW not in (portal.folder / "open.csv").read_text()
        said = api.post("/api/changes/apply", json={}).json()["summary"]
    assert said == "Applied 1 change. The source closed needs write = true for its 1 change."
    assert [NEW in (portal.folder / f"{name}.csv").read_text() for name in ("open", "closed")] == [True, False]
