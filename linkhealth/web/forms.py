"""The routes of the curators' forms. Each redirects to the form's page, with a notice of what happened."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Request, Response
from pydantic import ConfigDict

from linkhealth.domain.actions import DECISIONS
from linkhealth.domain.text import counted
from linkhealth.errors import NotFoundError
from linkhealth.services import actions, submissions
from linkhealth.store.conflicts import describe
from linkhealth.web.auth import CurrentCurator
from linkhealth.web.dependencies import ContextDep, RowId
from linkhealth.web.rendering import page, redirect

router = APIRouter()
_WITH_HIDDEN_FIELDS = ConfigDict(extra="ignore")


class ChecksForm(actions.LinkSelection):
    model_config = _WITH_HIDDEN_FIELDS


class ActionForm(actions.NewAction):
    model_config = _WITH_HIDDEN_FIELDS


class NoteForm(actions.NewNote):
    model_config = _WITH_HIDDEN_FIELDS


class MoveForm(actions.NewMove):
    model_config = _WITH_HIDDEN_FIELDS


async def _back(request: Request) -> str:
    return str((await request.form()).get("back", "/"))


Back = Annotated[str, Depends(_back)]


@router.post("/checks")
def check(request: Request, context: ContextDep, back: Back, chosen: Annotated[ChecksForm, Form()]) -> Response:
    asked = actions.request_checks(context, chosen)
    if asked.accepted:
        context.crawls.check_requested()
    return redirect(request, back, f"{counted(asked.accepted + asked.over_cap, 'check')} asked for.")


@router.post("/notes")
def note(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[NoteForm, Form()]
) -> Response:
    actions.note_incident(context, asked, who.name)
    return redirect(request, back, "The note is added.")


@router.post("/actions")
def act(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[ActionForm, Form()]
) -> Response:
    action = actions.take(context, asked, who.name)
    sequel = "See the change list under Changes, where" if action.kind in DECISIONS else "Under Changes, in Activity,"
    done = f"{action.kind.label}: {counted(action.size, 'link')}. {sequel} you can undo it."
    return redirect(request, back, f"{done} {describe(action.passed_over)}".strip())


@router.post("/actions/{action_id}/undo")
def undo(request: Request, context: ContextDep, who: CurrentCurator, back: Back, action_id: RowId) -> Response:
    action = actions.undo(context, action_id, who.name)
    by_whom = "" if action.undone_by == who.name else f" by {action.undone_by} already"
    return redirect(request, back, f"Undone{by_whom}, for {counted(action.size, 'link')}.")


@router.post("/proposals/{proposal_id}")
def settle(
    request: Request,
    context: ContextDep,
    who: CurrentCurator,
    back: Back,
    proposal_id: RowId,
    accept: Annotated[bool, Form()] = False,
) -> Response:
    actions.settle_proposal(context, proposal_id, accept, who.name)
    return redirect(request, back, "The new address is on the change list." if accept else "The proposal is dismissed.")


@router.post("/moves")
def move(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[MoveForm, Form()]
) -> Response:
    affected = counted(actions.add_move(context, asked, who.name), "link")
    return redirect(
        request, back, f"The next crawl tries {affected} at the new address. Those that work become repairs."
    )


@router.post("/crawls")
def crawl(request: Request, context: ContextDep, back: Back) -> Response:
    started = context.crawls.start()
    return redirect(request, back, "A crawl of what is due has started." if started else "A crawl is running already.")


@router.get("/resend/{digest}")
def resend(request: Request, context: ContextDep, digest: Annotated[str, Path(pattern="^[0-9a-f]+$")]) -> Response:
    """Offer a form again that was sent after its session had ended."""
    if not isinstance(kept := submissions.outcome_of(context, digest), dict):
        raise NotFoundError("That form is no longer kept.")
    return page(request, "resend.html", kept=kept)
