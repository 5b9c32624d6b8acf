"""What the public is told: four states, and the day on which a link last worked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum

from linkhealth.domain.cadence import days_between_checks
from linkhealth.domain.enums import Health, Outcome


class PublicHealth(StrEnum):
    """A record shows the first of these states that one of its downloads or services has."""

    BROKEN = "broken"
    HEALTHY = "healthy"
    UNVERIFIABLE = "unverifiable"
    UNCHECKED = "unchecked"


@dataclass(frozen=True, slots=True)
class Badge:
    health: PublicHealth = PublicHealth.UNCHECKED
    last_ok_at: datetime | None = None
    public_contact: str | None = None

    @property
    def has_result(self) -> bool:
        return self.health is not PublicHealth.UNCHECKED or self.last_ok_at is not None

    def message(self, zone: tzinfo) -> str:
        worked = self.last_ok_at and f"last worked {self.last_ok_at.astimezone(zone):%Y-%m-%d}"
        if self.health is PublicHealth.UNVERIFIABLE:
            return f"cannot be checked; {worked}" if worked else "cannot be checked"
        return worked or ("never seen working" if self.health is PublicHealth.BROKEN else "no result yet")


@dataclass(frozen=True, slots=True)
class BadgeInput:
    """What is known of one link."""

    health: Health
    own: bool
    cadence_days: int
    last_ok_at: datetime | None
    last_checked_at: datetime | None

    def badge(self, now: datetime) -> Badge:
        if self.own or self.last_checked_at is None:
            return Badge()
        if now - self.last_checked_at > timedelta(days=2 * self._longest_gap_days):
            return Badge(PublicHealth.UNCHECKED, self.last_ok_at)
        if self.health in (Health.BROKEN, Health.UNVERIFIABLE):
            return Badge(PublicHealth(self.health), self.last_ok_at)
        return Badge(PublicHealth.HEALTHY, self.last_ok_at) if self.last_ok_at else Badge()

    @property
    def _longest_gap_days(self) -> int:
        outcomes = (Outcome.OK, Outcome.FAILED)
        return max(days_between_checks(self.cadence_days, last, self.health is Health.BROKEN) for last in outcomes)


def combined(badges: Sequence[Badge]) -> Badge:
    """The first state that any of the badges has, with the oldest good date in that state."""
    for health in PublicHealth:
        if alike := [badge for badge in badges if badge.health is health]:
            return replace(alike[0], last_ok_at=min(filter(None, (badge.last_ok_at for badge in alike)), default=None))
    return Badge()


def of_endpoint(badges: Sequence[Badge]) -> Badge:
    """An address that is given for several layers works if any of them does."""
    return combined([badge for badge in badges if badge.health is PublicHealth.HEALTHY] or badges)
