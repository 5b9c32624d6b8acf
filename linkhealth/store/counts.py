"""Running totals of links and records, so that no page has to count a large catalogue.

Each total is a sum over records. So a change to some records changes it by the difference between their share before
and after, which `store.read_model` applies in the same transaction.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Select,
    Table,
    and_,
    exists,
    func,
    literal_column,
    or_,
    select,
)

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health, Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.store.dialect import Id, UtcDate, among, upsert
from linkhealth.store.schema import MARKS_RECORD, links, metadata, records
from linkhealth.store.schema.link_table import IS_UNTYPED

Totals = defaultdict[tuple[Any, ...], Counter[str]]  # each group's measures


@dataclass(frozen=True, eq=False)
class _Aggregate:
    table: Table
    query: Select[*tuple[Any, ...]]  # the share of the records in the parameter `records`
    groups: tuple[str, ...]
    measures: tuple[str, ...]


_AGGREGATES: list[_Aggregate] = []


def _aggregate(name: str, groups: Any, *where: ColumnElement[bool], **measures: Any) -> Table:
    """Declare a table of totals. Its key is a hash of the group, whose values may be null or long."""
    columns = [Column(group.name, group.type) for group in groups]
    columns += [Column(measure, Integer, nullable=False) for measure in measures]
    table = Table(name, metadata, Column("key", LargeBinary, primary_key=True), *columns)
    query = select(*groups, *measures.values()).where(*where).group_by(*groups)
    _AGGREGATES.append(_Aggregate(table, query, tuple(group.name for group in groups), tuple(measures)))
    return table


def _count(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count().filter(*conditions)


def _has_link(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(links.c.record_id == records.c.id, *conditions)


_OF_RECORDS = among(links.c.record_id, "records")
_IS_LISTED = (links.c.health + "").is_not(None)  # the sum keeps planners on the index of records
_IS_NO_URL = and_(links.c.url.not_like("%_://%"), links.c.url.not_ilike("mailto:%"))
FLAWS = {
    "untyped": (IS_UNTYPED,),
    "not_urls": (links.c.protocol == Protocol.OTHER, _IS_NO_URL | (links.c.reason == Reason.PLACEHOLDER)),
}
IS_MARKED = _has_link(MARKS_RECORD)
HAS_DISTRIBUTION = _has_link(links.c.role.in_(DISTRIBUTION_ROLES), links.c.withdrawn_at.is_(None))
RECORDS_PER_BLOCK = 512  # records are counted by blocks of ids, so that a list can skip those where none matches

link_counts = _aggregate(
    "link_counts",
    links.c[
        "source_id", "rank", "protocol", "health", "reason", "own", "gated", "repairable", "decided", "snoozed_until",
        "hand_checked_until",
    ],
    _OF_RECORDS,
    _IS_LISTED,
    links=func.count(),
    **{name: _count(*conditions) for name, conditions in FLAWS.items()},
)  # fmt: skip

publisher_counts = _aggregate(
    "publisher_counts",
    [links.c.publisher],
    _OF_RECORDS,
    and_(_IS_LISTED, (links.c.publisher + "").is_not(None)),
    **{health.value: _count(links.c.health == health) for health in Health},
)

distribution_counts = _aggregate(
    "distribution_counts",
    links.c["source_id", "publisher"],
    _OF_RECORDS,
    and_(links.c.role.in_(DISTRIBUTION_ROLES), (links.c.health + "").not_in([Health.UNCHECKED, Health.UNVERIFIABLE])),
    working=_count(links.c.health == Health.HEALTHY),
    judged=func.count(),
)

undecided_counts = _aggregate(
    "undecided_counts",
    [UtcDate(links.c.health_since).label("day"), links.c.snoozed_until],
    _OF_RECORDS,
    and_(links.c.health + "" == Health.BROKEN, ~links.c.decided),
    links=func.count(),
)

record_counts = _aggregate(
    "record_counts",
    [records.c.source_id, records.c.id.op("/", return_type=Id)(literal_column(str(RECORDS_PER_BLOCK))).label("block")],
    among(records.c.id, "records"),
    records.c.withdrawn_at.is_(None),
    records=func.count(),
    marked=_count(IS_MARKED),
    with_distribution=_count(HAS_DISTRIBUTION),
)

# A record counts once in an incident, with the first of its links to come out of a snooze.
_turn = func.row_number().over(
    partition_by=links.c["record_id", "incident"], order_by=(links.c.snoozed_until.nulls_first(), links.c.id)
)
_failing = (
    select(*links.c["incident", "reason", "rank", "snoozed_until", "health", "repairable"], _turn.label("turn"))
    .where(_OF_RECORDS, (links.c.incident + "").is_not(None))
    .subquery()
)
incident_counts = _aggregate(
    "incident_counts",
    _failing.c["incident", "reason", "rank", "snoozed_until"],
    links=func.count(),
    records=_count(_failing.c.turn == 1),
    broken=_count(_failing.c.health == Health.BROKEN),
    repairable=_count(_failing.c.repairable),
)


def is_awake(table: Table, now: datetime) -> ColumnElement[bool]:
    """A row of `links` or of a table of counts is not snoozed."""
    return or_(table.c.snoozed_until.is_(None), table.c.snoozed_until <= now)


class Difference:
    """What one transaction changes in the totals."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._totals: dict[_Aggregate, Totals] = {aggregate: defaultdict(Counter) for aggregate in _AGGREGATES}

    def add(self, record_ids: Collection[int], sign: int = 1) -> None:
        """Add the records' present share or, with a sign of -1, subtract it."""
        for aggregate, totals in self._totals.items() if record_ids else ():
            width = len(aggregate.groups)
            for row in self._connection.execute(aggregate.query, {"records": record_ids}):
                group = totals[row[:width]]
                for measure, value in zip(aggregate.measures, row[width:], strict=True):
                    group[measure] += sign * value

    def store(self) -> None:
        """Call it last in the transaction: other writers wait for these rows, which all lock in the same order."""
        for aggregate, totals in self._totals.items():
            rows = [
                {"key": _key(group), **dict(zip(aggregate.groups, group, strict=True)), **measures}
                for group, measures in totals.items()
                if any(measures.values())
            ]
            if rows:
                self._connection.execute(self._adding(aggregate), sorted(rows, key=itemgetter("key")))

    def _adding(self, aggregate: _Aggregate) -> Any:
        insert = upsert(self._connection, aggregate.table)
        sums = {measure: aggregate.table.c[measure] + insert.excluded[measure] for measure in aggregate.measures}
        return insert.on_conflict_do_update(index_elements=["key"], set_=sums)


def clear(connection: Connection) -> None:
    for aggregate in _AGGREGATES:
        connection.execute(aggregate.table.delete())


def drop_empty_groups(connection: Connection) -> None:
    for aggregate in _AGGREGATES:
        table = aggregate.table
        empty = select(table.c.key).where(*(table.c[measure] == 0 for measure in aggregate.measures))
        connection.execute(table.delete().where(table.c.key.in_(empty.with_for_update(skip_locked=True))))


def _key(group: tuple[Any, ...]) -> bytes:
    return blake2b("\0".join(map(str, group)).encode(), digest_size=16).digest()
