"""The geometry of the charts. Widths are percentages, so that a chart stretches while its text does not."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from linkhealth.domain.enums import WORST_FIRST, Health, Outcome

_FEWEST_DAYS = 28


class Slice(NamedTuple):
    health: Health
    start: float
    size: float


class Column(NamedTuple):
    day: date
    counts: Mapping[Health, int]
    x: float
    slices: list[Slice]  # from the bottom up


class Trend(NamedTuple):
    columns: list[Column]
    width: float  # the width of one day
    top: int


class Day(NamedTuple):
    day: date
    outcome: Outcome | None  # the outcome of the day's last check
    reason: str | None


def stacked(counts: Mapping[Health, int], whole: int, least: float = 0) -> list[Slice]:
    """A stacked bar's slices, worst health first. `least` keeps a few broken links visible among a million."""
    sizes = {health: max(100 * counts[health] / whole, least) for health in WORST_FIRST if counts.get(health)}
    scale = min(1, 100 / (sum(sizes.values()) or 1))
    slices, start = [], 0.0
    for health, size in sizes.items():
        slices.append(Slice(health, round(start, 2), round(size * scale, 2)))
        start += size * scale
    return slices


def trend(counts: Mapping[date, Mapping[Health, int]], today: date) -> Trend:
    days = _span(list(counts), today)
    top = next(step for step in _round_numbers() if all(sum(day.values()) <= step for day in counts.values()))
    width = 100 / len(days)
    columns = [
        Column(day, counts.get(day, {}), round(n * width, 2), stacked(counts.get(day, {}), top))
        for n, day in enumerate(days)
    ]
    return Trend(columns, round(width, 2), top)


def day_by_day(outcomes: Sequence[tuple[datetime, Outcome, str | None]], today: date, zone: tzinfo) -> list[Day]:
    last = {at.astimezone(zone).date(): (outcome, reason) for at, outcome, reason in outcomes}
    return [Day(day, *last.get(day, (None, None))) for day in _span(list(last), today)]


def _span(known: list[date], today: date) -> list[date]:
    last = max([today, *known])  # a rehearsal leaves days in the future
    length = max(_FEWEST_DAYS, (last - min([last, *known])).days + 1)
    return [last - timedelta(days=back) for back in reversed(range(min(length, 366)))]


def _round_numbers() -> Iterator[int]:
    """The values that an axis may end at. Each is even, so that the middle gridline is a whole number."""
    yield from (2, 4, 6, 8)
    for power in range(12):
        yield from (step * 10**power for step in (10, 12, 16, 20, 30, 40, 50, 60, 80))
