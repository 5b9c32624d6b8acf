"""Builds the web application. Only this module decides which routers are public, and what holds for all the others."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import Depends, FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles

from linkhealth import __version__
from linkhealth.errors import LinkhealthError
from linkhealth.services.background import Crawls, indexing, repeating
from linkhealth.services.configuration import ConfigurationFile, reconfigured
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.web import (
    access,
    api,
    changes,
    downloads,
    forms,
    mail_pages,
    metrics,
    oidc,
    outbox_pages,
    pages,
    public,
    repairs,
    reports,
    sign_in,
)
from linkhealth.web.auth import Authenticator, guard, require_strong_token
from linkhealth.web.body_limit import LARGEST_ANONYMOUS_BODY, limit_bodies
from linkhealth.web.dependencies import WebContext
from linkhealth.web.errors import add_error_handlers, known_parameters_only
from linkhealth.web.languages import in_language
from linkhealth.web.middleware import with_default_headers, without_path_prefix
from linkhealth.web.rendering import environment
from linkhealth.web.schemas import MaskedJSON
from linkhealth.web.submissions import act_once

logger = logging.getLogger(__name__)


def create_app(context: Context, *, token: str, file: ConfigurationFile | None = None) -> FastAPI:
    """`token` serves while the settings have none. Changes to `file` are taken up as the server runs."""
    crawls = Crawls(context)

    def token_of(settings: Settings) -> str:
        return settings.server.token.get_secret_value() if settings.server.token else token

    def configure(context: Context) -> None:
        app.state.authenticator = Authenticator(context, token_of(context.settings))
        app.state.templates = environment(context.settings)
        app.state.context = WebContext(context.database, context.settings, context.clock, crawls)
        app.state.configuration_problem, crawls.context = None, context

    def reconfigure() -> None:
        try:
            if file and (settings := file.changed_settings()):
                require_strong_token(token_of(settings))
                configure(reconfigured(crawls.context, settings))
        except LinkhealthError as error:
            logger.error("The changed configuration is not in use. %s", error)
            app.state.configuration_problem = str(error)

    @asynccontextmanager
    async def background_work(_: FastAPI) -> AsyncIterator[None]:
        with (
            indexing(context),
            closing(crawls),
            repeating("checks", crawls.check_requested),
            repeating("configuration", reconfigure),
        ):
            yield

    app = FastAPI(
        title="linkhealth",
        version=__version__,
        openapi_url=None,
        redirect_slashes=False,
        lifespan=background_work,
        default_response_class=MaskedJSON,
    )
    configure(context)

    app.include_router(public.router)
    for router in (sign_in.router, oidc.router, mail_pages.public):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("linkhealth.web", "static")]))
    public_limits = {route.path: LARGEST_ANONYMOUS_BODY for route in iter_route_contexts(app.routes) if route.path}
    public_limits["/badges.json"] = public.LARGEST_BADGES_BODY

    curators_only = [Depends(guard), Depends(known_parameters_only), Depends(act_once, scope="function")]
    for router in (api.router, outbox_pages.api, changes.router, reports.router, repairs.api, access.api):
        app.include_router(router, dependencies=curators_only)
    app.include_router(metrics.router, dependencies=[Depends(guard)])  # a scraper may send parameters of its own
    app.include_router(downloads.router, dependencies=curators_only, tags=["Files"])
    for router in (pages.router, access.pages, forms.router, repairs.pages, outbox_pages.router):
        app.include_router(router, dependencies=curators_only, include_in_schema=False)

    add_error_handlers(app)
    app.add_middleware(in_language)
    app.add_middleware(limit_bodies, public_limits)
    app.add_middleware(with_default_headers)
    app.add_middleware(without_path_prefix)
    return app
