"""What is done after each ingest and crawl."""

from datetime import datetime, timedelta

from linkhealth.settings import Settings
from linkhealth.store.broken_groups import watch_broken_groups
from linkhealth.store.checks import prune_checks
from linkhealth.store.clock_jumps import trusted_time
from linkhealth.store.counts import drop_empty_groups
from linkhealth.store.database import Database
from linkhealth.store.downtimes import update_downtimes
from linkhealth.store.shares import record_shares
from linkhealth.store.trend import record_trend


def after_run(database: Database, settings: Settings, now: datetime) -> None:
    with database.read() as connection:
        trusted_now = trusted_time(connection, now)
    prune_checks(database, trusted_now - timedelta(days=settings.health.keep_checks_days))
    update_downtimes(database, now)
    with database.write() as connection:
        record_shares(connection, now)
    record_trend(database, now.astimezone(settings.calendar.zone).date())
    watch_broken_groups(database, settings.calendar, now)
    with database.write() as connection:
        drop_empty_groups(connection)
