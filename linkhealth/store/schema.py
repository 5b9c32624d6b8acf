"""The tables of catalogues and checks. `sql/versions` builds them, and a test keeps the two in step."""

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
    or_,
    select,
    true,
)

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.store.dialect import Id, UtcDateTime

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
    Column("harvested_at", UtcDateTime),
    Column("completed_at", UtcDateTime),  # the last harvest known to be complete
    Column("problem", Text),  # why the last harvest was not
)

records = Table(
    "records",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", Id, ForeignKey("sources.id"), nullable=False),
    Column("key", Text, nullable=False),  # the catalogue's own identifier
    Column("identifier", Text, nullable=False, unique=True),  # source:key, with the source's colons escaped
    Column("title", Text, nullable=False),
    Column("publisher", Text),
    Column("contact", Text),
    Column("landing_page", Text),
    Column("digest", LargeBinary),  # of what it was read from; null if it must be compared link by link
    Column("withdrawn_at", UtcDateTime),
    Index("records_by_key", "key"),
    Index("records_by_source", "source_id", "id"),
)

targets = Table(
    "targets",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    # The question: domain.targets.Target.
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
    Column("rank", Integer, nullable=False),  # of its dearest role, in domain.terms.ROLES
    Column("cadence_days", Integer, nullable=False),
    Column("own", Boolean, nullable=False),
    # domain.health.Standing.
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
    Column("id", Id, primary_key=True, autoincrement=False),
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
    Index("links_by_record", "record_id"),
    Index("links_by_target", "target_id"),
    Index("links_by_url", "url_hash"),
)
IS_CURRENT = and_(links.c.withdrawn_at.is_(None), links.c.excluded == false())
MARKS_RECORD = and_(  # of a link joined to its target
    IS_CURRENT, links.c.role.in_(DISTRIBUTION_ROLES), targets.c.health == Health.BROKEN, targets.c.own == false()
)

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
    """Of a target: when it first made such a transition after it last worked. Only an ok restarts that clock."""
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
    Column("heartbeat", Double),  # of a live crawler, in seconds of the database's clock
    Column("summary", JSON, nullable=False),
)

hosts = Table(
    "hosts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("run_id", Id, ForeignKey("runs.id")),  # holds the lease while its heart beats
    Column("not_before", Double),  # when the next holder may start, in seconds of the database's clock
    Column("paused_until", UtcDateTime),
    Index("hosts_by_run", "run_id"),
)

origins = Table(
    "origins",
    metadata,
    Column("origin", Text, primary_key=True),  # scheme://name[:port]
    Column("lane", Text, nullable=False, key="scheme_port"),  # scheme:port
    Column("answered_at", UtcDateTime, nullable=False),
    Column("robots", Text),  # the last copy of robots.txt that could be read
    Index("origins_by_lane", "scheme_port", "answered_at"),
)

check_requests = Table(
    "check_requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("host", Text, nullable=False),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("requested_at", UtcDateTime, nullable=False),
    Index("check_requests_by_host", "host", "requested_at"),
)

moves = Table(  # a curator's word that a site has moved; the crawl verifies it link by link
    "moves",
    metadata,
    Column("id", Id, primary_key=True),
    Column("old_prefix", Text, nullable=False),
    Column("new_prefix", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
)
