"""Finds folders that seem to have vanished. Their files each have a night, and would trickle in over a week."""

from collections import defaultdict
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.causes import Cause, CauseKind, shared_folder
from linkhealth.domain.enums import IN_TROUBLE, Health
from linkhealth.store.database import AnyRow
from linkhealth.store.schema import IS_ACTIVE, first_change_since_ok, targets, transitions

SEVERAL = 3
_LATELY = timedelta(weeks=1)


def rest_of_vanished_folders(connection: Connection, calendar: Calendar, now: datetime) -> list[int]:
    """The healthy targets of each folder in which several have stopped working since the last day that any worked."""
    found: list[int] = []
    for lost in _lately_lost(connection, now):
        rest = _healthy_in(connection, lost[0].host, shared_folder([target.url for target in lost]))
        worked = max((target.last_ok_at for target in rest), default=now)
        if sum(calendar.day(target.lost_at) > calendar.day(worked) for target in lost) >= SEVERAL:
            found += [target.id for target in rest]
    return found


def _lately_lost(connection: Connection, now: datetime) -> list[list[AnyRow]]:
    """Files that were healthy, where several share a cause."""
    lost_at = first_change_since_ok(transitions.c.old_health == Health.HEALTHY)
    rows = connection.execute(
        select(*targets.c["cause", "host", "url"], lost_at.label("lost_at")).where(
            targets.c.health.in_((Health.SUSPECT, *IN_TROUBLE)),
            targets.c.health_since > now - _LATELY,
            IS_ACTIVE,
        )
    )
    by_cause = defaultdict(list)
    for row in rows:
        if row.lost_at and Cause.parse(row.cause).kind is CauseKind.FOLDER:
            by_cause[row.cause].append(row)
    return [lost for lost in by_cause.values() if len(lost) >= SEVERAL]


def _healthy_in(connection: Connection, host: str, folder: str) -> list[AnyRow]:
    on_host = (targets.c.health + "" == Health.HEALTHY, targets.c.host == host)
    within = (IS_ACTIVE, func.substr(targets.c.url, 1, len(folder)) == folder)
    return list(connection.execute(select(*targets.c["id", "last_ok_at"]).where(*on_host, *within)))
