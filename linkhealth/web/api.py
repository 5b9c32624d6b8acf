"""The JSON API. A route's docstring is its entry in the reference."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import JSONResponse

from linkhealth.services import actions, ingest, operations, queries
from linkhealth.services.queries import PAGE_SIZE
from linkhealth.store.actions import Action
from linkhealth.store.activity import CoveredLink, PastAction
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.check_requests import MOST_PER_HOST_AND_DAY
from linkhealth.store.filters import QueryText
from linkhealth.store.incident_notes import Note
from linkhealth.store.link_view import LinkView, RecordView
from linkhealth.store.proposals import Proposal
from linkhealth.store.record_changes import IngestCounts
from linkhealth.store.record_lists import RecordState
from linkhealth.store.runs import RunKind
from linkhealth.store.stats import Tally
from linkhealth.store.status import PastRun
from linkhealth.web.auth import CurrentCurator, require_writer
from linkhealth.web.dependencies import After, ChangeCursor, ContextDep, RowId
from linkhealth.web.schemas import (
    IncidentDetailsResponse,
    IncidentResponse,
    LinkResponse,
    NewRecords,
    Page,
    RecordResponse,
)

router = APIRouter(prefix="/api")
Limit = Annotated[int, Query(ge=1, le=500)]
Item = TypeVar("Item")


def one_page(found: list[Item], limit: int, cursor_of: Callable[[Item], object]) -> Page[Item]:
    """Build one page of a list. `found` has one item more than the limit if there is a next page."""
    return Page(items=found[:limit], next=str(cursor_of(found[limit - 1])) if found[limit:] else None, total=None)


@router.get("/openapi.json", include_in_schema=False, response_class=JSONResponse)
def openapi(request: Request) -> Any:
    return request.app.openapi()


@router.get("/overview", tags=["Health"])
def overview(context: ContextDep) -> queries.Overview:
    """Health by source and role, the trend, the work waiting, and the last runs."""
    return queries.overview(context, context.crawls.is_crawling())


@router.get("/publishers", tags=["Health"])
def publishers(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[Tally]:
    """Health by publisher, those with most broken links first."""
    found = queries.publishers(context, limit + 1, after)
    return one_page(found, limit, lambda _: after + limit)


@router.get("/incidents", tags=["Health"])
def incidents(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[IncidentResponse]:
    """Failing and broken links by cause, ranked by the records affected."""
    found = queries.incidents(context, limit + 1, after)
    return one_page([IncidentResponse.of(incident) for incident in found], limit, lambda _: after + limit)


@router.get("/incident", tags=["Health"])
def incident(context: ContextDep, cause: Annotated[QueryText, Query()]) -> IncidentDetailsResponse:
    """One incident, with when it last worked, its notes, and the checks that wait."""
    if not (found := queries.incident_details(context, cause)):
        raise HTTPException(404, "There is no such incident now.")
    return IncidentDetailsResponse(IncidentResponse.of(found.incident), found.last_ok_at, found.notes, found.waiting)


@router.post("/notes", tags=["Deciding"], status_code=201)
def note(context: ContextDep, who: CurrentCurator, asked: actions.NewNote) -> Note:
    """Put a note on an incident."""
    return actions.note_incident(context, asked, who.name)


@router.get("/sources", tags=["Health"])
def sources(context: ContextDep) -> list[operations.SourceDetails]:
    """Each source, with its last harvest, its problem and its custodian."""
    return operations.sources(context)


@router.get("/runs", tags=["Health"])
def runs(context: ContextDep, kind: RunKind | None = None, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[PastRun]:
    """Harvests, crawls and mailings, newest first. Checks on demand are listed only by their `kind`."""
    return one_page(operations.runs(context, kind, limit + 1, after), limit, lambda last: last.id)


@router.get("/withdrawn", tags=["Links and records"])
def withdrawn(context: ContextDep, q: Annotated[QueryText, Query()]) -> queries.Withdrawn:
    """The first links and records that match a search, of those that have left the catalogue."""
    return queries.withdrawn(context, q)


@router.get("/record-list", tags=["Links and records"])
def list_records(
    context: ContextDep,
    state: RecordState | None = None,
    source: Annotated[QueryText | None, Query()] = None,
    after: After = 0,
    limit: Limit = PAGE_SIZE,
) -> Page[RecordView]:
    """The current records: all, those that are marked, or those with no download or service."""
    found = queries.records(context, state, source, after, limit)
    return Page(items=found.records, next=str(found.next) if found.next else None, total=found.total)


@router.get("/links", tags=["Links and records"])
def links(context: ContextDep, query: Annotated[queries.LinkQuery, Query()]) -> Page[LinkView]:
    """The current links that match. The views `repairs` and `decisions` are those two queues."""
    found = queries.links(context, query)
    return Page(items=found.links, next=found.next, total=found.total)


@router.get("/links/{link_id}", tags=["Links and records"])
def link(context: ContextDep, link_id: RowId, checks: Limit = 30) -> LinkResponse:
    """One link, with its latest checks and their evidence, advice, actions, and the links that share its target."""
    return LinkResponse.of(queries.link_details(context, link_id, checks))


@router.get("/records", tags=["Links and records"])
def find_records(
    context: ContextDep, record: Annotated[QueryText, Query()], source: Annotated[QueryText | None, Query()] = None
) -> list[RecordResponse]:
    """The records that have this identifier in their catalogues."""
    found = queries.record_ids(context, record, source)
    return [one_record(context, record_id) for record_id in found]


@router.get("/records/{record_id}", tags=["Links and records"])
def one_record(context: ContextDep, record_id: RowId, after: After = 0, limit: Limit = PAGE_SIZE) -> RecordResponse:
    """One record and its links."""
    record, its_links = queries.record(context, record_id, limit + 1, after)
    return RecordResponse(record, one_page(its_links, limit, lambda last: last.id))


@router.put("/records", tags=["Links and records"])
def put_records(context: ContextDep, given: NewRecords) -> IngestCounts:
    """Add or replace these records. Links that a record no longer has are withdrawn; other records are left alone."""
    return ingest.put_records(context, given.source, [record.raw() for record in given.records])


@router.post("/checks", tags=["Checking"], status_code=202)
def check(context: ContextDep, chosen: actions.LinkSelection) -> actions.RequestedChecks:
    """Check links now, at their host's pace. Those past its daily cap wait for room; if all do, the status is 429."""
    asked = actions.request_checks(context, chosen)
    if not asked.accepted:
        raise HTTPException(
            429, f"A host gets at most {MOST_PER_HOST_AND_DAY} checks on demand in 24 hours. These wait."
        )
    context.crawls.check_requested()
    return asked


