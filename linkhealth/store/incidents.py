"""Failing and broken links, grouped by their cause. Links that are snoozed or decided are left out."""

from dataclasses import dataclass
from datetime import datetime
from string import ascii_lowercase

from sqlalchemy import ColumnElement, Connection, distinct, func, select

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import DOWN, ROLES, Role
from linkhealth.domain.masking import mask
from linkhealth.domain.reasons import Reason
from linkhealth.store.counts import incident_counts, is_awake
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.schema import first_change_since_ok, links, targets, transitions

_c = incident_counts.c
_FIRST_FAILURE = first_change_since_ok(transitions.c.new_health.in_(DOWN))
_LAST_TO_FAIL = 1000  # links of an incident, among which is the last that worked


@dataclass(frozen=True, slots=True)
class Incident:
    cause: Cause
    where: str  # the cause's subject, narrowed to the folder that all its links share
    reason: Reason  # the commonest among its links
    role: Role  # the most important among them
    records: int
    links: int
    broken: int  # of the links; the rest are failing
    repairable: int  # of the links
    since: datetime  # when the first of them first failed
    example: str  # masked
    host: str


def incident_totals(connection: Connection, now: datetime) -> tuple[int, int]:
    """How many incidents there are, and how many links they have."""
    totals = select(func.count(distinct(_c.incident)), func.coalesce(func.sum(_c.links), 0))
    incidents, their_links = connection.execute(totals.where(_c.links > 0, is_awake(incident_counts, now))).one()
    return incidents, their_links


def incidents(
    connection: Connection, now: datetime, limit: int, offset: int = 0, cause: str | None = None
) -> list[Incident]:
    """The incidents that affect most records come first."""
    is_open = (_c.links > 0, is_awake(incident_counts, now), *([] if cause is None else [_c.incident == cause]))
    sums = [func.sum(_c[name]).label(name) for name in ("records", "links", "broken", "repairable")]
    rank = func.min(_c.rank).label("rank")
    ranked = select(_c.incident, rank, *sums).where(*is_open).group_by(_c.incident)
    page = (
        ranked.order_by(sums[0].desc(), rank, _subject(_c.incident), _c.incident).limit(limit).offset(offset).subquery()
    )
    of_target = select(_FIRST_FAILURE).where(targets.c.id == links.c.target_id).correlate(links).scalar_subquery()
    its_first_failure = func.coalesce(of_target, links.c.failing_since)
    members = (links.c.incident == page.c.incident, is_awake(links, now))
    since, first, last, host = (
        select(column).where(*members).order_by(order).limit(1).scalar_subquery()
        for column, order in (
            (its_first_failure, links.c.failing_since.asc()),
            (links.c.target_url, links.c.target_url.asc()),
            (links.c.target_url, links.c.target_url.desc()),
            (links.c.host, links.c.target_url.asc()),
        )
    )
    in_order = (page.c.records.desc(), page.c.rank, _subject(page.c.incident), page.c.incident)
    prefer_indexes(connection)
    rows = connection.execute(select(page, since, first, last, host).order_by(*in_order)).all()
    by_reason = select(_c.incident, _c.reason).where(*is_open, _c.incident.in_([row.incident for row in rows]))
    commonest_last = by_reason.group_by(_c.incident, _c.reason).order_by(func.sum(_c.links), _c.reason)
    reasons = dict(connection.execute(commonest_last).all())
    found = []
    for name, role, *details, first_url, last_url, its_host in rows:
        if name in reasons:  # or else it has just ended
            its_cause = Cause.parse(name)
            where = its_cause.where([first_url, last_url])
            details += [mask(first_url), its_host]
            found.append(Incident(its_cause, where, Reason(reasons[name]), ROLES[role], *details))
    return found


def first_failure(connection: Connection, target_id: int) -> datetime | None:
    """When a target that is down first failed, since it last worked."""
    is_down = targets.c.id == target_id, targets.c.health.in_(DOWN)
    first: datetime | None = connection.scalar(select(_FIRST_FAILURE).where(*is_down))
    return first


def last_success(connection: Connection, cause: str) -> datetime | None:
    """When a link of the incident last worked."""
    prefer_indexes(connection)
    theirs = select(links.c.target_id).where(links.c.incident == cause).order_by(links.c.failing_since.desc())
    ids = connection.scalars(theirs.limit(_LAST_TO_FAIL)).all()
    last: datetime | None = connection.scalar(select(func.max(targets.c.last_ok_at)).where(among(targets.c.id, ids)))
    return last


def _subject(cause: ColumnElement[str]) -> ColumnElement[str]:
    """A stored cause without the word for its kind."""
    return func.ltrim(cause, ascii_lowercase)
