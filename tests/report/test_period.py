"""The figures here were worked out from the script, not taken from the program's output."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from sqlalchemy import func, select

from linkhealth.store.downtimes import backfill_downtimes, downtimes
from linkhealth.store.notifications import note_told_custodian
from linkhealth.store.schema import checks
from linkhealth.store.shares import backfill_shares, share_changes
from tests.report.script import FAILURES, NATIONAL, REGIONAL, check, harvest, night, play
from tests.store.test_releases import restore
from tests.support.desk import BEARER, visiting
from tests.support.web import Reply, static

MARCH, APRIL = ("--from", "2026-03-01", "--to", "2026-03-31"), ("--from", "2026-04-01", "--to", "2026-04-30")
BOTH = (*MARCH[:2], *APRIL[2:])
COUNTS = ("broke", "recovered", "corrected", "removed", "median_days_to_repair", "still_broken", "still_open")


def report(portal, *words):
    return json.loads(portal.run("report", "--format", "json", *words).stdout)


def figures(found):
    shares = [f"{found[when]['working']}/{found[when]['judged']}" for when in ("working_at_start", "working_at_end")]
    return (*shares, *(found[name] for name in COUNTS))


def by(groups):
    return {group["name"]: figures(group) for group in groups}


def incidents(found):
    return [(each["subject"], each["days"], each["endings"], each["still_open"]) for each in found]


def days(found):
    return {each["name"]: (each["days_worked"], each["days_checked"]) for each in found}


def check_the_figures(portal):
    march, april = report(portal, *MARCH), report(portal, *APRIL)
    assert figures(march) == ("6/6", "3/6", 3, 1, 0, 0, 10, 2, 3)
    assert figures(april) == ("3/6", "5/5", 2, 2, 1, 1, 4.5, 1, 1)
    assert figures(report(portal, *BOTH)) == ("6/6", "5/5", 5, 3, 1, 1, 6, 1, 1)
    assert by(march["by_source"]) == {
        "national": ("4/4", "3/4", 2, 1, 0, 0, 10, 1, 1),
        "regional": ("2/2", "0/2", 1, 0, 0, 0, None, 1, 2),
    }
    assert by(april["by_publisher"]) == {
        "Rivers": ("2/3", "2/2", 1, 0, 0, 1, None, 1, 1),
        "Roads": ("1/3", "3/3", 1, 2, 1, 0, 4.5, 0, 0),
    }
    assert incidents(march["longest_incidents"]) == [
        ("lost.example", 30.9, {}, 1),  # the clocks went forward on 29 March
        ("https://files.example/back/a.zip", 10, {"recovered": 1}, 0),
        ("https://files.example/moved/a.zip", 3.9, {}, 1),
        ("blip.example", 2, {"recovered": 1}, 0),
        ("maps.example", 2, {}, 1),
    ]
    assert incidents(april["longest_incidents"]) == [
        ("lost.example", 45, {"removed": 1}, 0),
        ("https://files.example/manual/a.html", 21, {}, 1),
        ("https://files.example/moved/a.zip", 6, {"corrected": 1}, 0),
        ("maps.example", 3, {"recovered": 1}, 0),
    ]
    closed = march["longest_incidents"][1]
    assert (closed["began_at"], closed["ended_at"]) == ("2026-03-09T23:30:00+00:00", "2026-03-19T23:30:00+00:00")
    assert {each["subject"]: each["told"] for each in march["open_incidents"]} == {
        "lost.example": ["data@rivers.example"],
        "https://files.example/moved/a.zip": [],
        "maps.example": [],
    }
    assert [march["working_by_day"][f"2026-03-0{day}"]["working"] for day in (4, 5, 6, 7)] == [5, 4, 4, 5]
    assert [day for day, n in april["broke_by_day"].items() if n] == ["2026-04-01", "2026-04-12"]
    assert days(march["hosts"]) == {
        "lost.example": (0, 31),
        "blip.example": (29, 31),
        "maps.example": (29, 31),
        "files.example": (31, 31),
    }
    assert days(april["services"]) == {"https://maps.example/ows": (29, 30)}
    narrowed = report(portal, *APRIL, "--source", "regional", "--publisher", "Roads")
    assert figures(narrowed) == ("0/1", "1/1", 1, 1, 0, 0, 3, 0, 0)
    assert days(narrowed["hosts"]) == {"maps.example": (29, 30)}


def test_two_months_give_their_figures_and_keep_them_after_pruning(each_portal):
    portal = each_portal
    play(portal)
    check_the_figures(portal)
    portal.configure(health={"keep_checks_days": 7})
    with portal.database() as database:
        for day in (date(2026, 5, n) for n in (10, 20, 30)):
            harvest(portal, night(day), national=NATIONAL.replace("/moved/", "/new/"), regional=REGIONAL)
        with database.read() as connection:
            assert connection.scalar(select(func.count()).select_from(checks)) == 0
    check_the_figures(portal)

    # An upgrade works the same figures out from the transitions.
    with portal.database() as database, database.write() as connection:
        connection.execute(downtimes.delete())
        connection.execute(share_changes.delete())
        backfill_downtimes(connection)
        backfill_shares(connection)
    check_the_figures(portal)


def test_a_database_that_kept_no_history_has_what_its_transitions_allow(each_portal):
    restore(each_portal, "0.1.0")
    ever = ("--from", "2020-01-01", "--to", "2099-12-31")
    found = report(each_portal, *ever)
    assert figures(found) == ("0/0", "1/3", 2, 0, 0, 0, None, 2, 2)
    assert found["history_known_from"] and found["availability_known_from"] is None
    assert "Availability will be known from the next crawl on." in " ".join(
        each_portal.run("report", *ever).stdout.split()
    )


def test_a_correction_that_does_not_work_ends_nothing(portal):
    play(portal, {"/moved/": FAILURES["/moved/"], "/new/": ("not_found", "04-03", "04-08")}, date(2026, 4, 10))
    assert figures(report(portal, *BOTH))[2:] == (1, 1, 0, 0, 12, 0, 0)


def test_a_link_to_a_target_that_is_broken_already_breaks_when_it_is_added(portal):
    play(portal, {"/back/": ("not_found", "03-01", "12-31")}, date(2026, 3, 5))
    late = "late,Dykes,Rivers,https://files.example/back/a.zip,download,,\n"
    harvest(portal, night(date(2026, 4, 1)), national=NATIONAL + late)
    with portal.database() as database:
        check(database, portal.settings, night(date(2026, 4, 2)), {})
    assert figures(report(portal, *MARCH))[2:] == (1, 0, 0, 0, None, 1, 1)
    assert figures(report(portal, *APRIL))[2:] == (1, 2, 0, 0, 16.5, 0, 0)


def test_the_report_and_the_export_can_be_narrowed_without_dates(each_portal):
    portal = each_portal
    play(portal, last=date(2026, 3, 4))
    assert "lost.example" in portal.run("report", "--publisher", "Rivers", "--fail-on", "broken", exit_code=1).stdout
    assert "lost.example" not in portal.run("report", "--source", "national", "--fail-on", "broken").stdout
    assert report(portal, "--source", "regional")["health"]["broken"] == 1
    exported = portal.run("export", "--source", "regional", "--publisher", "Roads").stdout
    assert [json.loads(line)["record"] for line in exported.splitlines()] == ["map", "gated"]


def test_a_narrowed_report_gives_an_incident_the_place_and_advice_of_its_links(each_portal):
    reasons = ["client_error", "not_found", "not_found"]
    found = {f"https://files.example/data/2019/{n}.zip": reason for n, reason in enumerate(reasons)}
    each_portal.load(list(found))
    for day in (1, 2):
        each_portal.observe(day, found)
    for words in ((), ("--source", "catalogue")):
        assert (
            "Moved or removed: https://files.example/data/2019/\n    3 records, 3 links. Restore it,"
            in each_portal.run("report", *words).stdout
        )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--from", "2026-04-01", "--to", "2026-03-01"), "after its end"),
        (("--from", "01/03/2026"), "does not match"),
        (("--to", "9999-12-31"), "not between the years"),
        (("--source", "natonal"), "The sources are: national"),
        (("--publisher", "Rivets"), "No record has the publisher"),
    ],
)
def test_a_mistake_is_named(portal, words, said):
    harvest(portal, night(date(2026, 3, 1)), national=NATIONAL)
    assert said in portal.run("report", *words, exit_code=2).stderr


def test_the_html_stands_alone_and_other_peoples_text_stays_text(portal):
    name = "<script>alert(1)</script>"
    harvest(portal, night(date(2026, 3, 1)), national=f"r,T,{name},https://u:hunter2@a.example/<b>/ows,service,wms,x\n")
    with portal.database() as database:
        for day in (1, 2, 3):
            check(database, portal.settings, night(date(2026, 3, day)), {"ows": ("not_found", "03-01", "03-31")})
    html, data = (portal.run("report", *MARCH, "--publisher", name, "--format", f).stdout for f in ("html", "json"))
    assert "&lt;script&gt;alert(1)" in html and "<svg" in html and "not round-the-clock monitoring" in html
    assert not [part for part in ("<script", "<b>", "src=", "href=", "url(", "&amp;lt;") if part in html]
    assert "hunter2" not in html + data


def test_the_desk_has_the_same_report(portal):
    play(portal, last=date(2026, 3, 8))
    query = "from=2026-03-01&to=2026-03-31&source=&publisher="
    with visiting(portal, headers=BEARER) as site:
        assert site.get(f"/api/report?{query}").json() | {"made_at": 0} == report(portal, *MARCH) | {"made_at": 0}
        assert "Last month" in (page := site.get(f"/report?{query}").text) and "blip.example" in page
        assert "attachment" in site.get(f"/report.html?{query}").headers["content-disposition"]
        assert site.get("/api/report?form=2026-03-01").status_code == 422
        assert site.get("/report?source=nowhere").status_code == 404
    with visiting(portal) as stranger:
        assert stranger.get("/api/report").status_code == 401


def test_an_outage_too_short_to_break_a_link_shows_in_availability(portal, web):
    pages = {"/a.zip": static()}
    origin = web.host(pages)
    portal.load([f"{origin}/a.zip", f"{origin}/lost.zip"])
    for day, reply in enumerate([static(), Reply(status=503), Reply(status=503), static()]):
        pages["/a.zip"] = reply
        portal.crawl(day)
    today = datetime.now(UTC).date()
    found = report(portal, "--from", today - timedelta(days=2), "--to", today + timedelta(days=9))
    assert list(days(found["hosts"]).values()) == [(2, 4)]
    assert found["broke"] == 1  # the lost file


def test_a_custodian_who_has_heard_of_a_recovery_is_not_taken_to_know_of_the_next_failure(portal):
    play(portal, {"lost.example": ("dns", "03-01", "03-04")}, last=date(2026, 3, 5))
    with portal.database() as database:
        with database.write() as connection:
            lost = connection.scalar(select(downtimes.c.target_id))
            note_told_custodian(connection, "data@rivers.example", {lost: None})
        for day in (10, 11):
            check(database, portal.settings, night(date(2026, 3, day)), {"lost.example": ("dns", "03-10", "03-11")})
    incidents = sorted(report(portal, *MARCH)["longest_incidents"], key=lambda each: each["began_at"])
    assert [each["told"] for each in incidents] == [["data@rivers.example"], []]
