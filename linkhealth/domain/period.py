"""A span of whole days in the configured time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Self

from linkhealth.errors import UsageError
from linkhealth.locale import gettext

_DAY = timedelta(days=1)
_YEARS = range(2000, 2200)
RECENT_DAYS = 30


@dataclass(frozen=True, slots=True)
class Period:
    """Both days are included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise UsageError(
                gettext(
                    "The period starts on %(first)s, which is after its end on %(last)s.",
                    first=self.first,
                    last=self.last,
                )
            )

    @classmethod
    def of(cls, first: date | None, last: date | None, today: date) -> Self:
        """Without a last day, the period ends today. Without a first, it is RECENT_DAYS long."""
        if wrong := [day for day in (first, last) if day and day.year not in _YEARS]:
            raise UsageError(
                gettext(
                    "%(day)s is not between the years %(first)s and %(last)s.",
                    day=str(wrong[0]),
                    first=str(_YEARS[0]),
                    last=str(_YEARS[-1]),
                )
            )
        last = last or today
        return cls(first or last - (RECENT_DAYS - 1) * _DAY, last)

    @classmethod
    def last_month(cls, today: date) -> Self:
        last = today.replace(day=1) - _DAY
        return cls(last.replace(day=1), last)

    def days(self) -> list[date]:
        return [self.first + n * _DAY for n in range((self.last - self.first).days + 1)]

    def start(self, zone: tzinfo) -> datetime:
        return datetime.combine(self.first, time(), zone).astimezone(UTC)

    def end(self, zone: tzinfo) -> datetime:
        """The first instant after the period."""
        return datetime.combine(self.last + _DAY, time(), zone).astimezone(UTC)
