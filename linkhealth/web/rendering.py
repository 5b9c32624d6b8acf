"""Turns templates into pages. Whatever a template prints is escaped, and has its secrets masked."""

import secrets
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from itsdangerous import BadData, URLSafeTimedSerializer
from jinja2 import Environment, PackageLoader
from jinja2.filters import do_truncate
from markupsafe import Markup

from linkhealth import __version__
from linkhealth.domain.enums import WORST_FIRST
from linkhealth.domain.masking import has_secret, mask
from linkhealth.domain.rights import declares_restriction
from linkhealth.domain.text import percent, printable, translated
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.locale import gettext, localised
from linkhealth.locale.jinja import translating_environment
from linkhealth.settings import Settings
from linkhealth.web.charts import stacked

_NOTICE = "linkhealth_notice"
# Its key is not the token, which strangers who are sent a notice could then guess at offline.
_NOTICES = URLSafeTimedSerializer(secrets.token_bytes())


def environment(settings: Settings) -> Environment:
    def day(moment: datetime | None, otherwise: str | None = None) -> object:
        return localised(moment.astimezone(settings.calendar.zone).date()) if moment else otherwise or gettext("never")

    def minute(moment: datetime | None, otherwise: str | None = None) -> object:
        return localised(moment.astimezone(settings.calendar.zone)) if moment else otherwise or gettext("never")

    def prefixed_url(path: str, **query: object) -> str:
        return settings.server.path_prefix + local_url(path, **query)

    templates = translating_environment(
        loader=PackageLoader("linkhealth.web"), autoescape=True, finalize=_masked, auto_reload=False
    )
    templates.filters.update(
        day=day,
        minute=minute,
        number=localised,
        translated=translated,
        mask=mask,
        truncate=lambda text, *how: do_truncate(templates, mask(text), *how),  # or a cut could hide what marks a secret
        printable=printable,
        percent=percent,
    )
    templates.tests["followable"] = lambda url: is_web_or_ftp(url) and not has_secret(url)
    templates.tests["restrictive"] = declares_restriction
    templates.globals.update(settings=settings, version=__version__, stacked=stacked, worst_first=WORST_FIRST)
    templates.globals.update(local_url=prefixed_url, own_path=own_path)
    return templates


def _masked(value: object) -> object:
    if value is None:
        return ""
    return mask(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def local_url(path: str, **query: object) -> str:
    """The URL of one of our pages, without empty parameters. Templates and `redirect` add the path of `public_url`."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def own_path(path: str) -> str:
    """A path that a request names, or "/" if it would lead to another site."""
    return path if path.startswith("/") and not path.startswith(("//", "/\\")) and path.isprintable() else "/"


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    """Set a cookie for our pages alone. With 0 seconds, delete it."""
    server = request.app.state.context.settings.server
    over_tls = request.headers.get("origin", server.public_url or "").startswith("https:")  # also behind a proxy
    response.set_cookie(name, value, seconds, path=server.path_prefix or "/", httponly=True, secure=over_tls)


def page(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """Render a template, which also gets `request`, `settings`, `now`, and `curator` (None on a public page)."""
    state, notice = request.app.state, None
    with suppress(BadData):
        notice = _NOTICES.loads(request.cookies.get(_NOTICE, ""), max_age=60)
    shared = {"request": request, "now": state.context.clock(), "curator": getattr(request.state, "curator", None)}
    shared["seen"] = getattr(request.state, "seen", None)
    response = HTMLResponse(state.templates.get_template(template).render(shared | context, notice=notice), status)
    if notice:
        set_cookie(request, response, _NOTICE, "", 0)
    return response


def redirect(request: Request, path: str, notice: str | None = None) -> RedirectResponse:
    """Redirect to one of our own pages, which shows the notice once. A path that leads elsewhere becomes "/"."""
    request.state.outcome = path, notice  # for `act_once`
    response = RedirectResponse(request.app.state.context.settings.server.path_prefix + own_path(path), 303)
    if notice:
        set_cookie(request, response, _NOTICE, _NOTICES.dumps(notice))
    return response
