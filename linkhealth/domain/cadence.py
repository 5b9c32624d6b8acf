"""When a target is next due."""

from datetime import timedelta
from math import ceil
from zlib import crc32

from linkhealth.domain.enums import Outcome

PRIORITY = 0  # as a cadence: every night, whatever the health
LONG_BROKEN = timedelta(weeks=2)
LONG_BROKEN_CADENCE_DAYS = 7
CADENCES_BETWEEN_FETCHES = 4  # of a file that a listing vouches for
LEAST_SAMPLES = 20  # of a service's layers, on a night on which the service is visited


def days_between_checks(cadence_days: int, outcome: Outcome | None, rests: bool) -> int:
    """The one rule of how often a target is checked. The crawl, the plan and the badges all go by it.

    A broken target `rests` once it has been so for long, or while others of its group are tried for it.
    """
    if cadence_days == PRIORITY:
        return 1
    if outcome in (None, Outcome.OK, Outcome.UNVERIFIABLE):
        return cadence_days
    return LONG_BROKEN_CADENCE_DAYS if rests else 1


def next_due(
    today: int,
    url: str,
    cadence_days: int,
    outcome: Outcome,
    broken_for: timedelta,
    *,
    is_watched: bool = False,
    layer: str | None = None,
    layers: int = 1,
) -> int:
    """The day of the next check. The URL fixes the night, so that the load is even and a group is spread.

    A service's `layers` are spread too, over no more nights than they fill, as each night costs the capabilities.
    """
    every = days_between_checks(cadence_days, outcome, is_watched or broken_for >= LONG_BROKEN)
    nights = nights_of_service(layers, every)
    return _next_turn(today, url, every, crc32((layer or "").encode()) % nights * every // nights)


def next_fetch(today: int, url: str, cadence_days: int) -> int:
    """The day from which a listing no longer stands in for the file. It is one of the file's due days."""
    return _next_turn(today, url, max(cadence_days, 1) * CADENCES_BETWEEN_FETCHES)


def nights_of_service(layers: int, cadence_days: int) -> int:
    return max(min(layers // LEAST_SAMPLES, cadence_days), 1)


def nightly_samples(layers: int, cadence_days: int) -> int:
    """How many of a service's layers a night must sample, for all to have a turn within the cadence."""
    return max(ceil(layers / max(cadence_days, 1)), LEAST_SAMPLES)


def _next_turn(today: int, url: str, every: int, offset: int = 0) -> int:
    tomorrow = today + 1
    return tomorrow + (crc32(url.encode()) + offset - tomorrow) % every
