"""The desk's tables, its indexes on the shared ones, and the conditions that leave handled links out."""

from datetime import datetime

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Date,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    and_,
    exists,
    func,
    literal_column,
    or_,
    select,
    true,
)

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.enums import Health
from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema import links, metadata, records, targets, transitions

actions = Table(  # one step of a curator, which is undone as one
    "actions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),  # domain.actions.ActionKind
    Column("subject", Text, nullable=False),  # a link's URL or an incident, in words
    Column("size", Integer, nullable=False),  # in links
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
    Column("ended_at", UtcDateTime),  # of a retirement: when its record was withdrawn
    Index("action_links_by_link", "link_id", "action_id"),
    Index("action_links_by_target", "target_id", "action_id"),
)

proposals = Table(  # a custodian's word on where a link now is
    "proposals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), nullable=False),
    Column("url", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("proposed_by", Text, nullable=False),
    Column("proposed_at", UtcDateTime, nullable=False),
    Column("settled_by", Text),
    Column("settled_at", UtcDateTime),
    Column("action_id", Id, ForeignKey("actions.id")),  # the decision that settled it
    Index("proposals_by_link", "link_id"),
)

trend = Table(
    "trend",
    metadata,
    Column("day", Date, primary_key=True),
    Column("health", Text, primary_key=True),
    Column("links", Integer, nullable=False),
)

# The rest is derived, and can be worked out again at any time: store.desk.freshness.

summaries = Table(
    "summaries",
    metadata,
    Column("name", Text, primary_key=True),
    Column("stamp", Text, nullable=False),  # of the data that it was worked out from
    Column("made_at", UtcDateTime, nullable=False),
    Column("figures", JSON, nullable=False),
)

tallies = Table(
    "tallies",
    metadata,
    Column("facet", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    *(Column(health.value, Integer, nullable=False) for health in Health),
)

ranked_incidents = Table(  # store.incidents.Incident
    "ranked_incidents",
    metadata,
    Column("position", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("cause", "place", "reason", "role", "example")),
    *(Column(name, Integer, nullable=False) for name in ("records", "links", "targets", "broken", "repairable")),
    Column("since", UtcDateTime, nullable=False),
    Index("ranked_incidents_by_cause", "cause"),
)

link_words = Table(  # each database has its own kind of full-text index on it
    "link_words",
    metadata,
    Column("link_id", Id, primary_key=True, autoincrement=False),
    Column("title", Text, nullable=False),  # of its record, to tell when that has changed
    Column("words", Text, nullable=False),
)

# The indexes on targets are partial, so that a new target is in none of them and ingestion pays nothing.
HAS_STANDING = targets.c.health_since.is_not(None)
HAS_CAUSE = targets.c.cause.is_not(None)
HAS_REASON = targets.c.reason.is_not(None)
HAS_REPAIR = targets.c.repair_kind.is_not(None)
HAS_SNOOZE = targets.c.snoozed_until.is_not(None)
IS_OWN = targets.c.own == true()
for _name, _columns, _where in (
    ("targets_by_since", ("health", "health_since", "id"), HAS_STANDING),
    ("targets_by_health_and_host", ("health", "host", "id"), HAS_STANDING),
    ("targets_by_cause", ("cause", "id"), HAS_CAUSE),
    ("targets_by_reason", ("reason", "id"), HAS_REASON),
    ("targets_with_repair", ("id",), HAS_REPAIR),
    ("targets_snoozed", ("snoozed_until",), HAS_SNOOZE),
    ("targets_own", ("id",), IS_OWN),
):
    Index(_name, *targets.c[_columns], sqlite_where=_where, postgresql_where=_where)
LONGEST_PUBLISHER = 500  # PostgreSQL refuses to index long values
HAS_PUBLISHER = func.length(records.c.publisher) <= literal_column(str(LONGEST_PUBLISHER))
Index("records_by_publisher", *records.c["publisher", "id"], sqlite_where=HAS_PUBLISHER, postgresql_where=HAS_PUBLISHER)
IS_NOT_PLAIN = links.c.protocol != literal_column("'http'")
Index("links_by_protocol", *links.c["protocol", "id"], sqlite_where=IS_NOT_PLAIN, postgresql_where=IS_NOT_PLAIN)

STANDS = and_(action_links.c.action_id == actions.c.id, actions.c.undone_at.is_(None))
DECIDES = and_(STANDS, actions.c.kind.in_(DECISIONS), action_links.c.ended_at.is_(None))

# The rest is of a link joined to its target.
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
_ITS_DECISIONS = select(action_links.c.action_id).where(action_links.c.link_id == links.c.id, DECIDES)
# A decision does not quiet a failure that began after it.
# Not EXISTS: just after a large step, PostgreSQL thinks that there are few decisions, and reads them all for each link.
IS_DECIDED = (
    _ITS_DECISIONS.where(~_STOPPED_WORKING_SINCE).limit(1).correlate(links, targets).scalar_subquery().is_not(None)
)
# What the catalogue is asked to do. After such a failure, nothing vouches for a repair's address.
LATEST_DECISION = (
    _ITS_DECISIONS.where(or_(actions.c.kind != ActionKind.REPAIR, ~_STOPPED_WORKING_SINCE))
    .order_by(action_links.c.action_id.desc())
    .limit(1)
    .correlate(links, targets)
)


def is_awake(now: datetime) -> ColumnElement[bool]:
    """Of a target: it is not snoozed."""
    return or_(targets.c.snoozed_until.is_(None), targets.c.snoozed_until <= now)


def is_unhandled(now: datetime) -> ColumnElement[bool]:
    """Of a link joined to its target: it is neither snoozed nor decided."""
    return and_(is_awake(now), ~IS_DECIDED)


def is_checked_by_hand(now: datetime) -> ColumnElement[bool]:
    """Of a target: a curator has seen it work since it became unverifiable."""
    recent = (
        targets.c.health == Health.UNVERIFIABLE,
        actions.c.until > now,
        actions.c.taken_at >= targets.c.health_since,
    )
    found = exists().where(action_links.c.target_id == targets.c.id, STANDS, actions.c.kind == ActionKind.HAND_CHECK)
    return found.where(*recent).correlate(targets)
