"""Sources and their records."""

from sqlalchemy import (
    JSON,
    BindParameter,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    ScalarSelect,
    Table,
    Text,
    select,
)

from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema.base import metadata

sources = Table(
    "sources",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("location", Text, nullable=False),  # masked
    Column("fingerprint", Text),  # a short, slow hash of a location that has secrets
    Column("policy", Text, nullable=False, server_default=""),  # a digest of the settings last applied to its links
    Column("has_badges", Boolean, nullable=False),  # as last configured, for when it no longer is
    Column("exclude", JSON, nullable=False, server_default="[]"),  # likewise
    Column("version", Id, nullable=False, server_default="0"),  # counts the writes to its records
    Column("held_at_version", Id),  # its version before a harvest that is running, was killed or waits for --force
    Column("harvested_at", UtcDateTime),
    Column("completed_at", UtcDateTime),  # the last harvest known to be complete
    Column("problem", Text),  # why the last harvest was not
)


def source_id_of(name: str | BindParameter[str]) -> ScalarSelect[int]:
    return select(sources.c.id).where(sources.c.name == name).correlate(None).scalar_subquery()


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
    Column("rights", Text),  # as it declares them
    Column("update_days", Integer),  # how often it says that its data is updated
    Column("file", Text),  # within its source
    Column("digest", LargeBinary),  # of what it was read from; null if it must be compared link by link
    Column("since_version", Id),  # its source's, when it came or came back
    Column("withdrawn_at", UtcDateTime),
    Index("records_by_key", "key"),
    Index("records_by_source", "source_id", "id"),
)
