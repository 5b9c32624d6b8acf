"""Corrections in which one link of a record takes the address that another leaves, as in a swap."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, case, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.messages import message, to_json
from linkhealth.store.actions import lock_actions, lock_links
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import among
from linkhealth.store.read_model import refresh_records
from linkhealth.store.schema import IS_CURRENT, links, records, source_id_of
from linkhealth.store.successors import IS_NAMED_BY_URL
from linkhealth.store.writes import IS_APPLIED, catalogue_writes


def end_overtaken(connection: Connection, source: str, now: datetime) -> None:
    """End each applied decision whose old address another link has taken.

    A harvest cannot tell that link from the old one, so the decision would be applied to it in turn.
    """
    lock_actions(connection)
    applied = select(*action_links.c["action_id", "link_id", "new_url", "new_layer"], *links.c["url", "layer"])
    applied = applied.add_columns(links.c.record_id, case((~IS_NAMED_BY_URL, links.c.record_id)).label("place"))
    applied = applied.select_from(action_links.join(actions, DECIDES).join(links).join(records))
    rows = connection.execute(applied.where(links.c.source_id == source_id_of(source), IS_CURRENT, IS_APPLIED)).all()
    taken = {(row.place, row.new_url, row.new_layer) for row in rows}
    if not (overtaken := [row for row in rows if (row.place, row.url, row.layer) in taken]):
        return
    lock_links(connection, among(links.c.id, [row.link_id for row in overtaken]), ActionKind.RELOCATE)
    keys = [{"action": row.action_id, "link": row.link_id} for row in overtaken]
    cause = to_json(message("edit_overtaken"))
    for table, values in (action_links, {"ended_at": now}), (catalogue_writes, {"cause": cause}):
        this = table.c.action_id == bindparam("action"), table.c.link_id == bindparam("link")
        connection.execute(table.update().where(*this).values(values), keys)
    refresh_records(connection, {row.record_id for row in overtaken})
