"""The curator's work, through the API and on both databases."""

import csv
from io import StringIO

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.proposals import propose_url
from tests.benchmarks.filling import fill
from tests.support.desk import BEARER, visiting
from tests.support.programs import eventually

A, B, C = "http://old.example/files/a.zip", "http://old.example/files/b.zip", "http://down.example/c.zip"
GOOD = "http://good.example/d.zip"
MENDABLE = Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=Repair(RepairKind.HTTPS, "http://", "https://"))
FOLDER = "folder http://old.example/files/"


def break_links(portal):
    portal.load([A, B, C, GOOD])
    portal.observe(0, dict.fromkeys([A, B, C, GOOD], "ok"))
    for day in (1, 2, 3):
        portal.observe(day, {A: MENDABLE, B: "not_found", C: "dns"})


def curating(portal, day=3):
    return visiting(portal, day, headers={**BEARER, "X-Curator": "équipe de nuit".encode()})


def listed(api, path, field="url"):
    answer = api.get(f"/api/{path}")
    assert answer.status_code == 200, answer.text
    return [item[field] for item in answer.json()["items"]]


def act(api, kind, status=201, **asked):
    answer = api.post("/api/actions", json={"kind": kind, **asked})
    assert answer.status_code == status, answer.text
    return answer.json()


def test_the_overview_counts_links_and_follows_an_exclusion(each_portal):
    break_links(each_portal)
    with curating(each_portal) as api:
        seen = api.get("/api/overview").json()
        assert (seen["records"], seen["marked_records"], seen["links"]["links"]["broken"]) == (4, 3, 3)
        assert [day["broken"] for day in seen["trend"].values()] == [0, 0, 0, 3]
        assert seen["record_quality"][0]["records"] == 4
        assert listed(api, "incidents", "records") == [2, 1]
        assert 'linkhealth_links{health="broken",source="catalogue"} 3.0' in api.get("/metrics").text

        each_portal.catalogue([A, B, C, GOOD], exclude=["old.example"])
        each_portal.run("notify")  # any command that writes applies the settings
        assert api.get("/api/overview").json()["links"]["links"]["broken"] == 1
        assert listed(api, "incidents", "cause") == ["host down.example"]
        assert api.get("/api/links/1").status_code == 404


def test_a_large_catalogue_has_current_figures_and_is_indexed_in_the_background(portal):
    with portal.database() as database, curating(portal, 0) as api:
        fill(database, portal.settings, 8000)
        assert sum(api.get("/api/overview").json()["links"]["links"].values()) == 8000
        cause = listed(api, "incidents", "cause")[0]
        act(api, "snooze", cause=cause)
        assert "Nothing is left to do" in api.get("/incident", params={"cause": cause}).text
        assert cause not in listed(api, "incidents", "cause")
        eventually(lambda: api.get("/api/links?q=survey").json()["total"] == 8000)


def test_an_incident_has_its_commonest_reason_and_server_errors_make_one_for_each_host(each_portal):
    found = {f"{A}?n={n}": reason for n, reason in enumerate(["client_error", "not_found", "not_found", "soft_404"])}
    found |= {f"http://ill.example/{folder}/x.zip": "server_error" for folder in ("maps", "data", "docs")}
    each_portal.load(found)
    for day in (1, 2):
        each_portal.observe(day, found)
    with curating(each_portal) as api:
        assert [(x["headline"], x["where"], x["reason"]) for x in api.get("/api/incidents").json()["items"]] == [
            ("Moved or removed", "http://old.example/files/", "not_found"),
            ("Server errors", "ill.example", "server_error"),
        ]


def test_only_an_ok_restarts_the_clocks_of_incidents_and_decisions(each_portal):
    each_portal.load([A, C])
    for day in (0, 1):
        each_portal.observe(day, {A: "not_found", C: "dns"})
    with curating(each_portal, day=1) as api:
        began = listed(api, "incidents", "since")
    each_portal.observe(2, {A: "not_found", C: "dns"})
    each_portal.observe(80, {A: "blocked", C: "ok"})
    for day in (81, 82, 83):
        each_portal.observe(day, {A: "not_found", C: "dns"})
    with curating(each_portal, day=93) as api:
        assert listed(api, "links?view=decisions") == [A]
        of_c, of_a = listed(api, "incidents", "since")
        assert of_c > of_a == began[1]


def test_a_snoozed_incident_returns_when_the_snooze_ends_or_is_undone(each_portal):
    break_links(each_portal)
    with curating(each_portal) as api:
        act(api, "snooze", cause=FOLDER, days=10, note="They are migrating.")
        mistake = act(api, "snooze", links=[1, 3], days=100)
        assert listed(api, "incidents", "cause") == []
        api.post(f"/api/actions/{mistake['id']}/undo")
        assert listed(api, "links?view=snoozed") == [A, B]
    report = each_portal.run("report").stdout
    assert "Host down: down.example" in report
    assert "Moved or removed" not in report
    with curating(each_portal, day=14) as api:
        assert listed(api, "incidents", "links") == [2, 1]


def test_an_accepted_repair_waits_on_the_change_list_until_the_catalogue_makes_it(each_portal):
    break_links(each_portal)
    mended = A.replace("http:", "https:")
    with curating(each_portal) as api:
        assert listed(api, "links?view=repairs", "repair_url") == [mended]
        assert act(api, "repair", cause=FOLDER)["size"] == 1
        assert listed(api, "links?view=repairs") == []
        assert listed(api, f"links?cause={FOLDER}") == [B]

        each_portal.load([{"url": A, "title": "Renamed", "role": "download"}, B, C, GOOD])
        (row,) = csv.DictReader(StringIO(api.get("/changes.csv").content.decode("utf-8-sig")))
        assert (row["change"], row["url"], row["new_url"], row["decided_by"]) == ("repair", A, mended, "équipe de nuit")

        each_portal.load([mended, B, C, GOOD])
        assert listed(api, "changes") == []


