"""The steps of docs/getting-started.md, as a rehearsal."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.web import static


def test_a_rehearsal_goes_from_the_first_crawl_to_a_corrected_record_and_its_report(web, portal):
    files = {"/Zones.zip": static()}
    origin = web.host(files)
    portal.catalogue([f"{origin}/Zones.zip"], write=True)
    portal.run("run")
    assert portal.run("plan", "--simulate-day", 8).stdout != portal.run("plan").stdout

    files["/zones.zip"] = files.pop("/Zones.zip")
    portal.crawl(1)
    for day in (2, 3):
        portal.run("run", "--simulate-day", day)
    assert portal.column("health") == ["broken"]
    assert "Verified for 1 link." in portal.run("report").stdout

    assert f"{origin}/zones.zip" in portal.run("apply", "--all-verified", "--dry-run", "--simulate-day", 6).stdout
    portal.run("apply", "--all-verified", "--simulate-day", 6)
    assert "Repairs" not in portal.run("report").stdout
    portal.run("ingest", "--simulate-day", 6)
    portal.run("run", "--simulate-day", 6)
    assert [(row["url"], row["health"]) for row in portal.export()] == [(f"{origin}/zones.zip", "healthy")]

    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    report = json.loads(portal.run("report", "--from", yesterday, "--format", "json", "--simulate-day", 7).stdout)
    assert (report["broke"], report["corrected"], round(report["median_days_to_repair"])) == (1, 1, 5)
    assert [each["subject"] for each in report["longest_incidents"]] == [f"{origin}/Zones.zip"]


def test_the_report_does_not_send_a_curator_to_all_verified_for_a_repair_that_was_undone(web, portal):
    files = {"/Zones.zip": static()}
    portal.catalogue([f"{web.host(files)}/Zones.zip"], write=True)
    portal.run("run")
    files["/zones.zip"] = files.pop("/Zones.zip")
    for day in (1, 2):
        portal.crawl(day)
    for step in (["--all-verified"], ["--undo", 1]):
        portal.run("apply", *step, "--simulate-day", 3)
        portal.run("ingest", "--simulate-day", 3)
    report = portal.run("report").stdout
    assert "Undone for 1 link." in report and "--all-verified" not in report
