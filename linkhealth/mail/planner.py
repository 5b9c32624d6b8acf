"""Sorts the links by custodian, and finds the digests that are due."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from linkhealth.domain.enums import IN_TROUBLE, Health
from linkhealth.mail.digests import Digest, DigestRule, RecipientState
from linkhealth.settings import Settings
from linkhealth.settings.mail import Mail
from linkhealth.store import outbox
from linkhealth.store.custodian_changes import custodian_changes
from linkhealth.store.custodians import CustodianDirectory
from linkhealth.store.decisions import BRIEF_ABSENCE
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.mail_links import corrected_targets, custodians_links, replacements_in_other_roles
from linkhealth.store.notifications import told_custodians, unsent_incident_messages, who_unsubscribed
from linkhealth.store.outbox import CHANNELS, Contents, OutboxEntry
from linkhealth.store.proposals import latest_proposals


class MailPlanner:
    """The state of mail at one moment: what is due, waiting, held or refused."""

    def __init__(self, connection: Connection, settings: Settings, mail: Mail, now: datetime) -> None:
        self.mail, self.now = mail, now
        self.rule = DigestRule(settings.calendar, mail.remind_after_days)
        self.directory = CustodianDirectory(settings)
        self.waiting = outbox.waiting(connection)
        self.last_sent = outbox.last_sent(connection)
        self.unsubscribed = who_unsubscribed(connection)
        self._told = told_custodians(connection)
        self._proposals = latest_proposals(connection)
        self._messages = unsent_incident_messages(connection)
        self._replacements = replacements_in_other_roles(connection, self.directory.roles)
        self._corrected = corrected_targets(connection)
        self._links: dict[str | None, list[LinkView]] = defaultdict(list)
        for link in filter(self._is_followed, custodians_links(connection, now, self.directory.roles)):
            for address in self._custodians_of(link):
                self._links[address].append(link)
        self._changes = custodian_changes(connection, now, self.directory.custodian_of)
        self._message_links = {
            address: self._theirs(connection, address, (key for message in messages for key in message.link_ids))
            for address, messages in self._messages.items()
        }
        due = (self._due_for(address) for address in self._subscribers())
        self.digests = {digest.address: digest for digest in due if digest}

    @property
    def without_custodian(self) -> int:
        return sum(link.health == Health.BROKEN and not link.is_handled(self.now) for link in self._links.get(None, ()))

    def recipient_state(self, address: str) -> RecipientState:
        return RecipientState(
            address,
            self._links.get(address, ()),
            self._told[address],
            self.last_sent.get(address),
            self._proposals[address],
            self._messages.get(address, ()),
            self._message_links.get(address, {}),
            self._changes.get(address, ()),
            self._corrected,
        )

    def contents_due(self) -> dict[str, Contents]:
        """The contents of each custodian's message, for the outbox. A message that is no longer needed has none."""
        unneeded = (message for message in self.waiting.values() if message.recipient not in CHANNELS)
        due = {message.recipient: Contents() for message in unneeded if not self._keeps(message)}
        return due | {address: digest.contents for address, digest in self.digests.items()}

    def obsolete_messages(self, connection: Connection) -> list[int]:
        """The ids of curators' messages whose links have all recovered or gone, or whose recipients want no mail."""

        def may_be_sent(link: LinkView, address: str) -> bool:
            may_return = not link.withdrawn_at or self.now - link.withdrawn_at < BRIEF_ABSENCE
            return may_return and link.health in IN_TROUBLE and self.directory.custodian_of(link) == address

        return [
            message.id
            for address, messages in self._messages.items()
            for message in messages
            if address in self.unsubscribed
            or not any(may_be_sent(link, address) for link in links_by_id(connection, self.now, message.link_ids))
        ]

    def is_cleared(self, address: str) -> bool:
        """Whether a curator has written or released the digest, or it may have arrived already."""
        digest, message = self.digests[address], self.waiting.get(address)
        return bool(digest.message or (message and message.clears(digest.contents)))

    def is_held(self, address: str) -> bool:
        return self.mail.hold and not self.is_cleared(address)

    def is_refused(self, address: str) -> bool:
        return address in self.waiting and self.waiting[address].refused

    def may_try(self, recipient: str) -> bool:
        message = self.waiting.get(recipient)
        if message and message.is_tried_daily:
            return self.rule.days_have_passed(1, message.attempted_at, self.now)
        return True

    def in_turn(self) -> Iterator[str]:
        """The recipients, longest waiting first. A recipient whose mail fails must not starve the rest.

        A recipient comes again if `note_sent` has found another digest due.
        """

        def turn(address: str) -> tuple[bool, int, datetime, str]:
            if message := self.waiting.get(address):
                return message.refused, message.attempts, message.queued_at, address
            return False, 0, self.now, address

        for address in sorted((to for to in self.digests if self.may_try(to) and not self.is_held(to)), key=turn):
            tried = None
            while (digest := self.digests.get(address)) and digest is not tried:
                tried = digest
                yield address

    def refreshed(self, connection: Connection, address: str) -> Digest | None:
        """The digest without what has recovered, or been snoozed or withdrawn, while others were being sent."""
        if who_unsubscribed(connection, [address]):
            return None
        state = self.recipient_state(address)
        links = list(self._theirs(connection, address, (link.id for link in state.links)).values())
        state = replace(state, links=links, message_links=self._theirs(connection, address, state.message_links))
        if ids := {change.link.id for change in state.changes}:
            state = replace(
                state, changes=custodian_changes(connection, self.now, self.directory.custodian_of, ids)[address]
            )
        planned = self.digests[address].contents
        digest = self.rule.digest(state, self.now, frozenset(planned.items))
        return digest if digest and digest.kind == planned.kind else None

    def note_sent(self, digest: Digest) -> None:
        told = {**self._told[digest.address], **digest.notices}
        self._told[digest.address] = {target_id: notice for target_id, notice in told.items() if notice}
        self.last_sent[digest.address] = self.now
        self.waiting.pop(digest.address, None)
        del self.digests[digest.address]
        if digest.message:  # curators may have written several, and each goes at once
            self._messages[digest.address].remove(digest.message)
            if following := self._due_for(digest.address):
                self.digests[digest.address] = following

    def to_check_first(self) -> list[int]:
        reachable = (self.recipient_state(address) for address in self._subscribers() if not self.is_refused(address))
        return sorted({target_id for state in reachable for target_id in self.rule.to_check_first(state, self.now)})

    def _theirs(self, connection: Connection, address: str, ids: Iterable[int]) -> dict[int, LinkView]:
        """Those of these links that are current, and that the custodian still answers for."""
        current = (link for link in links_by_id(connection, self.now, list(ids)) if not link.withdrawn_at)
        return {link.id: link for link in current if address in self._custodians_of(link)}

    def _custodians_of(self, link: LinkView) -> set[str | None]:
        """A correction that works is also news to the custodian of the host that the link has left."""
        old_hosts = self._corrected.get(link.id, {}).values() if link.health == Health.HEALTHY else ()
        return {self.directory.custodian_of(link, host) for host in (link.host, *old_hosts)}

    def _is_followed(self, link: LinkView) -> bool:
        """A curator's message tells of links in any role, and digests then follow those up, and their replacements."""
        custodian = self.directory.custodian_of(link) or ""
        is_told = link.target_id in self._told.get(custodian, ()) or (custodian, link.id) in self._replacements
        return is_told or self.directory.is_for_custodian(link)

    def _subscribers(self) -> list[str]:
        addresses = dict.fromkeys([*self._links, *self._message_links, *self._changes])
        return [address for address in addresses if address and address not in self.unsubscribed]

    def _due_for(self, address: str) -> Digest | None:
        state, message = self.recipient_state(address), self.waiting.get(address)
        whole = self.rule.digest(state, self.now)
        if message and message.is_cleared and whole and (not whole.message or whole.kind == message.kind):
            limited = self.rule.digest(state, self.now, message.limited_to)
            if limited and message.clears(limited.contents):
                return limited
        return whole

    def _keeps(self, message: OutboxEntry) -> bool:
        """A refusal is remembered between the weekly checks of long-broken links."""
        if not message.refused or message.recipient in self.unsubscribed:
            return False
        return any(
            link.health == Health.BROKEN and not link.decided for link in self.recipient_state(message.recipient).links
        )
