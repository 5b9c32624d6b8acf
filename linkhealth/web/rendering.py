"""Turns templates into pages. Whatever a template prints is escaped, and has its secrets masked."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from itsdangerous import BadData
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from linkhealth import __version__
from linkhealth.domain.enums import WORST_FIRST
from linkhealth.domain.text import counted, printable
from linkhealth.domain.urls import has_secret, is_web_or_ftp, mask
from linkhealth.settings import Settings
from linkhealth.web.charts import stacked

_NOTICE = "linkhealth_notice"


def environment(settings: Settings) -> Environment:
    def local(moment: datetime | None, form: str, otherwise: str) -> str:
        return moment.astimezone(settings.calendar.zone).strftime(form) if moment else otherwise

    templates = Environment(
        loader=PackageLoader("linkhealth.web"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_masked,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        day=lambda moment, otherwise="never": local(moment, "%Y-%m-%d", otherwise),
        minute=lambda moment, otherwise="never": local(moment, "%Y-%m-%d %H:%M", otherwise),
        number=lambda number: f"{number:,}",
        counted=counted,
        mask=mask,
        printable=printable,
        # A percentage is rounded down, so that 100% means all.
        percent=lambda share: "–" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%",
    )
    templates.tests["followable"] = lambda url: is_web_or_ftp(url) and not has_secret(url)
    templates.globals.update(
        settings=settings, version=__version__, local_url=local_url, stacked=stacked, worst_first=WORST_FIRST
    )
    return templates


def _masked(value: object) -> object:
    if value is None:
        return ""
    return mask(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def local_url(path: str, **query: object) -> str:
    """The URL of one of our own pages. Empty parameters are left out."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def page(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    """Render a template, which also gets `request`, `settings`, `now`, and `curator` (None on a public page)."""
    state, notice = request.app.state, None
    with suppress(BadData):
        notice = state.notices.loads(request.cookies.get(_NOTICE, ""), max_age=60)
    shared = {"request": request, "now": state.context.clock(), "curator": getattr(request.state, "curator", None)}
    response = HTMLResponse(state.templates.get_template(template).render(shared | context, notice=notice), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def redirect(request: Request, path: str, notice: str | None = None) -> RedirectResponse:
    """Redirect to one of our own pages, which shows the notice once. A path that leads elsewhere becomes "/"."""
    is_ours = path.startswith("/") and not path.startswith(("//", "/\\")) and path.isprintable()
    response = RedirectResponse(path if is_ours else "/", 303)
    if notice:
        response.set_cookie(_NOTICE, request.app.state.notices.dumps(notice), httponly=True)
    return response
