"""Finds which kind of catalogue is at a source's URL, in few requests. If none is, it is a file or a web site."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from linkhealth.domain.file_types import RECORDS, extension_of
from linkhealth.domain.urls import last_segment, pairs_of, with_pairs
from linkhealth.errors import InputError
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.documents import read_documents
from linkhealth.sources.events import HarvestError
from linkhealth.sources.files import harvest_files
from linkhealth.sources.ignore import FileFilter
from linkhealth.sources.kinds import KINDS, Harvest, HomePage
from linkhealth.sources.record_pages import next_in_headers
from linkhealth.sources.web_site import harvest_site

LARGEST_FIRST_PAGE = 32_000_000  # anything larger is a dump, and is streamed
_RESUMPTION_TOKEN = re.compile(rb"[<:]resumptionToken[^<>]{0,500}(?<!/)>\s*+[^<]")  # OAI-PMH's
_PAGE_NAME = re.compile(r"/[^/]*\.(?:html?|php|aspx?|jsp)$")
_PORTAL_PAGE = re.compile(r"/(?:organization|group|dataset)(?:/[^/]+)?/?$")
_API_PATH = re.compile(r"/(?:(?:py)?csw[\w.-]*|api(?:/v?\d+)?|o(?:gc)?api|stac(?:/v\d+)?|sparql)/?$", re.I)
_NOT_A_SITE = RECORDS | {"n3", "txt"}


def harvest_location(client: Client) -> Harvest:
    if client.source.web_site:
        return harvest_site(client, client.location)
    url = with_pairs(client.location, [pair for pair in pairs_of(client.location) if pair != "f=html"])
    return _first(kind.by_url(client, url) for kind in KINDS) or harvest_by_answer(client, url)


def harvest_by_answer(client: Client, url: str) -> Harvest:
    """Harvest whatever a URL gives. That may be a dump of any size, so it is written to a file."""
    with TemporaryDirectory(prefix="linkhealth-") as folder:
        name = re.sub(r"[^\w.-]", "_", unquote(last_segment(parsed(url).path)), flags=re.A)[-100:].strip(".")
        path = Path(folder, name or "download")
        try:
            fetched = _download(client, Request(url), path)
        except FetchError as error:
            if not (error.is_about_request and (harvest := _first(kind.after_refusal(client, url) for kind in KINDS))):
                raise
        else:
            if fetched.is_html:
                harvest = _behind_page(client, fetched)
            else:
                harvest = _first(kind.by_answer(client, fetched) for kind in KINDS) or _file(client, fetched, path)
        yield from harvest


def _first(harvests: Iterable[Harvest | None]) -> Harvest | None:
    return next(filter(None, harvests), None)


def _download(client: Client, request: Request, path: Path) -> Fetched:
    """Download to a file. The result holds the body too, unless that is large."""
    with path.open("wb") as file:
        fetched = client.download(request, file)
    if fetched.is_html:
        return fetched
    is_whole_wanted = path.stat().st_size <= LARGEST_FIRST_PAGE or b"w3.org/ns/hydra" in fetched.body
    return replace(fetched, body=path.read_bytes() if is_whole_wanted or next_in_headers(fetched) else b"")


def _file(client: Client, fetched: Fetched, path: Path) -> Harvest:
    if client.source.filter:
        raise InputError("it is a file, which cannot be filtered")
    if next_in_headers(fetched) or _RESUMPTION_TOKEN.search(fetched.body):
        yield HarvestError("it has further pages, but in a format that is not read page by page")
    yield from read_documents(harvest_files(path, FileFilter(client.source.include, client.source.ignore)))


def _behind_page(client: Client, fetched: Fetched) -> Harvest:
    """A page that shows which catalogue it belongs to is never taken for a web site, whatever state its API is in."""
    url = parsed(fetched.url)
    root = url.origin + _PORTAL_PAGE.sub("", _PAGE_NAME.sub("", url.path))
    page = HomePage(fetched.url, LexborHTMLParser(fetched.body), root)
    harvest = _first(kind.by_page(client, page) for kind in KINDS)
    if harvest := harvest or _first(kind.at_page(client, page) for kind in KINDS):
        return harvest
    paths = url.path, parsed(client.location).path
    if any(_API_PATH.search(path) or extension_of(path) in _NOT_A_SITE for path in paths):
        raise InputError("it gave a web page in place of records; if it is a web site, set web_site = true")
    if harvest := _first(kind.beside_page(client, page) for kind in KINDS):
        return harvest
    return harvest_site(client, page.url, answers_anything=page.answers_anything)
