"""The curator's pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import Protocol, Role
from linkhealth.services import corrections, operations, queries, repairs
from linkhealth.services.queries import PAGE_SIZE, LinkQuery
from linkhealth.store.filters import QueryText, View
from linkhealth.store.link_lists import Sort
from linkhealth.store.record_lists import RecordState
from linkhealth.store.runs import RunKind
from linkhealth.web import api, charts
from linkhealth.web.dependencies import After, ContextDep, RowId
from linkhealth.web.rendering import page

router = APIRouter()
LinkCursor = Annotated[QueryText | None, Query()]
_MOST_CHOICES = 500


@router.get("/")
def overview(request: Request, context: ContextDep) -> Response:
    found = queries.overview(context, context.crawls.is_crawling())
    trend = charts.trend(found.trend, context.local_date())
    return page(request, "overview.html", overview=found, trend=trend, incidents=queries.incidents(context, 5))


@router.get("/publishers")
def publishers(request: Request, context: ContextDep, after: After = 0) -> Response:
    found = api.publishers(context, after)
    return page(request, "publishers.html", publishers=found.items, next=found.next)


@router.get("/incidents")
def incidents(request: Request, context: ContextDep, after: After = 0) -> Response:
    found = api.one_page(queries.incidents(context, PAGE_SIZE + 1, after), PAGE_SIZE, lambda _: after + PAGE_SIZE)
    waiting = queries.work_waiting(context)
    return page(request, "incidents.html", incidents=found.items, next=found.next, waiting=waiting)


@router.get("/incident")
def incident(
    request: Request, context: ContextDep, cause: Annotated[QueryText, Query()], after: LinkCursor = None
) -> Response:
    details = queries.incident_details(context, cause)
    links = queries.links(context, LinkQuery(cause=cause, after=after)) if details else None
    return page(
        request, "incident.html", details=details, incident=details and details.incident, cause=cause, found=links
    )


@router.get("/links")
def links(request: Request, context: ContextDep, query: Annotated[LinkQuery, Query()]) -> Response:
    query = queries.with_whole_publisher(context, query)
    found, waiting = queries.links(context, query), queries.work_waiting(context)
    is_behind = query.q and queries.search_is_behind(context)
    choices = {"sources": queries.source_names(context), "roles": list(Role), "protocols": list(Protocol)}
    named = queries.publishers_like(context, query.publisher) if query.publisher else []
    choices["publishers"] = [tally.name for tally in queries.publishers(context, _MOST_CHOICES, 0)]
    choices["publishers_meant"] = named[:PAGE_SIZE] if named[1:] else []
    withdrawn = queries.withdrawn(context, query.q) if query.q and not query.after else None
    return page(
        request,
        "links.html",
        withdrawn=withdrawn,
        query=query,
        found=found,
        waiting=waiting,
        is_behind=is_behind,
        **choices,
    )


@router.get("/links/{link_id}")
def link(request: Request, context: ContextDep, link_id: RowId) -> Response:
    details = queries.link_details(context, link_id, checks=7)
    outcomes = queries.recent_outcomes(context, details.link.target_id)
    days = charts.day_by_day(outcomes, context.local_date(), context.settings.calendar.zone)
    cause = details.link.cause and Cause.parse(details.link.cause)
    lineage = corrections.lineage(context, link_id)
    return page(
        request,
        "link.html",
        lineage=lineage,
        findings=repairs.findings(context, link_id),
        details=details,
        link=details.link,
        days=days,
        cause=cause,
        most=PAGE_SIZE,
    )


@router.get("/records")
def records(
    request: Request,
    context: ContextDep,
    state: RecordState | None = None,
    source: Annotated[QueryText | None, Query()] = None,
    after: After = 0,
) -> Response:
    found = queries.records(context, state, source, after, PAGE_SIZE)
    return page(request, "records.html", found=found, state=state, source=source)


@router.get("/records/{record_id}")
def record(request: Request, context: ContextDep, record_id: RowId, after: After = 0) -> Response:
    found = api.one_record(context, record_id, after)
    return page(request, "record.html", record=found.record, links=found.links.items, next=found.links.next)


@router.get("/decisions")
def decisions(request: Request, context: ContextDep, after: LinkCursor = None) -> Response:
    found = queries.links(context, LinkQuery(view=View.DECISIONS, sort=Sort.LONGEST, after=after, limit=20))
    return page(request, "decisions.html", found=found, waiting=queries.work_waiting(context))


@router.get("/activity")
def activity(request: Request, context: ContextDep, after: After = 0) -> Response:
    found, moves = api.list_actions(context, after), [] if after else repairs.recent_moves(context, 10)
    applied = corrections.applied_by_action(context, [action.id for action in found.items])
    return page(request, "activity.html", applied=applied, moves=moves, actions=found.items, next=found.next)


@router.get("/activity/{action_id}")
def action(request: Request, context: ContextDep, action_id: RowId, after: After = 0) -> Response:
    found, rows = queries.action(context, action_id, PAGE_SIZE + 1, after)
    last = rows[PAGE_SIZE:] and rows[PAGE_SIZE - 1].link.id
    return page(request, "action.html", action=found, rows=rows[:PAGE_SIZE], next=last)


@router.get("/sources")
def sources(request: Request, context: ContextDep) -> Response:
    return page(request, "sources.html", sources=operations.sources(context))


@router.get("/runs")
def runs(request: Request, context: ContextDep, kind: RunKind | None = None, after: After = 0) -> Response:
    found = api.runs(context, kind, after)
    return page(request, "runs.html", kind=kind, runs=found.items, next=found.next)


@router.get("/api")
def api_reference(request: Request) -> Response:
    return page(request, "api.html", api=request.app.openapi())
