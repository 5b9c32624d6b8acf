"""What a crawl has to check, read a page at a time along an index."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, exists, func, or_, select, tuple_

from linkhealth.domain.cadence import CADENCES_BETWEEN_FETCHES, LONG_BROKEN, PRIORITY, days_between_checks
from linkhealth.domain.calendar import Clock
from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health, Outcome, Protocol
from linkhealth.domain.groups import Group
from linkhealth.domain.host_trouble import Samples, choose_samples
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.store.checks import TARGET_COLUMNS, target_from
from linkhealth.store.database import chunked
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.links import has_url
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, IS_REQUESTED, links, targets
from linkhealth.store.targets import update_targets

_ORDER = targets.c["due_day", "rank", "id"]  # the overdue first; then downloads and services before the rest
_HISTORY = (
    "consecutive_failures", "requested", "sampled_at", "layer_in_error", "layer_was_found", "reason",
    "health", "cadence_days", "fetch_due_day", "layer_gave_data",
)  # fmt: skip
_CLOCKS_MAY_DIFFER = timedelta(minutes=5)


class DueTarget(NamedTuple):
    id: int
    target: Target
    job: bytes | None
    place: tuple[int, int, int]  # in its host's queue
    failures: int
    requested: bool
    sampled_at: datetime | None
    layer_in_error: bool
    layer_was_found: bool
    reason: Reason | None
    health: Health
    cadence_days: int
    fetch_due_day: int | None
    layer_gave_data: bool
    is_listed: bool


class QueuePart(Enum):
    """A part of a host's queue."""

    LISTED = auto()
    DISTRIBUTIONS = auto()  # downloads and services
    OTHER_ROLES = auto()


_IS_DISTRIBUTION = targets.c.rank < len(DISTRIBUTION_ROLES)
_IS_LISTED = func.coalesce(targets.c.listed_stamp, "") != ""
_TARGETS = select(*_ORDER, *TARGET_COLUMNS, targets.c.job, *targets.c[_HISTORY], _IS_LISTED)  # for `_due`
_IN_PART = {
    QueuePart.LISTED: _IS_LISTED,
    QueuePart.DISTRIBUTIONS: _IS_DISTRIBUTION,
    QueuePart.OTHER_ROLES: ~_IS_DISTRIBUTION,
}


@dataclass(frozen=True)
class Selection:
    """Active targets that meet every condition given, less those that any process has checked since `since`."""

    clock: Clock
    since: datetime
    due_by: int | None = None  # a day
    source_id: int | None = None
    ids: Collection[int] | None = None
    troubled_since: datetime | None = None  # failing, or broken only since then
    requested: bool = False

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [IS_ACTIVE]
        if self.requested:  # a check clears the request
            found.append(IS_REQUESTED)
        elif self.due_by is not None:  # a check moves the day
            found.append(targets.c.due_day <= self.due_by)
        else:
            meanwhile = targets.c.last_checked_at.between(self.since, self.clock() + _CLOCKS_MAY_DIFFER)
            found.append(or_(targets.c.last_checked_at.is_(None), ~meanwhile))
        if self.source_id is not None:
            found.append(
                exists().where(links.c.target_id == targets.c.id, links.c.source_id == self.source_id, IS_CURRENT)
            )
        if self.ids is not None:
            found.append(targets.c.id.in_(self.ids))
        if self.troubled_since:
            newly_broken = and_(targets.c.health == Health.BROKEN, targets.c.health_since >= self.troubled_since)
            found.append(or_(targets.c.health == Health.FAILING, newly_broken))
        return found


def count_by_host(connection: Connection, selection: Selection) -> dict[str, int]:
    counts = select(targets.c.host, func.count()).where(*selection.conditions()).group_by(targets.c.host)
    return dict(connection.execute(counts).all())


def next_page(
    connection: Connection,
    selection: Selection,
    host: str,
    after: tuple[int, int, int] | None,
    size: int,
    part: QueuePart | None = None,
) -> list[DueTarget]:
    query = _TARGETS.where(*selection.conditions(), targets.c.host == host).order_by(*_ORDER).limit(size)
    query = query.where(_IN_PART[part]) if part else query
    return _due(connection, query.where(tuple_(*_ORDER) > after) if after else query)


def whole_job(connection: Connection, selection: Selection, job: bytes) -> list[DueTarget]:
    # Asked for apart, or SQLite would walk the index of some other condition.
    ids = connection.scalars(select(targets.c.id).where(targets.c.job == job).order_by(targets.c.id)).all()
    query = _TARGETS.where(*selection.conditions())
    return [due for some in chunked(ids) for due in _due(connection, query.where(targets.c.id.in_(some)))]


