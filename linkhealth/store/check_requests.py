"""Checks that someone is waiting for. Whichever crawl holds the host's lease takes them first.

Each host has a daily cap, and checks past it are held until there is room. A check that finds a link mended does not
count, so that after a fix all of a host's links follow the first few.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Table,
    Text,
    and_,
    false,
    func,
    or_,
    select,
)

from linkhealth.domain.enums import DOWN, Outcome
from linkhealth.store.database import Database, chunked
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many, lock, prefer_indexes
from linkhealth.store.hosts import hosts, paused_hosts
from linkhealth.store.schema import IS_ACTIVE, IS_REQUESTED, links, metadata, targets
from linkhealth.store.targets import update_targets

MOST_PER_HOST_AND_DAY = 30
_DAY = timedelta(days=1)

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
_c = check_requests.c


class Requested(NamedTuple):
    accepted: list[int]  # target ids, with those that were waiting already
    over_cap: list[int]  # held


@dataclass(frozen=True, slots=True)
class WaitingChecks:
    requested: int  # targets
    held: int
    paused_until: datetime | None  # the host has asked for a pause
    room_at: datetime | None  # when the cap lets a held check through, unless checks under way make room


def request_checks(connection: Connection, target_ids: Sequence[int], now: datetime) -> Requested:
    """Ask for checks, as far as each host's daily cap allows, and hold the rest."""
    lock(connection, "check requests")
    connection.execute(
        check_requests.delete().where(or_(_is_spent(now), and_(_c.held, among(_c.target_id, target_ids))))
    )
    used = _used(connection, now)
    answer, new = Requested([], []), []
    for ids in chunked(target_ids):
        found = select(*targets.c["id", "host", "requested", "health"]).where(targets.c.id.in_(ids), IS_ACTIVE)
        for target_id, host, waiting, health in connection.execute(found.order_by(targets.c.rank, targets.c.id)):
            held = not waiting and used[host] >= MOST_PER_HOST_AND_DAY
            (answer.over_cap if held else answer.accepted).append(target_id)
            if not waiting:
                used[host] += 1
                request = {"host": host, "target_id": target_id, "requested_at": now}
                new.append(request | {"held": held, "was_down": health in DOWN})
    insert_many(connection, check_requests, new)
    mark_requested(connection, answer.accepted)
    return answer


def mark_requested(connection: Connection, target_ids: Sequence[int]) -> None:
    update_targets(connection, among(targets.c.id, target_ids), requested=True)


def release_held(database: Database, now: datetime) -> None:
    """Ask for the held checks that their hosts' caps now have room for."""
    with database.read() as connection:
        used = _used(connection, now)
        holding = connection.scalars(select(_c.host).where(_c.held).distinct()).all()
    if not (with_room := [host for host in holding if used[host] < MOST_PER_HOST_AND_DAY]):
        return
    with database.write() as connection:
        lock(connection, "check requests")
        connection.execute(check_requests.delete().where(_is_spent(now)))
        used = _used(connection, now)
        released: dict[int, int] = {}  # each request's target
        for host in with_room:
            theirs = select(_c.id, _c.target_id).where(_c.host == host, _c.held).order_by(_c.id)
            released |= dict(connection.execute(theirs.limit(max(MOST_PER_HOST_AND_DAY - used[host], 0))).all())
        connection.execute(check_requests.update().where(among(_c.id, released)).values(held=False, requested_at=now))
        mark_requested(connection, list(released.values()))


def requested_by_host(connection: Connection, now: datetime) -> dict[str, list[int]]:
    """The targets that wait for a check, on hosts that have not asked for a pause."""
    prefer_indexes(connection)
    found = defaultdict(list)
    for host, target_id, is_active in connection.execute(
        select(*targets.c["host", "id", "active"]).where(IS_REQUESTED)
    ):
        if is_active:
            found[host].append(target_id)
    paused = paused_hosts(connection, now) if found else set()
    return {host: ids for host, ids in found.items() if host not in paused}


def waiting_checks(
    connection: Connection, now: datetime, host: str, *, target_id: int = 0, cause: str = ""
) -> WaitingChecks | None:
    """The checks that wait, of one target or of an incident."""
    prefer_indexes(connection)
    its_incident = select(links.c.id).where(links.c.target_id == targets.c.id, links.c.incident + "" == cause).exists()
    ours = targets.c.id == target_id if target_id else its_incident
    requested = len([*filter(None, connection.scalars(select(ours).where(IS_REQUESTED, targets.c.host == host)))])
    holding = select(func.count()).select_from(check_requests.join(targets)).where(_c.host == host, _c.held, ours)
    held = connection.execute(holding.where(~_is_spent(now))).scalar_one()
    if not requested and not held:
        return None
    paused_until = connection.scalar(
        select(hosts.c.paused_until).where(hosts.c.name == host, hosts.c.paused_until > now)
    )
    oldest = select(_c.requested_at).where(_c.host == host, ~_c.held, ~_is_spent(now)).order_by(_c.requested_at)
    is_busy = connection.scalar(select(targets.c.id).where(IS_REQUESTED, targets.c.host == host).limit(1))
    counted = connection.scalars(oldest).all()
    is_full = not is_busy and len(counted) >= MOST_PER_HOST_AND_DAY
    return WaitingChecks(requested, held, paused_until, counted[0] + _DAY if is_full else None)


def _used(connection: Connection, now: datetime) -> Counter[str]:
    by_host = select(_c.host, func.count()).where(~_c.held, ~_is_spent(now)).group_by(_c.host)
    return Counter(dict(connection.execute(by_host).all()))


def _is_spent(now: datetime) -> ColumnElement[bool]:
    """A request no longer counts against the cap or, if it is held, is no longer needed."""
    its_target = select(targets.c.id).where(targets.c.id == _c.target_id).correlate(check_requests)
    is_mended = its_target.where(~IS_REQUESTED, targets.c.outcome == Outcome.OK).exists()
    is_answered = its_target.where(or_(~IS_ACTIVE, targets.c.last_checked_at > _c.requested_at)).exists()
    return or_(
        and_(~_c.held, or_(_c.requested_at <= now - _DAY, and_(_c.was_down, is_mended))),
        and_(_c.held, is_answered),
    )
