"""The changes that only a custodian can make, as the record is harvested from elsewhere or the file was uploaded."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, and_, case, func, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import FOR_CUSTODIANS, ChangeState
from linkhealth.domain.messages import from_json
from linkhealth.store.decisions import LATEST_DECISION, action_links, actions
from linkhealth.store.dialect import among, upsert
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import IS_CURRENT, links, targets
from linkhealth.store.writes import catalogue_writes, is_write_of

_JUST_AFTER = timedelta(microseconds=1)


class CustodianChange(NamedTuple):
    link: LinkView  # with the address and layer that were decided on as its repair
    asked_at: datetime  # from when the custodian is to hear of it
    retracted_at: datetime | None  # when its decision was undone, or its repair lapsed
    told_at: dict[str, datetime]  # until when each custodian has had the news of its target

    @property
    def news_at(self) -> datetime:
        return self.retracted_at or self.asked_at

    def is_news_to(self, address: str) -> bool:
        """A retraction is news only to someone who was asked for the change."""
        told_at = self.told_at.get(address)
        if self.retracted_at:
            return told_at is not None and self.asked_at <= told_at < self.retracted_at
        return told_at is None or told_at < self.asked_at


def custodian_changes(connection: Connection, now: datetime) -> list[CustodianChange]:
    """For each link, the change that stands, or else the one that was retracted last."""
    write, decided = catalogue_writes.c, action_links.c
    tables = catalogue_writes.join(links).join(targets).join(actions, actions.c.id == write.action_id)
    tables = tables.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    stands = and_(IS_CURRENT, write.action_id == LATEST_DECISION.scalar_subquery())
    has_lapsed = IS_CURRENT, actions.c.kind == ActionKind.REPAIR
    retracted_at = func.coalesce(actions.c.undone_at, case((and_(*has_lapsed), decided.ended_at)))
    query = select(*write["link_id", "cause", "written_at"], *decided["new_url", "new_layer"]).select_from(tables)
    query = query.add_columns(retracted_at.label("retracted_at")).order_by(retracted_at.nulls_last())
    query = query.where(write.state == ChangeState.MANUAL, or_(stands, retracted_at.is_not(None)))
    by_link = defaultdict(list)
    for row in connection.execute(query):
        if from_json(row.cause) in FOR_CUSTODIANS:
            by_link[row.link_id].append(row)
    changes = {}
    for link in links_by_id(connection, now, sorted(by_link)):
        last = by_link[link.id][-1]
        # An earlier decision may stand again. That is news after the retraction, which may cover other links too.
        times = [row.retracted_at + _JUST_AFTER if row.retracted_at else row.written_at for row in by_link[link.id]]
        asked_at = last.written_at if last.retracted_at else max(times)
        as_decided = replace(link, repair=None, repair_url=last.new_url, repair_layer=last.new_layer)
        changes[link.id] = CustodianChange(as_decided, asked_at, last.retracted_at, {})
    notices = select(links.c.id, *custodian_notices.c["address", "told_at"]).where(among(links.c.id, changes))
    notices = notices.join(custodian_notices, custodian_notices.c.target_id == links.c.target_id)
    for link_id, address, told_at in connection.execute(notices):
        changes[link_id].told_at[address] = told_at
    return list(changes.values())


def note_told_of_changes(connection: Connection, address: str, told_until: Mapping[int, datetime]) -> None:
    """This opens no notice of a broken link, since a link that only redirects is corrected too."""
    told = {"address": address, "reminders": 0, "recovered": True}
    if rows := [told | {"target_id": target_id, "told_at": at} for target_id, at in sorted(told_until.items())]:
        insert = upsert(connection, custodian_notices)
        later = {"told_at": insert.excluded.told_at}
        connection.execute(insert.on_conflict_do_update(custodian_notices.primary_key, set_=later), rows)
