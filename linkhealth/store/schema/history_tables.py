"""Checks, changes of health, and runs."""

from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    ScalarSelect,
    Table,
    Text,
    func,
    or_,
    select,
)

from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema.base import metadata
from linkhealth.store.schema.target_table import targets

checks = Table(
    "checks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("checked_at", UtcDateTime, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("http_status", Integer),
    Column("duration", Double, nullable=False),  # in seconds
    Column("evidence", Text, nullable=False),  # JSON: store.checks
    Index("checks_by_target", "target_id", "id"),
    Index("checks_by_time", "checked_at"),
)

transitions = Table(
    "transitions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("changed_at", UtcDateTime, nullable=False),
    Column("old_health", Text, nullable=False),
    Column("new_health", Text, nullable=False),
    Column("reason", Text),
    Index("transitions_by_target", "target_id", "id"),
)


def first_change_since_ok(which: ColumnElement[bool]) -> ScalarSelect[Any]:
    """When a target first made such a transition after it last worked. Only an ok check restarts that clock."""
    since_ok = or_(targets.c.last_ok_at.is_(None), transitions.c.changed_at >= targets.c.last_ok_at)
    first = select(func.min(transitions.c.changed_at)).where(transitions.c.target_id == targets.c.id, since_ok, which)
    return first.correlate(targets).scalar_subquery()


runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),  # store.runs.RunKind
    Column("status", Text, nullable=False),  # store.runs.RunStatus
    Column("started_at", UtcDateTime, nullable=False),
    Column("ended_at", UtcDateTime),
    Column("heartbeat", Double),  # of a run that holds leases, in seconds of the database's clock
    Column("summary", JSON, nullable=False),
)
