"""Who is a curator, and whether a request is really theirs."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from hmac import compare_digest
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from itsdangerous import BadData, URLSafeTimedSerializer

from linkhealth.domain.text import printable
from linkhealth.settings.server import Server

COOKIE = "linkhealth_session"
SESSION_LASTS = timedelta(days=14)
_LONGEST_NAME = 100
_BEARER = HTTPBearer(auto_error=False, description="The token of [server] in the configuration.")


@dataclass(frozen=True, slots=True)
class Curator:
    name: str
    # What their forms must carry back. A Bearer token needs none, as no browser sends one by itself.
    form_key: str | None = None
    has_session: bool = False


class Authenticator:
    """Sessions and form keys are signed with the token, so a new token ends them all."""

    def __init__(self, server: Server, token: str) -> None:
        self._server = server
        self._token = token
        self._sessions = URLSafeTimedSerializer(token, salt="session")
        self._form_keys = URLSafeTimedSerializer(token, salt="form")

    def is_token(self, offered: str) -> bool:
        return compare_digest(offered.strip().encode(), self._token.encode())

    def new_session(self, name: str) -> str:
        return self._sessions.dumps([_tidy(name) or "curator", secrets.token_urlsafe(12)])

    def admit(self, request: Request, bearer: str | None, form_key: str | None) -> Curator:
        if bearer and self.is_token(bearer):
            return Curator(_name_in(request.headers.get("x-curator", "")) or "API")
        proxied = self._proxied_name(request)
        identity = [proxied, ""] if proxied else _verified(self._sessions, request.cookies.get(COOKIE))
        if not identity:
            raise HTTPException(401, "Sign in, or send the token as a Bearer token.", {"WWW-Authenticate": "Bearer"})
        if request.method not in ("GET", "HEAD") and _verified(self._form_keys, form_key) != identity:
            raise HTTPException(403, "This form is too old, or came from another site. Reload its page and try again.")
        return Curator(identity[0], self._form_keys.dumps(identity), has_session=not proxied)

    def _proxied_name(self, request: Request) -> str | None:
        if not self._server.user_header or not request.client:
            return None
        with suppress(ValueError):
            peer = ip_address(request.client.host)
            peer = getattr(peer, "ipv4_mapped", None) or peer
            names = request.headers.getlist(self._server.user_header)
            if len(names) == 1 and any(peer in network for network in self._server.trusted_proxies):
                return _name_in(names[0])
        return None


def _verified(signer: URLSafeTimedSerializer, signed: str | None) -> list[str] | None:
    try:
        return list(signer.loads(signed or "", max_age=int(SESSION_LASTS.total_seconds())))
    except BadData:
        return None


def _name_in(header: str) -> str:
    """It is sent as UTF-8, and reaches us as Latin-1."""
    return _tidy(header.encode("latin-1").decode(errors="replace"))


def _tidy(name: str) -> str:
    return printable(name[:_LONGEST_NAME]).strip()


async def curator(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Curator:
    """Guards a router: it lets in curators alone, and of their forms only those that our pages made."""
    form_key = request.headers.get("x-form-key") or (await request.form()).get("form_key")
    authenticator: Authenticator = request.app.state.authenticator
    found = authenticator.admit(
        request, bearer.credentials if bearer else None, form_key if isinstance(form_key, str) else None
    )
    request.state.curator = found
    return found


TheCurator = Annotated[Curator, Depends(curator)]
