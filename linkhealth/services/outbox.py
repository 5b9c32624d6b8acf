"""What a curator can see of the outbox, and do with it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import Field

from linkhealth.domain.actions import LONGEST_NOTE, validate_note
from linkhealth.domain.enums import IN_TROUBLE
from linkhealth.errors import NotFoundError, UsageError
from linkhealth.locale import gettext
from linkhealth.mail.compose import Composer
from linkhealth.mail.digests import DigestKind, version_of
from linkhealth.mail.messages import Attachment, MailMessage
from linkhealth.mail.planner import MailPlanner
from linkhealth.services.actions import NewNote, StrictModel, note_incident
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.settings.mail import Mail, clean_email
from linkhealth.store import outbox
from linkhealth.store.custodians import CustodianDirectory
from linkhealth.store.filters import LinkFilter, QueryText
from linkhealth.store.link_lists import link_ids
from linkhealth.store.link_view import links_by_id
from linkhealth.store.notifications import Unsubscribed, add_incident_message, who_unsubscribed
from linkhealth.store.outbox import CHANNELS, Contents, OutboxEntry

EVERYONE = "all"
PAGE_SIZE = 100
_SENT_SHOWN = 20


@dataclass(frozen=True, slots=True)
class OutboxItem:
    to: str  # a custodian's address, or a Channel
    kind: str | None  # a DigestKind, or the Channel again
    size: int  # links for a custodian, and events otherwise
    queued_at: datetime
    sent_at: datetime | None
    is_held: bool
    version: str
    released_by: str | None
    refused: bool
    error: str | None
    retry_at: datetime | None  # None if it goes with the next run


@dataclass(frozen=True, slots=True)
class Outbox:
    waiting: list[OutboxItem]
    held: int
    version: str  # of all the held digests
    next: int | None
    sent: list[OutboxItem]
    unsubscribed: dict[str, Unsubscribed]


@dataclass(frozen=True, slots=True)
class Preview:
    message: MailMessage
    is_held: bool
    version: str


@dataclass(frozen=True, slots=True)
class Released:
    released: int
    going: int  # the others were refused today, or are past the limit of one run


class NewIncidentMessage(StrictModel):
    cause: QueryText = Field(min_length=1, description="An incident's `cause`.")
    message: QueryText = Field("", description="The curator's own words.")


def overview(context: Context, after: int) -> Outbox:
    with context.database.read() as connection:
        entries, sent = outbox.waiting(connection), outbox.recently_sent(connection, _SENT_SHOWN)
        unsubscribed = who_unsubscribed(connection)
    waiting = [_item(context.settings, entry) for to, entry in entries.items() if to not in unsubscribed]
    held = {item.to: Contents(entries[item.to].items, item.kind) for item in waiting if item.is_held}
    return Outbox(
        waiting[after : after + PAGE_SIZE],
        len(held),
        version_of(held),
        after + PAGE_SIZE if after + PAGE_SIZE < len(waiting) else None,
        [_item(context.settings, entry) for entry in sent],
        unsubscribed,
    )


def preview(context: Context, to: str) -> Preview | None:
    """The digest that a custodian would get now. Sending plans and writes it with the same code."""
    address, settings, mail, now = validate_email(to), context.settings, _mail(context), context.clock()
    with context.database.read() as connection:
        planner = MailPlanner(connection, settings, mail, now)
        if (digest := planner.digests.get(address)) is None:
            return None
        message = Composer(connection, settings, mail, now).to_custodian(connection, digest)
    return Preview(message, planner.is_held(address), version_of({address: digest.contents}))


def attachment(context: Context, to: str) -> Attachment:
    if (shown := preview(context, to)) and shown.message.attachment:
        return shown.message.attachment
    raise NotFoundError(gettext("No digest with an attachment is waiting for that address."))


def release(context: Context, addresses: Sequence[str], who: str, shown: str | None = None) -> Released:
    """Release these custodians' held digests, or EVERYONE's. With `shown`, only if they still have that version."""
    mail, now = _mail(context), context.clock()
    with context.database.read() as connection:
        planner = MailPlanner(connection, context.settings, mail, now)
    held = {to: digest.contents for to, digest in planner.digests.items() if planner.is_held(to)}
    with context.database.write() as connection:  # whatever follows, the Mail page is then up to date
        uncleared = (to for to, entry in planner.waiting.items() if not entry.is_cleared and to not in CHANNELS)
        gone = {to: Contents() for to in uncleared if to not in planner.digests}
        outbox.queue(connection, held | gone, mail.sender, now)
    if EVERYONE not in addresses:
        wanted = [validate_email(address) for address in addresses]
        for address in wanted:
            if address in planner.unsubscribed:
                raise UsageError(gettext("%(address)s has unsubscribed, so nothing was released.", address=address))
            if address not in planner.digests:
                raise UsageError(
                    gettext("No digest is held for %(address)s, so nothing was released.", address=address)
                )
        held = {address: held[address] for address in wanted if address in held}
    if held and shown and shown != version_of(held):
        raise UsageError(gettext("The mail has changed since it was shown, so nothing was released. Read it again."))
    with context.database.write() as connection:
        outbox.release(connection, who, held, mail.sender, now)
    return Released(len(held), min(sum(map(planner.may_try, held)), mail.max_messages))


def write_to_custodians(context: Context, request: NewIncidentMessage, who: str) -> list[str]:
    """Queue a curator's message for each custodian of an incident, with their own links. Returns their addresses."""
    settings, now, text = context.settings, context.clock(), validate_note(request.message)
    _mail(context)
    directory, by_address = CustodianDirectory(settings), defaultdict(list)
    with context.database.read() as connection:
        ids = link_ids(connection, settings, now, LinkFilter(cause=request.cause))
        unsubscribed = who_unsubscribed(connection)
        for link in links_by_id(connection, now, ids):
            address = None if link.own else directory.custodian_of(link)
            if address and address not in unsubscribed and link.health in IN_TROUBLE and not link.withdrawn_at:
                by_address[address].append(link.id)
    if not by_address:
        raise UsageError(gettext("None of the incident's links has a custodian who gets our mail."))
    with context.database.write() as connection:
        for address, theirs in by_address.items():
            add_incident_message(connection, address, theirs, text, who)
    addresses = sorted(by_address)
    note_incident(context, NewNote(cause=request.cause, text=f"→ {', '.join(addresses)}: {text}"[:LONGEST_NOTE]), who)
    return addresses


def validate_email(text: str) -> str:
    if not (address := clean_email(text)):
        raise UsageError(gettext("Give one mail address, such as data@agency.example."))
    return address


def _mail(context: Context) -> Mail:
    if context.settings.mail is None:
        raise UsageError(gettext("The configuration has no [mail] section, so nothing is sent."))
    return context.settings.mail


def _item(settings: Settings, entry: OutboxEntry) -> OutboxItem:
    to, is_waiting = entry.recipient, entry.sent_at is None
    can_be_held = to not in CHANNELS and entry.kind != DigestKind.INCIDENT
    return OutboxItem(
        to=to,
        kind=to if to in CHANNELS else entry.kind,
        size=entry.size,
        queued_at=entry.queued_at,
        sent_at=entry.sent_at,
        is_held=bool(settings.mail and settings.mail.hold) and can_be_held and is_waiting and not entry.is_cleared,
        version=version_of({to: Contents(entry.items, entry.kind)}),
        released_by=entry.released_by,
        refused=entry.refused,
        error=entry.error,
        retry_at=entry.attempted_at + timedelta(days=1) if entry.is_tried_daily and entry.attempted_at else None,
    )
