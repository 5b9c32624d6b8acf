"""What a custodian can see and do on their own page. Each step goes through `_own_links`, and so no further."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from linkhealth.domain.enums import WORST_FIRST, Health
from linkhealth.errors import UsageError
from linkhealth.locale import gettext
from linkhealth.mail.tokens import Tokens
from linkhealth.mail.views import ShownLink, Viewer, by_incident
from linkhealth.services.context import Context
from linkhealth.store import notifications
from linkhealth.store.check_requests import Requested, request_checks
from linkhealth.store.custodian_changes import custodian_changes
from linkhealth.store.custodians import CustodianDirectory
from linkhealth.store.link_view import LinkView
from linkhealth.store.mail_links import links_told_to
from linkhealth.store.outbox import last_language, replace_signing_key, signing_key
from linkhealth.store.proposals import propose_url

PAGE_SIZE = 50


class OwnLink(NamedTuple):
    id: int
    link: ShownLink
    checked_at: datetime | None
    is_being_checked: bool


class OwnPage(NamedTuple):
    total: int
    broken: int
    failing: int  # but not broken yet
    unverifiable: int  # or not checked yet
    with_curators: int  # not working, and not shown
    entries: list[OwnLink]
    next: int | None


def own_page(context: Context, address: str, after: int) -> OwnPage:
    own, now, zone = _own_links(context, address), context.clock(), context.settings.calendar.zone
    links = [link for group in by_incident(_shown(own, now)) for link in group]
    links.sort(key=lambda link: WORST_FIRST.index(link.health))
    some = links[after : after + PAGE_SIZE]
    with context.database.read() as connection:
        viewer = Viewer(connection, zone, some, address)
    count = Counter(link.health for link in links)
    return OwnPage(
        len(links),
        count[Health.BROKEN],
        count[Health.FAILING] + count[Health.SUSPECT],
        count[Health.UNVERIFIABLE] + count[Health.UNCHECKED],
        sum(link.health != Health.HEALTHY and link.is_handled(now) for link in own),
        [
            OwnLink(
                link.id,
                viewer.link(link),
                link.last_checked_at and link.last_checked_at.astimezone(zone),
                link.check_requested,
            )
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


def language(context: Context, address: str) -> str | None:
    """A custodian's pages are in the language of their last mail."""
    with context.database.read() as connection:
        return last_language(connection, address)


def propose(context: Context, address: str, link_id: int, url: str, note: str) -> None:
    (link,) = _chosen(context, address, link_id)
    with context.database.write() as connection:
        propose_url(connection, link.id, url, address, context.clock(), note)


def tokens(context: Context) -> Tokens:
    with context.database.read() as connection:
        return Tokens(signing_key(connection))


def revoke_tokens(context: Context) -> None:
    """End every page link and unsubscribe link that has been mailed."""
    with context.database.write() as connection:
        replace_signing_key(connection)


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
        raise UsageError(gettext("That link is no longer on your page. Reload the page to see those that are."))
    return links


def _own_links(context: Context, address: str) -> list[LinkView]:
    """The links that a custodian has been told of and still answers for. Two custodians' links may share a target."""
    directory, now = CustodianDirectory(context.settings), context.clock()
    with context.database.read() as connection:
        links = {link.id: link for link in links_told_to(connection, now, directory.roles, address)}
        changes = custodian_changes(connection, now, directory.custodian_of)[address]
    standing = (change for change in changes if not change.is_retracted)
    for change in standing:  # the curators have decided on these, but it is still for the custodian to act
        if change.link.id in links or (not change.is_news and change.link.health != Health.HEALTHY):
            links[change.link.id] = replace(change.link, decided=False)
    return [link for link in links.values() if directory.custodian_of(link) == address]


def _shown(links: list[LinkView], now: datetime) -> list[LinkView]:
    return [link for link in links if not link.is_handled(now)]
