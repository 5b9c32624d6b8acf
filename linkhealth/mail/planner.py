"""Sorts the links by custodian, and finds the digests that are due."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial

from sqlalchemy import Connection

from linkhealth.domain.enums import Health
from linkhealth.mail.digests import Digest, DigestRule, RecipientState
from linkhealth.settings import Settings
from linkhealth.settings.custodians import responsible_for
from linkhealth.settings.mail import Mail
from linkhealth.store import outbox
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.mail_links import custodians_links
from linkhealth.store.notifications import told_custodians, who_unsubscribed
from linkhealth.store.outbox import CHANNELS, OutboxEntry

_MOST_TRIES_IN_DOUBT = 3


class CustodianDirectory:
    """Finds the email address of a link's custodian. Many links have the same contacts, so results are cached."""

    def __init__(self, settings: Settings) -> None:
        self._responsible = lru_cache(None)(partial(responsible_for, settings))

    def address(self, link: LinkView) -> str | None:
        clues = {"link_custodian": link.custodian, "record_contact": link.contact}
        return self._responsible(link.source, publisher=link.publisher, host=link.host, **clues).address


class MailPlanner:
    """The state of mail at one moment: what is due, waiting, held or refused."""

    def __init__(
        self, connection: Connection, settings: Settings, mail: Mail, now: datetime, links: Iterable[LinkView]
    ) -> None:
        self.mail, self.now = mail, now
        self.rule = DigestRule(settings.calendar, mail.remind_after_days)
        self.directory = CustodianDirectory(settings)
        self.waiting = outbox.waiting(connection)
        self.last_sent = outbox.last_sent(connection)
        self.unsubscribed = who_unsubscribed(connection)
        self._told = told_custodians(connection)
        self._links: dict[str | None, list[LinkView]] = defaultdict(list)
        for link in links:
            self._links[self.directory.address(link)].append(link)
        due = (self._due_for(address) for address in self._subscribers())
        self.digests = {digest.address: digest for digest in due if digest}

    @classmethod
    def of_all(cls, connection: Connection, settings: Settings, mail: Mail, now: datetime) -> "MailPlanner":
        return cls(connection, settings, mail, now, custodians_links(connection, now))

    @property
    def without_custodian(self) -> int:
        return sum(link.health == Health.BROKEN and not link.is_handled(self.now) for link in self._links.get(None, ()))

    def recipient_state(self, address: str) -> RecipientState:
        return RecipientState(address, self._links.get(address, ()), self._told[address], self.last_sent.get(address))

    def items_due(self) -> dict[str, list[str]]:
        """The items of each custodian's message, for the outbox. A message that is no longer needed has none."""
        unneeded = (message for message in self.waiting.values() if message.recipient not in CHANNELS)
        due: dict[str, list[str]] = {message.recipient: [] for message in unneeded if not self._keeps(message)}
        return due | {address: digest.items for address, digest in self.digests.items()}

    def is_held(self, address: str) -> bool:
        message = self.waiting.get(address)
        cleared = message and message.limited_to and message.limited_to.issuperset(self.digests[address].items)
        return self.mail.hold and not cleared

    def is_refused(self, address: str) -> bool:
        return address in self.waiting and self.waiting[address].refused

    def may_try(self, recipient: str) -> bool:
        """A message that was refused, or that may have arrived several times, is tried only once a day."""
        message = self.waiting.get(recipient)
        if message and (message.refused or (message.in_doubt and message.attempts >= _MOST_TRIES_IN_DOUBT)):
            return self.rule.days_have_passed(1, message.attempted_at, self.now)
        return True

    def in_turn(self) -> list[str]:
        """The recipients, longest waiting first. A recipient whose mail fails must not starve the rest."""

        def turn(address: str) -> tuple[bool, int, datetime, str]:
            if message := self.waiting.get(address):
                return message.refused, message.attempts, message.queued_at, address
            return False, 0, self.now, address

        return sorted((to for to in self.digests if self.may_try(to) and not self.is_held(to)), key=turn)

    def refreshed(self, connection: Connection, address: str) -> Digest | None:
        """The digest without what has recovered, or been snoozed or withdrawn, while others were being sent."""
        if who_unsubscribed(connection, [address]):
            return None
        case = self.recipient_state(address)
        links = links_by_id(connection, self.now, [link.id for link in case.links])
        case = replace(
            case, links=[link for link in links if not link.withdrawn_at and self.directory.address(link) == address]
        )
        return self.rule.digest(case, self.now, frozenset(self.digests[address].items))

    def note_sent(self, digest: Digest) -> None:
        told = {**self._told[digest.address], **digest.notices}
        self._told[digest.address] = {target_id: notice for target_id, notice in told.items() if notice}
        self.last_sent[digest.address] = self.now
        self.waiting.pop(digest.address, None)
        del self.digests[digest.address]

    def to_check_first(self) -> list[int]:
        reachable = (self.recipient_state(address) for address in self._subscribers() if not self.is_refused(address))
        return sorted({target_id for case in reachable for target_id in self.rule.to_check_first(case, self.now)})

    def _subscribers(self) -> list[str]:
        return [address for address in self._links if address and address not in self.unsubscribed]

    def _due_for(self, address: str) -> Digest | None:
        case, message = self.recipient_state(address), self.waiting.get(address)
        limited = message and message.is_cleared and self.rule.digest(case, self.now, message.limited_to)
        return limited or self.rule.digest(case, self.now)

    def _keeps(self, message: OutboxEntry) -> bool:
        """A refusal is remembered between the weekly checks of long-broken links."""
        if not message.refused or message.recipient in self.unsubscribed:
            return False
        return any(
            link.health == Health.BROKEN and not link.decided for link in self.recipient_state(message.recipient).links
        )
