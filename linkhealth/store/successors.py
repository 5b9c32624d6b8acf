"""Which link succeeds which. A corrected link is a new link, and this keeps the old one's history within reach."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Column, Connection, ForeignKey, Index, Table, and_, func, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many, prefer_indexes
from linkhealth.store.schema import links, metadata, records

link_successors = Table(
    "link_successors",
    metadata,
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True, autoincrement=False),  # the withdrawn link
    Column("successor_id", Id, ForeignKey("links.id"), nullable=False),
    Column("corrected_at", UtcDateTime, nullable=False),  # when a harvest showed the correction
    Index("link_successors_by_successor", "successor_id"),
    Index("link_successors_by_time", "corrected_at"),
)
_LINKS = select(*links.c["id", "record_id", "url", "layer", "role", "place", "locator"])


def record_successors(connection: Connection, withdrawn_ids: Collection[int], last_old_id: int, now: datetime) -> None:
    """Find the successors of links that were just withdrawn, and end the decisions that are thereby carried out.

    A successor has the address that a curator decided on, or else is new in this harvest and stands in the same place.
    """
    gone = connection.execute(_LINKS.where(among(links.c.id, withdrawn_ids))).all()
    siblings = _LINKS.where(among(links.c.record_id, {link.record_id for link in gone}), links.c.withdrawn_at.is_(None))
    current = connection.execute(siblings).all()
    by_address = {(link.record_id, link.url, link.layer): link.id for link in current}
    known = {(link.record_id, link.url, link.layer) for link in gone}
    new = [link for link in current if link.id > last_old_id and (link.record_id, link.url, link.layer) not in known]
    # A line's number changes when a row is added above it, so the only link of its role to come and go counts too.
    paired = _pairs(gone, new, "role") | _pairs(gone, new, "locator")
    theirs = among(action_links.c.link_id, withdrawn_ids)
    decisions = select(action_links).where(theirs, DECIDES).order_by(action_links.c.action_id)
    decided = {row.link_id: (row.new_url, row.new_layer) for row in connection.execute(decisions)}

    renamed = renamed_successors(connection, {link.record_id for link in gone}) if decided else {}

    def successor(link: AnyRow) -> int | None:
        if (link.record_id, link.url, link.layer) in by_address:  # only its role or protocol has changed
            return None
        as_decided = by_address.get((link.record_id, *decided.get(link.id, (None, None))))
        return as_decided or renamed.get((link.record_id, link.id)) or paired.get(link.id)

    found = {link.id: successor_id for link in gone if (successor_id := successor(link))}
    # A link that has come back, as after an undo, is succeeded no longer.
    outdated = among(link_successors.c.link_id, [*withdrawn_ids, *(link.id for link in current)])
    connection.execute(link_successors.delete().where(outdated))
    rows = [{"link_id": old, "successor_id": to, "corrected_at": now} for old, to in found.items()]
    insert_many(connection, link_successors, rows)
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    is_corrected = and_(among(action_links.c.link_id, found), action_links.c.new_url.is_not(None))
    finished = theirs, action_links.c.ended_at.is_(None), or_(kind == ActionKind.REMOVE, is_corrected)
    connection.execute(action_links.update().where(*finished).values(ended_at=now))


def renamed_successors(connection: Connection, record_ids: Collection[int]) -> dict[tuple[int, int], int]:
    """A record that has no name but its URL is a new record once that is corrected.

    Gives the id of the link that has the address decided on, by the ids of the old record and link.
    """
    new_record, new_link = records.alias(), links.alias()
    is_named_by_url = records.c.key == func.coalesce(links.c.raw_url, links.c.url)
    is_as_decided = and_(new_record.c.source_id == records.c.source_id, new_record.c.key == action_links.c.new_url)
    tables = links.join(records).join(action_links).join(actions, DECIDES)
    tables = tables.join(new_record, is_as_decided).join(new_link, new_link.c.record_id == new_record.c.id)
    query = select(records.c.id, links.c.id, new_link.c.id).select_from(tables).order_by(actions.c.id)
    query = query.where(among(links.c.record_id, record_ids), is_named_by_url, new_record.c.id != records.c.id)
    prefer_indexes(connection)
    return {(row[0], row[1]): row[2] for row in connection.execute(query.where(new_link.c.withdrawn_at.is_(None)))}


def _pairs(gone: Sequence[AnyRow], new: Sequence[AnyRow], column: str) -> dict[int, int]:
    """Pair each link that alone has left a place of its record with the one that alone has come there."""
    sides: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, some in enumerate((gone, new)):
        for link in some:
            sides[link.record_id, link.place, getattr(link, column)][side].append(link.id)
    return {left[0]: came[0] for left, came in sides.values() if len(left) == len(came) == 1}


def lineage(connection: Connection, link_id: int) -> tuple[list[int], int | None]:
    """The ids of the links that this one corrects, and of the link that corrects it."""
    old, new = link_successors.c["link_id", "successor_id"]
    before = connection.scalars(select(old).where(new == link_id).order_by(old)).all()
    return list(before), connection.scalar(select(new).where(old == link_id))
