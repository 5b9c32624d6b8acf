"""One page of a catalogue whose pages link to each other: its records, its total and the next request."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from httpx import Response

from linkhealth.domain.urls import last_segment
from linkhealth.errors import InputError
from linkhealth.records.json_fields import Fields, inner, objects, text, total_in, total_of_search
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import records_in_json
from linkhealth.records.readers.rdf import read_rdf_page
from linkhealth.records.syntax import Syntax, syntax_of
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Fetched, Request

_HYDRA = re.compile(rb'(?:next(?:Page)?|totalItems)"\s*:')
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream")
_HEADER_NAME = re.compile(r"(?!(?:host|content-length|transfer-encoding|connection)$)[\w-]+", re.I | re.A)


@dataclass(slots=True)
class LinkedPage:
    records: list[RawRecord] = field(default_factory=list)
    total: int | None = None
    next: Request | None = None
    problem: str = ""  # why some of the page's records could not be read


def read_page(fetched: Fetched, asked: Request) -> LinkedPage:
    """Read a page of JSON in any record format, or of RDF."""
    if fetched.is_html:
        raise InputError("it is a web page, where records were expected")
    page = _json_page(fetched, asked) if syntax_of(fetched.body) is Syntax.JSON else _rdf_page(fetched)
    page.next = page.next or next_in_headers(fetched)
    return page


def next_in_headers(fetched: Fetched) -> Request | None:
    url = (
        Response(200, headers={"link": fetched.headers.get("link", "").encode("latin-1")})
        .links.get("next", {})
        .get("url")
    )
    return Request(resolved(url, fetched.url)) if url else None


def links_in(document: Fields, *relations: str) -> Iterator[Fields]:
    """A document's links of these relations that lead to JSON. A relation may be a URI or its last word."""
    for link in objects(document.get("links")):
        kind = text(link, "type")
        is_json = kind in _VAGUE_TYPES or ("json" in kind and "ld+json" not in kind)
        if is_json and text(link, "href") and last_segment(text(link, "rel")) in relations:
            yield link


def next_in_links(document: Fields, url: str, asked: Request) -> Request | None:
    """STAC's link may ask for a POST, or for headers, and for those to be merged with the last request's."""
    others = (link for link in objects(document.get("links")) if text(link, "rel") == "next" and text(link, "href"))
    if not (link := next(links_in(document, "next"), None) or next(others, None)):
        return None
    merges, given = link.get("merge") is True, inner(link, "headers")
    headers = dict(asked.headers) if merges else {}
    for name in filter(_HEADER_NAME.fullmatch, given):
        headers[name.title()] = re.sub(r"[^ -~]", "", text(given, name)).strip()
    request = Request(resolved(text(link, "href"), url), asked.accept, None, headers)
    if text(link, "method").upper() != "POST":
        return request
    body = (json.loads(asked.content) if merges and asked.content else {}) | inner(link, "body")
    return replace(request, content=json.dumps(body).encode(), headers=headers | {"Content-Type": "application/json"})


def _rdf_page(fetched: Fetched) -> LinkedPage:
    page = read_rdf_page(fetched.body, fetched.url)
    return LinkedPage(page.records, page.total, Request(page.next_url) if page.next_url else None, page.problem)


def _json_page(fetched: Fetched, asked: Request) -> LinkedPage:
    value: Any = fetched.json
    document = value if isinstance(value, dict) else {}
    page = LinkedPage([], total_in(document), next_in_links(document, fetched.url, asked))
    try:
        for record in records_in_json(value, fetched.url):
            page.records.append(record)
    except InputError as error:
        if not page.records:
            raise
        page.problem = str(error)
    if not page.next and "features" not in document:
        if _HYDRA.search(fetched.body):
            hydra = _rdf_page(fetched)
            page.next, page.total = hydra.next, hydra.total
        page.total = page.total or total_of_search(document)
        if url := text(document, "next_page") or text(inner(document, "links"), "next"):  # JSON:API has the second
            page.next = Request(resolved(url, fetched.url))
    return page