def test_a_long_broken_link_waits_for_a_decision_and_the_latest_one_stands(each_portal):
    break_links(each_portal)
    with curating(each_portal, day=92) as api:
        assert listed(api, "links?view=decisions") == []
    with curating(each_portal, day=94) as api:
        assert listed(api, "links?view=decisions") == [A, B, C]
        assert "note" in act(api, "remove", 400, links=[2])["detail"]
        assert "whole address" in act(api, "relocate", 400, links=[2], new_url="javascript:alert(1)")["detail"]
        act(api, "remove", links=[2], note="Superseded.")
        moved = act(api, "relocate", links=[2], new_url=" https://new.example/b.zip ")
        assert listed(api, "links?view=decisions") == [A, C]
        assert listed(api, "changes", "new_url") == ["https://new.example/b.zip"]

        assert api.post(f"/api/actions/{moved['id']}/undo").json()["undone_by"] == "équipe de nuit"
        assert listed(api, "changes", "change") == ["remove"]
        assert listed(api, "actions", "kind") == ["relocate", "remove"]
    with curating(each_portal, 94) as api:
        due = api.get("/api/links?view=decisions&sort=longest&limit=1").json()
        assert api.get("/api/overview").json()["waiting"]["decisions"] == 2
    assert (due["total"], [link["url"] for link in due["items"]]) == (2, [A])


def test_retiring_a_record_covers_all_its_links_and_no_other_record(each_portal):
    each_portal.load([{"url": A, "record": "one"}, {"url": GOOD, "record": "one"}, {"url": A, "record": "two"}])
    with curating(each_portal) as api:
        (first, _) = api.get("/api/records?record=one").json()[0]["links"]["items"]
        act(api, "retire", links=[first["id"]])
        assert listed(api, "changes", "record") == ["one"]
        decided = {(link["record"], link["decision"]) for link in api.get("/api/links").json()["items"]}
        assert decided == {("one", "retire"), ("two", None)}


def test_a_check_by_hand_quiets_an_unverifiable_link_but_not_its_later_failure(each_portal):
    each_portal.load([A, B])
    each_portal.observe(0, {A: "ok"})
    each_portal.observe(1, {A: "needs_login", B: "blocked"})
    with curating(each_portal, day=1) as api:
        assert listed(api, "links?view=gated") == [A]
        act(api, "hand_check", links=[1])
        assert listed(api, "links?view=unverifiable") == [B]
        for day in (2, 3):
            each_portal.observe(day, {A: "not_found"})
        assert listed(api, "incidents", "links") == [1]
        assert "Only an unverifiable link" in act(api, "hand_check", 400, links=[1])["detail"]


def test_a_custodians_proposal_is_accepted_or_dismissed(each_portal):
    break_links(each_portal)
    with each_portal.database() as database, database.write() as connection:
        for link_id, name in ((1, "typo"), (1, "a"), (2, "b")):
            url = f"https://new.example/{name}"
            propose_url(connection, link_id, url, "data@agency.example", each_portal.settings.clock()())
    with curating(each_portal) as api:
        assert listed(api, "proposals") == ["https://new.example/a", "https://new.example/b"]
        assert "https://new.example/a" in api.get("/links/1").text
        first, second = listed(api, "proposals", "id")
        accepted = api.post(f"/api/proposals/{first}/accept").json()
        assert api.post(f"/api/proposals/{second}/dismiss").status_code == 204
        assert (listed(api, "proposals"), listed(api, "changes", "new_url")) == ([], ["https://new.example/a"])
        api.post(f"/api/actions/{accepted['id']}/undo")
        assert listed(api, "proposals") == ["https://new.example/a"]


def test_records_are_added_and_replaced_one_by_one(each_portal):
    publisher = "".join(chr(0x4E00 + n * 7) for n in range(990))  # more than PostgreSQL can index

    def put(key, *urls):
        record = {"record": key, "publisher": publisher, "links": [{"url": url} for url in urls]}
        return api.put("/api/records", json={"source": "pushed", "records": [record]}).json()

    with curating(each_portal) as api:
        assert (put("one", A, B)["added"], put("two", C)["added"]) == (1, 1)
        assert api.get("/api/overview").json()["links"]["links"]["unchecked"] == 3
        assert put("one", B)["changed"] == 1
        assert listed(api, f"links?publisher={publisher}") == [B, C]
        assert api.get("/api/overview").json()["links"]["links"]["unchecked"] == 2


def test_mistakes_in_a_request_are_named(portal):
    break_links(portal)
    with curating(portal) as api:
        for path, word in {
            "/api/links?helth=broken": "helth",
            "/api/repairs/groups?source=a": "source",
            "/api/tokens?name=a": "name",
            "/api/incidents?source=rivers": "source",
            "/api/links/1?cheks=5": "cheks",
            "/api/overview?days=5": "days",
            "/api/links?health=dead": "health",
            "/api/links?q=%00": "q",
            f"/api/links/{2**64}": "link_id",
            "/api/changes?after=x": "after",
        }.items():
            answer = api.get(path)
            assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (422, word)
        assert "either links or" in act(api, "snooze", 422)["detail"]
        move = {"old_prefix": "http://elsewhere.example/", "new_prefix": "https://new.example/"}
        assert "No link in trouble" in api.post("/api/moves", json=move).json()["detail"]
        assert api.get("/api/moves").json() == []
        assert api.put("/api/records", content=b" " * (11 * 2**20)).status_code == 413
