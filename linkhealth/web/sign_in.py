"""Signing in trades the token for a session, and signing out ends the session."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from linkhealth.services.sessions import SESSION_LIFETIME
from linkhealth.web.auth import COOKIE, Authenticator, CurrentCurator, clean_name
from linkhealth.web.rendering import page, redirect

router = APIRouter()
Field = Annotated[str, Form()]


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "/") -> Response:
    return page(request, "sign_in.html", then=then, name="", refused=False)


@router.post("/sign-in")
def sign_in(request: Request, token: Field = "", name: Field = "", then: Field = "/") -> Response:
    authenticator: Authenticator = request.app.state.authenticator
    if not authenticator.check_token(request, token):
        return page(request, "sign_in.html", 401, then=then, name=name, refused=True)
    response = redirect(request, then)
    over_tls = request.headers.get("origin", "").startswith("https:")  # also when a proxy ends the TLS
    seconds = int(SESSION_LIFETIME.total_seconds())
    authenticator.sessions.end(request.cookies.get(COOKIE))  # the browser could no longer sign out of its old session
    cookie = authenticator.sessions.start(clean_name(name) or "curator")
    response.set_cookie(COOKIE, cookie, seconds, httponly=True, secure=over_tls, samesite="lax")
    return response


@router.post("/sign-out")
def sign_out(request: Request, _: CurrentCurator) -> Response:
    request.app.state.authenticator.sessions.end(request.cookies.get(COOKIE))
    response = redirect(request, "/sign-in", "You are signed out.")
    response.delete_cookie(COOKIE)
    return response
