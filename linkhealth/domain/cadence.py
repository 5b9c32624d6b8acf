"""When a target is next due."""

from datetime import timedelta
from zlib import crc32

from linkhealth.domain.enums import Outcome

PRIORITY = 0  # as a cadence: every night, whatever the health
LONG_BROKEN = timedelta(weeks=2)
LONG_BROKEN_CADENCE_DAYS = 7


def days_between_checks(cadence_days: int, outcome: Outcome | None, is_long_broken: bool) -> int:
    """The one rule of how often a target is checked. The crawl, the plan and the badges all go by it."""
    if cadence_days == PRIORITY:
        return 1
    if outcome in (None, Outcome.OK, Outcome.UNVERIFIABLE):
        return cadence_days
    return LONG_BROKEN_CADENCE_DAYS if is_long_broken else 1


def next_due(today: int, url: str, cadence_days: int, outcome: Outcome, broken_for: timedelta) -> int:
    """The day of the next check. The URL or endpoint fixes the night, so that the load is even."""
    tomorrow, every = today + 1, days_between_checks(cadence_days, outcome, broken_for >= LONG_BROKEN)
    return tomorrow + (crc32(url.encode()) - tomorrow) % every
