"""When things last ran, and whether they have stopped."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, or_, select

from linkhealth.settings import Settings
from linkhealth.store.dialect import database_time
from linkhealth.store.leases import LEASE_SECONDS
from linkhealth.store.runs import RunKind, RunStatus
from linkhealth.store.schema import runs, sources

_MISSED_A_NIGHT = timedelta(hours=48)
_RUNS = select(*runs.c["kind", "status", "started_at", "ended_at", "summary", "id"])


@dataclass(frozen=True, slots=True)
class PastRun:
    kind: RunKind
    status: RunStatus
    started_at: datetime
    ended_at: datetime | None
    summary: dict[str, Any]
    id: int
    was_killed: bool = False


@dataclass(frozen=True, slots=True)
class SourceState:
    name: str
    harvested_at: datetime | None = None
    problem: str | None = None
    completed_at: datetime | None = None
    location: str = ""  # masked


@dataclass(frozen=True, slots=True)
class Status:
    last_runs: dict[RunKind, PastRun]  # of those that have ended
    last_good_crawl: datetime | None
    has_stopped: bool
    next_window: datetime
    sources: list[SourceState]


def status(connection: Connection, settings: Settings, now: datetime) -> Status:
    ended = _RUNS.where(runs.c.ended_at.is_not(None))
    latest = ended.order_by(runs.c.id.desc()).limit(1)
    last_runs = {
        kind: PastRun(kind, RunStatus(row.status), *row[2:])
        for kind in (RunKind.CRAWL, RunKind.INGEST, RunKind.NOTIFY)
        if (row := connection.execute(latest.where(runs.c.kind == kind)).first())
    }
    good = connection.execute(latest.where(runs.c.kind == RunKind.CRAWL, runs.c.status == RunStatus.DONE)).first()
    waiting_since = good.ended_at if good else connection.scalar(select(runs.c.started_at).order_by(runs.c.id).limit(1))
    return Status(
        last_runs,
        good.ended_at if good else None,
        waiting_since is not None and now - waiting_since > _MISSED_A_NIGHT,
        settings.calendar.opening(settings.calendar.day(now) + 1),
        source_states(connection),
    )


def source_states(connection: Connection) -> list[SourceState]:
    known = select(*sources.c["name", "harvested_at", "problem", "completed_at", "location"]).order_by(sources.c.name)
    return [SourceState(*row) for row in connection.execute(known)]


def recent_runs(connection: Connection, kind: RunKind | None, limit: int, before: int) -> list[PastRun]:
    """Newest first. With no kind, all but the many small runs of checks on demand."""
    has_died = runs.c.heartbeat <= database_time(connection) - LEASE_SECONDS
    query = _RUNS.add_columns(has_died).where(runs.c.kind == kind if kind else runs.c.kind != RunKind.ON_DEMAND)
    query = query.where(runs.c.id < before) if before else query
    rows = connection.execute(query.order_by(runs.c.id.desc()).limit(limit))
    return [
        PastRun(
            RunKind(row.kind), RunStatus(row.status), row.started_at, row.ended_at, row.summary, row.id, bool(row[-1])
        )
        for row in rows
    ]


class FailedRun(NamedTuple):
    id: int
    kind: str
    started_at: datetime
    problem: str | None  # None if it was killed


def failed_runs(connection: Connection, since: datetime, dead_before: datetime) -> list[FailedRun]:
    """The runs that failed, oldest first. One that began before `dead_before` and has not ended was killed."""
    killed = and_(runs.c.status == RunStatus.RUNNING, runs.c.started_at < dead_before)
    failed = or_(runs.c.status.in_((RunStatus.PARTIAL, RunStatus.FAILED)), killed)
    query = select(*runs.c["id", "kind", "started_at", "summary"]).where(runs.c.started_at >= since, failed)
    rows = connection.execute(query.order_by(runs.c.id))
    return [FailedRun(row.id, row.kind, row.started_at, row.summary.get("problem")) for row in rows]
