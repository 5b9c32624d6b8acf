"""The curator's pages."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import Protocol, Role
from linkhealth.services import queries
from linkhealth.services.queries import PAGE, TREND_DAYS, LinkQuery
from linkhealth.store.actions import recent_actions
from linkhealth.store.changes import pending_changes
from linkhealth.store.check_requests import known_moves
from linkhealth.store.desk import rows, tallies
from linkhealth.store.desk.filters import View, Words
from linkhealth.store.desk.freshness import Part
from linkhealth.store.desk.listing import Sort
from linkhealth.store.proposals import open_proposals
from linkhealth.store.status import source_names
from linkhealth.web import charts
from linkhealth.web.dependencies import ChangePlace, RowId, Skipped, TheSite
from linkhealth.web.rendering import page

router = APIRouter()
Place = Annotated[Words | None, Query()]


@router.get("/")
def overview(request: Request, site: TheSite) -> Response:
    found = queries.overview(site)
    trend = charts.trend(found.trend, queries.today(site))
    return page(request, "overview.html", overview=found, trend=trend, incidents=queries.incidents(site, 5))


@router.get("/publishers")
def publishers(request: Request, site: TheSite, after: Skipped = 0) -> Response:
    site.keeper.latest(Part.HEALTH)
    with site.database.read() as connection:
        found = tallies.tallies_of(connection, tallies.Facet.PUBLISHER, PAGE + 1, after)
    return page(request, "publishers.html", publishers=found[:PAGE], next=found[PAGE:] and after + PAGE)


@router.get("/incidents")
def incidents(request: Request, site: TheSite, after: Skipped = 0) -> Response:
    found, waiting = queries.incidents(site, PAGE + 1, after), queries.work_waiting(site)
    return page(request, "incidents.html", incidents=found[:PAGE], next=found[PAGE:] and after + PAGE, waiting=waiting)


@router.get("/incident")
def incident(request: Request, site: TheSite, cause: Annotated[Words, Query()], after: Place = None) -> Response:
    found = queries.incident(site, cause)
    links = queries.links(site, LinkQuery(cause=cause, after=after)) if found else None
    return page(request, "incident.html", incident=found, cause=cause, found=links)


@router.get("/links")
def links(request: Request, site: TheSite, query: Annotated[LinkQuery, Query()]) -> Response:
    found, waiting = queries.links(site, query), queries.work_waiting(site)
    is_behind = query.q and not site.keeper.latest(Part.WORDS).is_fresh
    with site.database.read() as connection:
        choices = {"sources": source_names(connection), "roles": list(Role), "protocols": list(Protocol)}
    return page(request, "links.html", query=query, found=found, waiting=waiting, is_behind=is_behind, **choices)


@router.get("/links/{link_id}")
def link(request: Request, site: TheSite, link_id: RowId) -> Response:
    story = queries.link_story(site, link_id, checks=7)
    with site.database.read() as connection:
        outcomes = rows.outcomes_since(connection, story.link.target_id, site.clock() - timedelta(days=TREND_DAYS))
    days = charts.day_by_day(outcomes, queries.today(site), site.settings.calendar.zone)
    cause = story.link.cause and Cause.parse(story.link.cause)
    return page(request, "link.html", story=story, link=story.link, days=days, cause=cause, most=PAGE)


@router.get("/records/{record_id}")
def record(request: Request, site: TheSite, record_id: RowId, after: Skipped = 0) -> Response:
    found, links = queries.record(site, record_id, PAGE + 1, after)
    return page(request, "record.html", record=found, links=links[:PAGE], next=links[PAGE:] and links[PAGE - 1].id)


@router.get("/repairs")
def repairs(request: Request, site: TheSite, after: Place = None) -> Response:
    found = queries.links(site, LinkQuery(view=View.REPAIRS, sort=Sort.HOST, after=after))
    with site.database.read() as connection:
        proposals, moves = open_proposals(connection, PAGE), known_moves(connection)[:10]
    return page(request, "repairs.html", found=found, proposals=proposals, moves=moves)


@router.get("/decisions")
def decisions(request: Request, site: TheSite, after: Place = None) -> Response:
    found = queries.links(site, LinkQuery(view=View.DECISIONS, sort=Sort.LONGEST, after=after, limit=20))
    return page(request, "decisions.html", found=found, waiting=queries.work_waiting(site))


@router.get("/changes")
def changes(request: Request, site: TheSite, after: ChangePlace) -> Response:
    with site.database.read() as connection:
        found = pending_changes(connection, PAGE + 1, after)
    return page(request, "changes.html", changes=found[:PAGE], next=found[PAGE:] and found[PAGE - 1].place_in_list)


@router.get("/activity")
def activity(request: Request, site: TheSite, after: Skipped = 0) -> Response:
    with site.database.read() as connection:
        found = recent_actions(connection, PAGE + 1, after)
    return page(request, "activity.html", actions=found[:PAGE], next=found[PAGE:] and found[PAGE - 1].id)


@router.get("/api")
def api_reference(request: Request) -> Response:
    return page(request, "api.html", api=request.app.openapi())
