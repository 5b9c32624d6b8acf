"""The routes of the curators' forms. Each redirects to the form's page, with a notice of what happened."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Request, Response

from linkhealth.domain.actions import DECISIONS
from linkhealth.domain.text import translated
from linkhealth.errors import NotFoundError
from linkhealth.locale import gettext, ngettext
from linkhealth.services import actions, submissions
from linkhealth.store.actions import Action
from linkhealth.store.conflicts import describe
from linkhealth.web.auth import CurrentCurator
from linkhealth.web.dependencies import ContextDep, RowId
from linkhealth.web.rendering import page, redirect

router = APIRouter()


# A form has hidden fields that its request to the API lacks.
class ChecksForm(actions.LinkSelection, extra="ignore"): ...


class ActionForm(actions.NewAction, extra="ignore"): ...


class NoteForm(actions.NewNote, extra="ignore"): ...


class MoveForm(actions.NewMove, extra="ignore"): ...


async def _back(request: Request) -> str:
    return str((await request.form()).get("back", "/"))


Back = Annotated[str, Depends(_back)]


def notice_of(action: Action, sequel: str) -> str:
    """What an action did, where to undo it, and which links it passed over."""
    done = ngettext(
        "%(step)s: %(num)s link.", "%(step)s: %(num)s links.", action.size, step=translated(action.kind.label)
    )
    return f"{done} {sequel} {describe(action.passed_over)}".strip()


@router.post("/checks")
def check(request: Request, context: ContextDep, back: Back, chosen: Annotated[ChecksForm, Form()]) -> Response:
    asked = actions.request_checks(context, chosen)
    if asked.accepted:
        context.crawls.check_requested()
    return redirect(
        request,
        back,
        ngettext("%(num)s check asked for.", "%(num)s checks asked for.", asked.accepted + asked.over_cap),
    )


@router.post("/notes")
def note(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[NoteForm, Form()]
) -> Response:
    actions.note_incident(context, asked, who.name)
    return redirect(request, back, gettext("The note is added."))


@router.post("/actions")
def act(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[ActionForm, Form()]
) -> Response:
    action = actions.take(context, asked, who.name)
    if action.kind in DECISIONS:
        sequel = gettext("See the change list under Changes, where you can undo it.")
    else:
        sequel = gettext("Under Changes, in Activity, you can undo it.")
    return redirect(request, back, notice_of(action, sequel))


@router.post("/actions/{action_id}/undo")
def undo(request: Request, context: ContextDep, who: CurrentCurator, back: Back, action_id: RowId) -> Response:
    action = actions.undo(context, action_id, who.name)
    if action.undone_by == who.name:
        notice = ngettext("Undone, for %(num)s link.", "Undone, for %(num)s links.", action.size)
    else:
        notice = ngettext(
            "Undone by %(who)s already, for %(num)s link.",
            "Undone by %(who)s already, for %(num)s links.",
            action.size,
            who=action.undone_by,
        )
    return redirect(request, back, notice)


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
    return redirect(
        request,
        back,
        gettext("The new address is on the change list.") if accept else gettext("The proposal is dismissed."),
    )


@router.post("/moves")
def move(
    request: Request, context: ContextDep, who: CurrentCurator, back: Back, asked: Annotated[MoveForm, Form()]
) -> Response:
    affected = actions.add_move(context, asked, who.name)
    return redirect(
        request,
        back,
        ngettext(
            "The next crawl tries %(num)s new address. If it works, it becomes a repair.",
            "The next crawl tries %(num)s new addresses. Those that work become repairs.",
            affected,
        ),
    )


@router.post("/crawls")
def crawl(request: Request, context: ContextDep, back: Back) -> Response:
    started = context.crawls.start()
    return redirect(
        request,
        back,
        gettext("A crawl of what is due has started.") if started else gettext("A crawl is running already."),
    )


@router.get("/resend/{digest}")
def resend(request: Request, context: ContextDep, digest: Annotated[str, Path(pattern="^[0-9a-f]+$")]) -> Response:
    """Offer a form again that was sent after its session had ended."""
    if not isinstance(kept := submissions.outcome_of(context, digest), dict):
        raise NotFoundError(gettext("That form is no longer kept."))
    return page(request, "resend.html", kept=kept)
