"""Corrections in which one link of a record takes the address that another leaves, as in a swap."""

from datetime import datetime

from sqlalchemy import Connection, and_, case, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.store.actions import lock_actions, lock_links
from linkhealth.store.decisions import STANDS, action_links, actions
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.read_model import refresh_records
from linkhealth.store.schema import links, records, source_id_of
from linkhealth.store.successors import IS_NAMED_BY_URL
from linkhealth.store.writes import catalogue_writes, is_write_of, may_be_made


def end_overtaken(connection: Connection, source: str, now: datetime) -> None:
    """End each written decision whose old address another write has given to a second link.

    A harvest cannot tell that link from the old one, so it would never show that the decision is carried out.
    """
    lock_actions(connection)
    step = action_links.c
    has_left = or_(catalogue_writes.c.state == ChangeState.APPLIED, links.c.withdrawn_at.is_not(None))
    is_open = and_(has_left, step.ended_at.is_(None))
    query = select(*step["link_id", "new_url", "new_layer", "ended_at"], *links.c["url", "layer", "record_id"])
    query = query.add_columns(
        actions.c.taken_at, is_open.label("is_open"), case((~IS_NAMED_BY_URL, links.c.record_id)).label("place")
    )
    tables = catalogue_writes.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    query = query.select_from(tables.join(actions, STANDS).join(links, links.c.id == step.link_id).join(records))
    prefer_indexes(connection)
    in_source = links.c.source_id + 0 == source_id_of(source)  # not by its index, as writes are far fewer than links
    rows = connection.execute(query.where(in_source, may_be_made(catalogue_writes))).all()
    until = sorted(rows, key=lambda row: row.ended_at or now)
    taken = {(row.place, row.new_url, row.new_layer): row.ended_at or now for row in until}
    overtaken = [
        row for row in rows if row.is_open and taken.get((row.place, row.url, row.layer), row.taken_at) > row.taken_at
    ]
    if not (ids := [row.link_id for row in overtaken]):
        return
    lock_links(connection, among(links.c.id, ids), ActionKind.RELOCATE)
    # The decisions that it has replaced end with it, as they would if the link were withdrawn.
    its_changes = among(step.link_id, ids), step.new_url.is_not(None), step.ended_at.is_(None)
    connection.execute(action_links.update().where(*its_changes).values(ended_at=now))
    refresh_records(connection, {row.record_id for row in overtaken})
