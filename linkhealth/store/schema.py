"""The tables of catalogues and checks, which the whole store shares. Other tables stand in the modules that use them.

`sql/versions` builds them all, and a test keeps the two in step.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    ScalarSelect,
    Table,
    Text,
    and_,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.store.dialect import BytewiseText, Id, UtcDateTime

metadata = MetaData()

sources = Table(
    "sources",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("location", Text, nullable=False),  # masked
    Column("policy", Text, nullable=False, server_default=""),  # a digest of the settings last applied to its links
    Column("has_badges", Boolean, nullable=False),  # as last configured, for when it no longer is
    Column("exclude", JSON, nullable=False, server_default="[]"),  # likewise
    Column("version", Id, nullable=False, server_default="0"),  # counts the writes to its records
    Column("harvested_at", UtcDateTime),
    Column("completed_at", UtcDateTime),  # the last harvest known to be complete
    Column("problem", Text),  # why the last harvest was not
)

records = Table(
    "records",
    metadata,
    Column("id", Id, primary_key=True),
    Column("source_id", Id, ForeignKey("sources.id"), nullable=False),
    Column("key", Text, nullable=False),  # the catalogue's own identifier
    Column("identifier", Text, nullable=False, unique=True),  # source:key, with the source's colons escaped
    Column("title", Text, nullable=False),
    Column("publisher", Text),
    Column("contact", Text),
    Column("landing_page", Text),
    Column("file", Text),  # within its source
    Column("digest", LargeBinary),  # of what it was read from; null if it must be compared link by link
    Column("withdrawn_at", UtcDateTime),
    Index("records_by_key", "key"),
    Index("records_by_source", "source_id", "id"),
)

targets = Table(
    "targets",
    metadata,
    Column("id", Id, primary_key=True),
    # What is probed: domain.targets.Target.
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("job", LargeBinary),
    Column("host", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("protocol", Text, nullable=False),
    Column("expectation", Text, nullable=False),
    Column("layer", Text),
    Column("capabilities_url", Text),
    # Derived from its current links and the settings.
    Column("active", Boolean, nullable=False),  # it has a current link
    Column("rank", Integer, nullable=False),  # of its most important role, in domain.enums.ROLES
    Column("cadence_days", Integer, nullable=False),
    Column("own", Boolean, nullable=False),
    # domain.health.HealthState.
    Column("health", Text, nullable=False, server_default=Health.UNCHECKED.value),
    Column("consecutive_failures", Integer, nullable=False, server_default="0"),
    Column("last_counted_at", UtcDateTime),
    Column("undetermined_days", Integer, nullable=False, server_default="0"),
    Column("last_ok_at", UtcDateTime),
    Column("last_checked_at", UtcDateTime),
    Column("health_since", UtcDateTime),  # if broken: when it first was, since it last worked
    # The last check.
    Column("outcome", Text),
    Column("reason", Text),
    Column("http_status", Integer),
    Column("cause", Text),  # domain.causes.Cause, while it is suspect, failing or broken
    Column("sampled_at", UtcDateTime),
    Column("layer_was_found", Boolean, nullable=False, server_default=false()),
    Column("layer_in_error", Boolean, nullable=False, server_default=false()),
    # domain.repairs.Repair, if one has been seen to work.
    Column("repair_kind", Text),
    Column("repair_old", Text),
    Column("repair_new", Text),
    Column("repairs_tried_at", UtcDateTime),
    # What is to happen next.
    Column("due_day", Integer, nullable=False, server_default="0"),  # a day of domain.calendar
    Column("requested", Boolean, nullable=False, server_default=false()),  # someone is waiting for a check
    Column("snoozed_until", UtcDateTime),
)
IS_ACTIVE = targets.c.active == true()
IS_REQUESTED = targets.c.requested == true()
HAS_JOB = targets.c.job.is_not(None)
Index("targets_by_host", targets.c.host, targets.c.active, targets.c.due_day, targets.c.rank, targets.c.id)
Index("targets_by_health", targets.c.health, targets.c.active, targets.c.rank, targets.c.id)
Index("targets_by_job", targets.c.job, sqlite_where=HAS_JOB, postgresql_where=HAS_JOB)
Index("targets_requested", targets.c.host, sqlite_where=IS_REQUESTED, postgresql_where=IS_REQUESTED)

links = Table(
    "links",
    metadata,
    Column("id", Id, primary_key=True),
    Column("source_id", Id, ForeignKey("sources.id"), nullable=False),
    Column("record_id", Id, ForeignKey("records.id"), nullable=False),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    # domain.records.Link.
    Column("url", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("protocol", Text, nullable=False),
    Column("layer", Text),
    Column("format", Text),
    Column("name", Text),
    Column("place", Text, nullable=False),
    Column("role_declared", Boolean, nullable=False),
    Column("protocol_declared", Boolean, nullable=False),
    Column("layer_declared", Boolean, nullable=False),
    Column("custodian", Text),
    Column("layer_may_be_title", Boolean, nullable=False, server_default=false()),
    Column("raw_url", Text),
    Column("locator", Text),
    Column("url_hash", BigInteger, nullable=False),  # indexed in place of the URL, which may be too long for that
    # From the settings: store.policy.
    Column("excluded", Boolean, nullable=False),
    Column("cadence_days", Integer, nullable=False),
    Column("withdrawn_at", UtcDateTime),  # also set when its record is withdrawn
    # The read model, which only store.read_model writes: what lists filter, sort and count by.
    Column("health", Text),  # null unless the link is current
    Column("rank", Integer),  # of its role
    Column("host", Text),
    Column("own", Boolean, nullable=False, server_default=false()),
    Column("publisher", Text),  # cut to LONGEST_INDEXED
    Column("health_since", UtcDateTime),
    Column("reason", Text),
    Column("gated", Boolean, nullable=False, server_default=false()),  # it was open, and now needs a sign-in
    Column("repairable", Boolean, nullable=False, server_default=false()),
    Column("snoozed_until", UtcDateTime),
    Column("hand_checked_until", UtcDateTime),
    Column("decision", Text),  # what the catalogue is asked to do
    Column("decided", Boolean, nullable=False, server_default=false()),  # a decision quiets its present failure
    Column("incident", Text),  # its cause, while it is failing or broken and not decided
    Column("failing_since", UtcDateTime),  # likewise
    Column("target_url", BytewiseText),  # likewise, and cut to LONGEST_INDEXED
    Index("links_by_record", "record_id"),
    Index("links_by_target", "target_id"),
    Index("links_by_url", "url_hash"),
)
IS_CURRENT = and_(links.c.withdrawn_at.is_(None), links.c.excluded == false())
# It is asked of one record's links, and the sum keeps planners on their index.
MARKS_RECORD = and_(links.c.role.in_(DISTRIBUTION_ROLES), links.c.health + "" == Health.BROKEN, links.c.own == false())
IS_NOT_HTTP = links.c.protocol != literal_column("'http'")
IS_UNDECIDED_BROKEN = and_(links.c.health == literal_column("'broken'"), links.c.decided == false())
LONGEST_INDEXED = 500  # characters; PostgreSQL refuses to index long values
# A list reads one health at a time, along one of these. Most are partial, so that a new link costs them nothing.
for _name, _columns, _where in (
    ("links_by_role", "health rank id", None),
    ("links_by_source", "source_id health rank id", None),
    ("links_by_host", "health host rank id", None),
    ("links_by_publisher", "publisher health rank id", links.c.publisher.is_not(None)),
    ("links_by_protocol", "protocol health rank id", IS_NOT_HTTP),
    ("links_by_since", "health health_since id", links.c.health_since.is_not(None)),
    ("links_by_reason", "reason health rank id", links.c.reason.is_not(None)),
    ("links_by_incident", "incident health rank id", links.c.incident.is_not(None)),
    ("links_by_incident_start", "incident failing_since", links.c.incident.is_not(None)),
    ("links_by_incident_url", "incident target_url", links.c.incident.is_not(None)),
    ("links_own", "health rank id", links.c.own == true()),
    ("links_snoozed", "health rank id", links.c.snoozed_until.is_not(None)),
    ("links_repairable", "health host rank id", links.c.repairable == true()),
    ("links_undecided", "health health_since snoozed_until decided", IS_UNDECIDED_BROKEN),
):
    Index(_name, *(links.c[name] for name in _columns.split()), sqlite_where=_where, postgresql_where=_where)

checks = Table(
    "checks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("checked_at", UtcDateTime, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("http_status", Integer),
    Column("seconds", Double, nullable=False),
    Column("evidence", Text, nullable=False),  # JSON: store.checks
    Index("checks_by_target", "target_id", "id"),
    Index("checks_by_time", "checked_at"),
)

transitions = Table(
    "transitions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("changed_at", UtcDateTime, nullable=False),
    Column("old_health", Text, nullable=False),
    Column("new_health", Text, nullable=False),
    Column("reason", Text),
    Index("transitions_by_target", "target_id", "id"),
)


def first_change_since_ok(which: ColumnElement[bool]) -> ScalarSelect[Any]:
    """When a target first made such a transition after it last worked. Only an ok check restarts that clock."""
    since_ok = or_(targets.c.last_ok_at.is_(None), transitions.c.changed_at >= targets.c.last_ok_at)
    first = select(func.min(transitions.c.changed_at)).where(transitions.c.target_id == targets.c.id, since_ok, which)
    return first.correlate(targets).scalar_subquery()


runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),  # store.runs.RunKind
    Column("status", Text, nullable=False),  # store.runs.RunStatus
    Column("started_at", UtcDateTime, nullable=False),
    Column("ended_at", UtcDateTime),
    Column("heartbeat", Double),  # of a run that holds leases, in seconds of the database's clock
    Column("summary", JSON, nullable=False),
)
