"""The links that wait for a decision, and the new addresses that custodians propose."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, func, select

from linkhealth.domain.actions import validate_note, validate_url
from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.settings import Settings
from linkhealth.store.desk.schema import is_unhandled, proposals
from linkhealth.store.schema import IS_CURRENT, links, records, sources, targets

_IS_OPEN = and_(proposals.c.settled_at.is_(None), IS_CURRENT)


class Due(NamedTuple):
    link_id: int
    source: str
    record: str
    title: str
    url: str  # not masked
    broken_since: datetime


class DecisionsDue(NamedTuple):
    total: int
    links: list[Due]  # the longest broken first


@dataclass(frozen=True, slots=True)
class Proposal:
    id: int
    link_id: int
    title: str
    old_url: str
    url: str
    note: str
    proposed_by: str
    proposed_at: datetime


def is_long_broken(settings: Settings, now: datetime) -> ColumnElement[bool]:
    """Of a target. Those of its links that are unhandled are in the decision queue."""
    long_ago = now - timedelta(days=settings.health.decide_after_days)
    return and_(targets.c.health == Health.BROKEN, targets.c.health_since <= long_ago)


def decisions_due(connection: Connection, settings: Settings, now: datetime, limit: int) -> DecisionsDue:
    due = (IS_CURRENT, is_long_broken(settings, now), is_unhandled(now))
    total = connection.execute(select(func.count()).join_from(targets, links).where(*due)).scalar_one()
    rows = connection.execute(
        select(links.c.id, sources.c.name, records.c.key, records.c.title, links.c.url, targets.c.health_since)
        .select_from(targets.join(links).join(records).join(sources, sources.c.id == links.c.source_id))
        .where(*due)
        .order_by(targets.c.health_since, targets.c.id, links.c.id)
        .limit(limit)
    )
    return DecisionsDue(total, [Due(*row) for row in rows])


def propose_url(connection: Connection, link_id: int, url: str, who: str, now: datetime, note: str = "") -> None:
    """Raises UsageError if it is no address. It replaces what the same person proposed for the link before."""
    values = {"url": validate_url(url), "note": validate_note(note), "proposed_at": now}
    if connection.scalar(select(links.c.id).where(links.c.id == link_id, IS_CURRENT)) is None:
        raise UsageError("That link is no longer in the catalogue.")
    earlier = (proposals.c.link_id == link_id, proposals.c.proposed_by == who, proposals.c.settled_at.is_(None))
    if not connection.execute(proposals.update().where(*earlier).values(values)).rowcount:
        connection.execute(proposals.insert().values(link_id=link_id, proposed_by=who, **values))


def open_proposals(connection: Connection, limit: int, *, link_id: int | None = None, after: int = 0) -> list[Proposal]:
    """Oldest first."""
    query = (
        select(*proposals.c["id", "link_id"], records.c.title, links.c.url)
        .add_columns(*proposals.c["url", "note", "proposed_by", "proposed_at"])
        .select_from(proposals.join(links).join(records))
        .where(_IS_OPEN, proposals.c.id > after)
    )
    if link_id is not None:
        query = query.where(proposals.c.link_id == link_id)
    return [Proposal(*row) for row in connection.execute(query.order_by(proposals.c.id).limit(limit))]


def count_proposals(connection: Connection) -> int:
    return connection.execute(select(func.count()).join_from(proposals, links).where(_IS_OPEN)).scalar_one()
