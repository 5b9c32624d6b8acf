"""Authenticates curators by Bearer token, trusted proxy or session, and protects their forms from forgery."""

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from itsdangerous import BadData, URLSafeTimedSerializer

from linkhealth.domain.access import is_listed
from linkhealth.domain.text import printable
from linkhealth.errors import UsageError
from linkhealth.locale import gettext
from linkhealth.services import api_tokens, queries
from linkhealth.services.context import Context
from linkhealth.services.sessions import SESSION_LIFETIME, Sessions
from linkhealth.web.rate_limit import GuessLimiter, TooManyGuesses, parse_ip

COOKIE = "linkhealth_session"
SHORTEST_TOKEN = 16
_LONGEST_NAME = 100
# A sign-in proxy must leave these paths open for programs with tokens, so a name that it gives there is not verified.
_TOKEN_PATHS = re.compile(r"/metrics|/api/(?!openapi\.json$)")
_BEARER = HTTPBearer(auto_error=False, description="An API token, or the token of [server] in the configuration.")


@dataclass(frozen=True, slots=True)
class Curator:
    name: str
    # The CSRF token that the curator's forms carry back. A Bearer token needs none, as no browser sends one by itself.
    form_key: str | None = None
    session_digest: str | None = None
    can_write: bool = True  # or else a viewer, or a read-only token
    is_api_token: bool = False


def require_strong_token(token: str) -> None:
    """The length is checked here and not with the settings, so that a short token stops no crawl and no mail."""
    if len(token) < SHORTEST_TOKEN:
        raise UsageError(
            f"[server] token is too easy to guess: it needs at least {SHORTEST_TOKEN} characters."
            " Set a new one, such as the output of `openssl rand -hex 24`, or unset it to have one generated."
        )


class Authenticator:
    """Sessions and form keys depend on the token, or with none on the OpenID client's secret. A new one ends them."""

    def __init__(self, context: Context, token: str) -> None:
        require_strong_token(token)
        self._context, self._token = context, token
        self._server = server = context.settings.server
        self.takes_token = bool(server.token or not server.oidc)
        key = server.oidc.client_secret.get_secret_value() if server.oidc and not server.token else token
        self.sessions = Sessions(context, key)
        self._limiter = GuessLimiter(context.clock)
        self._form_keys = URLSafeTimedSerializer(key, salt="form")

    def check_token(self, request: Request, offered: str) -> bool:
        """Whether the offered token is right. Raises TooManyGuesses for a client that is past its limit."""
        is_right = self.takes_token and hmac.compare_digest(offered.strip().encode(), self._token.encode())
        self._limiter.attempt(request, offered, is_right)
        return is_right

    def identify(self, request: Request, bearer: str | None) -> Curator:
        """The curator who sent the request, by its headers alone. Raises 401 or 429 for a stranger."""
        refusal = HTTPException(401, "Sign in, or send the token as a Bearer token.", {"WWW-Authenticate": "Bearer"})
        if bearer and (named := api_tokens.find(self._context, bearer)):
            return Curator(named.name, can_write=not named.read_only, is_api_token=True)
        try:
            if bearer and self.check_token(request, bearer):
                return Curator(_decode_name(request.headers.get("x-curator", "")) or "API")
        except TooManyGuesses as error:  # a proxy that signs curators in may pass on Bearer tokens of its own
            refusal = error
        if name := self._proxied_name(request):
            return self._browser_curator(name, None)
        session = self.sessions.find(request.cookies.get(COOKIE))
        if session and (can_write := self.can_write(session.claims)) is not None:
            return self._browser_curator(session.name, session.digest, can_write)
        raise refusal

    def can_write(self, claims: dict[str, Any] | None) -> bool | None:
        """True for a curator, False for a viewer, None for neither. One who signed in by token has no claims."""
        if claims is None:
            return self.takes_token or None
        if oidc := self._server.oidc:
            for entries, can_write in ((oidc.curators, True), (oidc.viewers, False)):
                if is_listed(entries, claims["email"], claims["groups"]):
                    return can_write
        return None

    def form_owner(self, form_key: str) -> tuple[str, str | None] | None:
        """The name and session for which we made this form key, if we did."""
        try:
            name, digest, _ = self._form_keys.loads(form_key, max_age=int(SESSION_LIFETIME.total_seconds()))
        except (BadData, ValueError):
            return None
        return name, digest

    def _browser_curator(self, name: str, session_digest: str | None, can_write: bool = True) -> Curator:
        form_key = self._form_keys.dumps([name, session_digest, secrets.token_urlsafe(8)])  # a new one for each page
        return Curator(name, form_key, session_digest, can_write)

    def _proxied_name(self, request: Request) -> str | None:
        if not self._server.user_header or not request.client or _TOKEN_PATHS.match(request.scope["path"]):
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
    """A dependency that lets in only those who are signed in, and only the forms that our pages made for them."""
    if request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        request.state.fields = (await request.form()).multi_items()  # an error's page gives them back
    curator = await authenticate(request)
    if curator.form_key and request.method not in ("GET", "HEAD"):
        form_key = request.headers.get("x-form-key") or (await request.form()).get("form_key")
        if request.app.state.authenticator.form_owner(str(form_key)) != (curator.name, curator.session_digest):
            raise HTTPException(
                403, gettext("This form is too old, or came from another site. Reload its page and try again.")
            )
    return curator


CurrentCurator = Annotated[Curator, Depends(require_curator)]


async def require_writer(curator: CurrentCurator) -> None:
    """A route's dependency that keeps viewers out, such as of a page that holds a custodian's signed link."""
    if not curator.can_write:
        raise HTTPException(
            403, gettext("You may look, but not do this. It takes a curator, or a token that can write.")
        )


async def guard(request: Request, curator: CurrentCurator) -> None:
    """The dependency of every route that is not public. Viewers may only read, and a page notes what it shows."""
    if request.method not in ("GET", "HEAD"):
        await require_writer(curator)
    elif curator.form_key and curator.can_write:  # before the page is read, so that it shows no less than this
        request.state.seen = await run_in_threadpool(queries.seen, request.app.state.context)
