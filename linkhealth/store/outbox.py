"""Messages that are waiting or sent. A recipient has at most one waiting."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from secrets import token_hex
from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import JSON, Boolean, Column, Connection, Index, Integer, Table, Text, bindparam, false, func, select

from linkhealth.store.database import chunked
from linkhealth.store.dialect import Id, UtcDateTime, lock
from linkhealth.store.schema import metadata

_MOST_TRIES_IN_DOUBT = 3

# A row stands for a message, not for its text: that is written as it goes, so it is never out of date.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("recipient", Text, nullable=False),  # a custodian's address, or a Channel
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
    Column("kind", Text),  # of a custodian's message: a DigestKind
    Column("language", Text),  # in which it was sent
    Index("outbox_by_recipient", "recipient", "sent_at"),
)
IS_WAITING = outbox.c.sent_at.is_(None)
Index("outbox_waiting", outbox.c.recipient, unique=True, sqlite_where=IS_WAITING, postgresql_where=IS_WAITING)

mailroom = Table(  # one row, made by the migration
    "mailroom",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("signing_key", Text, nullable=False),
)


class Channel(StrEnum):
    """The recipients that are not custodians."""

    CURATORS = "curators"
    WEBHOOK = "webhook"
    REPORT = "report"


CHANNELS = tuple(Channel)


class Contents(NamedTuple):
    """What a message says, in short."""

    items: Sequence[str] = ()  # one key for each link or event
    kind: str | None = None


class OutboxEntry(NamedTuple):
    id: int
    recipient: str
    message_id: str
    items: list[str]
    size: int
    queued_at: datetime
    released_by: str | None
    attempts: int
    attempted_at: datetime | None
    in_doubt: bool
    refused: bool
    error: str | None
    sent_at: datetime | None
    kind: str | None

    @property
    def is_cleared(self) -> bool:
        """Whether a curator has released it, or it may have arrived already."""
        return self.in_doubt or self.released_by is not None

    @property
    def limited_to(self) -> frozenset[str] | None:
        """A cleared message may shrink but not grow. No curator saw the rest, and mailboxes drop a second copy."""
        return frozenset(self.items) if self.is_cleared else None

    @property
    def is_tried_daily(self) -> bool:
        """A message that was refused, or that may have arrived several times, is tried only once a day."""
        return self.refused or (self.in_doubt and self.attempts >= _MOST_TRIES_IN_DOUBT)

    def clears(self, contents: Contents) -> bool:
        """Whether these contents may go as this cleared message: they are of its kind, and add nothing."""
        return self.is_cleared and self.kind == contents.kind and set(self.items).issuperset(contents.items)


_ALL = select(*outbox.c[OutboxEntry._fields])


def waiting(connection: Connection, recipient: str | None = None) -> dict[str, OutboxEntry]:
    """The waiting messages by recipient, oldest first."""
    query = _ALL.where(IS_WAITING) if recipient is None else _ALL.where(IS_WAITING, outbox.c.recipient == recipient)
    return {row.recipient: OutboxEntry(*row) for row in connection.execute(query.order_by(outbox.c.id))}


def recently_sent(connection: Connection, limit: int) -> list[OutboxEntry]:
    query = _ALL.where(~IS_WAITING).order_by(outbox.c.sent_at.desc(), outbox.c.id.desc()).limit(limit)
    return [OutboxEntry(*row) for row in connection.execute(query)]


def last_sent(connection: Connection) -> dict[str, datetime]:
    latest = select(outbox.c.recipient, func.max(outbox.c.sent_at)).where(~IS_WAITING).group_by(outbox.c.recipient)
    return dict(connection.execute(latest).all())


def last_language(connection: Connection, recipient: str) -> str | None:
    """The language of the last message that the recipient was sent."""
    sent = select(outbox.c.language).where(outbox.c.recipient == recipient, ~IS_WAITING)
    language: str | None = connection.scalar(sent.order_by(outbox.c.sent_at.desc()).limit(1))
    return language


def queue(connection: Connection, due: Mapping[str, Contents], sender: str, now: datetime) -> None:
    """Bring these recipients' waiting messages in line with the items that are due. No items, no message."""
    lock(connection, "outbox")
    before, domain = waiting(connection), sender.partition("@")[2]
    obsolete, changed, new = [], [], []
    for recipient, contents in due.items():
        items, kind = contents
        row, about = before.get(recipient), {"items": items, "size": len(items), "kind": kind}
        if row and items and (not row.is_cleared or row.clears(contents)):
            if not row.is_cleared and (row.items, row.kind) != contents:
                changed.append({"row": row.id, **about})
            continue
        if row:
            obsolete.append(row.id)
        if items:
            new.append({"recipient": recipient, "message_id": f"<{uuid4().hex}@{domain}>", "queued_at": now, **about})
    for ids in chunked(obsolete):
        connection.execute(outbox.delete().where(outbox.c.id.in_(ids)))
    if changed:
        connection.execute(outbox.update().where(outbox.c.id == bindparam("row")), changed)
    if new:
        connection.execute(outbox.insert(), new)


def release(connection: Connection, who: str, held: Mapping[str, Contents], sender: str, now: datetime) -> None:
    """Let these custodians' digests go, with these contents and no more."""
    queue(connection, held, sender, now)
    for addresses in chunked(list(held)):
        connection.execute(outbox.update().where(IS_WAITING, outbox.c.recipient.in_(addresses)).values(released_by=who))


def begin_attempt(connection: Connection, message: OutboxEntry, items: Sequence[str], now: datetime) -> None:
    """From here until the outcome is stored, nobody can know whether the message has arrived."""
    _set(connection, message, items=items, attempts=message.attempts + 1, attempted_at=now, in_doubt=True)


def mark_sent(connection: Connection, message: OutboxEntry, size: int, language: str, now: datetime) -> None:
    cleared = {"items": [], "in_doubt": False, "refused": False, "error": None}
    _set(connection, message, size=size, language=language, sent_at=now, **cleared)


def mark_not_sent(connection: Connection, message: OutboxEntry, error: str, *, refused: bool, in_doubt: bool) -> None:
    _set(connection, message, error=error, refused=refused, in_doubt=in_doubt or message.in_doubt)


def cancel_attempt(connection: Connection, message: OutboxEntry, error: str) -> None:
    """Take back an attempt that the server never saw."""
    as_before = {"attempts": message.attempts, "attempted_at": message.attempted_at, "in_doubt": message.in_doubt}
    _set(connection, message, error=message.error if message.refused else error, **as_before)


def _set(connection: Connection, message: OutboxEntry, **values: object) -> None:
    connection.execute(outbox.update().where(outbox.c.id == message.id).values(values))


def signing_key(connection: Connection) -> str:
    """The key that signs the links in custodians' mail."""
    return str(connection.execute(select(mailroom.c.signing_key)).scalar_one())


def replace_signing_key(connection: Connection) -> None:
    connection.execute(mailroom.update().values(signing_key=token_hex(32)))
