"""Builds the web application. Only this module decides which routers are public and which are for curators."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import Depends, FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from itsdangerous import URLSafeTimedSerializer
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linkhealth import __version__
from linkhealth.services.background import Crawls, indexing
from linkhealth.services.context import Context
from linkhealth.web import api, downloads, forms, mail_pages, metrics, pages, public, sign_in
from linkhealth.web.auth import Authenticator, guard
from linkhealth.web.body_limit import LARGEST_ANONYMOUS_BODY, limit_bodies
from linkhealth.web.dependencies import WebContext
from linkhealth.web.errors import add_error_handlers
from linkhealth.web.languages import follow_browser
from linkhealth.web.rendering import environment
from linkhealth.web.submissions import act_once

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self';"
    " base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(context: Context, *, token: str) -> FastAPI:
    database, settings, clock = context.database, context.settings, context.clock
    web_context = WebContext(database, settings, clock, Crawls(context))

    @asynccontextmanager
    async def background_work(_: FastAPI) -> AsyncIterator[None]:
        with indexing(context), closing(web_context.crawls):
            yield

    app = FastAPI(
        title="linkhealth", version=__version__, openapi_url=None, redirect_slashes=False, lifespan=background_work
    )
    app.state.context = web_context
    app.state.authenticator = Authenticator(context, token)
    app.state.templates = environment(settings)
    app.state.notices = URLSafeTimedSerializer(secrets.token_bytes())

    app.include_router(public.router)
    for router in (sign_in.router, mail_pages.public):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("linkhealth.web", "static")]))
    public_limits = {route.path: LARGEST_ANONYMOUS_BODY for route in iter_route_contexts(app.routes) if route.path}
    public_limits["/badges.json"] = public.LARGEST_BADGES_BODY

    curators_only = [Depends(guard), Depends(act_once, scope="function")]
    for router in (api.router, metrics.router):
        app.include_router(router, dependencies=curators_only)
    app.include_router(downloads.router, dependencies=curators_only, tags=["Files"])
    for router in (pages.router, forms.router, mail_pages.curators):
        app.include_router(router, dependencies=curators_only, include_in_schema=False)

    add_error_handlers(app)
    app.add_middleware(follow_browser, settings.language)
    app.add_middleware(limit_bodies, public_limits)
    app.add_middleware(_with_default_headers)
    app.add_middleware(_without_path_prefix)
    return app


def _without_path_prefix(app: ASGIApp) -> ASGIApp:
    """Middleware that takes the path of `public_url` off a request's path, unless a proxy has done so."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        prefix = scope["app"].state.context.settings.server.path_prefix
        if scope["type"] == "http" and f"{scope['path']}/".startswith(f"{prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(prefix) or "/"}
        await app(scope, receive, send)

    return wrapped


def _with_default_headers(app: ASGIApp) -> ASGIApp:
    """Middleware that adds the security and cache headers, except those that a route has set itself."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers.setdefault("Cache-Control", "no-cache")
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, sending)

    return wrapped
