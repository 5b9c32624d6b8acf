"""DCAT and data.json catalogues, and any other list of records in JSON or RDF whose pages link to each other."""

from linkhealth.domain.urls import below, with_query
from linkhealth.errors import InputError
from linkhealth.records.syntax import Syntax, syntax_of, xml_root_name
from linkhealth.sources.client import Client, Fetched, FetchError, Request
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch
from linkhealth.sources.link_paginator import LinkPaginator
from linkhealth.sources.recognise import LARGEST_FIRST_PAGE, harvest_by_answer
from linkhealth.sources.record_pages import read_page


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    body, request = fetched.body, Request(fetched.url)
    if xml_root_name(body) not in ("RDF", "Catalog") and syntax_of(body) not in (Syntax.JSON, Syntax.TURTLE):
        return None
    try:
        page = read_page(fetched, request)
    except InputError:  # it may be JSON Lines; if it is damaged, the reader of files says how
        return None
    if page.next or page.total:  # a dump, unlike a list of pages, may well be handed out by another host
        client.insist_on_credentials(fetched.url)
    elif client.source.filter or not page.records:
        return None
    if client.source.filter:
        request = Request(with_query(fetched.url, client.source.filter))
        fetched = client.fetch(request)
    return LinkPaginator(client, request).events(fetched)


def _beside_page(client: Client, page: HomePage) -> Harvest | None:
    url = below(page.root, "data.json")
    try:
        listing = try_fetch(client, Request(url), limit=LARGEST_FIRST_PAGE)
    except FetchError:  # it is too large to hold, and is streamed
        return harvest_by_answer(client, url)
    if not listing:
        return None
    page.answers_anything |= listing.is_html
    if listing.is_html or syntax_of(listing.body) is not Syntax.JSON or b'"dataset"' not in listing.body:
        return None
    return _by_answer(client, listing) or harvest_by_answer(client, listing.url)


# Every particular API is asked about an answer before this one, but data.json is the first path to be guessed.
LINKED_PAGES = CatalogueKind(by_answer=_by_answer, priority=-10)
DATA_JSON = CatalogueKind(beside_page=_beside_page, priority=10)
