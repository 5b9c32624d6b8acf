"""Keeps a clock that jumps ahead from doing lasting harm. The log of runs is the only witness of the true time.

A jump looks just like a long break in operation, until the clock comes back. So nothing is pruned on the strength of
one, and what was stored meanwhile is dated anew afterwards.
"""

import logging
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from linkhealth.settings import Settings
from linkhealth.store.availability import availability
from linkhealth.store.copying import all_tables
from linkhealth.store.database import Database
from linkhealth.store.dialect import UtcDateTime, database_time, lock
from linkhealth.store.hosts import hosts
from linkhealth.store.leases import leases
from linkhealth.store.schema import runs, targets
from linkhealth.store.trend import trend

LONG_BREAK = timedelta(days=14)  # between two runs; the time after one is trusted once as long again has passed
_LEAST_JUMP = timedelta(days=2)
_LEAST_JUMP_IN_REHEARSAL = timedelta(days=180)  # simulated days go back and forth on purpose
_DAY = timedelta(days=1)

log = logging.getLogger(__name__)


def trusted_time(connection: Connection, now: datetime) -> datetime:
    """The time, or that of the last run before a recent long break."""
    before = connection.scalar(select(func.max(runs.c.started_at)).where(runs.c.started_at < now - LONG_BREAK))
    after = connection.scalar(select(func.min(runs.c.started_at)).where(runs.c.started_at >= now - LONG_BREAK))
    return before if before and (after or now) - before > LONG_BREAK else now


def check_clock(database: Database, settings: Settings, now: datetime) -> None:
    """Warn of a clock that may be wrong, and undo the effects of one that was ahead and has come back."""
    with database.read() as connection:
        past = connection.scalar(select(func.max(runs.c.started_at)).where(runs.c.started_at <= now))
        ahead = select(func.min(runs.c.started_at), func.max(runs.c.started_at)).where(runs.c.started_at > now + _DAY)
        first, last = connection.execute(ahead).one()
    least_jump = _LEAST_JUMP_IN_REHEARSAL if settings.rehearsal else _LEAST_JUMP
    # A clock that lies within or before a long history is itself the wrong one, and must not overwrite that history.
    if first and first - now > least_jump and (past or last - first < LONG_BREAK):
        log.warning("The clock was ahead, at %s. What was stored then is now dated today.", first.date())
        with database.write() as connection:
            _bring_back(connection, settings, now, (first, last + _DAY))
        return
    if settings.rehearsal:
        return
    if last:
        log.warning("The clock seems to be behind: a run has been recorded on %s.", last.date())
    elif past and now - past > LONG_BREAK:
        log.warning("The last run was on %s. If that is not so long ago, correct this machine's clock.", past.date())


def _bring_back(connection: Connection, settings: Settings, now: datetime, span: tuple[datetime, datetime]) -> None:
    lock(connection, "clock")
    today = settings.calendar.day(now)
    was_checked = targets.update().where(targets.c.last_checked_at >= span[0])
    connection.execute(was_checked.values(due_day=today, fetch_due_day=today))
    connection.execute(hosts.update().where(hosts.c.paused_until >= span[0]).values(paused_until=None))
    was_visited = hosts.update().where(hosts.c.checked_day > today)
    connection.execute(was_visited.values(checked_day=today, trouble=None))
    connection.execute(hosts.update().where(hosts.c.ok_day > today).values(ok_day=today))
    for daily in (trend, availability):
        connection.execute(daily.delete().where(daily.c.day > (now + _DAY).date()))
    tomorrow = database_time(connection) + _DAY.total_seconds()
    connection.execute(leases.update().where(leases.c.not_before > tomorrow).values(not_before=None))
    connection.execute(runs.update().where(runs.c.heartbeat > tomorrow).values(heartbeat=None))
    for table in all_tables():
        for column in table.c:
            # A name in `_until` is a date that someone chose, which may rightly lie ahead.
            if isinstance(column.type, UtcDateTime) and column.name.endswith(("_at", "_since")):
                connection.execute(table.update().where(column.between(*span)).values({column: now}))
