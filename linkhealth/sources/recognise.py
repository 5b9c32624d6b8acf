"""Finds out what is at a source's address, in as few requests as may be."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import unquote

from httpx import Headers
from selectolax.lexbor import LexborHTMLParser

from linkhealth.domain import ogc
from linkhealth.domain.urls import below, pairs_of, with_pairs, with_query, without_query
from linkhealth.errors import InputError
from linkhealth.records.readers.syntax import HEAD, Syntax, syntax_of
from linkhealth.sources import ckan
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.events import Document, HarvestError, HarvestEvent
from linkhealth.sources.files import harvest_files
from linkhealth.sources.link_paginator import LinkPaginator
from linkhealth.sources.ogcapi import harvest_ogc_api, is_ogc_api
from linkhealth.sources.record_pages import next_in_headers, read_page
from linkhealth.sources.web_site import harvest_site

Harvest = Iterator[HarvestEvent]

LARGEST_DOWNLOAD = 4_000_000_000

_LARGEST_FIRST_PAGE = 32_000_000  # anything larger is a dump, and is streamed
_CAPABILITIES = {"service": "CSW", "version": "2.0.2", "request": "GetCapabilities", "acceptVersions": "2.0.2"}
_XML_ROOT = re.compile(rb"(?:[^<]++|<!--.*?-->|<[?!][^>]*+>)*+<(?:[\w.-]+:)?([\w.-]+)", re.S)
_CKAN_API = re.compile(
    r"/api(?:/3)?(/action(?:/(?:package_search|package_list|current_package_list\w*|status_show))?)?/?$"
)
_GEONETWORK_PAGE = re.compile(r"(.*/(?:srv|[\w-]+(?=/[a-z]{3}/catalog\.search)))/[a-z]{3}/(?:catalog\.|main\.|home)")
_RESUMPTION = re.compile(rb"[<:]resumptionToken[^<>]{0,500}(?<!/)>\s*+[^<]")  # OAI-PMH's
_PAGE_NAME = re.compile(r"/[^/]*\.(?:html?|php|aspx?|jsp)$")
_NOT_A_SITE = re.compile(
    r"/(?:(?:py)?csw[\w.-]*|api(?:/v?\d+)?|o(?:gc)?api|stac(?:/v\d+)?|sparql)/?$"
    r"|\.(?:xml|rdf|ttl|n3|nt|json|jsonld|jsonl|geojson|csv|tsv|txt|zip|gz|tgz|tar)$",
    re.I,
)


def harvest_address(client: Client) -> Harvest:
    if client.source.web_site:
        return harvest_site(client, client.location)
    url = with_pairs(client.location, [pair for pair in pairs_of(client.location) if pair != "f=html"])
    query = ogc.parameters(url)
    service, request = query.get("service", "").lower(), query.get("request", "").lower()
    if request == "getrecords" or (service == "csw" and request != "getrecordbyid"):
        return _csw(client, client.fetch(_capabilities_request(url)))
    if api := _CKAN_API.search(without_query(url)):
        root = url[: api.start()]
        if found := ckan.harvest_ckan(client, root) if api[1] else _ckan_at(client, root):
            return found
    return _by_answer(client, url)


def _by_answer(client: Client, url: str) -> Harvest:
    """What comes may be a dump of any size, so it goes to a file."""
    with TemporaryDirectory(prefix="linkhealth-") as folder:
        name = re.sub(r"[^\w.-]", "_", unquote(parsed(url).path.rpartition("/")[2]), flags=re.A)[-100:].strip(".")
        path = Path(folder, name or "download")
        try:
            fetched = _download(client, Request(url), path)
        except FetchError as error:  # many a CSW refuses its own bare address
            if not (error.is_about_request and (found := _csw_despite_error(client, url))):
                raise
        else:
            found = (
                _behind_page(client, fetched)
                if fetched.is_html
                else _api(client, fetched) or _file(client, fetched, path)
            )
        yield from found


def _download(client: Client, request: Request, path: Path) -> Fetched:
    """The body is left out of the result if it is large."""

    def afresh() -> IO[bytes]:
        file.seek(0)
        file.truncate()
        return file

    try:
        with path.open("wb") as file:
            fetched = client.fetch(request, afresh, LARGEST_DOWNLOAD)
    except OSError as error:
        raise InputError(f"its download cannot be kept in the temporary folder: {error.strerror}") from None
    if fetched.is_html:
        return fetched
    is_whole_wanted = path.stat().st_size <= _LARGEST_FIRST_PAGE or b"w3.org/ns/hydra" in fetched.body
    return replace(fetched, body=path.read_bytes() if is_whole_wanted or next_in_headers(fetched) else b"")


def _api(client: Client, fetched: Fetched) -> Harvest | None:
    """None if the answer is simply a file."""
    syntax, root = syntax_of(fetched.body[:HEAD]), _root_name(fetched.body)
    if root in ("urlset", "sitemapindex"):
        return harvest_site(client, parsed(fetched.url).origin, sitemap=fetched.url)
    if root == "Capabilities" or root.endswith("ExceptionReport"):
        return _csw_at(client, fetched.url)
    if root not in ("RDF", "Catalog") and syntax not in (Syntax.JSON, Syntax.TURTLE):
        return None
    try:
        is_walked = syntax is Syntax.JSON and is_ogc_api(fetched.json)
        page = None if is_walked else read_page(fetched, Request(fetched.url))
    except InputError:  # as for JSON Lines. If it is at fault, the file's reader says how
        return None
    if page and not (page.next or page.total):  # a dump, which may well be handed out by another host
        return (
            LinkPaginator(client, Request(fetched.url)).finds(fetched)
            if page.records and not client.source.filter
            else None
        )
    client.insist_on_credentials(fetched.url)
    if is_walked:
        return harvest_ogc_api(client, fetched)
    request = Request(with_query(fetched.url, client.source.filter))
    return LinkPaginator(client, request).finds(client.fetch(request) if client.source.filter else fetched)


def _file(client: Client, fetched: Fetched, path: Path) -> Harvest:
    if client.source.filter:
        raise InputError("it is a file, which cannot be filtered")
    if next_in_headers(fetched) or _RESUMPTION.search(fetched.body):
        yield HarvestError("it has further pages, but in a format that is not read page by page")
    for find in harvest_files(path):
        if not isinstance(find, Document):
            yield find
            continue
        try:
            yield from find.read()
        except InputError as error:
            yield HarvestError(f"{find.name}: {error}")


def _behind_page(client: Client, page: Fetched) -> Harvest:
    """A page that shows which catalogue it belongs to is never taken for a web site, whatever state its API is in."""
    url, tree = page.url, LexborHTMLParser(page.body)
    if found := _GEONETWORK_PAGE.match(url):
        return _csw(client, client.fetch(_capabilities_request(f"{found[1]}/eng/csw")))
    address = parsed(url)
    root = address.origin + ckan.PORTAL_PAGE.sub("", _PAGE_NAME.sub("", address.path))
    if tree.css_first("meta[name=generator i][content^=ckan i]"):
        with suppress(FetchError):
            stated = tree.css_first("[data-site-root]")
            root = address.origin + parsed(stated.attrs["data-site-root"] or "").path if stated else root
        return ckan.harvest_ckan(client, root.rstrip("/"))
    if harvest := _csw_at(client, url) or _ckan_at(client, root):
        return harvest
    if any(_NOT_A_SITE.search(path) for path in (address.path, parsed(client.location).path)):
        raise InputError("it gave a web page in place of records; if it is a web site, set web_site = true")
    listing = _look_at(client, Request(below(root, "data.json")))
    if (
        listing
        and not listing.is_html
        and syntax_of(listing.body[:HEAD]) is Syntax.JSON
        and b'"dataset"' in listing.body
    ):
        return _api(client, listing) or _by_answer(client, listing.url)
    if harvest := _csw_at(client, below(root, "csw")) or _csw_at(client, below(root, "geonetwork/srv/eng/csw")):
        return harvest
    if client.source.filter:
        raise InputError("it is a web site, which cannot be filtered")
    return harvest_site(client, url, answers_anything=bool(listing and listing.is_html))


def _csw_at(client: Client, url: str) -> Harvest | None:
    fetched = _look_at(client, _capabilities_request(url))
    root = _root_name(fetched.body) if fetched and not fetched.is_html else ""
    return _csw(client, fetched) if fetched and (root == "Capabilities" or root.endswith("ExceptionReport")) else None


def _csw_despite_error(client: Client, url: str) -> Harvest | None:
    """If this fails too, the first error is the one to tell."""
    with suppress(InputError):
        return _csw_at(client, url)
    return None


def _csw(client: Client, capabilities: Fetched) -> Harvest:
    from linkhealth.sources.csw import harvest_csw  # OWSLib is slow to import

    client.insist_on_credentials(capabilities.url)
    return harvest_csw(client, capabilities)


def _ckan_at(client: Client, root: str) -> Harvest | None:
    fetched = _look_at(client, Request(ckan.search_url(root, 0)))
    return ckan.harvest_ckan(client, root) if fetched and _is_from_ckan(fetched.body) else None


def _look_at(client: Client, request: Request) -> Fetched | None:
    """None if it is sure that nothing is there. A bad moment leaves that open, so it ends the harvest."""
    try:
        return client.fetch(request)
    except FetchError as error:
        if _root_name(error.body).endswith("ExceptionReport") or _is_from_ckan(error.body):
            return Fetched(request.url, error.body, Headers(), is_html=False)
        if error.is_lasting or error.status == 403:
            return None
        raise InputError(f"{error}. That may be its catalogue; if it is only a web site, set web_site = true") from None


def _is_from_ckan(body: bytes) -> bool:
    return syntax_of(body[:HEAD]) is Syntax.JSON and b'"success"' in body and (b'"help"' in body or b'"count"' in body)


def _capabilities_request(url: str) -> Request:
    return Request(ogc.request_url(ogc.endpoint(url, "csw"), _CAPABILITIES), "application/xml")


def _root_name(body: bytes) -> str:
    found = _XML_ROOT.match(body[:HEAD]) if syntax_of(body[:HEAD]) is Syntax.XML else None
    return found[1].decode() if found else ""
