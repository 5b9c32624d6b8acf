"""Checks that someone is waiting for. Whichever crawl holds the host's lease takes them first."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Index,
    Table,
    Text,
    false,
    func,
    select,
)

from linkhealth.store.database import chunked
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many, lock
from linkhealth.store.schema import IS_ACTIVE, metadata, targets
from linkhealth.store.targets import update_targets

MOST_PER_HOST_AND_DAY = 30


check_requests = Table(
    "check_requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("host", Text, nullable=False),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("requested_at", UtcDateTime, nullable=False),
    Column("held", Boolean, nullable=False, server_default=false()),  # it waits for room under the cap
    Column("was_down", Boolean, nullable=False, server_default=false()),
    Index("check_requests_by_host", "host", "requested_at"),
)


class Requested(NamedTuple):
    accepted: list[int]  # target ids, with those that were waiting already
    over_cap: list[int]


def request_checks(connection: Connection, target_ids: Sequence[int], now: datetime) -> Requested:
    """Ask for checks, as far as each host's daily cap allows."""
    lock(connection, "check requests")
    connection.execute(check_requests.delete().where(check_requests.c.requested_at <= now - timedelta(days=1)))
    by_host = select(check_requests.c.host, func.count()).group_by(check_requests.c.host)
    used = Counter(dict(connection.execute(by_host).all()))
    answer, new = Requested([], []), []
    for ids in chunked(target_ids):
        found = select(*targets.c["id", "host", "requested"]).where(targets.c.id.in_(ids), IS_ACTIVE)
        for target_id, host, waiting in connection.execute(found.order_by(targets.c.rank, targets.c.id)):
            if not waiting and used[host] >= MOST_PER_HOST_AND_DAY:
                answer.over_cap.append(target_id)
                continue
            answer.accepted.append(target_id)
            if not waiting:
                used[host] += 1
                new.append({"host": host, "target_id": target_id, "requested_at": now})
    insert_many(connection, check_requests, new)
    mark_requested(connection, answer.accepted)
    return answer


def mark_requested(connection: Connection, target_ids: Sequence[int]) -> None:
    update_targets(connection, among(targets.c.id, target_ids), requested=True)
