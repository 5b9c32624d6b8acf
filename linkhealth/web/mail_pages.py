"""The pages about mail: the custodians' own, and the curators' view of the outbox.

Mail scanners follow links, so nothing here changes on a GET. A custodian's form needs no key against forgery: it
carries the signed token, and no cookie counts.
"""

import logging
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Form, HTTPException, Request, Response

from linkhealth.domain.text import counted
from linkhealth.errors import LinkhealthError
from linkhealth.mail.tokens import PAGE_PATH, UNSUBSCRIBE_PATH, Tokens
from linkhealth.services import custodians, outbox
from linkhealth.services.notify import notify
from linkhealth.web.auth import CurrentCurator
from linkhealth.web.dependencies import After, ContextDep, WebContext
from linkhealth.web.rendering import local_url, page, redirect

public = APIRouter()
curators = APIRouter()  # these routes need a signed-in curator

_log = logging.getLogger(__name__)


def _tokens(context: ContextDep) -> Tokens:
    return custodians.tokens(context)


def _page_owner(context: ContextDep, tokens: Annotated[Tokens, Depends(_tokens)], token: str = "") -> str:
    if owner := tokens.page_owner(token, context.clock()):
        return owner
    raise HTTPException(403, "This link has expired, or was cut short. Use the one in our latest mail, or reply to it.")


def _subscriber(tokens: Annotated[Tokens, Depends(_tokens)], token: str = "") -> str:
    if subscriber := tokens.subscriber(token):
        return subscriber
    raise HTTPException(403, "This link is not whole. Copy all of it from the mail, or reply to the mail.")


Owner = Annotated[str, Depends(_page_owner)]
Subscriber = Annotated[str, Depends(_subscriber)]


@public.get(PAGE_PATH)
def custodians_page(request: Request, context: ContextDep, owner: Owner, token: str, after: After = 0) -> Response:
    shown = custodians.own_page(context, owner, after)
    return page(request, "mail/custodian.html", owner=owner, token=token, after=after, shown=shown)


@public.post(PAGE_PATH + "/check")
def ask_for_checks(
    request: Request,
    context: ContextDep,
    owner: Owner,
    token: str,
    after: After = 0,
    link: Annotated[int | None, Form()] = None,
) -> Response:
    asked = custodians.ask_for_checks(context, owner, link)
    if asked.accepted:
        context.crawls.check_requested()
    notice = f"We are checking {counted(len(asked.accepted), 'link')}. Reload this page in a minute."
    if asked.over_cap:
        later = f"{counted(len(asked.over_cap), 'link')} must wait, as we limit our visits to each host."
        notice = f"{notice} {later}" if asked.accepted else later
    return redirect(request, local_url(PAGE_PATH, token=token, after=after), notice)


@public.post(PAGE_PATH + "/propose")
def propose(
    request: Request,
    context: ContextDep,
    owner: Owner,
    token: str,
    link: Annotated[int, Form()],
    url: Annotated[str, Form()] = "",
    note: Annotated[str, Form()] = "",
    after: After = 0,
) -> Response:
    custodians.propose(context, owner, link, url, note)
    return redirect(request, local_url(PAGE_PATH, token=token, after=after), "Thank you. The curators will look at it.")


@public.get(UNSUBSCRIBE_PATH)
def subscription(request: Request, context: ContextDep, subscriber: Subscriber) -> Response:
    has_left = custodians.has_unsubscribed(context, subscriber)
    return page(request, "mail/unsubscribe.html", subscriber=subscriber, has_left=has_left)


@public.post(UNSUBSCRIBE_PATH)
def change_subscription(
    request: Request, context: ContextDep, subscriber: Subscriber, undo: Annotated[bool, Form()] = False
) -> Response:
    """Unsubscribe or resubscribe. Mail programs post here too (RFC 8058), and must not be redirected."""
    (custodians.resubscribe if undo else custodians.unsubscribe)(context, subscriber)
    return subscription(request, context, subscriber)


@curators.get("/mail")
def mail(request: Request, context: ContextDep, after: After = 0) -> Response:
    return page(request, "mail/outbox.html", shown=outbox.overview(context, after))


@curators.get("/mail/digest")
def digest(request: Request, context: ContextDep, to: str) -> Response:
    message, is_held = outbox.waiting_message(context, to)
    return page(request, "mail/digest.html", to=to, message=message, is_held=is_held)


@curators.post("/mail/release")
def release(
    request: Request, context: ContextDep, curator: CurrentCurator, later: BackgroundTasks, to: Annotated[str, Form()]
) -> Response:
    released = outbox.release(context, [to], curator.name)
    later.add_task(_send_released, context)
    return redirect(request, "/mail", f"Released {counted(released, 'digest')}. Sending has begun.")


@curators.post("/mail/unsubscribe")
def stop_mail(
    request: Request, context: ContextDep, curator: CurrentCurator, to: Annotated[str, Form()] = ""
) -> Response:
    custodian = outbox.validate_email(to)
    custodians.unsubscribe(context, custodian, curator.name)
    return redirect(request, "/mail", f"{custodian} will get no more mail.")


@curators.post("/mail/resubscribe")
def resume_mail(request: Request, context: ContextDep, to: Annotated[str, Form()]) -> Response:
    custodian = outbox.validate_email(to)
    custodians.resubscribe(context, custodian)
    return redirect(request, "/mail", f"{custodian} will get mail again.")


def _send_released(context: WebContext) -> None:
    try:
        notify(context, only_released=True)
    except LinkhealthError as error:
        _log.warning("Released digests were not sent: %s", error)
