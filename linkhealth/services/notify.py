"""Sends the mail that is due, or shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

from pydantic import SecretStr
from sqlalchemy import Connection

from linkhealth.domain.period import Period
from linkhealth.domain.text import counted
from linkhealth.errors import StoreError
from linkhealth.locale import language_tag, use_language
from linkhealth.mail.compose import Composer
from linkhealth.mail.digests import Digest, version_of
from linkhealth.mail.events import Event, current_events
from linkhealth.mail.messages import MailMessage
from linkhealth.mail.planner import MailPlanner
from linkhealth.mail.transport import NotSent, ServerUnusable, Smtp, post, trusted_authorities
from linkhealth.services.context import Context
from linkhealth.settings.mail import Mail
from linkhealth.store import leases, outbox
from linkhealth.store.custodian_changes import add_requests, forget_unconfirmed, note_told_of_changes
from linkhealth.store.notifications import (
    delete_incident_messages,
    note_told_curators,
    note_told_custodian,
    told_curators,
)
from linkhealth.store.outbox import Channel, Contents
from linkhealth.store.queue import bring_forward
from linkhealth.store.runs import RunKind, recorded_run

_MOST_BREAKS = 3  # each may have cost a time-out, and may mean a second copy
_MOST_PROBLEMS_NAMED = 3
_DRY_RUN_SETTINGS = Mail.model_construct(smtp_url=SecretStr("smtp://localhost"), sender="linkhealth@localhost")


@dataclass
class MailSummary:
    configured: bool = True  # without [mail], nothing is sent
    sent: int = 0  # messages, the curators' among them
    posted: int = 0  # events that went to the webhook
    held: int = 0
    waiting: int = 0  # for a later run: past the cap, refused, or the server failed
    without_custodian: int = 0  # broken downloads and services
    refusals: list[str] = field(default_factory=list)
    problem: str | None = None  # why it was only partly done
    # Only a dry run has these.
    messages: list[MailMessage] = field(default_factory=list)
    held_messages: list[MailMessage] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # of the held digests, by address
    payload: dict[str, object] | None = None
    dry_run: bool = False

    def __str__(self) -> str:
        if not self.configured:
            shown = " With one, the mail above would go." if self.messages else ""
            return f"The configuration has no [mail] section, so nothing is sent.{shown}"
        verb, number = ("Would send", len(self.messages)) if self.dry_run else ("Sent", self.sent)
        news = {
            f"Posted {counted(self.posted, 'event')} to the webhook.": self.posted,
            f"Held for a curator to release: {self.held:,}.": self.held,
            f"Left for a later run: {self.waiting:,}.": self.waiting,
            f"Broken links with no custodian: {self.without_custodian:,}.": self.without_custodian,
        }
        return " ".join([f"{verb} {counted(number, 'message')}.", *filter(news.get, news)])


def notify(context: Context, *, dry_run: bool = False, only_released: bool = False) -> MailSummary:
    """`only_released` sends the digests that a curator has released or written, and nothing else."""
    database, settings, clock = context.database, context.settings, context.clock
    with use_language(settings.language):
        if dry_run:
            return _Preview(context, settings.mail or _DRY_RUN_SETTINGS).show()
        if settings.mail is None:
            return MailSummary(configured=False)
        settings.keep_rehearsal_local(settings.mail.hosts)
        with recorded_run(database, RunKind.NOTIFY, clock) as run, leases.holding(database, run.id, leases.MAIL):
            summary = _Delivery(context, settings.mail, run.id).send(only_released)
            run.summary = {name: getattr(summary, name) for name in ("sent", "posted", "held", "waiting")}
            run.problem = summary.problem
        return summary


class _MailRun:
    """What sending and showing share, so that a dry run cannot drift from the real thing."""

    def __init__(self, context: Context, mail: Mail) -> None:
        database, settings, clock = context.database, context.settings, context.clock
        self.database, self.settings, self.mail, self.clock = database, settings, mail, clock
        with database.read() as connection:
            self.planner = MailPlanner(connection, settings, mail, clock())
            self.composer = Composer(connection, settings, mail, self.planner.now)
        self.summary = MailSummary(settings.mail is not None, without_custodian=self.planner.without_custodian)

    def news_for(self, channel: Channel) -> list[Event]:
        """The events to report. Call it after the custodians' mail, which causes some of them."""
        planner = self.planner
        if channel is Channel.WEBHOOK:
            is_open = self.mail.webhook_url is not None
        else:
            is_open = bool(self.mail.curators) and planner.rule.days_have_passed(
                1, planner.last_sent.get(channel), planner.now
            )
        if not is_open:
            return []
        with self.database.read() as connection:
            told = told_curators(connection, channel)
        news = [event for event in self._events if told.get(event.key) != event.episode]
        limited_to = (channel in planner.waiting and planner.waiting[channel].limited_to) or frozenset()
        return [event for event in news if event.key in limited_to] or news

    def report_due(self) -> tuple[str, MailMessage] | None:
        """Last month's report with its month, if the curators want it and have not had it."""
        if not (self.mail.monthly_report and self.mail.curators and self.planner.may_try(Channel.REPORT)):
            return None
        period = Period.last_month(self.planner.now.astimezone(self.settings.calendar.zone).date())
        month = f"{period.first:%Y-%m}"
        with self.database.read() as connection:
            if told_curators(connection, Channel.REPORT).get("month") == month:
                return None
            message = self.composer.report(connection, self.mail.curators, period)
        return (month, message) if message else None

    def count_the_rest(self) -> None:
        self.summary.held = sum(map(self.planner.is_held, self.planner.digests))
        self.summary.waiting += len(self.planner.digests) - self.summary.held

    @cached_property
    def _events(self) -> list[Event]:
        with self.database.read() as connection:
            return current_events(connection, self.settings, self.planner)


