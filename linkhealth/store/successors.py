"""Which link succeeds which. A corrected link is a new link, and this keeps the old one's history within reach."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Column, Connection, ForeignKey, Index, Table, and_, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many
from linkhealth.store.schema import links, metadata

link_successors = Table(
    "link_successors",
    metadata,
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True, autoincrement=False),  # the withdrawn link
    Column("successor_id", Id, ForeignKey("links.id"), nullable=False),
    Column("corrected_at", UtcDateTime, nullable=False),  # when a harvest showed the correction
    Index("link_successors_by_successor", "successor_id"),
    Index("link_successors_by_time", "corrected_at"),
)
_LINKS = select(*links.c["id", "record_id", "url", "layer", "place", "locator"])


def record_successors(connection: Connection, withdrawn_ids: Collection[int], last_old_id: int, now: datetime) -> None:
    """Find the successors of links that were just withdrawn, and end the decisions that are thereby carried out.

    A successor has the address that a curator decided on, or else is new in this harvest and stands in the same place.
    """
    gone = connection.execute(_LINKS.where(among(links.c.id, withdrawn_ids))).all()
    siblings = _LINKS.where(among(links.c.record_id, {link.record_id for link in gone}), links.c.withdrawn_at.is_(None))
    current = connection.execute(siblings).all()
    by_address = {(link.record_id, link.url, link.layer): link.id for link in current}
    by_place: dict[object, list[int]] = defaultdict(list)
    for link in current:
        if link.id > last_old_id and link.locator:
            by_place[link.record_id, link.place, link.locator].append(link.id)
    theirs = among(action_links.c.link_id, withdrawn_ids)
    decisions = select(action_links).where(theirs, DECIDES).order_by(action_links.c.action_id)
    decided = {row.link_id: (row.new_url, row.new_layer) for row in connection.execute(decisions)}

    def successor(link: AnyRow) -> int | None:
        if (link.record_id, link.url, link.layer) in by_address:  # only its role or protocol has changed
            return None
        in_place = by_place[link.record_id, link.place, link.locator]
        as_decided = by_address.get((link.record_id, *decided.get(link.id, (None, None))))
        return as_decided or (in_place[0] if len(in_place) == 1 else None)

    found = {link.id: successor_id for link in gone if (successor_id := successor(link))}
    # A link that has come back, as after an undo, is succeeded no longer.
    outdated = among(link_successors.c.link_id, [*withdrawn_ids, *(link.id for link in current)])
    connection.execute(link_successors.delete().where(outdated))
    rows = [{"link_id": old, "successor_id": new, "corrected_at": now} for old, new in found.items()]
    insert_many(connection, link_successors, rows)
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    is_corrected = and_(among(action_links.c.link_id, found), action_links.c.new_url.is_not(None))
    finished = theirs, action_links.c.ended_at.is_(None), or_(kind == ActionKind.REMOVE, is_corrected)
    connection.execute(action_links.update().where(*finished).values(ended_at=now))


def lineage(connection: Connection, link_id: int) -> tuple[list[int], int | None]:
    """The ids of the links that this one corrects, and of the link that corrects it."""
    old, new = link_successors.c["link_id", "successor_id"]
    before = connection.scalars(select(old).where(new == link_id).order_by(old)).all()
    return list(before), connection.scalar(select(new).where(old == link_id))