def members_of(
    connection: Connection, selection: Selection, host: str, group: Group, healths: Collection[Health]
) -> Sequence[int]:
    """The group's targets, due or not, that have one of these healths and have not been checked in this crawl."""
    name = func.coalesce(targets.c.layer, "") if group.job else targets.c.url
    query = select(targets.c.id).where(
        *replace(selection, due_by=None).conditions(),
        targets.c.host == host,
        (targets.c.health + "").in_(healths),  # not by the index of healths, which spans all hosts
        func.substr(name, 1, len(group.prefix)) == group.prefix,
    )
    return connection.scalars(query.where(targets.c.job == group.job) if group.job else query).all()


def folder_samples(connection: Connection, host: str, origin: str) -> Samples:
    """Targets, due or not, that stand for the folders of one of the host's origins."""
    query = select(*targets.c["id", "url", "last_ok_at"]).where(targets.c.host == host, IS_ACTIVE)
    query = query.where(targets.c.url.startswith(origin + "/", autoescape=True))
    return choose_samples(connection.execute(query.execution_options(yield_per=1000)))


def by_ids(connection: Connection, target_ids: Collection[int]) -> list[DueTarget]:
    """The targets, due or not, that are still active."""
    prefer_indexes(connection)
    return _due(connection, _TARGETS.where(IS_ACTIVE, among(targets.c.id, target_ids)))


def targets_of_url(connection: Connection, url: str) -> dict[int, bool]:
    """The targets of the links that have this URL and are not withdrawn, each with whether it is excluded."""
    query = select(links.c.target_id, links.c.excluded).where(has_url(url), links.c.withdrawn_at.is_(None))
    return dict(connection.execute(query.order_by(links.c.excluded.desc())).all())


@dataclass(slots=True)
class Load:
    """The plain targets of a host, or the layers of one service."""

    host: str
    protocol: Protocol | None  # None for plain targets
    targets: int = 0
    due: int = 0
    per_night: float = 0  # how many fall due in a night, on average
    due_unsampled: int = 0  # of those due, the ones that were not ok, or were never checked
    due_listed: int = 0  # of those due, the files for which a listing can stand in
    listed_per_night: float = 0
    other_roles_per_night: float = 0  # the fetches of documentation, publishers and thumbnails
    cadence_days: int = 1  # the longest


def loads(connection: Connection, day: int, now: datetime) -> Iterable[Load]:
    rests = and_(targets.c.health == Health.BROKEN, targets.c.watched | (targets.c.health_since <= now - LONG_BROKEN))
    kinds = rests.label("rests"), _IS_LISTED.label("listed"), _IS_DISTRIBUTION.label("distribution")
    groups = (*targets.c["host", "job", "cadence_days", "outcome"], *kinds)  # as the index has them, so it sorts faster
    is_due = targets.c.due_day <= day
    counts = func.count(), func.count().filter(is_due), func.count().filter(is_due, targets.c.fetch_due_day <= day)
    rows: Any = connection.execute(
        select(*groups, func.min(targets.c.protocol), *counts).where(IS_ACTIVE).group_by(*groups)
    )
    found: dict[object, Load] = {}
    for host, job, cadence_days, outcome, resting, listed, is_distribution, protocol, count, due, to_fetch in rows:
        load = found.get((job, host)) or found.setdefault((job, host), Load(host, job and Protocol(protocol)))
        per_night = count / days_between_checks(cadence_days, outcome, resting)
        load.targets += count
        load.due += due
        load.due_unsampled += due * (outcome != Outcome.OK)
        load.per_night += per_night
        load.cadence_days = max(load.cadence_days, cadence_days)
        if listed and outcome in (None, Outcome.OK) and cadence_days != PRIORITY:
            load.due_listed += due - to_fetch
            load.listed_per_night += per_night - per_night / CADENCES_BETWEEN_FETCHES
            per_night /= CADENCES_BETWEEN_FETCHES
        load.other_roles_per_night += 0 if is_distribution else per_night
    return found.values()


def bring_forward(connection: Connection, target_ids: Collection[int], day: int) -> None:
    """Make these targets due by that day."""
    update_targets(connection, and_(among(targets.c.id, target_ids), targets.c.due_day > day), due_day=day)


def _due(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[DueTarget]:
    rows = connection.execute(query)
    return [
        DueTarget(row.id, target_from(row), row.job, (row.due_day, row.rank, row.id), *row[-len(_HISTORY) - 1 :])
        for row in rows
    ]
