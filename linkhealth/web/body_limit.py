"""Limits the size of request bodies. FastAPI parses a body before it authenticates, at many times the body's size."""

from collections.abc import Mapping

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linkhealth.locale import gettext
from linkhealth.web.auth import authenticate

LARGEST_ANONYMOUS_BODY = 128 * 2**10
LARGEST_BODY = 10 * 2**20


def limit_bodies(app: ASGIApp, public_limits: Mapping[str, int]) -> ASGIApp:
    """Middleware that holds each public path to its limit. Elsewhere, only a curator's large body is read on."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > LARGEST_ANONYMOUS_BODY and scope["path"] not in public_limits:
                await authenticate(Request(scope))
            if size > (limit := public_limits.get(scope["path"], LARGEST_BODY)):
                raise HTTPException(
                    413, gettext("The request is too large: the limit is %(size)s KB.", size=limit // 2**10)
                )
            return message

        await app(scope, receive_within_limit if scope["type"] == "http" else receive, send)

    return wrapped
