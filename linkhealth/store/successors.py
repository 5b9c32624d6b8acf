"""Which link succeeds which. A corrected link is a new link, and this keeps the old one's history within reach."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Column, ColumnElement, Connection, ForeignKey, Index, Table, and_, func, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many, prefer_indexes
from linkhealth.store.proposals import pass_on_proposals
from linkhealth.store.schema import links, metadata, records, sources
from linkhealth.store.url_index import url_digest
from linkhealth.store.writes import IS_APPLIED, catalogue_writes, is_write_of, may_be_made

link_successors = Table(
    "link_successors",
    metadata,
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True, autoincrement=False),  # the withdrawn link
    Column("successor_id", Id, ForeignKey("links.id"), nullable=False),
    Column("corrected_at", UtcDateTime, nullable=False),  # when a harvest showed the correction
    Index("link_successors_by_successor", "successor_id"),
    Index("link_successors_by_time", "corrected_at"),
)
_LINKS = select(
    *links.c["id", "record_id", "url", "layer", "role", "protocol", "place", "locator", "raw_url"],
    func.coalesce(links.c.since_version, -1).label("since_version"),
)
_SPELLING = func.coalesce(links.c.raw_url, links.c.url)
IS_NAMED_BY_URL = records.c.key.in_((_SPELLING, "<" + _SPELLING + ">"))  # as in a bare list of URLs


def is_renumbered_since(moment: ColumnElement[datetime]) -> ColumnElement[bool]:
    """Whether a link has come into its record since then, in place of a link to another layer."""
    old = links.alias()
    query = select(old.c.id).join_from(link_successors, old, old.c.id == link_successors.c.link_id)
    is_later = links.c.since_version > func.coalesce(old.c.since_version, -1), link_successors.c.corrected_at > moment
    query = query.where(link_successors.c.successor_id == links.c.id, old.c.layer != links.c.layer, *is_later)
    return query.correlate_except(link_successors, old).exists()


def record_successors(connection: Connection, withdrawn_ids: Collection[int], last_old_id: int, now: datetime) -> int:
    """Find the successors of links that were just withdrawn, and end the decisions that are thereby carried out.

    A successor has the address that a curator decided on, or else is new in this harvest and stands in the same place.
    Returns how many links have one.
    """
    gone = connection.execute(_LINKS.where(among(links.c.id, withdrawn_ids))).all()
    siblings = _LINKS.where(among(links.c.record_id, {link.record_id for link in gone}), links.c.withdrawn_at.is_(None))
    current = connection.execute(siblings).all()
    at_address: dict[object, dict[object, int]] = defaultdict(dict)  # by role and protocol, as WMS and WFS may share it
    for link in current:
        for url in filter(None, (link.raw_url, link.url)):
            at_address[link.record_id, url, link.layer][link.role, link.protocol] = link.id
    known = {(link.record_id, link.url, link.layer) for link in gone}
    new = [link for link in current if link.id > last_old_id and (link.record_id, link.url, link.layer) not in known]
    # A line's number changes when a row is added above it, so the only link of its role to come and go counts too.
    paired = _pairs(gone, new, "role") | _pairs(gone, new, "locator")
    renamed = _renamed(connection, decided := _new_addresses(connection, among(links.c.id, withdrawn_ids)))
    # If a link's address is still there, only its role or protocol has changed, unless its correction has been made.
    replaced = {link.id for link in gone if (link.record_id, link.url, link.layer) not in at_address}
    as_decided, to_restore = {}, set()
    for row in decided:
        there = at_address.get((row.record_id, row.new_url, row.new_layer), {})
        if successor_id := there.get((row.role, row.protocol)) or max(there.values(), default=renamed.get(row)):
            as_decided[row.link_id] = successor_id
            to_restore |= {row.link_id} if row.undone_at else set()
            replaced |= {row.link_id} if row.is_written or (row.role, row.protocol) in there else set()
    found = {link_id: successor_id for link_id, successor_id in (paired | as_decided).items() if link_id in replaced}
    # A link that has come back, as after an undo, is succeeded no longer.
    outdated = among(link_successors.c.link_id, [*withdrawn_ids, *found.values(), *(link.id for link in current)])
    connection.execute(link_successors.delete().where(outdated))
    rows = [{"link_id": old, "successor_id": to, "corrected_at": now} for old, to in found.items()]
    insert_many(connection, link_successors, rows)
    pass_on_proposals(connection, _in_new_roles(gone, current))
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    is_corrected = and_(among(action_links.c.link_id, found), action_links.c.new_url.is_not(None))
    finished = among(action_links.c.link_id, withdrawn_ids), or_(kind == ActionKind.REMOVE, is_corrected)
    can_wait = and_(among(action_links.c.link_id, to_restore), ~IS_APPLIED)  # for an undo to bring its link back
    ending = action_links.update().where(*finished, ~can_wait, action_links.c.ended_at.is_(None))
    connection.execute(ending.values(ended_at=now))
    return len(found)


def renamed_records(connection: Connection, record_ids: Collection[int]) -> set[int]:
    """Those of the records that have no name but their URL, and have gone as that was corrected or restored."""
    theirs = among(links.c.record_id, record_ids)
    corrected = {row.record_id for row in _renamed(connection, _new_addresses(connection, theirs))}
    undo, old_link = catalogue_writes, links.alias()
    undos = undo.join(action_links, is_write_of(undo, action_links, is_undo=True))
    undos = undos.join(old_link, old_link.c.id == undo.c.link_id).join(sources, sources.c.id == old_link.c.source_id)
    is_new = undo.c.state == ChangeState.APPLIED, undo.c.written_at > sources.c.completed_at
    taken_out = set(connection.execute(select(sources.c.id, action_links.c.new_url).select_from(undos).where(*is_new)))
    named = select(records.c.id, records.c.source_id, records.c.key, links.c.url).join_from(links, records)
    rows = connection.execute(named.where(theirs, IS_NAMED_BY_URL)) if taken_out else ()
    return corrected | {row.id for row in rows if {(row.source_id, row.key), (row.source_id, row.url)} & taken_out}


def _new_addresses(connection: Connection, which_links: ColumnElement[bool]) -> Sequence[AnyRow]:
    """The addresses that stand decided for these links or were written in their place, oldest first."""
    tables = links.join(records).join(action_links).join(actions)
    tables = tables.outerjoin(catalogue_writes, is_write_of(catalogue_writes, action_links, is_undo=False))
    is_written = may_be_made(catalogue_writes)
    query = select(*action_links.c["link_id", "new_url", "new_layer"], actions.c.undone_at).select_from(tables)
    query = query.add_columns(*links.c["record_id", "source_id", "role", "protocol"])
    query = query.add_columns(IS_NAMED_BY_URL.label("is_named_by_url"), is_written.label("is_written"))
    is_undone_write = and_(actions.c.undone_at.is_not(None), is_written)
    query = query.where(which_links, action_links.c.new_url.is_not(None), or_(DECIDES, is_undone_write))
    prefer_indexes(connection)
    return connection.execute(query.order_by(actions.c.id)).all()


def _renamed(connection: Connection, decided: Sequence[AnyRow]) -> dict[AnyRow, int]:
    """A record that has no name but its URL is a new record once that is corrected. Gives the ids of their links."""
    if not (named := [row for row in decided if row.is_named_by_url]):
        return {}
    urls = {row.new_url for row in named}
    query = select(links.c.id, links.c.source_id, links.c.url, records.c.key).join_from(links, records)
    query = query.where(IS_NAMED_BY_URL, links.c.withdrawn_at.is_(None))
    # A key has the parameters that `strip_params` takes from a link's URL.
    lookups = records.c.key.in_(urls), among(links.c.url_digest, set(map(url_digest, urls)))
    current = [link for lookup in lookups for link in connection.execute(query.where(lookup))]
    ids = {(link.source_id, url): link.id for link in current for url in (link.url, link.key)}
    return {
        row: new_id for row in named if (new_id := ids.get((row.source_id, row.new_url), row.link_id)) != row.link_id
    }


def _pairs(gone: Sequence[AnyRow], new: Sequence[AnyRow], column: str) -> dict[int, int]:
    """Pair each link that alone has left a place of its record with the one that alone has come there."""
    sides: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, some in enumerate((gone, new)):
        for link in some:
            sides[link.record_id, link.place, getattr(link, column)][side].append(link.id)
    return {left[0]: came[0] for left, came in sides.values() if len(left) == len(came) == 1}


def _in_new_roles(gone: Sequence[AnyRow], current: Sequence[AnyRow]) -> dict[int, int]:
    """Pair each link with one that has come to its address after it, whether new or back from an earlier harvest."""
    at_address = defaultdict(list)
    for link in current:
        at_address[link.record_id, link.url, link.layer].append(link)
    heirs = {}
    for old in gone:
        there = at_address[old.record_id, old.url, old.layer]
        if later := [
            (link.protocol == old.protocol, link.id) for link in there if link.since_version > old.since_version
        ]:
            _, heirs[old.id] = max(later)
    return heirs


def lineage(connection: Connection, link_id: int) -> tuple[list[int], int | None]:
    """The ids of the links that this one corrects, and of the link that corrects it."""
    old, new = link_successors.c["link_id", "successor_id"]
    before = connection.scalars(select(old).where(new == link_id).order_by(old)).all()
    return list(before), connection.scalar(select(new).where(old == link_id))
