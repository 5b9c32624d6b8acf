"""The new URLs that custodians propose for their links."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Index, Table, Text, and_, bindparam, func, select

from linkhealth.domain.actions import validate_note, validate_url
from linkhealth.domain.url_spelling import normal_form
from linkhealth.errors import UsageError
from linkhealth.locale import gettext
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


IS_OPEN = and_(proposals.c.settled_at.is_(None), IS_CURRENT)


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


class OwnProposal(NamedTuple):
    """A proposal that is open, or that the curators have dismissed."""

    url: str
    is_dismissed: bool


def propose_url(connection: Connection, link_id: int, url: str, who: str, now: datetime, note: str = "") -> None:
    """Replaces what the same person proposed for the link before. Raises UsageError if the text is no URL."""
    values = {"url": validate_url(url), "note": validate_note(note), "proposed_at": now}
    lock(connection, "actions")
    if (old_url := connection.scalar(select(links.c.url).where(links.c.id == link_id, IS_CURRENT))) is None:
        raise UsageError(gettext("That link is no longer in the catalogue."))
    if normal_form(url.strip()) == normal_form(old_url):
        raise UsageError(gettext("That is the address that the link has already. If it works again, ask for a check."))
    # It has a new id, so that a curator who saw the earlier address cannot accept this one unseen.
    added = proposals.insert().values(link_id=link_id, proposed_by=who, **values).returning(proposals.c.id)
    earlier = proposals.c.id < connection.execute(added).scalar_one(), proposals.c.settled_at.is_(None)
    connection.execute(
        proposals.delete().where(proposals.c.link_id == link_id, proposals.c.proposed_by == who, *earlier)
    )


def pass_on_proposals(connection: Connection, heirs: Mapping[int, int]) -> None:
    """A link in a new role is a new link, and takes the old one's proposals. `heirs` has the new ids by the old."""
    if rows := [{"old": old, "link_id": new} for old, new in heirs.items()]:
        connection.execute(proposals.update().where(proposals.c.link_id == bindparam("old")), rows)


def open_proposals(connection: Connection, limit: int, *, link_id: int | None = None, after: int = 0) -> list[Proposal]:
    """The proposals that wait for a curator, oldest first."""
    query = (
        select(*proposals.c["id", "link_id"], records.c.title, links.c.url)
        .add_columns(*proposals.c["url", "note", "proposed_by", "proposed_at"])
        .select_from(proposals.join(links).join(records))
        .where(IS_OPEN, proposals.c.id > after)
    )
    if link_id is not None:
        query = query.where(proposals.c.link_id == link_id)
    return [Proposal(*row) for row in connection.execute(query.order_by(proposals.c.id).limit(limit))]


def latest_proposals(connection: Connection, address: str | None = None) -> defaultdict[str, dict[int, OwnProposal]]:
    """Each custodian's last proposal for each link. One that a decision has answered is left out."""
    query = select(proposals).join(links).where(IS_CURRENT).order_by(proposals.c.id)
    found: defaultdict[str, dict[int, OwnProposal]] = defaultdict(dict)
    for row in connection.execute(query.where(proposals.c.proposed_by == address) if address else query):
        if row.action_id is None:
            found[row.proposed_by][row.link_id] = OwnProposal(row.url, row.settled_at is not None)
        else:
            found[row.proposed_by].pop(row.link_id, None)
    return found


def count_proposals(connection: Connection) -> int:
    return connection.execute(select(func.count()).join_from(proposals, links).where(IS_OPEN)).scalar_one()
