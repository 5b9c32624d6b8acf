"""The changes that only a custodian can make, as the record is harvested from elsewhere or the file was uploaded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Table, Text, and_, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import FOR_CUSTODIANS, ChangeState
from linkhealth.domain.enums import Health
from linkhealth.domain.messages import from_json
from linkhealth.store.decisions import LATEST_DECISION, action_links, actions
from linkhealth.store.dialect import Id, among, insert_or_update
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.schema import IS_CURRENT, links, metadata, targets
from linkhealth.store.writes import catalogue_writes, is_write_of

custodian_requests = Table(  # the change that a custodian was last asked to make, until they hear of its retraction
    "custodian_requests",
    metadata,
    Column("address", Text, primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True),
    Column("action_id", Id, ForeignKey("actions.id"), nullable=False),
)


class CustodianChange(NamedTuple):
    link: LinkView  # with the address and layer that were decided on as its repair
    action_id: int
    is_retracted: bool  # its decision was undone or replaced, or its repair lapsed
    asked_of: set[str]  # the custodians who take it to be wanted

    def is_news_to(self, address: str) -> bool:
        """A retraction is news only to someone who was asked for the change."""
        return address in self.asked_of if self.is_retracted else address not in self.asked_of


def custodian_changes(connection: Connection, now: datetime) -> list[CustodianChange]:
    """For each link, the change that stands, or else those that were asked for and are retracted."""
    asked_of = defaultdict(set)
    for address, link_id, action_id in connection.execute(select(custodian_requests)):
        asked_of[link_id, action_id].add(address)
    write, decided, latest = catalogue_writes.c, action_links.c, LATEST_DECISION.scalar_subquery()
    tables = catalogue_writes.join(links).join(targets).join(actions, actions.c.id == write.action_id)
    tables = tables.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    stands = and_(IS_CURRENT, write.action_id == latest)
    is_overruled = or_(actions.c.undone_at.is_not(None), and_(IS_CURRENT, write.action_id < latest))
    # A repair stops standing at its link's first failure, which may pass. So its retraction waits for more.
    is_over = or_(decided.ended_at.is_not(None), targets.c.health == Health.BROKEN)
    may_have_lapsed = and_(IS_CURRENT, actions.c.kind == ActionKind.REPAIR, is_over)
    query = select(*write["link_id", "action_id", "cause"], *decided["new_url", "new_layer"]).select_from(tables)
    query = query.add_columns(stands.label("stands"), is_overruled.label("is_overruled"))
    query = query.where(write.state == ChangeState.MANUAL, or_(stands, is_overruled, may_have_lapsed))
    rows = [row for row in connection.execute(query) if from_json(row.cause) in FOR_CUSTODIANS]
    standing = {row.link_id for row in rows if row.stands}
    by_link = defaultdict(list)
    for row in rows:
        if row.stands or (row.link_id not in standing and asked_of[row.link_id, row.action_id]):
            by_link[row.link_id].append(row)
    changes = []
    for link in links_by_id(connection, now, sorted(by_link)):
        for row in by_link[link.id]:
            is_still_verified = (link.repair_url, link.repair_layer) == (row.new_url, row.new_layer)
            if row.stands or row.is_overruled or not is_still_verified:
                shown = replace(link, repair=None, repair_url=row.new_url, repair_layer=row.new_layer)
                changes.append(CustodianChange(shown, row.action_id, not row.stands, asked_of[link.id, row.action_id]))
    return changes


def note_told_of_changes(connection: Connection, address: str, changes: Sequence[CustodianChange]) -> None:
    requests, retracted = custodian_requests.c, [each.link.id for each in changes if each.is_retracted]
    connection.execute(
        custodian_requests.delete().where(requests.address == address, among(requests.link_id, retracted))
    )
    asked = (each for each in changes if not each.is_retracted)
    rows = [{"address": address, "link_id": each.link.id, "action_id": each.action_id} for each in asked]
    insert_or_update(connection, custodian_requests, rows)
