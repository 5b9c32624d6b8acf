"""The new URLs that custodians propose for their links."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    Table,
    Text,
    and_,
    func,
    select,
)

from linkhealth.domain.actions import validate_note, validate_url
from linkhealth.errors import UsageError
from linkhealth.store.dialect import Id, UtcDateTime, lock
from linkhealth.store.schema import IS_CURRENT, links, metadata, records

proposals = Table(  # a custodian's word on where a link now is
    "proposals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), nullable=False),
    Column("url", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("proposed_by", Text, nullable=False),
    Column("proposed_at", UtcDateTime, nullable=False),
    Column("settled_by", Text),
    Column("settled_at", UtcDateTime),
    Column("action_id", Id, ForeignKey("actions.id")),  # the decision that settled it
    Index("proposals_by_link", "link_id"),
)


_IS_OPEN = and_(proposals.c.settled_at.is_(None), IS_CURRENT)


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


def propose_url(connection: Connection, link_id: int, url: str, who: str, now: datetime, note: str = "") -> None:
    """Replaces what the same person proposed for the link before. Raises UsageError if the text is no URL."""
    values = {"url": validate_url(url), "note": validate_note(note), "proposed_at": now}
    lock(connection, "actions")
    if connection.scalar(select(links.c.id).where(links.c.id == link_id, IS_CURRENT)) is None:
        raise UsageError("That link is no longer in the catalogue.")
    earlier = (proposals.c.link_id == link_id, proposals.c.proposed_by == who, proposals.c.settled_at.is_(None))
    if not connection.execute(proposals.update().where(*earlier).values(values)).rowcount:
        connection.execute(proposals.insert().values(link_id=link_id, proposed_by=who, **values))


def open_proposals(connection: Connection, limit: int, *, link_id: int | None = None, after: int = 0) -> list[Proposal]:
    """The proposals that wait for a curator, oldest first."""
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
