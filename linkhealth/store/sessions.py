"""The sessions of signed-in curators. A row holds only a digest of its cookie, so a backup signs nobody in."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Column, Connection, Table, Text, select

from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema import metadata

sessions = Table(
    "sessions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("started_at", UtcDateTime, nullable=False),
    Column("expires_at", UtcDateTime, nullable=False),
    Column("claims", JSON(none_as_null=True)),  # the email address and groups that an OpenID provider gave
)


@dataclass(frozen=True, slots=True)
class Session:
    id: int
    digest: str
    name: str
    started_at: datetime
    expires_at: datetime
    claims: dict[str, Any] | None


def add_session(
    connection: Connection, digest: str, name: str, now: datetime, expires_at: datetime, claims: object
) -> None:
    """Store a new session, and delete those that have expired."""
    connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
    connection.execute(
        sessions.insert().values(digest=digest, name=name, started_at=now, expires_at=expires_at, claims=claims)
    )


def find_session(connection: Connection, digest: str, now: datetime) -> Session | None:
    row = connection.execute(select(sessions).where(sessions.c.digest == digest, sessions.c.expires_at > now)).first()
    return Session(*row) if row else None


def delete_session(connection: Connection, digest: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == digest))


def live_sessions(connection: Connection, key_id: str, now: datetime, limit: int) -> list[Session]:
    """Those whose digest starts with `key_id`, newest first."""
    live = select(sessions).where(sessions.c.expires_at > now, sessions.c.digest.startswith(key_id))
    return [Session(*row) for row in connection.execute(live.order_by(sessions.c.id.desc()).limit(limit))]


def delete_sessions_of(connection: Connection, name: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.name == name))
