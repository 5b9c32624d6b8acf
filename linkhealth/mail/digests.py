"""The rule of a custodian's digest: what goes in it, and when it goes. It does no I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.store.link_view import LinkView
from linkhealth.store.notifications import Notification

FRESH_FOR = timedelta(days=2)
MOST_REMINDERS = 2
_SLACK = timedelta(hours=4)  # a daily run starts at no exact time


@dataclass(frozen=True, slots=True)
class RecipientState:
    """One custodian's links that are or were broken, and what that custodian knows of them."""

    address: str
    links: Sequence[LinkView]
    told: Mapping[int, Notification]  # keyed by target id
    last_sent_at: datetime | None

    def open_notice(self, link: LinkView) -> Notification | None:
        """What the custodian was told of the link's current failure. None if the link has worked since."""
        notice = self.told.get(link.target_id)
        return notice if notice and notice.last_ok_at == link.last_ok_at else None

    def is_handed_over(self, link: LinkView) -> bool:
        return (notice := self.open_notice(link)) is not None and notice.reminders >= MOST_REMINDERS


@dataclass(slots=True)
class Digest:
    address: str
    new: list[LinkView] = field(default_factory=list)
    reminded: list[LinkView] = field(default_factory=list)
    recovered: list[LinkView] = field(default_factory=list)
    notices: dict[int, Notification | None] = field(default_factory=dict)  # stored once the digest is sent
    all_is_well: bool = True  # false while a link that curators have decided on is still broken

    @property
    def items(self) -> list[str]:
        return [str(target_id) for target_id in sorted(self.notices)]


@dataclass(frozen=True, slots=True)
class DigestRule:
    calendar: Calendar
    remind_after_days: int

    def digest(self, state: RecipientState, now: datetime, limited_to: Collection[str] | None = None) -> Digest | None:
        """The digest that is due now. A newly broken link makes one due, and brings reminders and recoveries."""
        if not self.days_have_passed(1, state.last_sent_at, now):
            return None
        digest, nothing_to_mend = Digest(state.address), True
        for link in state.links:
            notice = state.open_notice(link)
            is_well = link.health != Health.BROKEN and notice is None
            digest.all_is_well &= is_well
            nothing_to_mend &= is_well or link.decided
            if link.is_handled(now) or (limited_to is not None and str(link.target_id) not in limited_to):
                continue
            if link.health == Health.HEALTHY and link.target_id in state.told:
                digest.recovered.append(link)
                digest.notices[link.target_id] = None
            elif _is_their_fault(link) and _failed_lately(link, now) and self._is_to_be_told(notice, now):
                (digest.reminded if notice else digest.new).append(link)
                digest.notices[link.target_id] = Notification(
                    link.last_ok_at, now, notice.reminders + 1 if notice else 0
                )
        # Links that broke on different days must not bring reminders on as many days.
        time_to_remind = digest.reminded and self.days_have_passed(self.remind_after_days, state.last_sent_at, now)
        return digest if digest.new or time_to_remind or (digest.recovered and nothing_to_mend) else None

    def to_check_first(self, state: RecipientState, now: datetime) -> set[int]:
        """The targets that tomorrow's digest would hold, if only they had been checked lately.

        Long-broken links are checked weekly, each on a night of its own, and would trickle in over as many digests.
        """
        tomorrow = now + timedelta(days=1)
        time_to_remind = self.days_have_passed(self.remind_after_days, state.last_sent_at, tomorrow)
        return {
            link.target_id
            for link in state.links
            if _is_their_fault(link)
            and not (link.is_handled(tomorrow) or _failed_lately(link, tomorrow))
            and self._is_to_be_told(notice := state.open_notice(link), tomorrow)
            and (time_to_remind or notice is None)
        }

    def days_have_passed(self, days: int, since: datetime | None, now: datetime) -> bool:
        if since is None:
            return True
        return now - since >= timedelta(days) - _SLACK and self.calendar.day(now) - self.calendar.day(since) >= days

    def _is_to_be_told(self, notice: Notification | None, now: datetime) -> bool:
        if notice is None:
            return True
        return notice.reminders < MOST_REMINDERS and self.days_have_passed(self.remind_after_days, notice.told_at, now)


def _is_their_fault(link: LinkView) -> bool:
    """Whether the link is broken for a reason that its custodian can fix. Throttling is caused by our requests."""
    return link.health == Health.BROKEN and link.reason != Reason.THROTTLED


def _failed_lately(link: LinkView, now: datetime) -> bool:
    """Whether the link failed within FRESH_FOR. A transient error that was counted is a failure too."""
    failed_at = link.last_checked_at if link.outcome == Outcome.FAILED else link.last_counted_at
    return failed_at is not None and now - failed_at <= FRESH_FOR
