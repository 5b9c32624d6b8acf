"""The rule of a custodian's digest: what goes in it, and when it goes. It does no I/O."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import blake2b

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import IN_TROUBLE, Health, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.store.custodian_changes import CustodianChange
from linkhealth.store.link_view import LinkView
from linkhealth.store.notifications import IncidentMessage, Notification
from linkhealth.store.outbox import Contents
from linkhealth.store.proposals import OwnProposal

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
    proposals: Mapping[int, OwnProposal]  # keyed by link id
    messages: Sequence[IncidentMessage]
    message_links: Mapping[int, LinkView]  # by id, in any role
    changes: Sequence[CustodianChange]
    corrected: Mapping[int, Collection[int]]  # by link id, the targets it replaced

    def open_notice(self, link: LinkView) -> Notification | None:
        """What the custodian was told of the link's current failure. None if the link has worked since."""
        notice = self.told.get(link.target_id)
        return notice if notice and notice.last_ok_at == link.last_ok_at else None

    def awaits_curators(self, link: LinkView) -> bool:
        """Whether the custodian has proposed a new address, and has had no answer."""
        return link.id in self.proposals and not self.proposals[link.id].is_dismissed

    def links_of(self, message: IncidentMessage) -> list[LinkView]:
        """Those of a message's links that still do not work."""
        return [link for key in message.link_ids if (link := self.message_links.get(key)) and link.health in IN_TROUBLE]

    def broke_before_last_mail(self, link: LinkView) -> bool:
        return bool(link.health_since and self.last_sent_at and link.health_since <= self.last_sent_at)

    def is_handed_over(self, link: LinkView) -> bool:
        return (notice := self.open_notice(link)) is not None and notice.reminders >= MOST_REMINDERS


class DigestKind(StrEnum):
    """Each kind has a subject of its own. The values are public: the API gives them."""

    NEWLY_BROKEN = "newly_broken"
    REMINDER = "reminder"
    LAST_REMINDER = "last_reminder"
    WORKING_AGAIN = "working_again"
    ALL_IS_WELL = "all_is_well"
    INCIDENT = "incident"
    CHANGES = "changes"


@dataclass(slots=True)
class Digest:
    address: str
    new: list[LinkView] = field(default_factory=list)
    reminded: list[LinkView] = field(default_factory=list)
    recovered: list[LinkView] = field(default_factory=list)
    notices: dict[int, Notification | None] = field(default_factory=dict)  # stored once the digest is sent
    all_is_well: bool = True  # false while a link that curators have decided on is still broken
    message: IncidentMessage | None = None
    changes: list[CustodianChange] = field(default_factory=list)  # all are asked for, or all are retracted

    @property
    def is_last_reminder(self) -> bool:
        reminders = (notice.reminders for notice in self.notices.values() if notice and notice.reminders)
        return min(reminders, default=0) >= MOST_REMINDERS and not self.message

    @property
    def kind(self) -> DigestKind:
        if self.changes:
            return DigestKind.CHANGES
        if self.new:
            return DigestKind.INCIDENT if self.message else DigestKind.NEWLY_BROKEN
        if self.reminded:
            return DigestKind.LAST_REMINDER if self.is_last_reminder else DigestKind.REMINDER
        return DigestKind.ALL_IS_WELL if self.all_is_well else DigestKind.WORKING_AGAIN

    @property
    def contents(self) -> Contents:
        lists = {"new": self.new, "reminded": self.reminded, "recovered": self.recovered}
        items = [_item(news, link) for news, links in lists.items() for link in links]
        return Contents(sorted([*items, *map(_change_item, self.changes)]), self.kind)


@dataclass(frozen=True, slots=True)
class DigestRule:
    calendar: Calendar
    remind_after_days: int

    def digest(self, state: RecipientState, now: datetime, limited_to: Collection[str] | None = None) -> Digest | None:
        """The digest that is due now. A curator's own message goes at once, and all else once a day."""

        def may_tell(item: str) -> bool:
            return limited_to is None or item in limited_to

        for message in state.messages:
            if links := [link for link in state.links_of(message) if may_tell(_item("new", link))]:
                untold = (link for link in links if not state.open_notice(link))
                first = {link.target_id: Notification(link.last_ok_at, now, 0) for link in untold}
                return Digest(state.address, links, notices={**first}, message=message)
        if not self.days_have_passed(1, state.last_sent_at, now):
            return None
        changes = [change for change in state.changes if change.is_news and may_tell(_change_item(change))]
        if retractions := [change for change in changes if change.is_retracted]:
            return Digest(state.address, changes=retractions)
        of_links = self._of_links(state, now, may_tell)
        # Changes go first, unless a broken link has waited already. So daily changes and failures take turns.
        if changes and not (of_links and any(map(state.broke_before_last_mail, of_links.new))):
            return Digest(state.address, changes=changes)
        return of_links

    def _of_links(self, state: RecipientState, now: datetime, may_tell: Callable[[str], bool]) -> Digest | None:
        """A newly broken link makes a digest due, and brings reminders and recoveries."""
        digest = Digest(state.address)
        nothing_to_mend = all(change.is_retracted or change.link.health == Health.HEALTHY for change in state.changes)
        still_linked = {link.target_id for link in state.links}
        for link in state.links:
            notice = state.open_notice(link)
            is_well = link.health in (Health.HEALTHY, Health.UNVERIFIABLE) and notice is None
            digest.all_is_well &= is_well
            nothing_to_mend &= is_well or link.decided
            if link.is_handled(now):
                continue
            own_and_corrected = {link.target_id} | (set(state.corrected.get(link.id, ())) - still_linked)
            if link.health == Health.HEALTHY and (mended := [key for key in own_and_corrected if key in state.told]):
                if may_tell(_item("recovered", link)):
                    digest.recovered.append(link)
                    digest.notices |= dict.fromkeys(mended)
            elif (
                _is_their_fault(link)
                and _failed_lately(link, now)
                and self._is_to_be_told(notice, now)
                and not state.awaits_curators(link)
                and may_tell(_item("reminded" if notice else "new", link))
            ):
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
            and not (link.is_handled(tomorrow) or state.awaits_curators(link) or _failed_lately(link, tomorrow))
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


def version_of(digests: Mapping[str, Contents]) -> str:
    """A short hash of what these custodians would be told. It ties a release to what the curator was shown."""
    return blake2b(json.dumps(digests, sort_keys=True).encode(), digest_size=6).hexdigest()


def _item(news: str, link: LinkView) -> str:
    return f"{news} {link.id}"


def _change_item(change: CustodianChange) -> str:
    return f"{'retraction' if change.is_retracted else 'change'} {change.link.id} {change.action_id}"


def _is_their_fault(link: LinkView) -> bool:
    """Whether the link is broken for a reason that its custodian can fix. Throttling is caused by our requests."""
    return link.health == Health.BROKEN and link.reason != Reason.THROTTLED


def _failed_lately(link: LinkView, now: datetime) -> bool:
    """Whether the link failed within FRESH_FOR. A transient error that was counted is a failure too."""
    failed_at = link.last_checked_at if link.outcome == Outcome.FAILED else link.last_counted_at
    return failed_at is not None and now - failed_at <= FRESH_FOR
