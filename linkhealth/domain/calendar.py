"""Days as the crawl counts them: a day turns when the window opens, not at midnight."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

Clock = Callable[[], datetime]


@dataclass(frozen=True, slots=True)
class Calendar:
    """A day is a number: the ordinal of the local date on which its window opens."""

    opens: time
    closes: time
    zone: tzinfo

    def day(self, moment: datetime) -> int:
        day = moment.astimezone(self.zone).toordinal()
        while moment < self.opening(day):
            day -= 1
        return day

    def opening(self, day: int) -> datetime:
        return self._instant(day, self.opens)

    def closing(self, day: int) -> datetime:
        """A window that closes at or before its opening hour closes on the next date."""
        closing = self._instant(day + (self.closes <= self.opens), self.closes)
        # If the clocks skip the opening hour, the window opens that much later, and so it closes later too.
        opens = self.opening(day).astimezone(self.zone).replace(tzinfo=None)
        skipped = opens - datetime.combine(date.fromordinal(day), self.opens)
        return min(closing + skipped, self.opening(day + 1)) if skipped else closing

    def is_open(self, moment: datetime) -> bool:
        return moment < self.closing(self.day(moment))

    def tonight(self, moment: datetime) -> int:
        """The day of the window that is open, or else of the next to open."""
        return self.day(moment) + (not self.is_open(moment))

    def length(self, day: int) -> timedelta:
        return self.closing(day) - self.opening(day)

    def _instant(self, day: int, at: time) -> datetime:
        # In UTC, since Python subtracts two times of one zone by their wall clocks.
        return datetime.combine(date.fromordinal(day), at, self.zone).astimezone(UTC)
