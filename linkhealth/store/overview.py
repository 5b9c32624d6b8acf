"""What the report on the present state reads."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, distinct, func, select

from linkhealth.domain.enums import ROLES, Health, Role
from linkhealth.domain.reasons import Reason
from linkhealth.store.repairs import repairs, undone_repairs
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, links, records, targets
from linkhealth.store.scope import Scope
from linkhealth.store.stats import health_totals, record_totals


@dataclass(frozen=True, slots=True)
class Totals:
    records: int
    marked_records: int
    links: int
    targets: dict[tuple[Role, Health], int]  # by the most important role of each


class TargetSummary(NamedTuple):
    url: str
    protocol: str
    layer: str | None
    reason: Reason
    last_ok_at: datetime | None
    title: str  # of one of its records
    records: int


def totals(connection: Connection, scope: Scope) -> Totals:
    by_health = select(targets.c.health, targets.c.rank, func.count()).where(IS_ACTIVE, *scope.of_targets())
    counted = connection.execute(by_health.group_by(targets.c.health, targets.c.active, targets.c.rank))
    return Totals(
        *(scope.totals(connection) if scope else (*record_totals(connection), health_totals(connection).total)),
        {(ROLES[rank], Health(health)): count for health, rank, count in counted},
    )


def waiting_repairs(connection: Connection, scope: Scope) -> tuple[int, int, int]:
    """How many undecided links have a verified repair, one that has been undone, and only a suggestion."""
    waiting = IS_CURRENT, ~links.c.decided, *scope.conditions(links)
    counted = select(repairs.c.verified, func.count()).join_from(
        repairs, links, links.c.target_id == repairs.c.target_id
    )
    found = dict(connection.execute(counted.where(*waiting).group_by(repairs.c.verified)).all())
    undone = len(undone_repairs(connection, *waiting))
    return found.get(True, 0) - undone, undone, found.get(False, 0)


def some_targets(connection: Connection, health: Health, role: Role, limit: int, scope: Scope) -> list[TargetSummary]:
    chosen = (
        select(*targets.c["id", "protocol", "layer", "reason", "last_ok_at"])
        .where(targets.c.health == health, IS_ACTIVE, targets.c.rank == ROLES.index(role), *scope.of_targets())
        .order_by(targets.c.id)
        .limit(limit)
        .subquery()
    )
    rows = connection.execute(
        select(func.min(links.c.url), *chosen.c[1:], func.min(records.c.title), func.count(distinct(records.c.id)))
        .select_from(chosen.join(links, links.c.target_id == chosen.c.id).join(records))
        .where(IS_CURRENT, *scope.conditions(links))
        .group_by(*chosen.c)
        .order_by(chosen.c.id)
    )
    return [TargetSummary(url, protocol, layer, Reason(reason), *rest) for url, protocol, layer, reason, *rest in rows]


def unverifiable_by_reason(connection: Connection, scope: Scope) -> list[tuple[Reason, int, str]]:
    """Each reason, with its count of targets and one of their URLs."""
    rows = connection.execute(
        select(targets.c.reason, func.count(), func.min(targets.c.url))
        .where(targets.c.health == Health.UNVERIFIABLE, IS_ACTIVE, *scope.of_targets())
        .group_by(targets.c.reason)
        .order_by(func.count().desc(), targets.c.reason)
    )
    return [(Reason(reason), count, url) for reason, count, url in rows]
