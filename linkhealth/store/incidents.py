"""Failing and broken links, grouped by their cause."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, case, distinct, func, select

from linkhealth.domain.causes import Cause, CauseKind, shared_folder
from linkhealth.domain.enums import IN_TROUBLE, ROLES, Health, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import mask
from linkhealth.store.database import chunked
from linkhealth.store.desk.dialect import follow_indexes, unindexed
from linkhealth.store.desk.schema import is_unhandled
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, first_change_since_ok, links, targets, transitions


@dataclass(frozen=True, slots=True)
class Incident:
    cause: Cause
    where: str  # the cause's subject, narrowed to the folder that all its links share
    reason: Reason  # the commonest among its links
    role: Role  # the dearest among them
    records: int
    links: int
    targets: int
    broken: int  # of the targets; the rest are failing
    since: datetime  # when the first of them began failing
    example: str  # masked
    repairable: int  # of the links


def incidents(connection: Connection, now: datetime, only: str | None = None) -> list[Incident]:
    """Ranked by the records affected. Links that are snoozed or decided are left out. `only` is a cause."""
    among = and_(targets.c.health.in_(IN_TROUBLE), IS_ACTIVE)
    if only is not None:
        follow_indexes(connection)
        among = and_(targets.c.cause == only, unindexed(among))
    among = and_(among, IS_CURRENT, is_unhandled(now))
    since = func.coalesce(first_change_since_ok(transitions.c.new_health.in_(IN_TROUBLE)), targets.c.health_since)
    rows = connection.execute(
        select(
            targets.c.cause,
            func.count(distinct(links.c.record_id)).label("records"),
            func.count().label("links"),
            func.count(distinct(targets.c.id)).label("targets"),
            func.count(distinct(case((targets.c.health == Health.BROKEN, targets.c.id)))).label("broken"),
            func.count(targets.c.repair_kind).label("repairable"),
            func.min(since).label("since"),
            func.min(targets.c.reason).label("reason"),
            func.max(targets.c.reason).label("other_reason"),
            func.min(targets.c.rank).label("rank"),
            func.min(targets.c.url).label("first"),
            func.max(targets.c.url).label("last"),
        )
        .join_from(targets, links)
        .where(among)
        .group_by(targets.c.cause)
    ).all()
    reasons = _commonest_reasons(connection, among, [row.cause for row in rows if row.reason != row.other_reason])
    found = []
    for row in rows:
        cause = Cause.parse(row.cause)
        where = _narrowed(cause, row.first, row.last)
        counts = (row.records, row.links, row.targets, row.broken)
        details = (row.since, mask(row.first), row.repairable)
        found.append(
            Incident(cause, where, Reason(reasons.get(row.cause, row.reason)), ROLES[row.rank], *counts, *details)
        )
    return sorted(found, key=lambda incident: (-incident.records, ROLES.index(incident.role), incident.where))


def _commonest_reasons(connection: Connection, among: ColumnElement[bool], causes: list[str]) -> dict[str, str]:
    why = targets.c["cause", "reason"]
    counted = select(*why).join_from(targets, links).where(unindexed(among)).group_by(*why)
    commonest_last = counted.order_by(func.count(), targets.c.reason)
    return {
        cause: reason
        for some in chunked(causes)
        for cause, reason in connection.execute(commonest_last.where(targets.c.cause.in_(some)))
    }


def _narrowed(cause: Cause, first: str, last: str) -> str:
    if cause.kind is not CauseKind.FOLDER:
        return cause.subject
    return max(cause.subject, mask(shared_folder([first, last])), key=len)
