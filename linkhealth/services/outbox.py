"""What a curator can see of the outbox, and do with it."""

from collections.abc import Sequence
from typing import NamedTuple

from linkhealth.errors import UsageError
from linkhealth.mail.compose import Composer
from linkhealth.mail.messages import Message
from linkhealth.mail.planner import MailPlanner
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.settings.mail import clean_email
from linkhealth.store import outbox
from linkhealth.store.mail_links import links_of_targets
from linkhealth.store.notifications import Unsubscribed, who_unsubscribed
from linkhealth.store.outbox import CHANNELS, OutboxEntry

EVERYONE = "all"
PAGE_SIZE = 100
_SENT_SHOWN = 20


class Outbox(NamedTuple):
    waiting: list[tuple[OutboxEntry, bool]]  # each with whether it is held
    held: int
    next: int | None
    sent: list[OutboxEntry]
    unsubscribed: dict[str, Unsubscribed]


def overview(context: Context, after: int) -> Outbox:
    with context.database.read() as connection:
        waiting = [(entry, _is_held(context.settings, entry)) for entry in outbox.waiting(connection).values()]
        sent, unsubscribed = outbox.recently_sent(connection, _SENT_SHOWN), who_unsubscribed(connection)
    return Outbox(
        waiting[after : after + PAGE_SIZE],
        sum(is_held for _, is_held in waiting),
        after + PAGE_SIZE if after + PAGE_SIZE < len(waiting) else None,
        sent,
        unsubscribed,
    )


def waiting_message(context: Context, to: str) -> tuple[Message | None, bool]:
    """What would go of a custodian's waiting digest, and whether it is held."""
    address, settings, now = validate_email(to), context.settings, context.clock()
    with context.database.read() as connection:
        mail, entry = settings.mail, outbox.waiting(connection, address).get(address)
        if mail is None or entry is None:
            return None, False
        links = links_of_targets(connection, now, map(int, entry.items))
        digest = MailPlanner(connection, settings, mail, now, links).digests.get(address)
        message = Composer(connection, settings, mail, now).to_custodian(connection, digest) if digest else None
    return message, _is_held(settings, entry)


def hold_what_is_due(context: Context) -> None:
    """Bring the held digests in the outbox up to what a dry run shows."""
    database, settings, now = context.database, context.settings, context.clock()
    if settings.mail is None:
        return
    with database.read() as connection:
        planner = MailPlanner.of_all(connection, settings, settings.mail, now)
    held = {address: digest.items for address, digest in planner.digests.items() if planner.is_held(address)}
    with database.write() as connection:
        outbox.queue(connection, held, settings.mail.sender, now)


def release(context: Context, addresses: Sequence[str], who: str) -> int:
    """Let these custodians' held digests go, or EVERYONE's. Returns how many they are."""
    wanted = None if EVERYONE in addresses else [validate_email(address) for address in addresses]
    with context.database.write() as connection:
        for address in wanted or ():
            if not outbox.waiting(connection, address):
                raise UsageError(f"No digest is held for {address}, so nothing was released.")
        return outbox.release(connection, who, wanted)


def validate_email(text: str) -> str:
    if not (address := clean_email(text)):
        raise UsageError("Give one mail address, such as data@agency.example.")
    return address


def _is_held(settings: Settings, message: OutboxEntry) -> bool:
    return bool(settings.mail and settings.mail.hold) and message.recipient not in CHANNELS and not message.is_cleared
