"""Authenticates curators by Bearer token, trusted proxy or session, and protects their forms from forgery."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from itsdangerous import BadData, URLSafeTimedSerializer

from linkhealth.domain.text import printable
from linkhealth.errors import UsageError
from linkhealth.services.context import Context
from linkhealth.services.sessions import SESSION_LIFETIME, Sessions
from linkhealth.web.rate_limit import GuessLimiter, TooManyGuesses, parse_ip

COOKIE = "linkhealth_session"
SHORTEST_TOKEN = 16
_LONGEST_NAME = 100
_BEARER = HTTPBearer(auto_error=False, description="The token of [server] in the configuration.")


@dataclass(frozen=True, slots=True)
class Curator:
    name: str
    # The CSRF token that the curator's forms carry back. A Bearer token needs none, as no browser sends one by itself.
    form_key: str | None = None
    session_digest: str | None = None


class Authenticator:
    """Sessions and form keys depend on the token, so a new token ends them all."""

    def __init__(self, context: Context, token: str) -> None:
        # The length is checked here and not with the settings, so that a short token stops no crawl and no mail.
        if len(token) < SHORTEST_TOKEN:
            raise UsageError(
                f"[server] token is too easy to guess: it needs at least {SHORTEST_TOKEN} characters."
                " Set a new one, such as the output of `openssl rand -hex 24`, or unset it to have one generated."
            )
        self.sessions = Sessions(context, token)
        self._server = context.settings.server
        self._token = token
        self._limiter = GuessLimiter(context.clock)
        self._form_keys = URLSafeTimedSerializer(token, salt="form")

    def check_token(self, request: Request, offered: str) -> bool:
        """Whether the offered token is right. Raises TooManyGuesses for a client that is past its limit."""
        is_right = hmac.compare_digest(offered.strip().encode(), self._token.encode())
        self._limiter.attempt(request, offered, is_right)
        return is_right

    def identify(self, request: Request, bearer: str | None) -> Curator:
        """The curator who sent the request, by its headers alone. Raises 401 or 429 for a stranger."""
        refusal = HTTPException(401, "Sign in, or send the token as a Bearer token.", {"WWW-Authenticate": "Bearer"})
        try:
            if bearer and self.check_token(request, bearer):
                return Curator(_decode_name(request.headers.get("x-curator", "")) or "API")
        except TooManyGuesses as error:  # a proxy that signs curators in may pass on Bearer tokens of its own
            refusal = error
        if name := self._proxied_name(request):
            return self._browser_curator(name, None)
        if session := self.sessions.find(request.cookies.get(COOKIE)):
            return self._browser_curator(session.name, session.digest)
        raise refusal

    def is_own_form(self, curator: Curator, form_key: str) -> bool:
        try:
            signed_for = self._form_keys.loads(form_key, max_age=int(SESSION_LIFETIME.total_seconds()))
        except BadData:
            return False
        return bool(signed_for == [curator.name, curator.session_digest])

    def _browser_curator(self, name: str, session_digest: str | None) -> Curator:
        return Curator(name, self._form_keys.dumps([name, session_digest]), session_digest)

    def _proxied_name(self, request: Request) -> str | None:
        if not self._server.user_header or not request.client:
            return None
        peer, names = parse_ip(request.client.host), request.headers.getlist(self._server.user_header)
        if peer and len(names) == 1 and any(peer in network for network in self._server.trusted_proxies):
            return _decode_name(names[0])
        return None


def _decode_name(header: str) -> str:
    """A name is sent as UTF-8, and Starlette decodes headers as Latin-1."""
    return clean_name(header.encode("latin-1").decode(errors="replace"))


def clean_name(name: str) -> str:
    return printable(name[:_LONGEST_NAME]).strip()


async def authenticate(request: Request) -> Curator:
    """The request's curator, who is looked up once. The body is not read."""
    if not hasattr(request.state, "curator"):
        bearer = await _BEARER(request)
        identify = request.app.state.authenticator.identify
        request.state.curator = await run_in_threadpool(identify, request, bearer and bearer.credentials)
    curator: Curator = request.state.curator
    return curator


async def require_curator(
    request: Request, _for_openapi: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Curator:
    """A router's dependency that lets in only curators, and only the forms that our pages made for them."""
    curator = await authenticate(request)
    if curator.form_key and request.method not in ("GET", "HEAD"):
        form_key = request.headers.get("x-form-key") or (await request.form()).get("form_key")
        if not request.app.state.authenticator.is_own_form(curator, str(form_key)):
            raise HTTPException(
                403, "This form is too old, or came from another context. Reload its page and try again."
            )
    return curator


CurrentCurator = Annotated[Curator, Depends(require_curator)]
