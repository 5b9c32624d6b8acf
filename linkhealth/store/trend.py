"""How many links wanted attention on each day, as its last run left them."""

from datetime import date

from sqlalchemy import Column, Connection, Date, Integer, Table, Text, select

from linkhealth.domain.enums import Health
from linkhealth.store.database import Database
from linkhealth.store.dialect import insert_or_update, lock
from linkhealth.store.schema import metadata
from linkhealth.store.stats import health_totals

TRACKED = (Health.BROKEN, Health.FAILING, Health.SUSPECT, Health.UNVERIFIABLE)


trend = Table(
    "trend",
    metadata,
    Column("day", Date, primary_key=True),
    Column("health", Text, primary_key=True),
    Column("links", Integer, nullable=False),
)


def record_trend(database: Database, day: date) -> None:
    with database.write() as connection:
        lock(connection, "trend")
        counts = health_totals(connection).links
        insert_or_update(connection, trend, [{"day": day, "health": h, "links": counts.get(h, 0)} for h in TRACKED])


def trend_since(connection: Connection, first: date) -> dict[date, dict[Health, int]]:
    """The counts of each day from `first`. A day without a run is missing."""
    days: dict[date, dict[Health, int]] = {}
    for day, health, count in connection.execute(select(trend).where(trend.c.day >= first).order_by(trend.c.day)):
        days.setdefault(day, {})[Health(health)] = count
    return days
