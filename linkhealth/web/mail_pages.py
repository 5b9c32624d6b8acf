"""The custodian's own page, and unsubscribing.

Mail scanners follow links, so nothing here changes on a GET. A custodian's form needs no key against forgery: it
carries the signed token, and no cookie counts.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from linkhealth.locale import best_language, current_language, gettext, ngettext
from linkhealth.mail.tokens import PAGE_PATH, UNSUBSCRIBE_PATH, Tokens
from linkhealth.services import custodians
from linkhealth.web.dependencies import After, ContextDep, WebContext
from linkhealth.web.rendering import local_url, page, redirect

public = APIRouter()


def _tokens(context: ContextDep) -> Tokens:
    return custodians.tokens(context)


async def _page_owner(context: ContextDep, tokens: Annotated[Tokens, Depends(_tokens)], token: str = "") -> str:
    if owner := tokens.page_owner(token, context.clock()):
        await _use_language_of(context, owner)
        return owner
    expired = gettext("This link has expired, or was cut short. Use the one in our latest mail, or reply to it.")
    raise HTTPException(403, expired)


async def _subscriber(context: ContextDep, tokens: Annotated[Tokens, Depends(_tokens)], token: str = "") -> str:
    if subscriber := tokens.subscriber(token):
        await _use_language_of(context, subscriber)
        return subscriber
    raise HTTPException(403, gettext("This link is not whole. Copy all of it from the mail, or reply to the mail."))


async def _use_language_of(context: WebContext, address: str) -> None:
    """Set the language for the rest of the request. That is lost unless the dependency is async."""
    current_language.set(
        best_language(await run_in_threadpool(custodians.language, context, address), current_language.get())
    )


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
    notices = []
    if count := len(asked.accepted):
        notices.append(ngettext("We are checking %(num)s link.", "We are checking %(num)s links.", count))
    if count := len(asked.over_cap):
        notices.append(
            ngettext(
                "%(num)s link must wait, as we limit our visits to each host. It follows if the others work.",
                "%(num)s links must wait, as we limit our visits to each host. They follow if the others work.",
                count,
            )
        )
    return redirect(request, local_url(PAGE_PATH, token=token, after=after), " ".join(notices))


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
    return redirect(
        request, local_url(PAGE_PATH, token=token, after=after), gettext("Thank you. The curators will look at it.")
    )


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
