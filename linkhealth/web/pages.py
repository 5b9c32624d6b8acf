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
from linkhealth.web.dependencies import After, ChangeCursor, ContextDep, RowId
from linkhealth.web.rendering import page

router = APIRouter()
LinkCursor = Annotated[QueryText | None, Query()]


@router.get("/")
def overview(request: Request, context: ContextDep) -> Response:
    found = queries.overview(context, context.crawls.is_crawling())
    trend = charts.trend(found.trend, context.local_date())
    return page(request, "overview.html", overview=found, trend=trend, incidents=queries.incidents(context, 5))


@router.get("/publishers")
def publishers(request: Request, context: ContextDep, after: After = 0) -> Response:
    found = queries.publishers(context, PAGE_SIZE + 1, after)
    return page(request, "publishers.html", publishers=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and after + PAGE_SIZE)


@router.get("/incidents")
def incidents(request: Request, context: ContextDep, after: After = 0) -> Response:
    found, waiting = queries.incidents(context, PAGE_SIZE + 1, after), queries.work_waiting(context)
    return page(
        request,
        "incidents.html",
        incidents=found[:PAGE_SIZE],
        next=found[PAGE_SIZE:] and after + PAGE_SIZE,
        waiting=waiting,
    )


@router.get("/incident")
def incident(
    request: Request, context: ContextDep, cause: Annotated[QueryText, Query()], after: LinkCursor = None
) -> Response:
    found = next(iter(queries.incidents(context, 1, cause=cause)), None)
    links = queries.links(context, LinkQuery(cause=cause, after=after)) if found else None
    return page(request, "incident.html", incident=found, cause=cause, found=links)


@router.get("/links")
def links(request: Request, context: ContextDep, query: Annotated[LinkQuery, Query()]) -> Response:
    found, waiting = queries.links(context, query), queries.work_waiting(context)
    is_behind = query.q and queries.search_is_behind(context)
    choices = {"sources": queries.source_names(context), "roles": list(Role), "protocols": list(Protocol)}
    return page(request, "links.html", query=query, found=found, waiting=waiting, is_behind=is_behind, **choices)


@router.get("/links/{link_id}")
def link(request: Request, context: ContextDep, link_id: RowId) -> Response:
    details = queries.link_details(context, link_id, checks=7)
    outcomes = queries.recent_outcomes(context, details.link.target_id)
    days = charts.day_by_day(outcomes, context.local_date(), context.settings.calendar.zone)
    cause = details.link.cause and Cause.parse(details.link.cause)
    return page(request, "link.html", details=details, link=details.link, days=days, cause=cause, most=PAGE_SIZE)


@router.get("/records/{record_id}")
def record(request: Request, context: ContextDep, record_id: RowId, after: After = 0) -> Response:
    found, links = queries.record(context, record_id, PAGE_SIZE + 1, after)
    return page(
        request,
        "record.html",
        record=found,
        links=links[:PAGE_SIZE],
        next=links[PAGE_SIZE:] and links[PAGE_SIZE - 1].id,
    )


@router.get("/repairs")
def repairs(request: Request, context: ContextDep, after: LinkCursor = None) -> Response:
    found = queries.links(context, LinkQuery(view=View.REPAIRS, sort=Sort.HOST, after=after))
    proposals, moves = queries.open_proposals(context, PAGE_SIZE), queries.moves(context)[:10]
    return page(request, "repairs.html", found=found, proposals=proposals, moves=moves)


@router.get("/decisions")
def decisions(request: Request, context: ContextDep, after: LinkCursor = None) -> Response:
    found = queries.links(context, LinkQuery(view=View.DECISIONS, sort=Sort.LONGEST, after=after, limit=20))
    return page(request, "decisions.html", found=found, waiting=queries.work_waiting(context))


@router.get("/changes")
def changes(request: Request, context: ContextDep, after: ChangeCursor) -> Response:
    found = queries.pending_changes(context, PAGE_SIZE + 1, after)
    return page(
        request, "changes.html", changes=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and found[PAGE_SIZE - 1].cursor
    )


@router.get("/activity")
def activity(request: Request, context: ContextDep, after: After = 0) -> Response:
    found = queries.recent_actions(context, PAGE_SIZE + 1, after)
    return page(request, "activity.html", actions=found[:PAGE_SIZE], next=found[PAGE_SIZE:] and found[PAGE_SIZE - 1].id)


@router.get("/api")
def api_reference(request: Request) -> Response:
    return page(request, "api.html", api=request.app.openapi())
