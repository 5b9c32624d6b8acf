"""The public routes. They answer only about the records and URLs that a request names, and list nothing."""

import re
from datetime import datetime
from hashlib import blake2b
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from linkhealth.domain.badges import Badge, PublicHealth
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.locale import gettext, language_tag, use_language
from linkhealth.services.badges import badges
from linkhealth.settings.mail import clean_email
from linkhealth.store.filters import QueryText
from linkhealth.web.dependencies import ContextDep, WebContext
from linkhealth.web.rendering import page

router = APIRouter(tags=["Public"])

MOST_URLS = 300  # badges.js asks for no more at once
LARGEST_BADGES_BODY = 3 * 2**20  # room for MOST_URLS of the greatest length
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
_SHARED = {"Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin"}
_CACHED = "public, max-age=600"


class BadgeView(BaseModel):
    health: PublicHealth
    last_ok_at: datetime | None
    public_contact: str | None
    message: str
    new_url: str | None = Field(description="A broken link's verified new address, if its source allows that.")
    archive_url: str | None = Field(description="Failing that, its copy in the Internet Archive.")


class Phrase(BaseModel):
    text: str
    href: str | None = None


class ScriptBadge(BadgeView):
    phrases: list[Phrase] = Field(description="What the script shows, in order.")
    title: str
    lang: str


class Subject(BaseModel):
    record: QueryText | None = Field(None, description="The catalogue's own identifier.")
    source: QueryText | None = Field(None, description="For when several sources have that identifier.")
    url: QueryText | None = Field(None, description="A link, in any spelling that a browser takes for it.")
    lang: QueryText | None = Field(None, description="A language, such as `fr`. The default is the source's.")


class Subjects(BaseModel):
    urls: list[QueryText] = Field(max_length=MOST_URLS)
    record: QueryText | None = None
    source: QueryText | None = None
    lang: QueryText | None = None


_VIEWS = TypeAdapter(list[ScriptBadge | None])


@router.api_route("/badge.svg", methods=["HEAD"], include_in_schema=False)
@router.get("/badge.svg", response_class=Response)
def badge_svg(request: Request, context: ContextDep, subject: Annotated[Subject, Query()]) -> Response:
    """The badge of a record, of a URL, or of a URL within a record."""
    badge = _one(context, subject)
    with use_language(subject.lang, badge.language, context.settings.language):
        picture = request.app.state.templates.get_template("badge.svg").render(badge=_view(context, badge))
    response = _cacheable(request, picture.encode(), "image/svg+xml")
    response.headers["Content-Security-Policy"] = "default-src 'none'"  # unlike our pages, it may be embedded
    return response


@router.api_route("/badge.json", methods=["HEAD"], include_in_schema=False)
@router.get("/badge.json", response_model=BadgeView)
def badge_json(request: Request, context: ContextDep, subject: Annotated[Subject, Query()]) -> Response:
    """The badge of a record, of a URL, or of a URL within a record, as JSON."""
    badge = _one(context, subject)
    with use_language(subject.lang, badge.language, context.settings.language):
        return _cacheable(request, _view(context, badge).model_dump_json().encode(), "application/json")


async def _subjects(request: Request) -> Subjects:
    """Parse the body as JSON, whatever its content type: badges.js sends plain text to avoid a preflight request."""
    body = await request.body()
    # Each JSON value costs the parser far more memory than its bytes, so only a few long strings may fill the body.
    if len(_JSON_STRING.sub(b"", body, count=2 * MOST_URLS)) > 2**14:
        raise HTTPException(413, f"The request is too large: send a list of at most {MOST_URLS} URLs.", _SHARED)
    try:
        return Subjects.model_validate_json(body)
    except ValidationError as error:
        raise RequestValidationError([{**found, "loc": ("body", *found["loc"])} for found in error.errors()]) from None


_SUBJECTS = {"requestBody": {"content": {"application/json": {"schema": Subjects.model_json_schema()}}}}


@router.post("/badges.json", response_model=list[ScriptBadge | None], openapi_extra=_SUBJECTS)
def many_badges(context: ContextDep, subjects: Annotated[Subjects, Depends(_subjects)]) -> Response:
    """The badges of many URLs, in their order, with null where there is no result."""
    found = zip(subjects.urls, badges(context, subjects.urls, subjects.record, subjects.source), strict=True)
    views = [_for_script(context, badge, subjects.lang) if url and badge.has_result else None for url, badge in found]
    return Response(_VIEWS.dump_json(views), media_type="application/json", headers=_SHARED)


@router.options("/badges.json", include_in_schema=False)
def preflight() -> Response:
    return Response(status_code=204, headers={**_SHARED, "Access-Control-Allow-Headers": "Content-Type"})


@router.get("/badges.js", response_class=Response)
def script(request: Request) -> Response:
    """The script that puts badges beside the links of a catalogue's page."""
    return _cacheable(request, (files(__package__) / "static" / "badges.js").read_bytes(), "text/javascript")


@router.get("/about", include_in_schema=False)
def about(request: Request) -> Response:
    return page(request, "about.html")


@router.api_route("/healthz", methods=["HEAD"], include_in_schema=False)
@router.get("/healthz")
def healthz(context: ContextDep) -> dict[str, str]:
    """200 if the server can read its database, and 503 if not."""
    context.ping()
    return {"status": "ok"}


def _one(context: WebContext, subject: Subject) -> Badge:
    record, url = (subject.record or "").strip(), (subject.url or "").strip()
    if not record and not url:
        raise HTTPException(400, "Give a record or a url.", _SHARED)
    (badge,) = badges(context, [url], record, subject.source)
    return badge


def _view(context: WebContext, badge: Badge) -> BadgeView:
    zone = context.settings.calendar.zone
    last_ok_at = badge.last_ok_at and badge.last_ok_at.astimezone(zone).replace(microsecond=0)
    return BadgeView(
        health=badge.health,
        last_ok_at=last_ok_at,
        public_contact=badge.public_contact,
        message=badge.message(zone),
        new_url=badge.new_url,
        archive_url=badge.archive_url,
    )


def _for_script(context: WebContext, badge: Badge, language: str | None) -> ScriptBadge:
    with use_language(language, badge.language, context.settings.language):
        view, label, contact = _view(context, badge), badge.health.label, badge.public_contact
        phrases = [Phrase(text=view.message)]
        title = gettext("Link health: %(health)s", health=label)
        if badge.health is PublicHealth.BROKEN:
            phrases.insert(0, Phrase(text=label))
            if badge.new_url:
                phrases.append(Phrase(text=gettext("new address"), href=badge.new_url))
            if badge.archive_url:
                phrases.append(Phrase(text=gettext("look for an archived copy"), href=badge.archive_url))
            if contact:
                phrases.append(Phrase(text=gettext("ask %(contact)s", contact=contact), href=_contact_href(contact)))
        return ScriptBadge(**dict(view), phrases=phrases, title=title, lang=language_tag())


def _contact_href(contact: str) -> str | None:
    if is_web_or_ftp(contact) and " " not in contact:
        return contact
    return (address := clean_email(contact)) and f"mailto:{quote(address, safe='@')}"


def _cacheable(request: Request, body: bytes, media_type: str) -> Response:
    tag = f'"{blake2b(body, digest_size=12).hexdigest()}"'
    headers = {**_SHARED, "Cache-Control": _CACHED, "ETag": tag}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(body, media_type=media_type, headers=headers)
