"""What is done after each ingest and crawl."""

from datetime import datetime, timedelta

from linkhealth.settings import Settings
from linkhealth.store.checks import prune_checks
from linkhealth.store.database import Database
from linkhealth.store.trend import record_trend


def after_run(database: Database, settings: Settings, now: datetime) -> None:
    """Only what cannot wait. The server works out its own tallies, when it finds them stale."""
    prune_checks(database, now - timedelta(days=settings.health.keep_checks_days))
    record_trend(database, now.astimezone(settings.calendar.zone).date())
