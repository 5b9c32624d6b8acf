"""How many links wanted attention on each day, as its last run left them."""

from datetime import date

from sqlalchemy import Connection, func, select

from linkhealth.domain.enums import Health
from linkhealth.store.database import Database
from linkhealth.store.desk.schema import trend
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, links, targets

TRACKED = (Health.BROKEN, Health.FAILING, Health.SUSPECT, Health.UNVERIFIABLE)  # the few, and so cheap to count


def record_trend(database: Database, day: date) -> None:
    tracked = select(targets.c.health, func.count()).join_from(targets, links).where(targets.c.health.in_(TRACKED))
    with database.read() as connection:
        counts = dict(connection.execute(tracked.where(IS_ACTIVE, IS_CURRENT).group_by(targets.c.health)).all())
    with database.write() as connection:
        connection.execute(trend.delete().where(trend.c.day == day))
        connection.execute(trend.insert(), [{"day": day, "health": h, "links": counts.get(h, 0)} for h in TRACKED])


def trend_since(connection: Connection, first: date) -> dict[date, dict[Health, int]]:
    """A day without a run is missing."""
    days: dict[date, dict[Health, int]] = {}
    for day, health, count in connection.execute(select(trend).where(trend.c.day >= first).order_by(trend.c.day)):
        days.setdefault(day, {})[Health(health)] = count
    return days
