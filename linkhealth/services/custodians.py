"""What a custodian can see and do on their own page. Each step goes through `_own_links`, and so no further."""

from datetime import datetime
from typing import NamedTuple

from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.mail.planner import CustodianDirectory
from linkhealth.mail.tokens import Tokens
from linkhealth.mail.views import ShownLink, Viewer, by_incident
from linkhealth.services.context import Context
from linkhealth.store import notifications
from linkhealth.store.check_requests import Requested, request_checks
from linkhealth.store.history import last_faults
from linkhealth.store.link_view import LinkView
from linkhealth.store.mail_links import links_of_targets
from linkhealth.store.notifications import told_custodians
from linkhealth.store.outbox import signing_key
from linkhealth.store.proposals import count_proposals, open_proposals, propose_url

PAGE_SIZE = 50
_SHOWN = (Health.BROKEN, Health.UNVERIFIABLE, Health.HEALTHY)  # in this order


class Entry(NamedTuple):
    id: int
    link: ShownLink
    checked_at: datetime | None
    is_being_checked: bool
    proposed: str | None


class OwnPage(NamedTuple):
    total: int
    broken: int
    unverifiable: int
    with_curators: int  # not working, and not shown
    entries: list[Entry]
    next: int | None


def own_page(context: Context, address: str, after: int) -> OwnPage:
    own, now = _own_links(context, address), context.clock()
    links = [link for group in by_incident(_shown(own, now)) for link in group]
    links.sort(key=lambda link: _SHOWN.index(link.health))
    some = links[after : after + PAGE_SIZE]
    with context.database.read() as connection:
        viewer = Viewer(context.settings.calendar.zone, last_faults(connection, (link.target_id for link in some)))
        proposals = open_proposals(connection, count_proposals(connection))
    proposed = {proposal.link_id: proposal.url for proposal in proposals if proposal.proposed_by == address}
    return OwnPage(
        len(links),
        sum(link.health == Health.BROKEN for link in links),
        sum(link.health == Health.UNVERIFIABLE for link in links),
        sum(link.health != Health.HEALTHY and link.is_handled(now) for link in own),
        [
            Entry(link.id, viewer.link(link), link.last_checked_at, link.check_requested, proposed.get(link.id))
            for link in some
        ],
        after + PAGE_SIZE if after + PAGE_SIZE < len(links) else None,
    )


def ask_for_checks(context: Context, address: str, link_id: int | None) -> Requested:
    """Request a check of one link, or of all that are not known to work."""
    links = _chosen(context, address, link_id)
    targets = sorted({link.target_id for link in links if link_id is not None or link.health != Health.HEALTHY})
    with context.database.write() as connection:
        return request_checks(connection, targets, context.clock())


def propose(context: Context, address: str, link_id: int, url: str, note: str) -> None:
    (link,) = _chosen(context, address, link_id)
    with context.database.write() as connection:
        propose_url(connection, link.id, url, address, context.clock(), note)


def tokens(context: Context) -> Tokens:
    with context.database.read() as connection:
        return Tokens(signing_key(connection))


def has_unsubscribed(context: Context, address: str) -> bool:
    with context.database.read() as connection:
        return bool(notifications.who_unsubscribed(connection, [address]))


def unsubscribe(context: Context, address: str, curator: str | None = None) -> None:
    with context.database.write() as connection:
        notifications.unsubscribe(connection, address, context.clock(), curator)


def resubscribe(context: Context, address: str) -> None:
    with context.database.write() as connection:
        notifications.resubscribe(connection, address)


def _chosen(context: Context, address: str, link_id: int | None) -> list[LinkView]:
    links = [link for link in _shown(_own_links(context, address), context.clock()) if link_id in (None, link.id)]
    if not links:
        raise UsageError("That link is no longer on your page. Reload the page to see those that are.")
    return links


def _own_links(context: Context, address: str) -> list[LinkView]:
    """The links that a custodian has been told of and still answers for. Two custodians' links may share a target."""
    directory = CustodianDirectory(context.settings)
    with context.database.read() as connection:
        links = links_of_targets(connection, context.clock(), told_custodians(connection, address)[address])
    return [link for link in links if directory.address(link) == address]


def _shown(links: list[LinkView], now: datetime) -> list[LinkView]:
    return [link for link in links if link.health in _SHOWN and not link.is_handled(now)]
