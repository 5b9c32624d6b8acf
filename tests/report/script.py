"""Two months in the life of a small catalogue, checked each night at half past midnight in Berlin."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import select

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Verdict
from linkhealth.services.context import Context
from linkhealth.services.ingest import ingest
from linkhealth.store.checks import Check, target_from
from linkhealth.store.notifications import Notification, note_told_custodian
from linkhealth.store.results import Result, store_results
from linkhealth.store.retention import after_run
from linkhealth.store.schema import IS_ACTIVE, targets

ZONE = "Europe/Berlin"
HEADER = "record,title,publisher,url,role,protocol,layer\n"
NATIONAL = """\
steady,Gauges,Rivers,https://files.example/steady/a.zip,download,,
steady,Gauges,Rivers,https://files.example/manual/a.html,documentation,,
back,Floods,Rivers,https://files.example/back/a.zip,download,,
moved,Bridges,Roads,https://files.example/moved/a.zip,download,,
blip,Tunnels,Roads,https://blip.example/a.zip,download,,
"""
REGIONAL = """\
map,Lanes,Roads,https://maps.example/ows,service,wms,lanes
gated,Tolls,Roads,https://gated.example/a.zip,download,,
"""
LOST = "lost,Weirs,Rivers,https://lost.example/a.zip,download,,\n"
FAILURES = {  # a part of the URL: the reason, and its first and last day
    "lost.example": ("dns", "03-01", "12-31"),
    "blip.example": ("server_error", "03-05", "03-06"),
    "/back/": ("not_found", "03-10", "03-19"),
    "/moved/": ("not_found", "03-28", "12-31"),
    "maps.example": ("timeout", "03-30", "04-01"),  # broken on 1 April, while it is still March in UTC
    "/manual/": ("not_found", "04-10", "12-31"),
    "gated.example": ("needs_login", "01-01", "12-31"),
}


def night(day):
    return datetime.combine(day, time(0, 30), ZoneInfo(ZONE))


def harvest(portal, now, **rows):
    for name, text in rows.items():
        (portal.folder / f"{name}.csv").write_text(HEADER + text)
    portal.configure(timezone=ZONE, sources=[{"name": name, "location": f"{name}.csv"} for name in rows])
    with Context.open(portal.settings, writes=True, clock=lambda: now) as context:
        ingest(context)


def check(database, settings, now, failures):
    with database.write() as connection:
        results = []
        for row in connection.execute(select(targets).where(IS_ACTIVE)).all():
            verdict = Verdict(Outcome.OK)
            for part, (reason, first, last) in failures.items():
                if part in row.url and first <= f"{now:%m-%d}" <= last:
                    verdict = Verdict(Reason(reason).outcome, Reason(reason))
            results.append(Result(row.id, target_from(row), Check(now, verdict)))
        store_results(connection, results, settings.health_rule)
    after_run(database, settings, now)


def play(portal, failures=FAILURES, last=date(2026, 4, 30)):
    """One link is corrected on 3 April. Another's custodian is told on 4 March, and it is removed on 15 April."""
    day, corrected = date(2026, 2, 28), NATIONAL.replace("/moved/", "/new/")
    harvest(portal, night(day), national=NATIONAL, regional=REGIONAL + LOST)
    settings = portal.settings
    with portal.database() as database:
        while day <= last:
            if day == date(2026, 4, 3):
                harvest(portal, night(day), national=corrected, regional=REGIONAL + LOST)
            if day == date(2026, 4, 15):
                harvest(portal, night(day), national=corrected, regional=REGIONAL)
            check(database, settings, night(day), failures)
            if day == date(2026, 3, 4):
                with database.write() as connection:
                    lost = connection.scalar(select(targets.c.id).where(targets.c.host == "lost.example"))
                    note_told_custodian(connection, "data@rivers.example", {lost: Notification(None, night(day), 0)})
            day += timedelta(days=1)
