"""The change list, its preview, and the button and the API route that apply it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import AwareDatetime, BaseModel, Field

from linkhealth.domain.masking import mask
from linkhealth.locale import N_, gettext
from linkhealth.services import apply, corrections
from linkhealth.services.actions import StrictModel
from linkhealth.services.queries import PAGE_SIZE
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.filters import QueryText
from linkhealth.web import api
from linkhealth.web.auth import CurrentCurator, require_writer
from linkhealth.web.dependencies import ChangeCursor, ContextDep
from linkhealth.web.rendering import page, redirect

router = APIRouter()
_STILL_RUNNING = N_("The changes are being applied. The change list shows how far that has come.")


class ApplyRequest(StrictModel):
    sources: list[QueryText] = Field([], description="Their names. The default is all.")
    dry_run: bool = Field(False, description=f"Only say how the first {PAGE_SIZE} changes would end.")


class ApplyResponse(BaseModel):
    finished: bool = Field(description="If not, the run goes on, and `/api/changes` shows how far it has come.")
    summary: str
    changes: list[CatalogueChange] = []
    patch: str = ""


@router.get("/changes", include_in_schema=False)
def changes(request: Request, context: ContextDep, after: ChangeCursor) -> Response:
    found = api.changes(context, after)
    return page(request, "changes.html", changes=found.items, next=found.next)


@router.get("/changes/preview", include_in_schema=False, dependencies=[Depends(require_writer)])
def preview(request: Request, context: ContextDep) -> Response:
    summary = apply.preview(context, limit=PAGE_SIZE)
    return page(request, "changes_preview.html", summary=summary, patch=_text(summary), next=None)


@router.post("/changes/apply", include_in_schema=False)
def apply_by_form(
    request: Request, context: ContextDep, who: CurrentCurator, decided_until: Annotated[AwareDatetime, Form()]
) -> Response:
    summary = corrections.start_applying(context, who.name, [], decided_until)
    return redirect(request, "/changes", str(summary or gettext(_STILL_RUNNING))[:1000])


@router.post("/api/changes/apply", tags=["Deciding"])
def apply_changes(context: ContextDep, who: CurrentCurator, asked: ApplyRequest) -> ApplyResponse:
    """Write the change list's new addresses and layers into the sources that have `write = true`."""
    if asked.dry_run:
        summary: apply.ApplySummary | None = apply.preview(context, asked.sources, limit=PAGE_SIZE)
    else:
        summary = corrections.start_applying(context, who.name, asked.sources)
    if summary is None:
        return ApplyResponse(finished=False, summary=_STILL_RUNNING)
    return ApplyResponse(finished=True, summary=str(summary), changes=summary.changes, patch=_text(summary))


def _text(summary: apply.ApplySummary) -> str:
    return mask(summary.patch.decode(errors="replace"))  # it shows the lines around each change too
