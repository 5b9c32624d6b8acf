"""What scheduled runs require, and when they start and end. Nothing here needs Prefect."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import NamedTuple

from linkhealth.errors import StoreUnavailable, UsageError
from linkhealth.logs import RequestLog
from linkhealth.services.context import Context
from linkhealth.settings import Settings, load_settings
from linkhealth.store.database import Database
from linkhealth.store.leases import live_crawls
from linkhealth.store.runs import RunKind


class Timetable(NamedTuple):
    """Two cron lines, by the wall clock of a time zone."""

    night: str
    day: str
    timezone: str


def unattended_settings(*, many_machines: bool = False) -> Settings:
    """The configuration as it is now, if it is fit to run with nobody watching."""
    settings = load_settings()
    if not settings.identity.contact:
        raise UsageError(
            "A scheduled crawl needs a contact, so that the hosts' owners can reach you. Set contact under [identity]."
        )
    if "own_hosts" not in settings.model_fields_set:
        raise UsageError(
            "Write out own_hosts, so that no custodian is told of your own portal's faults. "
            "If it has no hosts, write own_hosts = [] at the top of the configuration."
        )
    if (many_machines or settings.schedule.shards > 1) and settings.database_url.startswith("sqlite"):
        raise UsageError("Machines cannot share SQLite. For workers or shards, set database_url to PostgreSQL.")
    return settings


def timetable(settings: Settings) -> Timetable:
    night, day = (f"{at.minute} {at.hour} * * *" for at in _starts(settings))
    return Timetable(night, day, settings.timezone)


def next_runs(settings: Settings, now: datetime) -> list[datetime]:
    """The next starts of the night flow and of the day flow, in local time."""
    calendars = (replace(settings.calendar, opens=at) for at in _starts(settings))
    return [calendar.opening(calendar.day(now) + 1).astimezone(calendar.zone) for calendar in calendars]


def night_ends(settings: Settings, planned: datetime) -> datetime:
    return settings.calendar.closing(settings.calendar.day(planned))


def day_ends(settings: Settings, planned: datetime) -> datetime:
    """Once the next window opens, a confirming run would see what the night sees, and prove nothing."""
    return settings.calendar.opening(settings.calendar.day(planned) + 1)


def latest_crawl_start(settings: Settings, now: datetime) -> datetime:
    return now + min(timedelta(minutes=settings.schedule.ingest_minutes), (night_ends(settings, now) - now) / 4)


def check_storage(settings: Settings) -> None:
    """Raise now, rather than at night, if the database or the request log cannot be opened."""
    Context.open(settings, writes=True).database.close()
    if settings.crawl.request_log:
        RequestLog(settings.crawl.request_log, 0).close()


def is_crawling(settings: Settings) -> bool:
    """Whether any crawl is renewing its leases. While the database is away, crawls are taken to be waiting for it."""
    try:
        with Database(settings.database_url) as database, database.read() as connection:
            return any(crawl.kind is RunKind.CRAWL for crawl in live_crawls(connection))
    except StoreUnavailable:
        return True


def _starts(settings: Settings) -> tuple[time, time]:
    opens = settings.calendar.opens
    return opens, opens.replace(hour=(opens.hour + 12) % 24)
