"""What a custodian can see and do on their own page. Each step goes through `_own_links`, and so no further."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.mail.planner import CustodianDirectory
from linkhealth.mail.views import ShownLink, Viewer, by_incident
from linkhealth.settings import Settings
from linkhealth.store.check_requests import Requested, request_checks
from linkhealth.store.database import Database
from linkhealth.store.mail.links import LinkState, last_faults, links_of_targets
from linkhealth.store.notifications import told_custodians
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


def own_page(connection: Connection, settings: Settings, address: str, after: int, now: datetime) -> OwnPage:
    own = _own_links(connection, settings, address)
    links = [link for group in by_incident(_shown(own, now)) for link in group]
    links.sort(key=lambda link: _SHOWN.index(Health(link.health)))
    some = links[after : after + PAGE_SIZE]
    viewer = Viewer(settings.calendar.zone, last_faults(connection, (link.target_id for link in some)))
    proposals = open_proposals(connection, count_proposals(connection))
    proposed = {proposal.link_id: proposal.url for proposal in proposals if proposal.proposed_by == address}
    return OwnPage(
        len(links),
        sum(link.health == Health.BROKEN for link in links),
        sum(link.health == Health.UNVERIFIABLE for link in links),
        sum(link.health != Health.HEALTHY and link.is_handled(now) for link in own),
        [
            Entry(link.id, viewer.link(link), link.last_checked_at, link.requested, proposed.get(link.id))
            for link in some
        ],
        after + PAGE_SIZE if after + PAGE_SIZE < len(links) else None,
    )


def ask_for_checks(
    database: Database, settings: Settings, address: str, link_id: int | None, now: datetime
) -> Requested:
    """Of one link, or of all that are not known to work."""
    links = _chosen(database, settings, address, link_id, now)
    targets = sorted({link.target_id for link in links if link_id is not None or link.health != Health.HEALTHY})
    with database.write() as connection:
        return request_checks(connection, targets, now)


def propose(
    database: Database, settings: Settings, address: str, link_id: int, url: str, note: str, now: datetime
) -> None:
    (link,) = _chosen(database, settings, address, link_id, now)
    with database.write() as connection:
        propose_url(connection, link.id, url, address, now, note)


def _chosen(
    database: Database, settings: Settings, address: str, link_id: int | None, now: datetime
) -> list[LinkState]:
    with database.read() as connection:
        links = [link for link in _shown(_own_links(connection, settings, address), now) if link_id in (None, link.id)]
    if not links:
        raise UsageError("That link is no longer on your page. Reload the page to see those that are.")
    return links


def _own_links(connection: Connection, settings: Settings, address: str) -> list[LinkState]:
    """Those that they have been told of and still answer for. Two custodians' links may share a target."""
    directory = CustodianDirectory(settings)
    return [
        link
        for link in links_of_targets(connection, told_custodians(connection, address)[address])
        if directory.address(link) == address
    ]


def _shown(links: list[LinkState], now: datetime) -> list[LinkState]:
    return [link for link in links if link.health in _SHOWN and not link.is_handled(now)]
