"""A curator's word that a site has moved. The crawl verifies it link by link."""

from datetime import datetime

from sqlalchemy import (
    Column,
    Connection,
    Table,
    Text,
    and_,
    func,
    select,
)

from linkhealth.store.dialect import Id, UtcDateTime
from linkhealth.store.schema import IS_ACTIVE, metadata, targets
from linkhealth.store.targets import update_targets

moves = Table(
    "moves",
    metadata,
    Column("id", Id, primary_key=True),
    Column("old_prefix", Text, nullable=False),
    Column("new_prefix", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
)


def add_move(connection: Connection, old_prefix: str, new_prefix: str, host: str, who: str, now: datetime) -> int:
    """Note that a site has moved. Returns how many targets the next crawl will try at the new address."""
    connection.execute(
        moves.insert().values(old_prefix=old_prefix, new_prefix=new_prefix, created_by=who, created_at=now)
    )
    affected = (
        targets.c.host == host,
        IS_ACTIVE,
        targets.c.cause.is_not(None),
        func.substr(targets.c.url, 1, len(old_prefix)) == old_prefix,
    )
    return update_targets(connection, and_(*affected), repairs_tried_at=None, due_day=0)


def known_moves(connection: Connection) -> list[tuple[str, str]]:
    """Each move's old and new prefix, newest first."""
    rows = connection.execute(select(moves.c.old_prefix, moves.c.new_prefix).order_by(moves.c.id.desc()))
    return [(old, new) for old, new in rows]
