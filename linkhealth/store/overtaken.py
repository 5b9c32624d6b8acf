"""Corrections in which one link of a record takes the address that another leaves, as in a swap."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, case, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.domain.messages import message, to_json
from linkhealth.store.actions import lock_actions, lock_links
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.read_model import refresh_records
from linkhealth.store.schema import IS_CURRENT, links, records, source_id_of
from linkhealth.store.successors import IS_NAMED_BY_URL
from linkhealth.store.writes import catalogue_writes, is_write_of


def end_overtaken(connection: Connection, source: str, now: datetime, states: Collection[ChangeState]) -> None:
    """Keep each write in these states from being made again, if another gives its old address to a second link.

    A harvest cannot tell that link from the old one, so the decision would be applied to it in turn.
    """
    lock_actions(connection)
    write, step = catalogue_writes.c, action_links.c
    query = select(*step["action_id", "link_id", "new_url", "new_layer"], *links.c["url", "layer", "record_id"])
    query = query.add_columns(write.state, case((~IS_NAMED_BY_URL, links.c.record_id)).label("place"))
    tables = catalogue_writes.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    query = query.select_from(tables.join(actions, DECIDES).join(links, links.c.id == step.link_id).join(records))
    prefer_indexes(connection)
    in_source = links.c.source_id + 0 == source_id_of(source)  # not by its index, as writes are far fewer than links
    rows = connection.execute(query.where(in_source, IS_CURRENT, write.state.in_(states))).all()
    taken = {(row.place, row.new_url, row.new_layer) for row in rows}
    if not (overtaken := [row for row in rows if (row.place, row.url, row.layer) in taken]):
        return
    lock_links(connection, among(links.c.id, [row.link_id for row in overtaken]), ActionKind.RELOCATE)
    for row in overtaken:
        key = {"action_id": row.action_id, "link_id": row.link_id}
        its_write = catalogue_writes.update().filter_by(**key, is_undo=False, state=row.state)
        if row.state == ChangeState.APPLIED:
            connection.execute(action_links.update().filter_by(**key).values(ended_at=now))
            connection.execute(its_write.values(cause=to_json(message("edit_overtaken"))))
        else:
            connection.execute(its_write.values(state=ChangeState.MANUAL, cause=to_json(message("edit_unconfirmed"))))
    refresh_records(connection, {row.record_id for row in overtaken})
