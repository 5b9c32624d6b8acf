"""The tables of mail."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text, false

from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema import metadata

# A row stands for a message, not for its text: that is written as it goes, so it is never out of date.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("recipient", Text, nullable=False),  # a custodian's address, or a store.mail.outbox.Channel
    Column("message_id", Text, nullable=False),
    Column("items", JSON, nullable=False),  # the keys of what it is about, until it is sent
    Column("size", Integer, nullable=False),  # how many those are
    Column("queued_at", UtcDateTime, nullable=False),
    Column("released_by", Text),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("attempted_at", UtcDateTime),
    Column("in_doubt", Boolean, nullable=False, server_default=false()),  # it may have arrived
    Column("refused", Boolean, nullable=False, server_default=false()),
    Column("error", Text),
    Column("sent_at", UtcDateTime),
    Index("outbox_by_recipient", "recipient", "sent_at"),
)
IS_WAITING = outbox.c.sent_at.is_(None)
Index("outbox_waiting", outbox.c.recipient, unique=True, sqlite_where=IS_WAITING, postgresql_where=IS_WAITING)

custodian_notices = Table(  # kept until the custodian has been told of the recovery
    "custodian_notices",
    metadata,
    Column("address", Text, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("last_ok_at", UtcDateTime),  # the target's, at the time: any other value means that it has worked since
    Column("told_at", UtcDateTime, nullable=False),  # the last time
    Column("reminders", Integer, nullable=False),
)

curator_notices = Table(
    "curator_notices",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("event", Text, primary_key=True),
    Column("episode", Text, nullable=False),  # the event is news again when this changes
)

unsubscribed = Table(
    "unsubscribed",
    metadata,
    Column("address", Text, primary_key=True),
    Column("unsubscribed_at", UtcDateTime, nullable=False),
    Column("unsubscribed_by", Text),  # a curator; null for the custodian
)

mailroom = Table(  # one row, made by the migration
    "mailroom",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("signing_key", Text, nullable=False),
    Column("run_id", Id, ForeignKey("runs.id")),  # the one run that may send, while its heart beats
    Column("heartbeat", Double, nullable=False),  # in seconds of the database's clock
)
