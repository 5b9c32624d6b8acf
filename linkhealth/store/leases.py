"""Leases on hosts and on the sending of mail. A lease lasts while its run's heart beats, so a dead run blocks nothing.

Rows are always locked in the order of their names, so that two claims cannot deadlock.
"""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    ForeignKey,
    Index,
    Table,
    Text,
    bindparam,
    false,
    or_,
    select,
)

from linkhealth.errors import StoreError
from linkhealth.store.database import Database, chunked
from linkhealth.store.dialect import Id, database_time, upsert
from linkhealth.store.runs import RunKind
from linkhealth.store.schema import metadata, runs

LEASE_SECONDS = 12
MAIL = "mail sender"  # no host has a space in its name
_HEARTBEAT_SECONDS = 2
_POLL_SECONDS = 0.5
_CRAWLS = (RunKind.CRAWL, RunKind.CONFIRM, RunKind.ON_DEMAND)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("run_id", Id, ForeignKey("runs.id")),
    Column("not_before", Double),  # when the next holder may start, in seconds of the database's clock
    Index("leases_by_run", "run_id"),
)


class LiveCrawl(NamedTuple):
    id: int
    kind: RunKind
    started_at: datetime


def live_crawls(connection: Connection) -> list[LiveCrawl]:
    live = select(*runs.c["id", "kind", "started_at"]).where(_is_alive(connection), runs.c.kind.in_(_CRAWLS))
    return sorted(LiveCrawl(row.id, RunKind(row.kind), row.started_at) for row in connection.execute(live))


@contextmanager
def heartbeat(database: Database, run_id: int) -> Iterator[None]:
    """Keep the run's leases alive from a thread, so that they outlast a write that waits for another's locks."""
    ended = threading.Event()

    def keep_beating() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            with suppress(StoreError), database.write() as connection:  # the run finds out at its own next write
                beat(connection, run_id)

    with database.write() as connection:
        beat(connection, run_id)
    thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def beat(connection: Connection, run_id: int) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(heartbeat=database_time(connection)))


def held(connection: Connection, run_id: int) -> set[str]:
    return set(connection.scalars(select(leases.c.name).where(leases.c.run_id == run_id)))


def is_held(connection: Connection, name: str) -> bool:
    holder = select(runs.c.id).join_from(leases, runs).where(leases.c.name == name, _is_alive(connection))
    return connection.scalar(holder) is not None


def claim(connection: Connection, run_id: int, names: Sequence[str]) -> dict[str, float]:
    """Take the leases that no other live run holds. Returns each with the seconds to wait before using it."""
    others = select(runs.c.id).where(_is_alive(connection), runs.c.id != run_id)
    is_free = or_(leases.c.run_id.is_(None), leases.c.run_id.not_in(others))
    claimed: dict[str, float] = {}
    for some in chunked(sorted(set(names))):
        insert = upsert(connection, leases).values([{"name": name, "run_id": run_id} for name in some])
        # Wait for the rows in a statement of its own, so that the next one sees their holders' latest heartbeats.
        connection.execute(
            insert.on_conflict_do_update(index_elements=["name"], set_={"run_id": run_id}, where=false())
        )
        taking = insert.on_conflict_do_update(index_elements=["name"], set_={"run_id": run_id}, where=is_free)
        rows = connection.execute(taking.returning(leases.c.name, leases.c.not_before - database_time(connection)))
        claimed |= {name: max(seconds or 0, 0) for name, seconds in rows}
    return claimed


def release(connection: Connection, run_id: int, waits: Mapping[str, float]) -> None:
    """Give leases up, each with the seconds that its next holder must wait."""
    if waits:
        not_before = database_time(connection) + bindparam("wait", type_=Double)
        ours = leases.update().where(leases.c.name == bindparam("lease"), leases.c.run_id == run_id)
        rows = [{"lease": name, "wait": wait} for name, wait in sorted(waits.items())]
        connection.execute(ours.values(run_id=None, not_before=not_before), rows)


@contextmanager
def holding(database: Database, run_id: int, name: str) -> Iterator[None]:
    """Wait for one lease, and hold it for the block. It ends with the run."""
    with heartbeat(database, run_id):
        while True:
            with database.write() as connection:
                if claim(connection, run_id, [name]):
                    break
            time.sleep(_POLL_SECONDS)
        yield


def still_holds(connection: Connection, run_id: int, name: str) -> bool:
    """If the run holds the lease, nobody can take it until this transaction has ended."""
    beat(connection, run_id)
    ours = select(leases.c.name).where(leases.c.name == name, leases.c.run_id == run_id)
    return connection.scalar(ours.with_for_update()) is not None


def _is_alive(connection: Connection) -> ColumnElement[bool]:
    return runs.c.heartbeat > database_time(connection) - LEASE_SECONDS
