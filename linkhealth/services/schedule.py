"""Scheduled runs: what they require, when they start and end, and their steps.

Nothing here needs Prefect. Each step opens the database for itself, so that an outage fails no later step.
"""

from dataclasses import replace
from datetime import datetime, time, timedelta
from time import monotonic, sleep
from typing import NamedTuple

from linkhealth.crawl.scope import CrawlKind, CrawlScope
from linkhealth.crawl.writer import DATABASE_RETRY_SECONDS
from linkhealth.domain.text import counted
from linkhealth.errors import InputError, StoreUnavailable, UsageError
from linkhealth.logs import RequestLog
from linkhealth.services.apply import apply, write_marks
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl, select_work
from linkhealth.services.ingest import ingest, unconfigured_source_warnings
from linkhealth.services.notify import notify
from linkhealth.settings import Settings, load_settings
from linkhealth.signals import stop_on_signals
from linkhealth.store.budget import count_checked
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


def await_database(settings: Settings) -> Context:
    """Open the database, waiting if it is away: a restart just as a step begins must not cost the night."""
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


class StepResult(NamedTuple):
    text: str
    failed: bool = False
    interrupted: bool = False


def ingest_sources(settings: Settings, until: datetime | None = None) -> StepResult:
    def stop_at_closing(*_: object) -> None:
        if until and settings.clock()() >= until:
            raise InputError("the window closed before it was read")

    if not settings.sources:
        return StepResult("No source is configured.")
    with await_database(settings) as context:
        harvests = ingest(context, progress=stop_at_closing)
        reminders = unconfigured_source_warnings(context)
    lines = []
    for done in harvests:
        lines.append(str(done))
        if done.problems:
            lines[-1] += f" Not complete ({counted(len(done.problems), 'problem')}): {done.problems[0]}"
    return StepResult("\n".join(lines + reminders), failed=any(done.problems for done in harvests))


def apply_changes(settings: Settings) -> StepResult:
    with await_database(settings) as context:
        summary = apply(context, "the night's run", [each.name for each in settings.sources if each.apply_nightly])
    return StepResult(str(summary), failed=summary.is_partial)


def write_health_marks(settings: Settings) -> StepResult:
    with await_database(settings) as context:
        summary = write_marks(context)
    return StepResult(str(summary), failed=summary.is_partial)


def _crawl(settings: Settings, scope: CrawlScope) -> StepResult:
    with await_database(settings) as context, stop_on_signals() as stop:
        summary = crawl(context, scope, stop=stop)
    return StepResult(str(summary), failed=bool(summary.problem), interrupted=stop.is_set())


def crawl_due(settings: Settings) -> StepResult:
    return _crawl(settings, CrawlScope())


def crawl_tonight(settings: Settings) -> StepResult:
    return _crawl(settings, CrawlScope(within_window=True, nightly=True))


def confirm_failures(settings: Settings) -> StepResult:
    return _crawl(settings, CrawlScope(CrawlKind.CONFIRM))


def count_the_night(settings: Settings) -> StepResult:
    with await_database(settings) as context:
        due = sum(select_work(context, CrawlScope())[1].values())
        with context.database.read() as connection:
            checked = count_checked(connection, settings.calendar.opening(settings.calendar.day(context.clock())))
    return StepResult(f"Checked {checked:,} since the window opened. Still due: {due:,}.")


def send_mail(settings: Settings) -> StepResult:
    with await_database(settings) as context:
        summary = notify(context)
    if not summary.configured:
        return StepResult("The configuration has no [mail] section, so nothing is sent.")
    sent = f"Sent {counted(summary.sent, 'message')}, and posted {counted(summary.posted, 'event')}."
    rest = f"Held for a curator: {summary.held:,}. Left for a later run: {summary.waiting:,}."
    return StepResult(f"{sent} {rest} {summary.problem or ''}".strip(), failed=bool(summary.problem))
