"""Signing in trades the token for a session, and signing out ends the session."""

from typing import Any

from fastapi import APIRouter, Request, Response

from linkhealth.locale import gettext
from linkhealth.services.sessions import SESSION_LIFETIME
from linkhealth.web.auth import COOKIE, Authenticator, CurrentCurator, clean_name
from linkhealth.web.dependencies import FormText
from linkhealth.web.rendering import page, redirect, set_cookie

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "/") -> Response:
    return page(request, "sign_in.html", then=then, name="", refused=False)


@router.post("/sign-in")
def sign_in(request: Request, token: FormText = "", name: FormText = "", then: FormText = "/") -> Response:
    authenticator: Authenticator = request.app.state.authenticator
    if not authenticator.check_token(request, token):
        return page(request, "sign_in.html", 401, then=then, name=name, refused=True)
    return start_session(request, clean_name(name) or "curator", then)


def start_session(request: Request, name: str, then: str, claims: dict[str, Any] | None = None) -> Response:
    authenticator: Authenticator = request.app.state.authenticator
    response = redirect(request, then)
    authenticator.sessions.end(request.cookies.get(COOKIE))  # the browser could no longer sign out of its old session
    cookie = authenticator.sessions.start(name, claims)
    set_cookie(request, response, COOKIE, cookie, int(SESSION_LIFETIME.total_seconds()))
    return response


@router.post("/sign-out")
def sign_out(request: Request, _: CurrentCurator) -> Response:
    request.app.state.authenticator.sessions.end(request.cookies.get(COOKIE))
    response = redirect(request, "/sign-in", gettext("You are signed out."))
    set_cookie(request, response, COOKIE, "", 0)
    return response
