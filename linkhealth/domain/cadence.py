"""When a target is next due."""

from datetime import timedelta
from zlib import crc32

from linkhealth.domain.enums import Outcome

PRIORITY = 0  # as a cadence: every night, whatever the health
LONG_BROKEN = timedelta(weeks=2)
LONG_BROKEN_CADENCE_DAYS = 7


def next_due(today: int, place: str, cadence_days: int, outcome: Outcome, broken_for: timedelta) -> int:
    """The day of the next check. `place` is the URL or endpoint: it fixes the night, so the load is even."""
    if cadence_days == PRIORITY:
        every = 1
    elif outcome in (Outcome.OK, Outcome.UNVERIFIABLE):
        every = cadence_days
    elif broken_for >= LONG_BROKEN:
        every = LONG_BROKEN_CADENCE_DAYS
    else:
        every = 1
    tomorrow = today + 1
    return tomorrow + (crc32(place.encode()) - tomorrow) % every
