"""What `report` and `export` read."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, distinct, func, select

from linkhealth.domain.enums import ROLES, Health, Role
from linkhealth.domain.reasons import Reason
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.exported_findings import FINDINGS, exported_findings
from linkhealth.store.link_view import select_links
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, MARKS_RECORD, links, records, targets
from linkhealth.store.scope import EVERYTHING, Scope
from linkhealth.store.stats import health_totals, record_totals

# A new column goes at the end, since spreadsheets and scripts read a CSV by position.
_FIRST = (
    "source record title url role protocol layer format health outcome reason http_status consecutive_failures "
    "last_ok_at last_checked_at publisher name place"
).split()
_LATER = ("rights", "restricted", "evidence")
EXPORT_COLUMNS = (*_FIRST, "record_marked", *_LATER, *FINDINGS)


@dataclass(frozen=True, slots=True)
class Totals:
    records: int
    marked_records: int
    links: int
    targets: dict[tuple[Role, Health], int]  # by the most important role of each


class TargetSummary(NamedTuple):
    url: str
    protocol: str
    layer: str | None
    reason: Reason
    last_ok_at: datetime | None
    title: str  # of one of its records
    records: int


def totals(connection: Connection, scope: Scope = EVERYTHING) -> Totals:
    by_health = select(targets.c.health, targets.c.rank, func.count()).where(IS_ACTIVE, *scope.of_targets())
    counted = connection.execute(by_health.group_by(targets.c.health, targets.c.active, targets.c.rank))
    return Totals(
        *(scope.totals(connection) if scope else (*record_totals(connection), health_totals(connection).total)),
        {(ROLES[rank], Health(health)): count for health, rank, count in counted},
    )


def some_targets(
    connection: Connection, health: Health, role: Role, limit: int, scope: Scope = EVERYTHING
) -> list[TargetSummary]:
    chosen = (
        select(*targets.c["id", "protocol", "layer", "reason", "last_ok_at"])
        .where(targets.c.health == health, IS_ACTIVE, targets.c.rank == ROLES.index(role), *scope.of_targets())
        .order_by(targets.c.id)
        .limit(limit)
        .subquery()
    )
    rows = connection.execute(
        select(func.min(links.c.url), *chosen.c[1:], func.min(records.c.title), func.count(distinct(records.c.id)))
        .select_from(chosen.join(links, links.c.target_id == chosen.c.id).join(records))
        .where(IS_CURRENT, *scope.conditions(links))
        .group_by(*chosen.c)
        .order_by(chosen.c.id)
    )
    return [TargetSummary(url, protocol, layer, Reason(reason), *rest) for url, protocol, layer, reason, *rest in rows]


def unverifiable_by_reason(connection: Connection, scope: Scope = EVERYTHING) -> list[tuple[Reason, int, str]]:
    """Each reason, with its count of targets and one of their URLs."""
    rows = connection.execute(
        select(targets.c.reason, func.count(), func.min(targets.c.url))
        .where(targets.c.health == Health.UNVERIFIABLE, IS_ACTIVE, *scope.of_targets())
        .group_by(targets.c.reason)
        .order_by(func.count().desc(), targets.c.reason)
    )
    return [(Reason(reason), count, url) for reason, count, url in rows]


def export_rows(
    database: Database, scope: Scope = EVERYTHING, now: datetime | None = None
) -> Iterator[tuple[Any, ...]]:
    """Each current link, as EXPORT_COLUMNS. It reads in chunks, so a slow reader holds no transaction open."""
    after = 0
    while True:
        with database.read() as connection:
            ids = select(records.c.id).where(records.c.id > after).order_by(records.c.id).limit(CHUNK).subquery()
            last = connection.scalar(select(func.max(ids.c.id)))
            if last is None:
                return
            rows = connection.execute(
                select_links(*_FIRST, *_LATER, "id", "record_id")
                .add_columns(MARKS_RECORD.label("marks"))
                .where(links.c.record_id.between(after + 1, last), records.c.id.between(after + 1, last), IS_CURRENT)
                .where(*scope.conditions(links))
                .order_by(links.c.record_id, links.c.id)
            ).all()
            findings = exported_findings(connection, now or datetime.now(UTC), [row.id for row in rows])
        marked = {row[-2] for row in rows if row[-1]}
        for row in rows:
            yield (*row[: len(_FIRST)], row[-2] in marked, *row[len(_FIRST) : -3], *findings[row.id])
        after = last
