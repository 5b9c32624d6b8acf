"""Lists of links, worst health first, in pages whose cost does not grow with the catalogue.

No one plan is quick for every filter, and neither database can tell which is. So we count first, up to a bound.
If an index leads to few links, they are all read and sorted. Otherwise each health is read along an index that
is already in order, until the page is full.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, func, literal, select, tuple_

from linkhealth.domain.enums import Health
from linkhealth.settings import Settings
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.desk.dialect import follow_indexes, unindexed
from linkhealth.store.desk.filters import WORST_FIRST, Absent, Criteria, LinkFilter, Route, criteria_of, has_health
from linkhealth.store.desk.places import Place
from linkhealth.store.desk.rows import LinkRow, link_rows
from linkhealth.store.desk.schema import HAS_STANDING
from linkhealth.store.dialect import UtcDateTime
from linkhealth.store.schema import links, targets, transitions

FEW = 12_000  # links that can be read and sorted for one page
_BULK = (Health.UNCHECKED, Health.HEALTHY)
_ONE_ADDRESS = ("url", "target")  # however many links have it, they share a health or two, which a walk must find
_NO_TIME = literal(datetime(1970, 1, 1, tzinfo=UTC), UtcDateTime)


class Sort(StrEnum):
    """The order within each health."""

    ROLE = "role"
    LONGEST = "longest"  # in that health
    NEWEST = "newest"
    HOST = "host"


_KEYS = {
    Sort.ROLE: targets.c.rank,
    Sort.LONGEST: targets.c.health_since,
    Sort.NEWEST: targets.c.health_since,
    Sort.HOST: targets.c.host,
}


@dataclass(frozen=True)
class LinkPage:
    links: list[LinkRow]
    next: str | None
    total: int | None  # given with the first page, unless there are too many to count


def list_links(
    connection: Connection,
    settings: Settings,
    now: datetime,
    wanted: LinkFilter,
    *,
    sort: Sort = Sort.ROLE,
    after: str | None = None,
    limit: int = 50,
    absent: Absent | None = None,
    few: int = FEW,
) -> LinkPage:
    follow_indexes(connection)
    criteria = criteria_of(connection, wanted, settings, now)
    start = Place.decoded(after) if after else None
    routes = [*criteria.routes, Route("health", has_health(*criteria.healths))]
    total: int | None
    if narrow := next(
        (route for route in routes if route.name in _ONE_ADDRESS or _is_within(connection, route, few)), None
    ):
        places, total = _sort_all(connection, criteria, narrow, sort, start, limit + 1)
    else:
        healths = _remaining(criteria, start)
        ways = ((health, _route_through(connection, criteria, health, sort, absent, few)) for health in healths)
        places = _walk(connection, criteria, ways, start, limit + 1)
        total = len(places) if len(places) <= limit else None
    rows = link_rows(connection, [place.key[-1] for place in places[:limit]], now)
    return LinkPage(rows, places[limit - 1].encoded() if len(places) > limit else None, None if start else total)


def all_links(
    database: Database, settings: Settings, now: datetime, wanted: LinkFilter, sort: Sort
) -> Iterator[list[LinkRow]]:
    """In chunks, so that a slow reader holds no transaction open."""
    after = None
    while True:
        with database.read() as connection:
            page = list_links(connection, settings, now, wanted, sort=sort, after=after, limit=CHUNK)
        yield page.links
        if not (after := page.next):
            return


def link_ids(connection: Connection, settings: Settings, now: datetime, wanted: LinkFilter) -> list[int]:
    """Of all that match, in no order."""
    return list(connection.scalars(_all(connection, settings, now, wanted).add_columns(links.c.id)))


def count_links(connection: Connection, settings: Settings, now: datetime, wanted: LinkFilter) -> int:
    """It reads them all, which is too slow for a page."""
    return int(connection.execute(_all(connection, settings, now, wanted).add_columns(func.count())).scalar_one())


def _all(connection: Connection, settings: Settings, now: datetime, wanted: LinkFilter) -> Select[Any]:
    criteria = criteria_of(connection, wanted, settings, now)
    route = criteria.routes[0] if criteria.routes else Route("health", has_health(*criteria.healths))
    return _along(route, criteria, criteria.healths)


def _is_within(connection: Connection, route: Route, most: int) -> bool:
    beyond = select(literal(1)).offset(most).limit(1)
    return not any(connection.scalar(beyond.select_from(tables).where(which)) for tables, which in route.counts())


def _along(route: Route, criteria: Criteria, healths: Sequence[Health]) -> Select[Any]:
    others = map(unindexed, [targets.c.health.in_(healths), *criteria.conditions])
    return select().select_from(route.tables).where(route.condition, *others)


def _sort_all(
    connection: Connection, criteria: Criteria, route: Route, sort: Sort, start: Place | None, limit: int
) -> tuple[list[Place], int]:
    backwards = sort is Sort.NEWEST
    positions = {health.value: -n if backwards else n for n, health in enumerate(WORST_FIRST)}
    position = case(positions, value=targets.c.health)
    by = func.coalesce(_KEYS[sort], _NO_TIME) if sort in (Sort.LONGEST, Sort.NEWEST) else _KEYS[sort]
    key = (by, targets.c.id, links.c.id)
    query = _along(route, criteria, _remaining(criteria, start))
    if start and start.order == sort:
        bound = [literal(positions[start.health]), *start.bound(key)]
        query = query.where(unindexed(_is_past((position, *key), bound, backwards)))
    query = query.add_columns(targets.c.health, func.count().over().label("total"), *key)
    rows = connection.execute(query.order_by(*_ordered((position, *key), backwards)).limit(limit)).all()
    return [Place(row[0], sort, row[2:]) for row in rows], rows[0].total if rows else 0


def _walk(
    connection: Connection, criteria: Criteria, ways: Iterable[tuple[Health, Route]], start: Place | None, limit: int
) -> list[Place]:
    places: list[Place] = []
    for health, route in ways:
        key, backwards = route.order, route.name == Sort.NEWEST
        query = _along(route, criteria, [health]).add_columns(*key)
        if start and (start.health, start.order) == (health, route.name):
            bound = start.bound(key)
            query = query.where(unindexed(_is_past(key, bound, backwards)))
            indexed = max(len(key) - 1, 1)
            here, there = tuple_(*key[:indexed]), tuple_(*bound[:indexed])
            query = query.where(here <= there if backwards else here >= there)
        rows = connection.execute(query.order_by(*_ordered(key, backwards)).limit(limit - len(places)))
        places += [Place(health, route.name, tuple(row)) for row in rows]
        if len(places) == limit:
            break
    return places


def _route_through(
    connection: Connection, criteria: Criteria, health: Health, sort: Sort, absent: Absent | None, few: int
) -> Route:
    """The index of the sort. But to find a filter's links among a mass of healthy ones, that of the filter."""
    if absent and health in absent.healths:
        later = (transitions.c.id > absent.last_transition, transitions.c.new_health == health)
        batch = targets.c.id.in_(select(transitions.c.target_id).where(*later))
        return Route(sort, batch, (_KEYS[sort], targets.c.id, links.c.id))
    if health in _BULK and criteria.routes and not _is_within(connection, Route("", has_health(health)), few):
        route = criteria.routes[0]
        if route.name != "host":
            return route
        if health is Health.HEALTHY:
            return replace(route, condition=and_(route.condition, targets.c.health == health, HAS_STANDING))
    if sort is Sort.ROLE or health is Health.UNCHECKED:  # the other indexes leave unchecked targets out
        return Route(Sort.ROLE, has_health(health), (targets.c.rank, targets.c.id, links.c.id))
    return Route(sort, and_(targets.c.health == health, HAS_STANDING), (_KEYS[sort], targets.c.id, links.c.id))


def _remaining(criteria: Criteria, start: Place | None) -> list[Health]:
    first = WORST_FIRST.index(Health(start.health)) if start else 0
    return [health for health in criteria.healths if health in WORST_FIRST[first:]]


def _ordered(key: Sequence[ColumnElement[Any]], backwards: bool) -> list[ColumnElement[Any]]:
    return [column.desc() if backwards else column for column in key]


def _is_past(key: Sequence[ColumnElement[Any]], bound: Sequence[Any], backwards: bool) -> ColumnElement[bool]:
    return tuple_(*key) < tuple_(*bound) if backwards else tuple_(*key) > tuple_(*bound)
