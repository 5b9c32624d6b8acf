"""The flows. None takes a setting as a parameter: each reads the configuration of its own machine as it starts."""

from collections.abc import Callable
from datetime import datetime

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Cancelled

from linkhealth.errors import UsageError
from linkhealth.services.schedule import day_ends, night_ends, unattended_settings
from linkhealth.services.steps import (
    StepResult,
    apply_changes,
    confirm_failures,
    count_the_night,
    crawl_due,
    crawl_tonight,
    ingest_sources,
    send_mail,
    write_health_marks,
)
from linkhealth.settings import Settings, load_settings

from .shards import Shards
from .tasks import Steps

MISSED = "Its time had passed before it could start."


@flow(name="linkhealth-night", persist_result=False)
def night() -> State[None]:
    """Ingest, then crawl with one shard for each machine, inside the window."""

    def work(steps: Steps, settings: Settings) -> None:
        shards = Shards(settings, str(flow_run.id), night_ends(settings, flow_run.scheduled_start_time))
        steps.run("Plan", shards.book)
        if any(source.apply_nightly for source in settings.sources):
            steps.run("Apply", lambda: apply_changes(settings))
        steps.run("Ingest", lambda: ingest_sources(settings, until=shards.closing))
        steps.run("Crawl", shards.start_and_wait)
        if any(source.write_marks for source in settings.sources):
            steps.run("Marks", lambda: write_health_marks(settings))
        steps.run("In all", lambda: count_the_night(settings))

    return _run("night", work, unattended_settings, night_ends)


@flow(name="linkhealth-shard", persist_result=False)
def shard(night_id: str) -> State[None]:
    """Crawl the night's hosts that no other shard holds. The night flow starts the shards."""

    def work(steps: Steps, settings: Settings) -> None:
        steps.run("Crawl", lambda: crawl_tonight(settings))

    return _run("shard", work, unattended_settings, night_ends)


@flow(name="linkhealth-day", persist_result=False)
def day() -> State[None]:
    """Try the failing links by daylight, then send the mail that is due."""

    def work(steps: Steps, settings: Settings) -> None:
        steps.run("Confirm", lambda: confirm_failures(settings))
        steps.run("Notify", lambda: send_mail(settings))

    return _run("day", work, unattended_settings, day_ends)


@flow(name="linkhealth-now", persist_result=False)
def now() -> State[None]:
    """Ingest, and crawl what is due, whatever the hour."""

    def work(steps: Steps, settings: Settings) -> None:
        steps.run("Ingest", lambda: ingest_sources(settings))
        steps.run("Crawl", lambda: crawl_due(settings))

    return _run("now", work, load_settings)


def _run(
    key: str,
    work: Callable[[Steps, Settings], None],
    configuration: Callable[[], Settings],
    ends: Callable[[Settings, datetime], datetime] | None = None,
) -> State[None]:
    with Steps(key) as steps:
        try:
            settings = configuration()
        except UsageError as error:
            steps.record("Configuration", StepResult(str(error), failed=True))
            return steps.state
        if ends and settings.clock()() >= ends(settings, flow_run.scheduled_start_time):
            steps.record("Missed", StepResult(MISSED))
            return Cancelled(name="Missed", message=MISSED)
        work(steps, settings)
    return steps.state
