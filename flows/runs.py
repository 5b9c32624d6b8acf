"""The flows. None takes a setting as a parameter: each reads the configuration of its own machine as it starts."""

from collections.abc import Callable
from datetime import datetime

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Cancelled

from linkhealth.crawl.scope import CrawlKind, Scope
from linkhealth.errors import UsageError
from linkhealth.services.schedule import day_ends, night_ends, unattended_settings
from linkhealth.settings import Settings, load_settings

from . import steps
from .journal import Journal, Told
from .shards import Shards

MISSED = "Its time had passed before it could start."


@flow(name="linkhealth-night", persist_result=False)
def night() -> State[None]:
    """Ingest, then crawl in shards by host, inside the window."""

    def work(journal: Journal, settings: Settings) -> None:
        shards = Shards(settings, str(flow_run.id), night_ends(settings, flow_run.scheduled_start_time))
        journal.step("Plan", shards.book)
        journal.step("Ingest", lambda: steps.ingest_sources(settings, until=shards.closing))
        journal.step("Crawl", shards.start_and_wait)
        journal.step("In all", lambda: steps.count_the_night(settings))

    return _run("night", work, unattended_settings, night_ends)


@flow(name="linkhealth-shard", persist_result=False)
def shard(night_id: str, number: int, shards: int, attempt: int = 1) -> State[None]:
    """Crawl one part of a night's hosts. The night starts it."""

    def work(journal: Journal, settings: Settings) -> None:
        journal.step("Crawl", lambda: steps.crawl_shard(settings, number, shards))

    return _run("shard", work, lambda: unattended_settings(many_machines=shards > 1), night_ends)


@flow(name="linkhealth-day", persist_result=False)
def day() -> State[None]:
    """Try the failing links by daylight, then send the mail that is due."""

    def work(journal: Journal, settings: Settings) -> None:
        journal.step("Confirm", lambda: steps.crawl_links(settings, Scope(CrawlKind.CONFIRM)))
        journal.step("Notify", lambda: steps.send_mail(settings))

    return _run("day", work, unattended_settings, day_ends)


@flow(name="linkhealth-now", persist_result=False)
def now() -> State[None]:
    """Ingest, and crawl what is due, whatever the hour."""

    def work(journal: Journal, settings: Settings) -> None:
        journal.step("Ingest", lambda: steps.ingest_sources(settings))
        journal.step("Crawl", lambda: steps.crawl_links(settings, Scope()))

    return _run("now", work, load_settings)


def _run(
    key: str,
    work: Callable[[Journal, Settings], None],
    configuration: Callable[[], Settings],
    ends: Callable[[Settings, datetime], datetime] | None = None,
) -> State[None]:
    with Journal(key) as journal:
        try:
            settings = configuration()
        except UsageError as error:
            journal.note("Configuration", Told(str(error), failed=True))
            return journal.state
        if ends and settings.clock()() >= ends(settings, flow_run.scheduled_start_time):
            journal.note("Missed", Told(MISSED))
            return Cancelled(name="Missed", message=MISSED)
        work(journal, settings)
    return journal.state
