"""The steps of scheduled runs. Each opens the database for itself, so that an outage fails no later step."""

from datetime import datetime
from time import monotonic, sleep
from typing import NamedTuple

from linkhealth.crawl.scope import CrawlKind, CrawlScope
from linkhealth.crawl.writer import DATABASE_RETRY_SECONDS
from linkhealth.domain.text import counted
from linkhealth.errors import InputError, StoreUnavailable
from linkhealth.services.apply import apply, write_marks
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl, select_work
from linkhealth.services.ingest import ingest, unconfigured_source_warnings
from linkhealth.services.notify import notify
from linkhealth.settings import Settings
from linkhealth.signals import stop_on_signals
from linkhealth.store.budget import count_checked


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
    return StepResult(f"{summary} {summary.problem or ''}".strip(), failed=bool(summary.problem))
