"""Checks that someone is waiting for. Whichever crawl holds the host's lease takes them first."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from linkhealth.store.database import chunked
from linkhealth.store.dialect import insert_many
from linkhealth.store.schema import IS_ACTIVE, check_requests, moves, targets

MOST_PER_HOST_AND_DAY = 30


class Requested(NamedTuple):
    accepted: list[int]  # target ids, with those that were waiting already
    over_cap: list[int]


def request_checks(connection: Connection, target_ids: Sequence[int], now: datetime) -> Requested:
    """Ask for checks, as far as each host's daily cap allows."""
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
    for ids in chunked(target_ids):
        connection.execute(targets.update().where(targets.c.id.in_(ids)).values(requested=True))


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
    return connection.execute(targets.update().where(*affected).values(repairs_tried_at=None, due_day=0)).rowcount


def known_moves(connection: Connection) -> list[tuple[str, str]]:
    """Newest first."""
    rows = connection.execute(select(moves.c.old_prefix, moves.c.new_prefix).order_by(moves.c.id.desc()))
    return [(old, new) for old, new in rows]
