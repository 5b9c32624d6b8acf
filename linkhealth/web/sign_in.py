"""Trades the token for a session."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from linkhealth.web.auth import COOKIE, SESSION_LASTS, Authenticator, TheCurator
from linkhealth.web.rendering import go_to, page

router = APIRouter()
Field = Annotated[str, Form()]


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "/") -> Response:
    return page(request, "sign_in.html", then=then, name="", refused=False)


@router.post("/sign-in")
def sign_in(request: Request, token: Field = "", name: Field = "", then: Field = "/") -> Response:
    authenticator: Authenticator = request.app.state.authenticator
    if not authenticator.is_token(token):
        return page(request, "sign_in.html", 401, then=then, name=name, refused=True)
    response = go_to(request, then)
    over_tls = request.headers.get("origin", "").startswith("https:")  # also when a proxy ends the TLS
    seconds = int(SESSION_LASTS.total_seconds())
    response.set_cookie(
        COOKIE, authenticator.new_session(name), seconds, httponly=True, secure=over_tls, samesite="lax"
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, _: TheCurator) -> Response:
    response = go_to(request, "/sign-in", "You are signed out.")
    response.delete_cookie(COOKIE)
    return response
