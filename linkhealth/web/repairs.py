"""The pages, forms and API of repairs, suggestions, moves and notices."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Request, Response

from linkhealth.domain.notices import Notice
from linkhealth.locale import gettext
from linkhealth.services import queries, repairs
from linkhealth.services.actions import Acceptance
from linkhealth.services.queries import PAGE_SIZE
from linkhealth.store.actions import Action
from linkhealth.store.moves import Move
from linkhealth.store.repair_lists import Offer, RepairGroup
from linkhealth.web.api import Limit, one_page
from linkhealth.web.auth import CurrentCurator
from linkhealth.web.dependencies import After, ContextDep, RowId
from linkhealth.web.forms import Back, notice_of
from linkhealth.web.rendering import page, redirect
from linkhealth.web.schemas import Page

pages = APIRouter()
api = APIRouter(prefix="/api", tags=["Repairs and notices"])
GroupKey = Annotated[int, Path(ge=-(2**63), lt=2**63)]
_GROUPS_PER_PAGE = 20


class AcceptanceForm(Acceptance, extra="ignore"): ...


class SuggestionForm(repairs.SuggestionAcceptance, extra="ignore"): ...


@pages.get("/repairs")
def repairs_page(request: Request, context: ContextDep, after: After = 0) -> Response:
    return page(
        request,
        "repairs.html",
        groups=list_groups(context, after, _GROUPS_PER_PAGE),
        proposals=queries.open_proposals(context, PAGE_SIZE),
        moves=repairs.recent_moves(context, 10),
    )


@pages.get("/repairs/suggestions")
def suggestions_page(request: Request, context: ContextDep, after: After = 0) -> Response:
    return page(request, "suggestions.html", offers=list_suggestions(context, after))


@pages.get("/repairs/groups/{key}")
def group_page(request: Request, context: ContextDep, key: GroupKey, after: After = 0) -> Response:
    return page(request, "repair_group.html", offers=list_group(context, key, after))


@pages.get("/repairs/notices")
def notices_page(request: Request, context: ContextDep, kind: Notice | None = None, after: After = 0) -> Response:
    counts = repairs.notice_counts(context)
    kind = kind or next((kind for kind, count in counts.items() if count), Notice.SHRUNK)
    return page(request, "notices.html", counts=counts, kind=kind, found=list_noticed(context, kind, after))


@pages.post("/repairs/groups/{key}/accept")
def accept_form(
    request: Request,
    context: ContextDep,
    who: CurrentCurator,
    back: Back,
    key: GroupKey,
    asked: Annotated[AcceptanceForm, Form()],
) -> Response:
    action = repairs.accept_group(context, key, asked, who.name)
    return redirect(request, back, notice_of(action, gettext("Under Changes you can undo it.")))


@pages.post("/moves/{move_id}/undo")
def undo_form(request: Request, context: ContextDep, who: CurrentCurator, back: Back, move_id: RowId) -> Response:
    repairs.undo_move(context, move_id, who.name)
    return redirect(request, back, gettext("The move is undone. Repairs that were accepted stay on the change list."))


@api.get("/repairs/groups")
def list_groups(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[RepairGroup]:
    """The verified repairs that wait, grouped by the rewrite that explains them. The largest group comes first."""
    return one_page(repairs.groups(context, limit + 1, after), limit, lambda _: after + limit)


@api.get("/repairs/groups/{key}")
def list_group(context: ContextDep, key: GroupKey, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[Offer]:
    """The repairs of one group."""
    return one_page(repairs.offers(context, limit + 1, after, group=key), limit, lambda last: last.link.id)


@api.post("/repairs/groups/{key}/accept", status_code=201)
def accept_group(context: ContextDep, who: CurrentCurator, key: GroupKey, asked: Acceptance) -> Action:
    """Put all the repairs of a group on the change list, as one action."""
    return repairs.accept_group(context, key, asked, who.name)


@api.get("/repairs/suggestions")
def list_suggestions(context: ContextDep, after: After = 0, limit: Limit = PAGE_SIZE) -> Page[Offer]:
    """Addresses and layers that work, but are not shown to be the same thing."""
    return one_page(repairs.offers(context, limit + 1, after), limit, lambda last: last.link.id)


@api.post("/repairs/suggestions/{link_id}/accept", status_code=201)
def accept_suggestion(
    context: ContextDep, who: CurrentCurator, link_id: RowId, asked: repairs.SuggestionAcceptance
) -> Action:
    """Put one link's suggestion on the change list, as a new location."""
    return repairs.accept_suggestion(context, link_id, asked, who.name)


@pages.post("/repairs/suggestions/{link_id}/accept")
def suggestion_form(
    request: Request,
    context: ContextDep,
    who: CurrentCurator,
    back: Back,
    link_id: RowId,
    asked: Annotated[SuggestionForm, Form()],
) -> Response:
    repairs.accept_suggestion(context, link_id, asked, who.name)
    return redirect(request, back, gettext("The suggestion is on the change list, as a new location."))


@api.get("/links/{link_id}/findings")
def link_findings(context: ContextDep, link_id: RowId) -> repairs.LinkFindings:
    """A link's repair or suggestion, its notices, and how its size and date have changed."""
    return repairs.findings(context, link_id)


@api.get("/moves")
def list_moves(context: ContextDep) -> list[Move]:
    """The moves that curators have given and not undone, newest first, with how each went."""
    return [move for move in repairs.recent_moves(context) if not move.undone_at]


@api.post("/moves/{move_id}/undo")
def undo_move(context: ContextDep, who: CurrentCurator, move_id: RowId) -> Move:
    """Stop trying a move, and withdraw the repairs that it has found."""
    return repairs.undo_move(context, move_id, who.name)


@api.get("/notices")
def count_notices(context: ContextDep) -> dict[Notice, int]:
    """How many links have each kind of notice."""
    return repairs.notice_counts(context)


@api.get("/notices/{kind}")
def list_noticed(
    context: ContextDep, kind: Notice, after: After = 0, limit: Limit = PAGE_SIZE
) -> Page[repairs.NoticedLink]:
    """The links that have this notice."""
    return one_page(repairs.noticed_links(context, kind, limit + 1, after), limit, lambda last: last.link.id)
