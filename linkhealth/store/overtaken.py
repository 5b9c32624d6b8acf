"""Corrections in which one link of a record takes the address that another leaves, as in a swap."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from operator import itemgetter

from sqlalchemy import Connection, and_, case, func, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.store.actions import lock_actions, lock_links
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import action_links, actions
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.read_model import refresh_records
from linkhealth.store.schema import links, records, sources
from linkhealth.store.successors import IS_NAMED_BY_URL
from linkhealth.store.writes import catalogue_writes, is_write_of, may_be_made

_ADDRESS = case((~IS_NAMED_BY_URL, links.c.record_id)).label("place"), links.c.url, links.c.layer
_NOT_YET = datetime.max.replace(tzinfo=UTC)
_Given = dict[object, datetime]  # each address that a write has put in a record, and when a harvest showed that


def end_overtaken(connection: Connection, source: str, now: datetime) -> None:
    """End each written decision whose old address another write has given to a second link.

    A harvest cannot tell that link from the old one, so it would never show that the decision is carried out.
    """
    lock_actions(connection)
    step, rows = action_links.c, _writes(connection, source)
    standing = [row for row in rows if not row.undone_at]
    given = _given_until(standing)
    overtaken = [row for row in standing if row.is_open and _is_overtaken(row, row.taken_at, given)]
    if not (ids := [row.link_id for row in overtaken]):
        return
    lock_links(connection, among(links.c.id, ids), ActionKind.RELOCATE)
    # The decisions that it has replaced end with it, as they would if the link were withdrawn.
    its_changes = among(step.link_id, ids), step.new_url.is_not(None), step.ended_at.is_(None)
    connection.execute(action_links.update().where(*its_changes).values(ended_at=now))
    refresh_records(connection, {row.record_id for row in overtaken})


def overtaken_changes(connection: Connection, source: str, chosen: Collection[CatalogueChange]) -> set[CatalogueChange]:
    """The changes whose old address a write has given to a link that no harvest had shown there by their decision."""
    given = _given_until([row for row in _writes(connection, source) if not row.is_taken_back])
    theirs = select(links.c.id, *_ADDRESS).join_from(links, records)
    found = {row.id: row for row in connection.execute(theirs.where(among(links.c.id, [c.link_id for c in chosen])))}
    return {change for change in chosen if _is_overtaken(found[change.link_id], change.decided_at, given)}


def _is_overtaken(link: AnyRow, decided_at: datetime, given: _Given) -> bool:
    return given.get((link.place, link.url, link.layer), decided_at) > decided_at


def _given_until(writes: Iterable[AnyRow]) -> _Given:
    shown = sorted(((row.shown_at or _NOT_YET, row) for row in writes), key=itemgetter(0))
    return {(row.place, row.new_url, row.new_layer): at for at, row in shown}


def _writes(connection: Connection, source: str) -> Sequence[AnyRow]:
    """The source's changes that have been written, or may have been."""
    step, write, undo = action_links.c, catalogue_writes.c, catalogue_writes.alias()
    has_left = or_(write.state == ChangeState.APPLIED, links.c.withdrawn_at.is_not(None))
    shown_at = case((sources.c.completed_at > write.written_at, func.coalesce(step.ended_at, links.c.withdrawn_at)))
    query = select(
        *step["link_id", "new_url", "new_layer"],
        *actions.c["taken_at", "undone_at"],
        *_ADDRESS,
        links.c.record_id,
        shown_at.label("shown_at"),
        and_(has_left, step.ended_at.is_(None)).label("is_open"),
        (undo.c.state == ChangeState.APPLIED).label("is_taken_back"),
    )
    tables = catalogue_writes.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    tables = tables.join(actions, actions.c.id == step.action_id).join(links, links.c.id == step.link_id).join(records)
    tables = tables.join(sources, sources.c.id == links.c.source_id + 0)  # not by its index, as writes are far fewer
    query = query.select_from(tables.outerjoin(undo, is_write_of(undo, action_links, is_undo=True)))
    prefer_indexes(connection)
    return connection.execute(query.where(sources.c.name == source, may_be_made(catalogue_writes))).all()
