"""The history of the share of downloads and services that work, for each source and publisher.

Only changes are stored, so the counts at any moment are the sums of the rows before it.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Column, Connection, ForeignKey, Integer, Table, Text, func, literal, or_, select, union_all

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.store.counts import distribution_counts
from linkhealth.store.database import CHUNK, AnyRow
from linkhealth.store.dialect import Id, UtcDateTime, insert_many, lock
from linkhealth.store.schema import links, metadata, transitions
from linkhealth.store.scope import Scope

share_changes = Table(
    "share_changes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("changed_at", UtcDateTime, nullable=False),
    Column("source_id", Id, ForeignKey("sources.id"), nullable=False),
    Column("publisher", Text),
    Column("working", Integer, nullable=False),
    Column("judged", Integer, nullable=False),  # neither unchecked nor unverifiable
)
_c = share_changes.c
_SUMS = (func.sum(_c.working).label("working"), func.sum(_c.judged).label("judged"))
_COLUMNS = ("changed_at", "source_id", "publisher", "working", "judged")


def record_shares(connection: Connection, now: datetime) -> None:
    """Store how the running totals differ from the sums of the changes so far."""
    lock(connection, "shares")
    both = union_all(
        select(*distribution_counts.c[_COLUMNS[1:]]), select(_c.source_id, _c.publisher, -_c.working, -_c.judged)
    ).subquery()
    group, working, judged = both.c["source_id", "publisher"], func.sum(both.c.working), func.sum(both.c.judged)
    changes = select(literal(now, UtcDateTime), *group, working, judged).group_by(*group)
    connection.execute(share_changes.insert().from_select(_COLUMNS, changes.having(or_(working != 0, judged != 0))))


def backfill_shares(connection: Connection) -> None:
    """Work out the changes from the transitions, for a database that has none yet."""
    if connection.scalar(select(_c.id).limit(1)):
        return
    history = (
        select(*links.c["id", "source_id", "publisher", "withdrawn_at"], *transitions.c["changed_at", "new_health"])
        .where(transitions.c.target_id == links.c.target_id, links.c.role.in_(DISTRIBUTION_ROLES), ~links.c.excluded)
        .where(or_(links.c.withdrawn_at.is_(None), transitions.c.changed_at < links.c.withdrawn_at))
        .order_by(links.c.id, transitions.c.id)
    )
    working: Counter[tuple[object, ...]] = Counter()
    judged: Counter[tuple[object, ...]] = Counter()
    for link, rows in groupby(connection.execute(history.execution_options(yield_per=CHUNK)), itemgetter(0, 1, 2, 3)):
        _, source_id, publisher, withdrawn_at = link
        steps = [row[4:] for row in rows] + ([(withdrawn_at, Health.UNCHECKED)] if withdrawn_at else [])
        worked = was_judged = False
        for at, health in steps:
            # Every time zone's day begins on a quarter of an hour.
            key = at.replace(minute=at.minute // 15 * 15, second=0, microsecond=0), source_id, publisher
            works, is_judged = health == Health.HEALTHY, health not in (Health.UNCHECKED, Health.UNVERIFIABLE)
            working[key] += works - worked
            judged[key] += is_judged - was_judged
            worked, was_judged = works, is_judged
    changed = [(*key, working[key], judged[key]) for key in working if working[key] or judged[key]]
    insert_many(connection, share_changes, [dict(zip(_COLUMNS, row, strict=True)) for row in changed])


def shares_before(connection: Connection, scope: Scope, moment: datetime) -> list[AnyRow]:
    """Rows of a source's id, a publisher, and its working and judged links."""
    group = _c["source_id", "publisher"]
    before = select(*group, *_SUMS).where(_c.changed_at < moment, *scope.conditions(share_changes))
    return list(connection.execute(before.group_by(*group)))


def changes_between(connection: Connection, scope: Scope, start: datetime, end: datetime) -> Sequence[AnyRow]:
    """Rows of a time, and the change in working and judged links then."""
    within = (_c.changed_at >= start, _c.changed_at < end, *scope.conditions(share_changes))
    return connection.execute(select(_c.changed_at, *_SUMS).where(*within).group_by(_c.changed_at)).all()


def first_verdict_at(connection: Connection) -> datetime | None:
    first = select(transitions.c.changed_at).order_by(transitions.c.id).limit(1)
    return connection.execute(first).scalar_one_or_none()
