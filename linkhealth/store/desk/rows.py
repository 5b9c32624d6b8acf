"""A link as lists show it, and all that is known of one link or record."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.enums import Health, Outcome, Protocol, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import RepairKind
from linkhealth.store.checks import repair_from
from linkhealth.store.database import AnyRow
from linkhealth.store.desk.schema import LATEST_DECISION, actions, is_checked_by_hand
from linkhealth.store.schema import IS_CURRENT, MARKS_RECORD, checks, links, records, sources, targets, transitions


@dataclass(frozen=True, slots=True)
class LinkRow:
    id: int
    source: str
    record_id: int
    record: str
    title: str
    publisher: str | None
    url: str
    role: Role
    protocol: Protocol
    layer: str | None
    format: str | None
    target_id: int
    host: str
    own: bool
    health: Health
    health_since: datetime | None
    outcome: Outcome | None
    reason: Reason | None
    http_status: int | None
    consecutive_failures: int
    last_ok_at: datetime | None
    last_checked_at: datetime | None
    cause: str | None
    check_requested: bool
    snoozed_until: datetime | None
    checked_by_hand: bool
    decision: ActionKind | None
    repair: RepairKind | None
    repair_url: str | None
    repair_layer: str | None
    withdrawn_at: datetime | None


@dataclass(frozen=True, slots=True)
class RecordRow:
    id: int
    source: str
    record: str
    title: str
    publisher: str | None
    landing_page: str | None
    withdrawn_at: datetime | None
    marked: bool


@dataclass(frozen=True, slots=True)
class Change:
    changed_at: datetime
    old_health: Health
    new_health: Health
    reason: Reason | None


_AS_STORED = (
    *links.c["id", "record_id", "url", "layer", "format", "target_id", "withdrawn_at"],
    *targets.c["host", "own", "health_since", "http_status", "consecutive_failures", "last_ok_at", "last_checked_at"],
    targets.c.cause,
    targets.c.requested.label("check_requested"),
    sources.c.name.label("source"),
    records.c.key.label("record"),
    *records.c["title", "publisher"],
)
_AS_STORED_NAMES = [column.name for column in _AS_STORED]


def link_rows(connection: Connection, link_ids: Sequence[int], now: datetime) -> list[LinkRow]:
    """In the order given. Excluded links are never shown."""
    rows = connection.execute(
        select(*_AS_STORED, *links.c["role", "protocol"], *targets.c["health", "outcome", "reason", "snoozed_until"])
        .add_columns(*targets.c["repair_kind", "repair_old", "repair_new"], links.c.excluded)
        .add_columns(is_checked_by_hand(now).label("checked_by_hand"))
        .add_columns(LATEST_DECISION.with_only_columns(actions.c.kind).scalar_subquery().label("decision"))
        .select_from(links.join(targets).join(records).join(sources, sources.c.id == links.c.source_id))
        .where(links.c.id.in_(link_ids))
    )
    found = {row.id: _link_row(row, now) for row in rows if not row.excluded}
    return [found[link_id] for link_id in link_ids if link_id in found]


def _link_row(row: AnyRow, now: datetime) -> LinkRow:
    repair = repair_from(row)
    return LinkRow(
        **dict(zip(_AS_STORED_NAMES, row, strict=False)),
        role=Role(row.role),
        protocol=Protocol(row.protocol),
        health=Health(row.health),
        outcome=row.outcome and Outcome(row.outcome),
        reason=row.reason and Reason(row.reason),
        snoozed_until=row.snoozed_until if row.snoozed_until and row.snoozed_until > now else None,
        checked_by_hand=row.checked_by_hand,
        decision=row.decision and ActionKind(row.decision),
        repair=repair.kind if repair else None,
        repair_url=repair.url(row.url) if repair else None,
        repair_layer=repair.layer(row.layer) if repair else None,
    )


def links_of(
    connection: Connection, now: datetime, limit: int, *, record_id: int = 0, target_id: int = 0, after: int = 0
) -> list[LinkRow]:
    """The current links of a record, or those that share a target."""
    whose = links.c.record_id == record_id if record_id else links.c.target_id == target_id
    found = select(links.c.id).where(whose, IS_CURRENT, links.c.id > after).order_by(links.c.id).limit(limit)
    return link_rows(connection, connection.scalars(found).all(), now)


def record_row(connection: Connection, record_id: int) -> RecordRow | None:
    marked = select(links.c.id).join(targets).where(links.c.record_id == record_id, MARKS_RECORD).exists()
    row = connection.execute(
        select(records.c.id, sources.c.name, *records.c["key", "title", "publisher", "landing_page", "withdrawn_at"])
        .add_columns(marked)
        .join_from(records, sources)
        .where(records.c.id == record_id)
    ).first()
    return RecordRow(*row) if row else None


def record_ids(connection: Connection, key: str, source: str | None) -> Sequence[int]:
    """Of the records that have this id in their catalogues."""
    found = select(records.c.id).join(sources).where(records.c.key == key).order_by(records.c.id)
    return connection.scalars(found.where(sources.c.name == source) if source else found).all()


def outcomes_since(
    connection: Connection, target_id: int, first: datetime
) -> list[tuple[datetime, Outcome, str | None]]:
    """Oldest first, each with its reason."""
    found = select(*checks.c["checked_at", "outcome", "reason"]).where(checks.c.target_id == target_id)
    rows = connection.execute(found.order_by(checks.c.id.desc()).limit(1000)).all()
    return [(at, Outcome(outcome), reason) for at, outcome, reason in reversed(rows) if at >= first]


def changes_of_health(connection: Connection, target_id: int, limit: int) -> list[Change]:
    """Newest first."""
    found = select(*transitions.c["changed_at", "old_health", "new_health", "reason"])
    found = found.where(transitions.c.target_id == target_id).order_by(transitions.c.id.desc()).limit(limit)
    return [
        Change(at, Health(old), Health(new), reason and Reason(reason))
        for at, old, new, reason in connection.execute(found)
    ]
