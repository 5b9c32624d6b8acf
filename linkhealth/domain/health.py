"""The health rule: how one check moves a target's standing."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.reasons import Reason

GAP_BETWEEN_FAILURES = timedelta(hours=12)
UNDETERMINED_DAYS_FORGIVEN = 3
_SLACK = timedelta(hours=8)  # a later night's check may come earlier in its night than the first did


@dataclass(frozen=True, slots=True)
class HealthState:
    """All that the rule remembers of a target."""

    health: Health = Health.UNCHECKED
    consecutive_failures: int = 0
    last_counted_at: datetime | None = None
    undetermined_days: int = 0
    last_ok_at: datetime | None = None
    last_checked_at: datetime | None = None
    first_counted_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class HealthRule:
    calendar: Calendar
    failing_after: int = 2
    broken_after: int = 3

    def advance(self, before: HealthState, outcome: Outcome, reason: Reason | None, now: datetime) -> HealthState:
        if outcome is Outcome.OK:
            return HealthState(Health.HEALTHY, last_ok_at=now, last_checked_at=now)
        if outcome is Outcome.UNDETERMINED:
            return self._bad_moment(before, reason, now)
        checked = replace(before, undetermined_days=0, last_checked_at=now)
        if outcome is Outcome.UNVERIFIABLE:
            return replace(checked, health=Health.UNVERIFIABLE)
        return self._failure(checked, now)

    def _failure(self, state: HealthState, now: datetime) -> HealthState:
        last = state.last_counted_at
        if last is None or (self._is_later_day(now, last) and now - last >= GAP_BETWEEN_FAILURES):
            state = replace(state, consecutive_failures=state.consecutive_failures + 1, last_counted_at=now)
        first, level = state.first_counted_at or now, self._level(state.consecutive_failures)
        is_early = now - first < timedelta(days=self.broken_after - 1) - _SLACK
        if level is Health.BROKEN and is_early and state.health is not Health.BROKEN:
            level = Health.FAILING
        return replace(state, health=level, first_counted_at=first)

    def _bad_moment(self, before: HealthState, reason: Reason | None, now: datetime) -> HealthState:
        first_today = before.last_checked_at is None or self._is_later_day(now, before.last_checked_at)
        state = replace(before, undetermined_days=before.undetermined_days + first_today, last_checked_at=now)
        unforgiven = state.undetermined_days - UNDETERMINED_DAYS_FORGIVEN
        if unforgiven <= 0:
            return state
        if reason is not Reason.THROTTLED:
            return self._failure(state, now)
        if state.health is Health.BROKEN:
            return state
        # Our own rate must mark no record, so it is shown but not counted.
        shown = self._level(max(unforgiven, state.consecutive_failures))
        return replace(state, health=Health.FAILING if shown is Health.BROKEN else shown)

    def _level(self, failures: int) -> Health:
        if failures >= self.broken_after:
            return Health.BROKEN
        return Health.FAILING if failures >= self.failing_after else Health.SUSPECT

    def _is_later_day(self, now: datetime, then: datetime) -> bool:
        return self.calendar.day(now) > self.calendar.day(then)
