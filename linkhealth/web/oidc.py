"""Sign-in by OpenID Connect: the authorization code flow with PKCE, which Authlib carries out and verifies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from itsdangerous import BadData, URLSafeTimedSerializer

from linkhealth.locale import gettext
from linkhealth.settings.server import Oidc, Server
from linkhealth.web.auth import Authenticator, clean_name
from linkhealth.web.dependencies import ContextDep
from linkhealth.web.rendering import own_path, set_cookie
from linkhealth.web.sign_in import start_session

router = APIRouter()
_CALLBACK = "/sign-in/oidc/callback"
_COOKIE = "linkhealth_sign_in"  # holds the state, the nonce and the PKCE verifier while the person is at the provider
_SECONDS_TO_SIGN_IN = 900

logger = logging.getLogger(__name__)


@router.get("/sign-in/oidc")
async def to_provider(request: Request, context: ContextDep, then: str = "/") -> Response:
    server = context.settings.server
    client, request.scope["session"] = _client(server), {"then": own_path(then[:1000])}
    with _provider_errors():
        response: Response = await client.authorize_redirect(request, f"{server.public_url}{_CALLBACK}")
    attempt = _attempts(server).dumps(request.scope["session"])
    set_cookie(request, response, _COOKIE, attempt, _SECONDS_TO_SIGN_IN)
    return response


@router.get(_CALLBACK)
async def from_provider(request: Request, context: ContextDep) -> Response:
    server = context.settings.server
    client = _client(server)
    authenticator: Authenticator = request.app.state.authenticator
    try:
        attempt = _attempts(server).loads(request.cookies.get(_COOKIE, ""), max_age=_SECONDS_TO_SIGN_IN)
    except BadData:
        raise HTTPException(
            400, gettext("This sign-in took too long, or began in another browser. Start again.")
        ) from None
    request.scope["session"] = attempt
    with _provider_errors():
        token = await client.authorize_access_token(request)
        person = dict(token["userinfo"])  # the claims of the verified ID token
        if "userinfo_endpoint" in client.server_metadata:  # many providers give groups only there
            more = await client.userinfo(token=token)
            person = {**more, **person} if more.get("sub") == person["sub"] else person
    groups = person.get(_provider(server).groups_claim) or []
    email = person.get("email") if person.get("email_verified") in (True, "true") else None
    claims = {"email": email, "groups": groups if isinstance(groups, list) else [groups]}
    name = clean_name(str(email or person.get("preferred_username") or person.get("name") or person["sub"]))
    if authenticator.can_write(claims) is None:
        refusal = gettext("%(name)s is neither a curator nor a viewer here. Ask whoever runs this desk.", name=name)
        unverified = "" if email else " " + gettext("Your provider gave no verified email address.")
        raise HTTPException(403, refusal + unverified)
    response = await run_in_threadpool(start_session, request, name, attempt["then"], claims)
    set_cookie(request, response, _COOKIE, "", 0)
    return response


def _attempts(server: Server) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(_provider(server).client_secret.get_secret_value(), salt="sign-in")


def _provider(server: Server) -> Oidc:
    if not server.oidc:
        raise HTTPException(404, gettext("Sign-in by OpenID Connect is not set up."))
    return server.oidc


def _client(server: Server) -> Any:
    from authlib.integrations.starlette_client import OAuth  # slow to import

    oidc = _provider(server)
    return OAuth().register(
        "provider",
        client_id=oidc.client_id,
        client_secret=oidc.client_secret.get_secret_value(),
        server_metadata_url=f"{oidc.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": oidc.scopes, "code_challenge_method": "S256", "timeout": 20},
    )


@contextmanager
def _provider_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Authlib, its JOSE library and its HTTP client share no base class
        logger.warning("A sign-in by OpenID Connect failed: %s: %s", type(error).__name__, error)
        raise HTTPException(
            502, gettext("The sign-in provider refused, or could not be reached. The log says why.")
        ) from None
