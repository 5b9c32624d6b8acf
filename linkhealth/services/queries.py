"""What the pages and the API both show, gathered from the store."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from fastapi import HTTPException
from pydantic import Field

from linkhealth.domain.enums import Health
from linkhealth.store.actions import Action, actions_on
from linkhealth.store.checks import Check, recent_checks
from linkhealth.store.desk import rows, tallies
from linkhealth.store.desk.filters import LinkFilter, View, Words
from linkhealth.store.desk.freshness import Part, known_absent
from linkhealth.store.desk.listing import FEW, LinkPage, Sort, list_links
from linkhealth.store.desk.tallies import Facet, Tally
from linkhealth.store.incidents import Incident
from linkhealth.store.incidents import incidents as count_incidents
from linkhealth.store.proposals import Proposal, count_proposals, open_proposals
from linkhealth.store.quality import Quality
from linkhealth.store.status import Status, status
from linkhealth.store.trend import trend_since
from linkhealth.web.dependencies import Site

PAGE = 50
TREND_DAYS = 90
_AT_A_GLANCE = 8


class LinkQuery(LinkFilter):
    sort: Sort = Field(default=Sort.ROLE, description="The order within each health. The worst health comes first.")
    after: Words | None = Field(default=None, description="The `next` of the page before.")
    limit: int = Field(default=PAGE, ge=1, le=500)


@dataclass(frozen=True)
class Overview:
    counted_at: datetime | None
    is_fresh: bool
    records: int
    marked_records: int
    links: Tally
    sources: list[Tally]
    roles: list[Tally]
    worst_publishers: list[Tally]
    record_quality: list[Quality]
    waiting: dict[str, int]  # incidents, proposals, and the links of each view
    trend: dict[date, dict[Health, int]]
    is_crawling: bool
    status: Status


@dataclass(frozen=True)
class LinkStory:
    link: rows.LinkRow
    checks: list[Check]  # newest first
    changes_of_health: list[rows.Change]
    actions: list[tuple[Action, str | None]]
    proposals: list[Proposal]
    same_target: list[rows.LinkRow]


def overview(site: Site) -> Overview:
    health, waiting, now = site.keeper.latest(Part.HEALTH), work_waiting(site), site.clock()
    quality = [Quality(**found) for found in site.keeper.latest(Part.QUALITY).figures.get("sources", ())]
    is_crawling = site.crawls.is_crawling()
    with site.database.read() as connection:
        return Overview(
            health.made_at,
            health.is_fresh,
            health.figures.get("records", 0),
            health.figures.get("marked_records", 0),
            tallies.tally_of(connection, Facet.ALL),
            tallies.tallies_of(connection, Facet.SOURCE),
            tallies.tallies_of(connection, Facet.ROLE),
            tallies.tallies_of(connection, Facet.PUBLISHER, _AT_A_GLANCE),
            quality,
            waiting | {"proposals": count_proposals(connection)},
            trend_since(connection, today(site) - timedelta(days=TREND_DAYS - 1)),
            is_crawling,
            status(connection, site.settings, now),
        )


def today(site: Site) -> date:
    return site.clock().astimezone(site.settings.calendar.zone).date()


def work_waiting(site: Site) -> dict[str, int]:
    return dict.fromkeys(("incidents", "links_in_incidents", *View), 0) | site.keeper.latest(Part.WORK).figures


def incidents(site: Site, limit: int, after: int = 0) -> list[Incident]:
    site.keeper.latest(Part.WORK)
    with site.database.read() as connection:
        return tallies.stored_incidents(connection, limit, after)


def incident(site: Site, cause: str) -> Incident | None:
    is_fresh = site.keeper.latest(Part.WORK).is_fresh
    with site.database.read() as connection:
        stored = tallies.stored_incident(connection, cause)
        if is_fresh or (stored and stored.links > FEW):
            return stored
        return next(iter(count_incidents(connection, site.clock(), only=cause)), None)


def links(site: Site, query: LinkQuery) -> LinkPage:
    if query.q:
        site.keeper.latest(Part.WORDS)
    with site.database.read() as connection:
        paging = query.model_dump(include={"sort", "after", "limit"})
        found = list_links(
            connection, site.settings, site.clock(), query, absent=known_absent(connection, query), **paging
        )
        return replace(found, total=tallies.tallied(connection, query)) if found.total is None else found


def link_story(site: Site, link_id: int, checks: int) -> LinkStory:
    now = site.clock()
    with site.database.read() as connection:
        link = next(iter(rows.link_rows(connection, [link_id], now)), None)
        if link is None:
            raise HTTPException(404, "There is no such link.")
        return LinkStory(
            link,
            recent_checks(connection, link.target_id, checks),
            rows.changes_of_health(connection, link.target_id, PAGE),
            actions_on(connection, link.id, link.target_id, PAGE),
            open_proposals(connection, PAGE, link_id=link.id),
            rows.links_of(connection, now, PAGE + 1, target_id=link.target_id),
        )


def record(site: Site, record_id: int, limit: int, after: int) -> tuple[rows.RecordRow, list[rows.LinkRow]]:
    with site.database.read() as connection:
        if (found := rows.record_row(connection, record_id)) is None:
            raise HTTPException(404, "There is no such record.")
        return found, rows.links_of(connection, site.clock(), limit, record_id=record_id, after=after)