class _Preview(_MailRun):
    def show(self) -> MailSummary:
        planner, summary, most = self.planner, self.summary, self.mail.max_messages
        with self.database.read() as connection:
            for address in islice(planner.in_turn(), most):
                summary.messages.append(self.composer.to_custodian(connection, planner.digests[address]))
                planner.note_sent(planner.digests[address])
            for address in sorted(filter(planner.is_held, planner.digests))[:most]:
                summary.held_messages.append(self.composer.to_custodian(connection, planner.digests[address]))
                summary.versions[address] = version_of({address: planner.digests[address].contents})
            if self.mail.curators and planner.may_try(Channel.CURATORS) and (news := self.news_for(Channel.CURATORS)):
                summary.messages.append(self.composer.to_curators(connection, self.mail.curators, news))
            if news := self.news_for(Channel.WEBHOOK):
                summary.payload = self.composer.to_webhook(connection, news)
        if due := self.report_due():
            summary.messages.append(due[1])
        self.count_the_rest()
        summary.dry_run = True
        return summary


class _Delivery(_MailRun):
    def __init__(self, context: Context, mail: Mail, run_id: int) -> None:
        super().__init__(context, mail)
        self._run_id = run_id
        self._tls = trusted_authorities(self.settings, mail)
        self._smtp = Smtp(mail, self._tls)
        self._problems: list[str] = []
        self._breaks_left = _MOST_BREAKS

    def send(self, only_released: bool) -> MailSummary:
        planner = self.planner
        self._queue(planner.contents_due())
        with self.database.write() as connection:
            delete_incident_messages(connection, planner.obsolete_messages(connection))
        addresses = (to for to in planner.in_turn() if planner.is_cleared(to) or not only_released)
        with self._smtp:
            for address in islice(addresses, self.mail.max_messages):
                if self._breaks_left:
                    self._write_to_custodian(address)
            if not only_released:
                self._write_to_curators()
                self._send_report()
        if not only_released:
            self._call_webhook()
        with self.database.write() as connection:
            bring_forward(connection, planner.to_check_first(), self.settings.calendar.tonight(planner.now))
        self.count_the_rest()
        if self._problems:
            more = len(self._problems[_MOST_PROBLEMS_NAMED:])
            self.summary.problem = " ".join(self._problems[:_MOST_PROBLEMS_NAMED]) + (f" And {more} more." * bool(more))
        return self.summary

    def _write_to_custodian(self, address: str) -> None:
        with self.database.read() as connection:
            digest = self.planner.refreshed(connection, address)
            message = digest and self.composer.to_custodian(connection, digest)
        if not (digest and message):
            self._queue({address: Contents()})
            del self.planner.digests[address]
            return
        message_id = self.planner.waiting[address].message_id
        if digest.changes:  # before they go, as a change that may have arrived needs its retraction too
            with self.database.write() as connection:
                self._insist_on_lease(connection)
                add_requests(connection, address, digest.changes, message_id)
        if self._mail(address, message, digest.contents.items, partial(_note_sent, digest)):
            self.planner.note_sent(digest)
            if following := self.planner.digests.get(address):
                self._queue({address: following.contents})
        elif not self.planner.waiting[address].in_doubt:
            with self.database.write() as connection:
                forget_unconfirmed(connection, address, message_id)

    def _write_to_curators(self) -> None:
        channel = Channel.CURATORS
        news = self._queue_news(channel)
        if news and self.mail.curators and self._breaks_left and self.planner.may_try(channel):
            with self.database.read() as connection:
                message = self.composer.to_curators(connection, self.mail.curators, news)
            if self._mail(channel, message, _keys(news), partial(_note_told, channel, news)):
                return
        self.summary.waiting += bool(news)

    def _send_report(self) -> None:
        if self._breaks_left and (due := self.report_due()):
            channel, (month, message) = Channel.REPORT, due
            self._queue({channel: Contents([month])})
            sent = self._mail(channel, message, [month], lambda to: note_told_curators(to, channel, {"month": month}))
            self.summary.waiting += not sent

    def _call_webhook(self) -> None:
        channel = Channel.WEBHOOK
        if news := self._queue_news(channel):
            with self.database.read() as connection:
                payload = self.composer.to_webhook(connection, news)
            call = partial(post, self.mail, self._tls, payload, self.planner.waiting[channel].message_id)
            if failure := self._attempt(channel, _keys(news), call, partial(_note_told, channel, news)):
                self._problems.append(f"The webhook failed: {failure}.")
            else:
                self.summary.posted = len(news)

    def _mail(
        self, recipient: str, message: MailMessage, items: Sequence[str], remember: Callable[[Connection], None]
    ) -> bool:
        before = self.planner.waiting[recipient]
        email = message.as_message(self.mail, before.message_id, self.clock())
        with use_language(message.language):
            failure = self._attempt(recipient, items, partial(self._smtp.send, email, message.to), remember)
        if failure is None:
            self.summary.sent += 1
        elif isinstance(failure, ServerUnusable):
            self._problems.insert(0, f"{failure}.")
            self._breaks_left = 0
        elif failure.refused:
            self.summary.refusals.append(f"Mail to {message.to} was refused: {failure}.")
            if not before.refused:  # or one dead address would fail every run
                self._problems.append(self.summary.refusals[-1])
        else:
            self._problems.append(f"Mail to {message.to} did not go: {failure}.")
            self._breaks_left -= failure.broke
        return failure is None

    def _attempt(
        self, recipient: str, items: Sequence[str], transmit: Callable[[], None], remember: Callable[[Connection], None]
    ) -> NotSent | None:
        """That a message was sent, and what it told, are stored together, and only once it has been accepted."""
        message = self.planner.waiting[recipient]
        with self.database.write() as connection:
            self._insist_on_lease(connection)
            outbox.begin_attempt(connection, message, items, self.clock())
        try:
            transmit()
        except NotSent as failure:
            with self.database.write() as connection:
                if isinstance(failure, ServerUnusable):
                    outbox.cancel_attempt(connection, message, str(failure))
                else:
                    outbox.mark_not_sent(
                        connection, message, str(failure), refused=failure.refused, in_doubt=failure.in_doubt
                    )
                self.planner.waiting |= outbox.waiting(connection, recipient)
            return failure
        with self.database.write() as connection:
            outbox.mark_sent(connection, message, len(items), language_tag(), self.planner.now)
            remember(connection)
        return None

    def _insist_on_lease(self, connection: Connection) -> None:
        if not leases.still_holds(connection, self._run_id, leases.MAIL):
            raise StoreError("This process stalled, and another has taken over the sending of mail.")

    def _queue_news(self, channel: Channel) -> list[Event]:
        news = self.news_for(channel)
        self._queue({channel: Contents(_keys(news))})
        return news

    def _queue(self, due: dict[str, Contents]) -> None:
        with self.database.write() as connection:
            self._insist_on_lease(connection)
            outbox.queue(connection, due, self.mail.sender, self.planner.now)
            self.planner.waiting = outbox.waiting(connection)


def _keys(events: Sequence[Event]) -> list[str]:
    return sorted({event.key for event in events})


def _note_sent(digest: Digest, connection: Connection) -> None:
    note_told_of_changes(connection, digest.address, digest.changes)
    note_told_custodian(connection, digest.address, digest.notices)
    delete_incident_messages(connection, [digest.message.id] if digest.message else [])


def _note_told(channel: Channel, events: Sequence[Event], connection: Connection) -> None:
    note_told_curators(connection, channel, {event.key: event.episode for event in events})
