"""Who has access: the sessions and API tokens, on a page and in the API."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from pydantic import BaseModel

from linkhealth.locale import gettext, ngettext
from linkhealth.services import api_tokens
from linkhealth.services.api_tokens import NewToken
from linkhealth.store.api_tokens import ApiToken
from linkhealth.store.filters import QueryText
from linkhealth.web.auth import CurrentCurator, require_writer
from linkhealth.web.dependencies import ContextDep, RowId
from linkhealth.web.rendering import page, redirect


async def _refuse_api_tokens(curator: CurrentCurator) -> None:
    if curator.is_api_token:  # or it could outlive its revocation, in a token that it made
        raise HTTPException(
            403, gettext("An API token cannot manage access. Sign in, or use the token of the configuration.")
        )


_MANAGERS = [Depends(require_writer), Depends(_refuse_api_tokens)]
pages = APIRouter(dependencies=_MANAGERS)
api = APIRouter(prefix="/api", tags=["Access"], dependencies=_MANAGERS)


class Person(BaseModel):
    name: QueryText


@dataclass(frozen=True)
class SessionResponse:
    name: str
    can_write: bool
    started_at: datetime
    expires_at: datetime


@api.get("/sessions")
def sessions(request: Request) -> list[SessionResponse]:
    """Who is signed in, newest first."""
    authenticator = request.app.state.authenticator
    return [
        SessionResponse(session.name, can_write, session.started_at, session.expires_at)
        for session in authenticator.sessions.live()
        if (can_write := authenticator.can_write(session.claims)) is not None
    ]


@api.post("/sessions/end")
def end_sessions(request: Request, person: Person) -> dict[str, int]:
    """End all of a person's sessions."""
    return {"ended": request.app.state.authenticator.sessions.end_all_of(person.name)}


@api.get("/tokens")
def tokens(context: ContextDep) -> list[ApiToken]:
    """The API tokens that have not been revoked."""
    return api_tokens.valid(context)


@api.post("/tokens", status_code=201)
def create_token(context: ContextDep, who: CurrentCurator, wanted: NewToken) -> dict[str, str]:
    """Create an API token. It is given only this once."""
    return {"token": api_tokens.create(context, wanted, who.name)}


@api.post("/tokens/{token_id}/revoke", status_code=204)
def revoke_token(context: ContextDep, token_id: RowId) -> None:
    """Revoke an API token."""
    api_tokens.revoke(context, token_id)


@pages.get("/access")
def access_page(request: Request, context: ContextDep) -> Response:
    return page(request, "access.html", sessions=sessions(request), tokens=tokens(context), new_token=None)


@pages.post("/access/tokens")
def create(request: Request, context: ContextDep, who: CurrentCurator, wanted: Annotated[NewToken, Form()]) -> Response:
    """Answers with a page, as a redirect's notice would be stored."""
    token = api_tokens.create(context, wanted, who.name)
    return page(request, "access.html", sessions=sessions(request), tokens=tokens(context), new_token=token)


@pages.post("/access/tokens/{token_id}/revoke")
def revoke(request: Request, context: ContextDep, token_id: RowId) -> Response:
    api_tokens.revoke(context, token_id)
    return redirect(request, "/access", gettext("The token is revoked."))


@pages.post("/access/sessions/end")
def end(request: Request, person: Annotated[Person, Form()]) -> Response:
    ended = end_sessions(request, person)["ended"]
    return redirect(
        request,
        "/access",
        ngettext("Ended %(num)s session of %(name)s.", "Ended %(num)s sessions of %(name)s.", ended, name=person.name),
    )
