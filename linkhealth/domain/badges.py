"""What the public is told: a few states, and the day on which a link last worked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum

from linkhealth.domain.cadence import days_between_checks
from linkhealth.domain.enums import Health, Outcome
from linkhealth.locale import N_, gettext


class PublicHealth(StrEnum):
    """A record shows the first of these states that one of its downloads or services has."""

    BROKEN = "broken"
    HEALTHY = "healthy"
    RESTRICTED = "restricted"
    UNVERIFIABLE = "unverifiable"
    UNCHECKED = "unchecked"

    @property
    def label(self) -> str:
        return gettext(self.value)


_LABELS = N_("broken"), N_("healthy"), N_("restricted"), N_("unverifiable"), N_("unchecked")  # for extraction


@dataclass(frozen=True, slots=True)
class Badge:
    health: PublicHealth = PublicHealth.UNCHECKED
    last_ok_at: datetime | None = None
    public_contact: str | None = None
    language: str | None = None  # of its source
    new_url: str | None = None
    archive_url: str | None = None

    @property
    def has_result(self) -> bool:
        return self.health is not PublicHealth.UNCHECKED or self.last_ok_at is not None

    def message(self, zone: tzinfo) -> str:
        day = self.last_ok_at.astimezone(zone).date() if self.last_ok_at else None
        worked = gettext("last worked %(day)s", day=day) if day else ""
        match self.health:
            case PublicHealth.UNVERIFIABLE:
                parts = [gettext("cannot be checked"), worked]
            case PublicHealth.RESTRICTED:
                parts = [gettext("restricted"), worked]
            case PublicHealth.UNCHECKED:
                parts = [gettext("not checked lately"), worked] if worked else [gettext("no result yet")]
            case _:
                parts = [worked or gettext("never seen working")]
        return "; ".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class BadgeInput:
    """What is known of one link."""

    health: Health
    own: bool
    cadence_days: int
    last_ok_at: datetime | None
    last_checked_at: datetime | None
    restricted: bool

    def badge(self, now: datetime) -> Badge:
        if self.own or self.last_checked_at is None:
            return Badge()
        if now - self.last_checked_at > timedelta(days=2 * self._longest_gap_days):
            return Badge(PublicHealth.UNCHECKED, self.last_ok_at)
        if self.health in (Health.BROKEN, Health.UNVERIFIABLE):
            return Badge(PublicHealth(self.health), self.last_ok_at)
        works = PublicHealth.RESTRICTED if self.restricted else PublicHealth.HEALTHY
        return Badge(works, self.last_ok_at) if self.last_ok_at else Badge()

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
    working = (PublicHealth.HEALTHY, PublicHealth.RESTRICTED)
    return combined([badge for badge in badges if badge.health in working] or badges)