@router.post("/crawls", tags=["Checking"], status_code=202)
def start_crawl(context: ContextDep) -> dict[str, bool]:
    """Crawl what is due. If a crawl is running, in any process, `joined` is true and no other starts."""
    return {"joined": not context.crawls.start()}


@router.get("/crawls", tags=["Checking"])
def crawl_state(context: ContextDep) -> dict[str, bool]:
    """Whether a crawl is `running`."""
    return {"running": context.crawls.is_crawling()}


@router.get("/seen", tags=["Deciding"])
def seen(context: ContextDep) -> dict[str, str]:
    """A mark of this moment. An action that carries it as `seen` passes over the links that change afterwards."""
    return {"seen": queries.seen(context)}


@router.post("/actions", tags=["Deciding"], status_code=201)
def act(context: ContextDep, who: CurrentCurator, asked: actions.NewAction) -> Action:
    """Snooze, record a check by hand, dismiss a `changed` notice, accept repairs, or decide."""
    return actions.take(context, asked, who.name)


@router.get("/actions", tags=["Deciding"])
def list_actions(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[PastAction]:
    """What curators have done, newest first."""
    return one_page(queries.recent_actions(context, limit + 1, after), limit, lambda last: last.id)


@router.get("/actions/{action_id}/links", tags=["Deciding"])
def action_links(
    context: ContextDep, action_id: RowId, after: After = 0, limit: Limit = PAGE_SIZE
) -> Page[CoveredLink]:
    """The links of an action, each with what has become of it."""
    return one_page(queries.action(context, action_id, limit + 1, after)[1], limit, lambda last: last.link.id)


@router.post("/actions/{action_id}/undo", tags=["Deciding"])
def undo(context: ContextDep, who: CurrentCurator, action_id: RowId) -> Action:
    """Undo an action, for all its links."""
    return actions.undo(context, action_id, who.name)


@router.get("/changes", tags=["Deciding"], response_class=JSONResponse, dependencies=[Depends(require_writer)])
def changes(context: ContextDep, after: ChangeCursor, limit: Limit = PAGE_SIZE) -> Page[CatalogueChange]:
    """The change list. Its URLs are not masked, since they are to be written into the catalogue."""
    return one_page(queries.pending_changes(context, limit + 1, after), limit, lambda last: last.cursor)


@router.get("/proposals", tags=["Deciding"])
def proposals(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[Proposal]:
    """The new URLs that custodians have proposed."""
    return one_page(queries.open_proposals(context, limit + 1, after=after), limit, lambda last: last.id)


@router.post("/proposals/{proposal_id}/accept", tags=["Deciding"])
def accept_proposal(context: ContextDep, who: CurrentCurator, proposal_id: RowId) -> Action | None:
    """Make a proposed URL the link's new location."""
    return actions.settle_proposal(context, proposal_id, True, who.name)


@router.post("/proposals/{proposal_id}/dismiss", tags=["Deciding"], status_code=204)
def dismiss_proposal(context: ContextDep, who: CurrentCurator, proposal_id: RowId) -> None:
    """Dismiss a proposed URL."""
    actions.settle_proposal(context, proposal_id, False, who.name)


@router.post("/moves", tags=["Deciding"], status_code=201)
def add_move(context: ContextDep, who: CurrentCurator, asked: actions.NewMove) -> dict[str, int]:
    """Say that a site has moved. The next crawl tries that many `targets` at the new prefix."""
    return {"targets": actions.add_move(context, asked, who.name)}
