"""What is remembered of each origin: that it has answered, and its last robots.txt."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, Connection, Index, Table, Text, func, select

from linkhealth.store.dialect import UtcDateTime, upsert
from linkhealth.store.schema import metadata

_CANARIES_OFFERED = 200


origins = Table(
    "origins",
    metadata,
    Column("origin", Text, primary_key=True),  # scheme://name[:port]
    Column("scheme_port", Text, nullable=False),  # scheme:port
    Column("answered_at", UtcDateTime, nullable=False),
    Column("robots", Text),  # the last copy of robots.txt that could be read
    Index("origins_by_port", "scheme_port", "answered_at"),
)


class Answered(NamedTuple):
    origin: str
    scheme_port: str
    robots: str | None  # None keeps the last copy


def note_answers(connection: Connection, answers: Iterable[Answered], now: datetime) -> None:
    if rows := [{**answer._asdict(), "answered_at": now} for answer in sorted(answers)]:
        insert = upsert(connection, origins)
        newer = {"answered_at": insert.excluded.answered_at}
        newer["robots"] = func.coalesce(insert.excluded.robots, origins.c.robots)
        connection.execute(insert.on_conflict_do_update(index_elements=["origin"], set_=newer), rows)


def last_robots(connection: Connection, origin: str) -> str:
    return connection.scalar(select(origins.c.robots).where(origins.c.origin == origin)) or ""


def robots_with_delay(connection: Connection) -> Iterator[tuple[str, str]]:
    with_delay = select(origins.c.origin, origins.c.robots).where(origins.c.robots.icontains("delay"))
    return ((origin, text) for origin, text in connection.execute(with_delay))


def recent_origins(connection: Connection, scheme_port: str | None) -> list[str]:
    """The origins that answered most recently."""
    query = select(origins.c.origin).order_by(origins.c.answered_at.desc()).limit(_CANARIES_OFFERED)
    return list(connection.scalars(query.where(origins.c.scheme_port == scheme_port) if scheme_port else query))
