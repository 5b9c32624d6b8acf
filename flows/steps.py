"""The steps of the flows. Each opens the database for itself, so that an outage fails no later step."""

from datetime import datetime

from linkhealth.crawl.scope import Scope
from linkhealth.domain.text import counted
from linkhealth.errors import InputError
from linkhealth.services.crawl import crawl
from linkhealth.services.ingest import ingest, unconfigured_source_warnings
from linkhealth.services.notify import notify
from linkhealth.services.schedule import await_database, checks_allowed, work_by_shard
from linkhealth.settings import Settings
from linkhealth.signals import stop_on_signals

from .journal import Told


def ingest_sources(settings: Settings, until: datetime | None = None) -> Told:
    def mind_the_time(*_: object) -> None:
        if until and settings.clock()() >= until:
            raise InputError("the window closed before it was read")

    if not settings.sources:
        return Told("No source is configured.")
    with await_database(settings) as context:
        harvests = ingest(context, progress=mind_the_time)
        reminders = unconfigured_source_warnings(context)
    lines = []
    for done in harvests:
        lines.append(str(done))
        if done.problems:
            lines[-1] += f" Not complete ({counted(len(done.problems), 'problem')}): {done.problems[0]}"
    return Told("\n".join(lines + reminders), failed=any(done.problems for done in harvests))


def crawl_links(settings: Settings, scope: Scope) -> Told:
    with await_database(settings) as context, stop_on_signals() as stop:
        summary = crawl(context, scope, stop=stop)
    return Told(str(summary), failed=bool(summary.problem), interrupted=stop.is_set())


def crawl_shard(settings: Settings, number: int, shards: int) -> Told:
    if max_checks := settings.crawl.max_checks:
        with await_database(settings) as context:
            work = work_by_shard(context.database, settings, shards)
        if not (allowed := checks_allowed(work, number, max_checks)):
            return Told(f"It has no part of max_checks left. Left for a later run: {work[number].due:,}.")
        settings = settings.model_copy(update={"crawl": settings.crawl.model_copy(update={"max_checks": allowed})})
    return crawl_links(settings, Scope(shard=(number, shards), within_window=True))


def count_the_night(settings: Settings) -> Told:
    with await_database(settings) as context:
        (work,) = work_by_shard(context.database, settings, 1)
    return Told(f"Checked {work.checked:,} since the window opened. Still due: {work.due:,}.")


def send_mail(settings: Settings) -> Told:
    with await_database(settings) as context:
        summary = notify(context)
    if not summary.configured:
        return Told("The configuration has no [mail] section, so nothing is sent.")
    sent = f"Sent {counted(summary.sent, 'message')}, and posted {counted(summary.posted, 'event')}."
    rest = f"Held for a curator: {summary.held:,}. Left for a later run: {summary.waiting:,}."
    return Told(f"{sent} {rest} {summary.problem or ''}".strip(), failed=bool(summary.problem))
