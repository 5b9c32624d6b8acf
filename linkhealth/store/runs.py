"""The log of ingests, crawls and mailings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum

from linkhealth.domain.calendar import Clock
from linkhealth.domain.masking import mask
from linkhealth.errors import StoreError
from linkhealth.store.database import Database
from linkhealth.store.schema import runs


class RunKind(StrEnum):
    INGEST = "ingest"
    CRAWL = "crawl"
    CONFIRM = "confirm"
    ON_DEMAND = "on_demand"
    NOTIFY = "notify"
    APPLY = "apply"


class RunStatus(StrEnum):
    RUNNING = "running"  # or killed
    DONE = "done"
    PARTIAL = "partial"
    FAILED = "failed"


@dataclass
class Run:
    """Its owner fills in the figures, and the problem if it was only partly done."""

    id: int
    summary: dict[str, object] = field(default_factory=dict)
    problem: str | None = None


@contextmanager
def recorded_run(database: Database, kind: RunKind, clock: Clock) -> Iterator[Run]:
    started = runs.insert().values(kind=kind, status=RunStatus.RUNNING, started_at=clock(), summary={})
    with database.write() as connection:
        run = Run(connection.execute(started.returning(runs.c.id)).scalar_one())
    try:
        yield run
    except BaseException as error:
        run.problem = str(error) or type(error).__name__
        with suppress(StoreError):  # the first error is the one to show
            _end(database, run, RunStatus.FAILED, clock)
        raise
    _end(database, run, RunStatus.PARTIAL if run.problem else RunStatus.DONE, clock)


def _end(database: Database, run: Run, status: RunStatus, clock: Clock) -> None:
    summary = {**run.summary, "problem": run.problem and mask(run.problem)}
    ended = runs.update().values(status=status, ended_at=clock(), heartbeat=None, summary=summary)
    with database.write() as connection:
        connection.execute(ended.where(runs.c.id == run.id))
