"""The rules of scheduled runs: what they insist on, when they start and end, and how shards share a night.

Nothing here needs Prefect. The flows apply these rules.
"""

from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import accumulate
from time import monotonic, sleep
from typing import NamedTuple

from linkhealth.crawl.scope import shard_of
from linkhealth.crawl.writer import DATABASE_RETRY_SECONDS
from linkhealth.errors import StoreUnavailable, UsageError
from linkhealth.services.context import Context
from linkhealth.settings import Settings, load_settings
from linkhealth.store.database import Database
from linkhealth.store.shards import Work, held_hosts, work_by_host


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


def await_database(settings: Settings) -> Context:
    """A restart of the database just as a step begins must not cost the night."""
    give_up = monotonic() + DATABASE_RETRY_SECONDS
    while True:
        try:
            return Context.open(settings, writes=True)
        except StoreUnavailable:
            if monotonic() > give_up:
                raise
            sleep(1)


def timetable(settings: Settings) -> Timetable:
    night, day = (f"{at.minute} {at.hour} * * *" for at in _starts(settings))
    return Timetable(night, day, settings.timezone)


def next_runs(settings: Settings, now: datetime) -> list[datetime]:
    """Of the night and of the day, in local time."""
    calendars = (replace(settings.calendar, opens=at) for at in _starts(settings))
    return [calendar.opening(calendar.day(now) + 1).astimezone(calendar.zone) for calendar in calendars]


def night_ends(settings: Settings, planned: datetime) -> datetime:
    return settings.calendar.closing(settings.calendar.day(planned))


def day_ends(settings: Settings, planned: datetime) -> datetime:
    """Once the next window opens, a confirming run would see what the night sees, and prove nothing."""
    return settings.calendar.opening(settings.calendar.day(planned) + 1)


def latest_crawl_start(settings: Settings, now: datetime) -> datetime:
    return now + min(timedelta(minutes=settings.schedule.ingest_minutes), (night_ends(settings, now) - now) / 4)


def work_by_shard(database: Database, settings: Settings, shards: int) -> list[Work]:
    """What has been checked since the window opened, and what is still due."""
    today = settings.calendar.day(settings.clock()())
    with database.read() as connection:
        by_host = work_by_host(connection, today, settings.calendar.opening(today))
    work = [Work(0, 0)] * shards
    for host, (checked, due) in by_host.items():
        n = shard_of(host, shards)
        work[n] = Work(work[n].checked + checked, work[n].due + due)
    return work


def checks_allowed(work: list[Work], number: int, max_checks: int) -> int:
    """What is left of a shard's part of the night's `max_checks`.

    Parts go by the shards' sizes, which checking does not change. So every shard works out the same parts, whenever it
    starts, and they add up to `max_checks`.
    """
    bounds = [0, *accumulate(map(sum, work))]
    start, end = (max_checks * bound // max(bounds[-1], 1) for bound in bounds[number : number + 2])
    return max(min(end - start - work[number].checked, max_checks - sum(shard.checked for shard in work)), 0)


def busy_shards(database: Database, shards: int) -> set[int]:
    """Those of which a living crawl holds a host."""
    with database.read() as connection:
        return {shard_of(host, shards) for host in held_hosts(connection)}


def _starts(settings: Settings) -> tuple[time, time]:
    opens = settings.calendar.opens
    return opens, opens.replace(hour=(opens.hour + 12) % 24)
