"""Curators' actions as they bear on each link."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, ForeignKey, Index, Integer, Table, Text, and_, func, or_, select

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.enums import Health
from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema import links, metadata, targets, transitions

BRIEF_ABSENCE = timedelta(days=7)  # a link that is back so soon was left out by mistake, as from a list cut short

actions = Table(  # one step of a curator, which is undone as one
    "actions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),  # domain.actions.ActionKind
    Column("subject", Text, nullable=False),  # a link's URL or an incident, in words
    Column("link_count", Integer, nullable=False),
    Column("note", Text, nullable=False),
    Column("until", UtcDateTime),  # when a snooze or a check by hand runs out
    Column("taken_by", Text, nullable=False),
    Column("taken_at", UtcDateTime, nullable=False),
    Column("undone_by", Text),
    Column("undone_at", UtcDateTime),
)

action_links = Table(
    "action_links",
    metadata,
    Column("action_id", Id, ForeignKey("actions.id"), primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("new_url", Text),
    Column("new_layer", Text),
    Column("ended_at", UtcDateTime),  # when a harvest showed that it was carried out, or its repair lapsed
    Index("action_links_by_link", "link_id", "action_id"),
    Index("action_links_by_target", "target_id", "action_id"),
)

STANDS = and_(action_links.c.action_id == actions.c.id, actions.c.undone_at.is_(None))
DECIDES = and_(STANDS, actions.c.kind.in_(DECISIONS), action_links.c.ended_at.is_(None))

# The expressions below are for a link that is joined to its target.
_STOPPED_WORKING_SINCE = and_(
    targets.c.health != Health.HEALTHY,
    targets.c.health_since > actions.c.taken_at,  # follows from the next, and spares most links that look-up
    select(transitions.c.id)
    .where(transitions.c.target_id == targets.c.id, transitions.c.old_health == Health.HEALTHY)
    .where(transitions.c.changed_at > actions.c.taken_at)
    .limit(1)
    .correlate(targets, actions)
    .scalar_subquery()
    .is_not(None),
)
_later_step, _later_action = action_links.alias(), actions.alias()
_LATER_REPAIR = (
    select(_later_action.c.id)
    .join_from(_later_step, _later_action)
    .where(_later_step.c.link_id == action_links.c.link_id, _later_step.c.action_id > action_links.c.action_id)
    .where(_later_action.c.kind == ActionKind.REPAIR, _later_action.c.undone_at.is_(None))
    .limit(1)
    .correlate(action_links)
    .scalar_subquery()
)
# An address that a curator has replaced with a repair is not wanted again just because that repair stops working.
_ITS_DECISIONS = select(action_links.c.action_id).where(
    action_links.c.link_id == links.c.id, DECIDES, or_(action_links.c.new_url.is_(None), _LATER_REPAIR.is_(None))
)
# A decision does not quiet a failure that began after it.
# Not EXISTS: just after a large step, PostgreSQL thinks that there are few decisions, and reads them all for each link.
IS_DECIDED = (
    _ITS_DECISIONS.where(~_STOPPED_WORKING_SINCE).limit(1).correlate(links, targets).scalar_subquery().is_not(None)
)
# What the catalogue is asked to do. After such a failure, only a redirect that is still verified vouches for a repair.
LATEST_DECISION = (
    _ITS_DECISIONS.where(
        or_(actions.c.kind != ActionKind.REPAIR, targets.c.repair_kind == "redirect", ~_STOPPED_WORKING_SINCE)
    )
    .order_by(action_links.c.action_id.desc())
    .limit(1)
    .correlate(links, targets)
)
HAND_CHECKED_UNTIL = (  # a check by hand counts only if the target was unverifiable then, and has been since
    select(func.max(actions.c.until))
    .where(action_links.c.target_id == targets.c.id, STANDS, actions.c.kind == ActionKind.HAND_CHECK)
    .where(actions.c.taken_at >= targets.c.health_since)
    .correlate(targets)
    .scalar_subquery()
)


def end_retirements(connection: Connection, record_ids: Collection[int], now: datetime) -> None:
    """End the retirements of withdrawn records, so that a record that is published again much later starts afresh."""
    theirs = action_links.c.link_id.in_(select(links.c.id).where(links.c.record_id.in_(record_ids)))
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    ending = (theirs, kind == ActionKind.RETIRE, action_links.c.ended_at.is_(None))
    connection.execute(action_links.update().where(*ending).values(ended_at=now))
