"""The curators' view of the outbox, as pages and in the JSON API."""

import logging
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Form, Request, Response
from pydantic import Field

from linkhealth.errors import LinkhealthError, NotFoundError
from linkhealth.locale import gettext, ngettext
from linkhealth.services import custodians, outbox
from linkhealth.services.actions import StrictModel
from linkhealth.services.notify import notify
from linkhealth.store.filters import QueryText
from linkhealth.web.auth import CurrentCurator, require_writer
from linkhealth.web.dependencies import After, ContextDep, FormText, WebContext
from linkhealth.web.rendering import local_url, page, redirect

router = APIRouter()
api = APIRouter(prefix="/api", tags=["Mail"])

_WRITERS = [Depends(require_writer)]  # a digest holds its custodian's signed links
_log = logging.getLogger(__name__)


class Recipient(StrictModel):
    to: str = Field(description="A custodian's address.")


class Release(StrictModel):
    to: str = Field(description="A custodian's address, or `all`.")
    shown: str | None = Field(None, description="The `version` that was read. If it has changed, nothing is released.")


@dataclass(frozen=True)
class DigestResponse:
    subject: str
    text: str
    attachment: str | None
    is_held: bool
    version: str


@api.get("/mail")
def waiting_and_sent(context: ContextDep, after: After = 0) -> outbox.Outbox:
    """The messages that are waiting, those sent lately, and who has unsubscribed."""
    return outbox.overview(context, after)


@api.get("/mail/digest", dependencies=_WRITERS)
def read_digest(context: ContextDep, to: str) -> DigestResponse:
    """The digest that a custodian would get now."""
    if (shown := outbox.preview(context, to)) is None:
        raise NotFoundError(gettext("No digest is due for that address."))
    message = shown.message
    attachment = message.attachment.name if message.attachment else None
    return DigestResponse(message.subject, message.text, attachment, shown.is_held, shown.version)


@api.get("/mail/attachment", response_class=Response, dependencies=_WRITERS)
@router.get("/mail/attachment", dependencies=_WRITERS)
def attachment(context: ContextDep, to: str) -> Response:
    """The attachment of that digest."""
    found = outbox.attachment(context, to)
    return Response(
        found.content, 200, {"Content-Disposition": f'attachment; filename="{found.name}"'}, found.media_type
    )


@api.post("/mail/release")
def release(context: ContextDep, curator: CurrentCurator, later: BackgroundTasks, wanted: Release) -> outbox.Released:
    """Release held digests, and begin to send them."""
    released = outbox.release(context, [wanted.to], curator.name, wanted.shown)
    if released.going:
        later.add_task(_send_released, context)
    return released


@api.post("/mail/unsubscribe")
def unsubscribe(context: ContextDep, curator: CurrentCurator, recipient: Recipient) -> Recipient:
    """Stop a custodian's mail. Their broken links come to the curators instead."""
    custodians.unsubscribe(context, address := outbox.validate_email(recipient.to), curator.name)
    return Recipient(to=address)


@api.post("/mail/resubscribe")
def resubscribe(context: ContextDep, recipient: Recipient) -> Recipient:
    """Resume a custodian's mail."""
    custodians.resubscribe(context, address := outbox.validate_email(recipient.to))
    return Recipient(to=address)


@api.post("/incidents/send")
def send_incident(
    context: ContextDep, curator: CurrentCurator, later: BackgroundTasks, message: outbox.NewIncidentMessage
) -> list[str]:
    """Send each custodian their links of an incident, with a message. It is never held. Returns their addresses."""
    addresses = outbox.write_to_custodians(context, message, curator.name)
    later.add_task(_send_released, context)
    return addresses


@router.get("/mail")
def mail_page(request: Request, context: ContextDep, after: After = 0) -> Response:
    return page(request, "mail/outbox.html", shown=outbox.overview(context, after))


@router.get("/mail/digest", dependencies=_WRITERS)
def digest_page(request: Request, context: ContextDep, to: str) -> Response:
    return page(request, "mail/digest.html", to=to, shown=outbox.preview(context, to))


@router.post("/mail/release")
def release_form(
    request: Request,
    context: ContextDep,
    curator: CurrentCurator,
    later: BackgroundTasks,
    to: FormText,
    shown: FormText = "",
) -> Response:
    done = release(context, curator, later, Release(to=to, shown=shown))
    notices = [ngettext("Released %(num)s digest.", "Released %(num)s digests.", done.released)]
    if done.going:
        notices.append(gettext("Sending has begun."))
    if late := done.released - done.going:
        notices.append(ngettext("%(num)s waits for a later run.", "%(num)s wait for a later run.", late))
    return redirect(request, "/mail", " ".join(notices) if done.released else gettext("No digest is held."))


@router.post("/mail/unsubscribe")
def unsubscribe_form(request: Request, context: ContextDep, curator: CurrentCurator, to: FormText = "") -> Response:
    address = unsubscribe(context, curator, Recipient(to=to)).to
    return redirect(request, "/mail", gettext("%(address)s will get no more mail.", address=address))


@router.post("/mail/resubscribe")
def resubscribe_form(request: Request, context: ContextDep, to: FormText) -> Response:
    address = resubscribe(context, Recipient(to=to)).to
    return redirect(request, "/mail", gettext("%(address)s will get mail again.", address=address))


@router.post("/incident/send")
def send_incident_form(
    request: Request,
    context: ContextDep,
    curator: CurrentCurator,
    later: BackgroundTasks,
    cause: Annotated[QueryText, Form(min_length=1)],
    message: Annotated[QueryText, Form()] = "",
) -> Response:
    addresses = send_incident(context, curator, later, outbox.NewIncidentMessage(cause=cause, message=message))
    notice = ngettext(
        "The message is on its way to %(first)s.",
        "The message is on its way to %(num)s custodians, among them %(first)s.",
        len(addresses),
        first=addresses[0],
    )
    return redirect(request, local_url("/incident", cause=cause), notice)


def _send_released(context: WebContext) -> None:
    try:
        notify(context, only_released=True)
    except LinkhealthError as error:
        _log.warning("Released digests were not sent: %s", error)
