"""Reads the totals: health by source, role and publisher, the work waiting, and record quality."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, or_, select

from linkhealth.domain.enums import ROLES, Health
from linkhealth.settings import Settings
from linkhealth.store.counts import is_awake, link_counts, publisher_counts, record_counts, undecided_counts
from linkhealth.store.filters import View, decision_due_since, view_condition
from linkhealth.store.schema import IS_UNDECIDED_BROKEN, LONGEST_INDEXED, links, sources
from linkhealth.store.scope import source_names


@dataclass(frozen=True, slots=True)
class Tally:
    name: str
    links: dict[Health, int]

    @property
    def total(self) -> int:
        return sum(self.links.values())

    @property
    def score(self) -> float | None:
        """The share of healthy links among those that have a verdict."""
        judged = self.total - self.links[Health.UNCHECKED] - self.links[Health.UNVERIFIABLE]
        return self.links[Health.HEALTHY] / judged if judged else None


@dataclass(frozen=True)
class Quality:
    """What is wrong with a source's records themselves, as against their links' targets."""

    source: str
    records: int
    without_distribution: int  # records with no download or service link
    links: int
    untyped: int  # links with no declared role, protocol or format
    not_urls: int  # link fields that hold something else, such as a path

    @property
    def percent_typed(self) -> float:
        return 100 * (self.links - self.untyped) / self.links if self.links else 100.0


class RecordTotals(NamedTuple):
    records: int
    marked: int


def record_totals(connection: Connection) -> RecordTotals:
    return RecordTotals(*connection.execute(select(_sum(record_counts.c.records), _sum(record_counts.c.marked))).one())


def health_totals(connection: Connection) -> Tally:
    counted = select(link_counts.c.health, _sum(link_counts.c.links)).group_by(link_counts.c.health)
    return Tally("", dict.fromkeys(Health, 0) | {Health(health): n for health, n in connection.execute(counted)})


def source_tallies(connection: Connection) -> list[Tally]:
    """Health by source, those with most broken links first."""
    names = source_names(connection)
    found = [Tally(names[source_id], counts) for source_id, counts in _by(connection, link_counts.c.source_id).items()]
    return sorted(found, key=lambda t: (-t.links[Health.BROKEN], -t.links[Health.FAILING], -t.total, t.name))


def role_tallies(connection: Connection) -> list[Tally]:
    return [Tally(ROLES[rank], counts) for rank, counts in sorted(_by(connection, link_counts.c.rank).items())]


def publisher_tallies(connection: Connection, limit: int, offset: int = 0) -> list[Tally]:
    """Health by publisher, those with most broken links first."""
    c = publisher_counts.c
    total = sum((c[health] for health in Health), start=0 * c.broken)
    ranked = select(c.publisher, *c[*Health]).where(total > 0)
    ranked = ranked.order_by(c.broken.desc(), c.failing.desc(), total.desc(), c.publisher).limit(limit).offset(offset)
    return [Tally(name, dict(zip(Health, counts, strict=True))) for name, *counts in connection.execute(ranked)]


def publisher_tally(connection: Connection, name: str) -> Tally:
    theirs = select(*publisher_counts.c[*Health]).where(publisher_counts.c.publisher == name[:LONGEST_INDEXED])
    return Tally(name, dict(zip(Health, connection.execute(theirs).first() or [0] * len(Health), strict=True)))


def publisher_names(connection: Connection) -> list[str]:
    c = publisher_counts.c
    return sorted(connection.scalars(select(c.publisher).where(or_(*(c[health] > 0 for health in Health)))))


def view_totals(connection: Connection, settings: Settings, now: datetime) -> dict[str, int]:
    """How many links each view has."""
    sums = [func.sum(link_counts.c.links).filter(view_condition(link_counts, view, now)) for view in View]
    totals = {view.value: n or 0 for view, n in zip(View, connection.execute(select(*sums)).one(), strict=True)}
    # The clock moves links into this view. The totals have whole days, so the last day's links are counted here.
    since = decision_due_since(settings, now).astimezone(UTC)
    days = select(_sum(undecided_counts.c.links)).where(undecided_counts.c.day < since.date())
    last_day = links.c.health_since.between(datetime.combine(since, time.min, UTC), since)
    totals[View.DECISIONS] = connection.execute(
        select(
            days.where(is_awake(undecided_counts, now)).scalar_subquery()
            + select(func.count()).where(IS_UNDECIDED_BROKEN, last_day, is_awake(links, now)).scalar_subquery()
        )
    ).scalar_one()
    return totals


def quality(connection: Connection, names: Collection[str] | None = None) -> list[Quality]:
    """The quality of each source that has records, by name."""
    c = link_counts.c
    of_links = select(c.source_id, _sum(c.links), _sum(c.untyped), _sum(c.not_urls)).group_by(c.source_id)
    counts = {source_id: numbers for source_id, *numbers in connection.execute(of_links)}
    of_records = select(sources.c.id, sources.c.name, *map(_sum, record_counts.c["records", "with_distribution"]))
    of_records = of_records.group_by(sources.c.id, sources.c.name)
    rows = connection.execute(of_records.where(sources.c.id == record_counts.c.source_id).order_by(sources.c.name))
    return [
        Quality(name, total, total - served, *counts.get(source_id, (0, 0, 0)))
        for source_id, name, total, served in rows
        if total and (names is None or name in names)
    ]


def _by(connection: Connection, group: ColumnElement[int]) -> dict[int, dict[Health, int]]:
    found: dict[int, dict[Health, int]] = defaultdict(lambda: dict.fromkeys(Health, 0))
    counted = select(group, link_counts.c.health, _sum(link_counts.c.links)).where(link_counts.c.links > 0)
    for value, health, count in connection.execute(counted.group_by(group, link_counts.c.health)):
        found[value][Health(health)] = count
    return found


def _sum(column: ColumnElement[int]) -> ColumnElement[int]:
    return func.coalesce(func.sum(column), 0)
