"""What is done after each ingest and crawl."""

from datetime import datetime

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
        today = settings.calendar.day(trusted_time(connection, now))
    # By whole days, so that only a day's first run prunes, and a later check of one link does not wait for it.
    prune_checks(database, settings.calendar.opening(today - settings.health.keep_checks_days))
    update_downtimes(database, now)
    with database.write() as connection:
        record_shares(connection, now)
    record_trend(database, now.astimezone(settings.calendar.zone).date())
    watch_broken_groups(database, settings.calendar, now)
    with database.write() as connection:
        drop_empty_groups(connection)
