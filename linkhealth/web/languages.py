"""Chooses the language of each request."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from linkhealth.locale import ENGLISH, use_language

_ENGLISH_ONLY = ("/api/", "/metrics", "/healthz")
_RANGE = re.compile(r"([A-Za-z0-9-]+)\s*(?:;\s*q=([01](?:\.\d{0,3})?))?")


def in_language(app: ASGIApp) -> ASGIApp:
    """Middleware that answers in the browser's language, or else in the portal's. The JSON API stays English."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        wanted = [ENGLISH]
        if scope["type"] == "http" and not scope["path"].startswith(_ENGLISH_ONLY):
            portal_language = scope["app"].state.context.settings.language
            wanted = [*_accepted(Headers(scope=scope).get("accept-language", "")), portal_language]
        with use_language(*wanted):
            await app(scope, receive, send)

    return wrapped


def _accepted(header: str) -> list[str]:
    """The languages of an Accept-Language header, best first."""
    weighed = [(tag, float(weight or 1)) for tag, weight in _RANGE.findall(header)]
    return [tag for tag, weight in sorted(weighed, key=lambda pair: -pair[1]) if weight]
