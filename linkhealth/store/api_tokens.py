"""Named tokens for programs. A row holds only a digest of its token."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Boolean, Column, Connection, Table, Text, select

from linkhealth.store.dialect import Id, UtcDateTime, lock
from linkhealth.store.schema import metadata

api_tokens = Table(
    "api_tokens",
    metadata,
    Column("id", Id, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("revoked_at", UtcDateTime),
)
_VALID = select(*api_tokens.c["id", "name", "read_only", "created_by", "created_at"]).where(
    api_tokens.c.revoked_at.is_(None)
)


@dataclass(frozen=True, slots=True)
class ApiToken:
    id: int
    name: str
    read_only: bool
    created_by: str
    created_at: datetime


def add_token(connection: Connection, digest: str, name: str, read_only: bool, who: str, now: datetime) -> bool:
    """Returns False if a valid token has that name."""
    lock(connection, "api tokens")
    if connection.execute(_VALID.where(api_tokens.c.name == name)).first():
        return False
    values = {"digest": digest, "name": name, "read_only": read_only, "created_by": who, "created_at": now}
    connection.execute(api_tokens.insert().values(values))
    return True


def find_token(connection: Connection, digest: str) -> ApiToken | None:
    row = connection.execute(_VALID.where(api_tokens.c.digest == digest)).first()
    return ApiToken(*row) if row else None


def valid_tokens(connection: Connection) -> list[ApiToken]:
    return [ApiToken(*row) for row in connection.execute(_VALID.order_by(api_tokens.c.name))]


def revoke_token(connection: Connection, token_id: int, now: datetime) -> bool:
    return bool(
        connection.execute(api_tokens.update().where(api_tokens.c.id == token_id).values(revoked_at=now)).rowcount
    )
