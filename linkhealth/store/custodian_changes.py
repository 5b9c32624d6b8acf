"""The changes that only a custodian can make, as the record is harvested from elsewhere or the file was uploaded."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from linkhealth.domain.changes import FOR_CUSTODIANS, ChangeState
from linkhealth.domain.messages import from_json
from linkhealth.store.decisions import LATEST_DECISION, action_links
from linkhealth.store.dialect import among, upsert
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import IS_CURRENT, links, targets
from linkhealth.store.writes import catalogue_writes


class CustodianChange(NamedTuple):
    link: LinkView  # with the address and layer that were decided on as its repair
    told: set[str]  # the custodians who have had mail about its target since `apply` left the change


def custodian_changes(connection: Connection, now: datetime) -> list[CustodianChange]:
    write, decided = catalogue_writes.c, action_links.c
    tables = catalogue_writes.join(links).join(targets)
    tables = tables.join(action_links, (decided.action_id == write.action_id) & (decided.link_id == write.link_id))
    latest = LATEST_DECISION.scalar_subquery()
    query = select(*write["link_id", "cause", "written_at"], *decided["new_url", "new_layer"]).select_from(tables)
    query = query.where(write.state == ChangeState.MANUAL, ~write.is_undo, IS_CURRENT, write.action_id == latest)
    rows = {row.link_id: row for row in connection.execute(query) if from_json(row.cause) in FOR_CUSTODIANS}
    changes = {}
    for link in links_by_id(connection, now, sorted(rows)):
        row = rows[link.id]
        as_decided = replace(link, repair=None, repair_url=row.new_url, repair_layer=row.new_layer)
        changes[link.id] = CustodianChange(as_decided, set())
    notices = select(links.c.id, *custodian_notices.c["address", "told_at"]).where(among(links.c.id, changes))
    notices = notices.join(custodian_notices, custodian_notices.c.target_id == links.c.target_id)
    for link_id, address, told_at in connection.execute(notices):
        if told_at >= rows[link_id].written_at:
            changes[link_id].told.add(address)
    return list(changes.values())


def note_told_of_changes(connection: Connection, address: str, target_ids: Collection[int], now: datetime) -> None:
    """This opens no notice of a broken link, since a link that only redirects is corrected too."""
    told = {"address": address, "told_at": now, "reminders": 0, "recovered": True}
    if rows := [told | {"target_id": target_id} for target_id in sorted(target_ids)]:
        insert = upsert(connection, custodian_notices)
        connection.execute(insert.on_conflict_do_update(custodian_notices.primary_key, set_={"told_at": now}), rows)
