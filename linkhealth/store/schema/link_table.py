"""Links, with their read model."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    and_,
    false,
    literal_column,
    true,
)

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.store.dialect import BytewiseText, Id, UtcDateTime
from linkhealth.store.schema.base import metadata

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
    Column("file", Text),
    Column("url_digest", BigInteger, nullable=False),  # indexed in place of the URL, which may be too long for that
    # From the settings: store.policy.
    Column("excluded", Boolean, nullable=False),
    Column("cadence_days", Integer, nullable=False),
    Column("since_version", Id),  # its source's, when it came or came back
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
    Index("links_by_url", "url_digest"),
)
IS_CURRENT = and_(links.c.withdrawn_at.is_(None), links.c.excluded == false())
# It is asked of one record's links, and the sum keeps planners on their index.
MARKS_RECORD = and_(links.c.role.in_(DISTRIBUTION_ROLES), links.c.health + "" == Health.BROKEN, links.c.own == false())
IS_NOT_HTTP = links.c.protocol != literal_column("'http'")
IS_UNDECIDED_BROKEN = and_(links.c.health == literal_column("'broken'"), links.c.decided == false())
IS_UNTYPED = and_(~links.c.role_declared, ~links.c.protocol_declared, links.c.format.is_(None))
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
    ("links_untyped", "source_id health rank id", IS_UNTYPED),
    ("links_withdrawn", "id", links.c.withdrawn_at.is_not(None)),
    ("links_own", "health rank id", links.c.own == true()),
    ("links_snoozed", "health rank id", links.c.snoozed_until.is_not(None)),
    ("links_repairable", "health host rank id", links.c.repairable == true()),
    ("links_undecided", "health health_since snoozed_until decided", IS_UNDECIDED_BROKEN),
):
    Index(_name, *(links.c[name] for name in _columns.split()), sqlite_where=_where, postgresql_where=_where)
