"""Keeps the read model up to date: each link's copy of its health, decision and record, and the totals.

Whatever changes one of those ends its transaction with one `updating` or `refresh_…`. To rule out deadlocks on
PostgreSQL, locks are taken in this order: a named lock or a source, targets, records, totals; rows by their ids.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Connection, Update, and_, case, func, select

from linkhealth.domain.enums import IN_TROUBLE, ROLES, Health
from linkhealth.domain.reasons import Reason
from linkhealth.store import counts
from linkhealth.store.database import CHUNK, chunked
from linkhealth.store.decisions import HAND_CHECKED_UNTIL, IS_DECIDED, LATEST_DECISION, actions
from linkhealth.store.dialect import among, lock_rows, prefer_indexes
from linkhealth.store.schema import (
    IS_CURRENT,
    LONGEST_INDEXED,
    first_change_since_ok,
    links,
    records,
    targets,
    transitions,
)

ROLE_RANK = case({role.value: rank for rank, role in enumerate(ROLES)}, value=links.c.role)
_GATES = (Reason.NEEDS_LOGIN, Reason.BLOCKED)


@contextmanager
def updating(
    connection: Connection,
    record_ids: Collection[int],
    *,
    new_ids: Collection[int] = (),
    only_targets: Collection[int] | None = None,
) -> Iterator[None]:
    """The block changes these records, their links or their decisions, and may add the records `new_ids`.

    A record belongs in `new_ids` only if `initial_state` is right for all its links, and otherwise in `record_ids`. If
    only some targets change, naming them spares the other links.
    """
    prefer_indexes(connection)
    lock_rows(connection, records, record_ids)
    difference = counts.Difference(connection)
    difference.add(record_ids, -1)
    yield
    if record_ids and only_targets is None:
        connection.execute(_refresh("record_id"), {"ids": record_ids})
    elif record_ids:
        connection.execute(_refresh("target_id"), {"ids": only_targets})
    difference.add([*record_ids, *new_ids])
    difference.store()


def refresh_records(connection: Connection, record_ids: Collection[int]) -> None:
    """Call it once the decisions on these records' links have been changed."""
    with updating(connection, record_ids):
        pass


def refresh_targets(connection: Connection, target_ids: Collection[int]) -> None:
    """Call it once these locked targets, or the actions on them, have been changed."""
    with updating(connection, records_of_targets(connection, target_ids), only_targets=target_ids):
        pass


def records_of_targets(connection: Connection, target_ids: Collection[int]) -> set[int]:
    prefer_indexes(connection)
    return set(connection.scalars(select(links.c.record_id).where(among(links.c.target_id, target_ids))))


def initial_state(is_current: bool, rank: int, host: str, own: bool, publisher: str | None) -> dict[str, Any]:
    """The read model of a link whose target has never been checked or snoozed, which spares an ingest the update."""
    health = Health.UNCHECKED.value if is_current else None
    return {
        "health": health,
        "rank": rank,
        "host": host,
        "own": own,
        "publisher": publisher and publisher[:LONGEST_INDEXED],
    }


def rebuild(connection: Connection) -> None:
    """Work out the whole read model again, while nothing else writes."""
    prefer_indexes(connection)
    counts.clear(connection)
    difference = counts.Difference(connection)
    for ids in chunked(connection.scalars(select(records.c.id).order_by(records.c.id)).all(), 10 * CHUNK):
        connection.execute(_refresh("record_id"), {"ids": ids})
        difference.add(ids)
    difference.store()


@cache
def _refresh(by: str) -> Update:
    """Copies the state of the links whose column `by` is among the parameter `ids`."""
    is_unverifiable = targets.c.health == Health.UNVERIFIABLE
    in_incident = and_(IS_CURRENT, targets.c.health.in_(IN_TROUBLE), ~IS_DECIDED)
    failing_since = first_change_since_ok(transitions.c.new_health.in_(IN_TROUBLE))
    return (
        links.update()
        .where(among(links.c[by], "ids"), targets.c.id == links.c.target_id, records.c.id == links.c.record_id)
        .values(
            health=case((IS_CURRENT, targets.c.health)),
            rank=ROLE_RANK,
            publisher=func.substr(records.c.publisher, 1, LONGEST_INDEXED),
            **{name: targets.c[name] for name in ("host", "own", "health_since", "reason", "snoozed_until")},
            gated=and_(is_unverifiable, targets.c.reason.in_(_GATES), targets.c.last_ok_at.is_not(None)),
            repairable=targets.c.repair_kind.is_not(None),
            hand_checked_until=case((is_unverifiable, HAND_CHECKED_UNTIL)),
            decision=LATEST_DECISION.with_only_columns(actions.c.kind).scalar_subquery(),
            decided=IS_DECIDED,
            incident=case((in_incident, targets.c.cause)),
            failing_since=case((in_incident, func.coalesce(failing_since, targets.c.health_since))),
            target_url=case((in_incident, func.substr(targets.c.url, 1, LONGEST_INDEXED))),
        )
    )
