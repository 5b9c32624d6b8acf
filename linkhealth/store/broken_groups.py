"""Keeps watch on broken groups: a few members are tried each night in turn, and the rest weekly."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from linkhealth.domain.cadence import PRIORITY, next_due
from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.groups import FEW, groups_of
from linkhealth.store.database import AnyRow, Database, chunked
from linkhealth.store.dialect import lock_rows
from linkhealth.store.schema import IS_ACTIVE, targets


def watch_broken_groups(database: Database, calendar: Calendar, now: datetime) -> None:
    with database.read() as connection:
        changes = list(_changes(connection, calendar, calendar.day(now)))
    # A target that has been checked or brought forward meanwhile is left alone.
    unchanged = targets.c.due_day == bindparam("old_day"), targets.c.health == Health.BROKEN
    update = targets.update().where(targets.c.id == bindparam("target"), *unchanged)
    for some in chunked(changes):
        with database.write() as connection:
            lock_rows(connection, targets, [change["target"] for change in some])
            connection.execute(update, some)


def _changes(connection: Connection, calendar: Calendar, today: int) -> Iterator[dict[str, int]]:
    for members in _groups(connection, calendar):
        is_group = len(members) > FEW
        members.sort(key=lambda row: (row.last_checked_at, row.id))
        for turn, row in enumerate(members):
            day = row.due_day
            if is_group and not row.watched and day > today:
                day = next_due(today, row.url, row.cadence_days, Outcome.FAILED, timedelta(), is_watched=True)
            if is_group and turn < FEW:
                day = min(day, today + 1)
            if (is_group, day) != (row.watched, row.due_day):
                yield {"target": row.id, "old_day": row.due_day, "watched": is_group, "due_day": day}


def _groups(connection: Connection, calendar: Calendar) -> list[list[AnyRow]]:
    """The broken targets by folder or workspace. Where each has a folder to itself, by the host and day of breaking."""
    columns = ("id", "host", "url", "layer", "job", "health_since", "last_checked_at", "due_day", "watched")
    query = select(*targets.c[*columns, "cadence_days"]).where(targets.c.health == Health.BROKEN, IS_ACTIVE)
    narrow, wide = defaultdict(list), defaultdict(list)
    for row in connection.execute(query.where(targets.c.cadence_days != PRIORITY, targets.c.host != "")):
        narrow[groups_of(row.url, row.layer, row.job)[0]].append(row)
    for members in narrow.values():
        for row in members if len(members) <= FEW else ():
            wide[row.host, row.health_since and calendar.day(row.health_since)].append(row)
    return [*(members for members in narrow.values() if len(members) > FEW), *wide.values()]
