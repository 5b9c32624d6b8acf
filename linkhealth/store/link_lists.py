"""Lists of links, worst health first. Each health is read along an index, until the page is full."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, literal, select, tuple_

from linkhealth.domain.enums import IN_TROUBLE, WORST_FIRST, Health
from linkhealth.settings import Settings
from linkhealth.store.counts import link_counts
from linkhealth.store.cursors import Cursor
from linkhealth.store.database import CHUNK, Database, chunked
from linkhealth.store.dialect import begin_snapshot, prefer_indexes
from linkhealth.store.filters import Condition, LinkFilter, counted_conditions, other_conditions
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.schema import links
from linkhealth.store.search import FEW, search_condition
from linkhealth.store.stats import publisher_tally


class Sort(StrEnum):
    """The order within each health."""

    ROLE = "role"
    LONGEST = "longest"  # in that health
    NEWEST = "newest"
    HOST = "host"


_KEYS: dict[str, tuple[ColumnElement[Any], ...]] = {
    Sort.ROLE: (links.c.rank, links.c.id),
    Sort.LONGEST: (links.c.health_since, links.c.id),
    Sort.NEWEST: (links.c.health_since, links.c.id),
    Sort.HOST: (links.c.host, links.c.rank, links.c.id),
}
_UNINDEXED_HEALTH = links.c.health + ""  # leaves the planner only the index of a look-up


@dataclass(frozen=True)
class LinkPage:
    links: list[LinkView]
    next: str | None
    total: int | None  # None if counting would take long


@dataclass(frozen=True)
class _Selection:
    conditions: list[Condition]
    most: dict[Health, int]  # no more links than this match in each health
    is_exact: bool
    is_lookup: bool  # a target, a URL or rare words lead straight to the links, which are then sorted
    is_search: bool
    is_filtered: bool = True  # by more than health


def list_links(
    connection: Connection,
    settings: Settings,
    now: datetime,
    wanted: LinkFilter,
    *,
    sort: Sort = Sort.ROLE,
    after: str | None = None,
    limit: int = 50,
) -> LinkPage:
    selection = _select(connection, settings, now, wanted)
    start = Cursor.decoded(after) if after else None
    found: list[Cursor] = []
    for health in WORST_FIRST[WORST_FIRST.index(Health(start.health)) if start else 0 :]:
        if selection.most.get(health) and len(found) <= limit:
            resumed = start if start and start.health == health and start.order in _KEYS else None
            order = resumed.order if resumed else _order_within(selection, health, sort)
            query = _in_order(selection, health, order, resumed).limit(limit + 1 - len(found))
            found += [Cursor(health, order, tuple(key)) for key in connection.execute(query)]
    rows = links_by_id(connection, now, [cursor.key[-1] for cursor in found[:limit]])
    if len(found) <= limit:
        return LinkPage(rows, None, _total(connection, selection) if start else len(found))
    return LinkPage(rows, found[limit - 1].encoded(), _total(connection, selection))


def all_links(
    database: Database, settings: Settings, now: datetime, wanted: LinkFilter, sort: Sort
) -> Iterator[list[LinkView]]:
    """Every link that matches, in chunks, so that a slow reader holds no transaction open.

    The ids are read first, at one moment, or a link whose health changed meanwhile would come twice or not at all.
    """
    ids = array("q")
    with database.read() as connection:
        begin_snapshot(connection)
        selection = _select(connection, settings, now, wanted)
        for health in filter(selection.most.get, WORST_FIRST):
            query = _in_order(selection, health, _order_within(selection, health, sort), None)
            ids.extend(connection.scalars(query.with_only_columns(links.c.id).execution_options(yield_per=CHUNK)))
    for some in chunked(ids):
        with database.read() as connection:
            found = links_by_id(connection, now, some)
        if found:
            yield found


def link_ids(connection: Connection, settings: Settings, now: datetime, wanted: LinkFilter) -> list[int]:
    """The ids of all the links that match, in no order."""
    selection = _select(connection, settings, now, wanted)
    return list(connection.scalars(select(links.c.id).where(_has_health(selection), *selection.conditions)))


def _select(connection: Connection, settings: Settings, now: datetime, wanted: LinkFilter) -> _Selection:
    prefer_indexes(connection)
    others, is_lookup = other_conditions(wanted, settings, now), bool(wanted.target)
    if wanted.q:
        matches, are_few = search_condition(connection, wanted.q)
        others, is_lookup = [*others, matches], is_lookup or are_few
    if is_lookup:
        conditions = [_unindexed(condition) for condition in counted_conditions(links, wanted, now)] + others
        counted = select(_UNINDEXED_HEALTH, func.count()).where(*conditions).group_by(links.c.health)
        most = {Health(health): count for health, count in connection.execute(counted) if health}
        return _Selection(conditions, most, True, True, bool(wanted.q))
    counted = select(link_counts.c.health, func.sum(link_counts.c[wanted.flaw or "links"])).group_by(
        link_counts.c.health
    )
    rows = connection.execute(counted.where(*counted_conditions(link_counts, wanted, now)))
    most = {Health(health): int(count) for health, count in rows if not wanted.cause or health in IN_TROUBLE}
    if wanted.publisher:
        theirs = publisher_tally(connection, wanted.publisher).links
        most = {health: min(count, theirs[health]) for health, count in most.items()}
    given = wanted.model_dump(include=set(LinkFilter.model_fields) - {"health"}, exclude_none=True)
    is_exact = not others or list(given) == ["publisher"]
    return _Selection(
        counted_conditions(links, wanted, now) + others, most, is_exact, False, bool(wanted.q), bool(given)
    )


def _unindexed(condition: Condition) -> Condition:
    return func.coalesce(condition, False)


def _has_health(selection: _Selection, *healths: Health) -> Condition:
    column = _UNINDEXED_HEALTH if selection.is_lookup else links.c.health
    return column.in_(healths or [health for health, count in selection.most.items() if count])


def _order_within(selection: _Selection, health: Health, sort: Sort) -> Sort:
    """Filters have their indexes in the order of roles, and sorting a mass of healthy links would take too long."""
    if health is Health.UNCHECKED and sort is not Sort.HOST:  # such links have no date
        return Sort.ROLE
    is_mass = health in (Health.HEALTHY, Health.UNCHECKED) and selection.most[health] > FEW and not selection.is_lookup
    return Sort.ROLE if is_mass and selection.is_filtered else sort


def _in_order(selection: _Selection, health: Health, order: str, after: Cursor | None) -> Select[*tuple[Any, ...]]:
    key, backwards = _KEYS[order], order == Sort.NEWEST
    query = select(*key).where(_has_health(selection, health), *selection.conditions)
    if key[0] is links.c.health_since:
        query = query.where(links.c.health_since.is_not(None))  # as its partial index has it
    if after:
        here, there = tuple_(*key), tuple_(*after.bound(key))
        query = query.where(here < there if backwards else here > there)
    return query.order_by(*(column.desc() if backwards else column for column in key))


def _total(connection: Connection, selection: _Selection) -> int | None:
    if selection.is_exact:
        return sum(selection.most.values())
    if selection.is_search:
        return None
    some = select(literal(1)).where(_has_health(selection), *selection.conditions).limit(FEW + 1).subquery()
    total = connection.execute(select(func.count()).select_from(some)).scalar_one()
    return total if total <= FEW else None
