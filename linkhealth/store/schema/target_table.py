"""Targets: what is probed, and its health."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text, false, true

from linkhealth.domain.enums import Health
from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema.base import metadata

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
    Column("first_counted_at", UtcDateTime),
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
    Column("restricted", Boolean, nullable=False, server_default=false()),  # it last worked only with credentials
    Column("sampled_at", UtcDateTime),
    Column("layer_was_found", Boolean, nullable=False, server_default=false()),
    Column("layer_in_error", Boolean, nullable=False, server_default=false()),
    Column("layer_gave_data", Boolean, nullable=False, server_default=false()),  # in a sample that was not blank
    Column("evidence", Text),  # domain.listed.OkEvidence, of the check at last_ok_at
    Column("last_fetched_at", UtcDateTime),  # the last ok that was not only listed
    # What its folder's listing last said.
    Column("listed_stamp", Text),  # changes with the file; null if it is not listed, empty if by name alone
    Column("listed_size", BigInteger),  # if it is exact
    Column("listed_checksum", Text),  # MD5, in hex
    # domain.repairs.Repair, if one has been seen to work.
    Column("repair_kind", Text),
    Column("repair_old", Text),
    Column("repair_new", Text),
    Column("repairs_tried_at", UtcDateTime),
    # What is to happen next.
    Column("due_day", Integer, nullable=False, server_default="0"),  # a day of domain.calendar
    Column("fetch_due_day", Integer),  # from when its listing no longer stands in for it
    Column("watched", Boolean, nullable=False, server_default=false()),  # it is one of a broken group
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
