"""The curator's pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import Protocol, Role
from linkhealth.services import queries
from linkhealth.services.queries import PAGE_SIZE, LinkQuery
from linkhealth.store.filters import QueryText, View
from linkhealth.store.link_lists import Sort
from linkhealth.web import charts
from linkhealth.web.dependencies import After, ChangeCursor, RowId, TheSite
from linkhealth.web.rendering import page

router = APIRouter()
LinkCursor = Annotated[QueryText | None, Query()]


@router.get("/")
def overview(request: Request, site: TheSite) -> Response:
    found = queries.overview(site, site.crawls.is_crawling())
    trend = charts.trend(found.trend, site.local_date())
    return page(request, "overview.html", overview=found, trend=trend, incidents=queries.incidents(site, 5))


@router.get("/publishers")
def publishers(request: Request, site: TheSite, after: After = 0) -> Response:
    found = queries.publishers(site, PAGE_SIZE + 1, after)
    return page(request, "publishers.html", publishers=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and after + PAGE_SIZE)


@router.get("/incidents")
def incidents(request: Request, site: TheSite, after: After = 0) -> Response:
    found, waiting = queries.incidents(site, PAGE_SIZE + 1, after), queries.work_waiting(site)
    return page(
        request,
        "incidents.html",
        incidents=found[:PAGE_SIZE],
        next=found[PAGE_SIZE:] and after + PAGE_SIZE,
        waiting=waiting,
    )


@router.get("/incident")
def incident(
    request: Request, site: TheSite, cause: Annotated[QueryText, Query()], after: LinkCursor = None
) -> Response:
    found = next(iter(queries.incidents(site, 1, cause=cause)), None)
    links = queries.links(site, LinkQuery(cause=cause, after=after)) if found else None
    return page(request, "incident.html", incident=found, cause=cause, found=links)


@router.get("/links")
def links(request: Request, site: TheSite, query: Annotated[LinkQuery, Query()]) -> Response:
    found, waiting = queries.links(site, query), queries.work_waiting(site)
    is_behind = query.q and queries.search_is_behind(site)
    choices = {"sources": queries.source_names(site), "roles": list(Role), "protocols": list(Protocol)}
    return page(request, "links.html", query=query, found=found, waiting=waiting, is_behind=is_behind, **choices)


@router.get("/links/{link_id}")
def link(request: Request, site: TheSite, link_id: RowId) -> Response:
    details = queries.link_details(site, link_id, checks=7)
    outcomes = queries.recent_outcomes(site, details.link.target_id)
    days = charts.day_by_day(outcomes, site.local_date(), site.settings.calendar.zone)
    cause = details.link.cause and Cause.parse(details.link.cause)
    return page(request, "link.html", details=details, link=details.link, days=days, cause=cause, most=PAGE_SIZE)


@router.get("/records/{record_id}")
def record(request: Request, site: TheSite, record_id: RowId, after: After = 0) -> Response:
    found, links = queries.record(site, record_id, PAGE_SIZE + 1, after)
    return page(
        request,
        "record.html",
        record=found,
        links=links[:PAGE_SIZE],
        next=links[PAGE_SIZE:] and links[PAGE_SIZE - 1].id,
    )


@router.get("/repairs")
def repairs(request: Request, site: TheSite, after: LinkCursor = None) -> Response:
    found = queries.links(site, LinkQuery(view=View.REPAIRS, sort=Sort.HOST, after=after))
    proposals, moves = queries.open_proposals(site, PAGE_SIZE), queries.moves(site)[:10]
    return page(request, "repairs.html", found=found, proposals=proposals, moves=moves)


@router.get("/decisions")
def decisions(request: Request, site: TheSite, after: LinkCursor = None) -> Response:
    found = queries.links(site, LinkQuery(view=View.DECISIONS, sort=Sort.LONGEST, after=after, limit=20))
    return page(request, "decisions.html", found=found, waiting=queries.work_waiting(site))


@router.get("/changes")
def changes(request: Request, site: TheSite, after: ChangeCursor) -> Response:
    found = queries.pending_changes(site, PAGE_SIZE + 1, after)
    return page(
        request, "changes.html", changes=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and found[PAGE_SIZE - 1].cursor
    )


@router.get("/activity")
def activity(request: Request, site: TheSite, after: After = 0) -> Response:
    found = queries.recent_actions(site, PAGE_SIZE + 1, after)
    return page(request, "activity.html", actions=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and found[PAGE_SIZE - 1].id)


@router.get("/api")
def api_reference(request: Request) -> Response:
    return page(request, "api.html", api=request.app.openapi())
