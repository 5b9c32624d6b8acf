"""OGC API Records and STAC, as an API or as files that link to each other. Any of their documents can be the start."""

from collections.abc import Iterator
from urllib.parse import quote

from linkhealth.domain import ogc
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import below, last_segment, with_query, without_fragment, without_query
from linkhealth.errors import InputError
from linkhealth.records.json_fields import Fields, objects, text, total_in
from linkhealth.records.readers import records_in_json
from linkhealth.records.readers.features import is_feature_record
from linkhealth.records.syntax import Syntax, syntax_of
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.events import HarvestError, HarvestEvent, RecordTotal
from linkhealth.sources.failures import MAX_IDLE_PAGES, Failures
from linkhealth.sources.kinds import CatalogueKind, Harvest
from linkhealth.sources.link_paginator import LinkPaginator, fetch_next
from linkhealth.sources.offset_paginator import PAGE_SIZE
from linkhealth.sources.record_pages import links_in, next_in_links

_JSON = "application/json, application/geo+json"
_BRANCHES = ("child", "item", "ogc-catalog")
_OF_RECORDS = ("record", "catalog")


def is_ogc_api(document: object) -> bool:
    if not isinstance(document, dict):
        return False
    if "features" in document:
        return "links" in document or total_in(document) is not None
    if document.get("type") == "Feature":
        return False
    is_stac = "stac_version" in document
    return is_stac or "collections" in document or any(links_in(document, "data", "items", "search", *_BRANCHES))


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    try:
        if syntax_of(fetched.body) is not Syntax.JSON or not is_ogc_api(fetched.json):
            return None
    except InputError:  # it may be JSON Lines; if it is damaged, the reader of files says how
        return None
    client.insist_on_credentials(fetched.url)
    return _with_running_total(_Walk(client).events(fetched))


def _with_running_total(events: Harvest) -> Harvest:
    expected = 0
    for event in events:
        if isinstance(event, RecordTotal):  # each list gives its own total
            expected += event.records
            event = RecordTotal(expected)
        yield event


class _Walk:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._filter = dict(client.source.filter)
        self._wanted = {name.strip() for name in self._filter.pop("collections", "").split(",")} - {""}
        self._met: set[str] = set()  # the wanted collections that were found
        self._search = ""  # the URL of STAC's search across collections
        self._waiting: list[tuple[str, bool]] = []  # each with whether it lies below a wanted collection
        self._is_below_wanted = False  # whether the current document lies below a wanted collection
        self._known: set[int] = set()  # hashes of addresses

    def events(self, start: Fetched) -> Iterator[HarvestEvent]:
        self._is_new(start.url)
        yield from self._document(start, is_start=True)
        failures = Failures()
        while self._waiting:
            url, self._is_below_wanted = self._waiting.pop()
            try:
                yield from self._document(self._client.fetch(Request(url, _JSON)))
                failures.clear()
            except InputError as error:
                yield failures.add(error, url)
        if missing := self._wanted - self._met:
            yield HarvestError(f"it has no collection named {min(missing)}")

    def _document(self, fetched: Fetched, is_start: bool = False) -> Iterator[HarvestEvent]:
        document, url = fetched.json, fetched.url
        if not isinstance(document, dict):
            raise InputError("it is not a catalogue, a collection or a record")
        if is_start and (link := next(links_in(document, "search"), None)):
            self._search = _public_url(link, url, below(url, "search"))
        if "features" in document:
            self._met |= self._wanted
            if self._client.source.filter or next_in_links(document, url, Request(url)):
                yield from self._items(url, self._wanted)
            else:
                yield from LinkPaginator(self._client, Request(url, _JSON)).events(fetched)
        elif "collections" in document:
            yield from self._collections(fetched)
        elif document.get("type") == "Feature":
            yield from records_in_json(document, url)
        elif "id" in document and not {"extent", "itemType"}.isdisjoint(document):
            yield from self._collection(document, url, without_query(url), is_start)
        elif link := next(links_in(document, "data"), None):
            address = _public_url(link, url, below(url, "collections"))
            yield from self._collections(self._client.fetch(Request(address, _JSON)))
        elif link := next(links_in(document, "search", "items"), None):
            self._met |= self._wanted
            yield from self._items(_public_url(link, url, below(url, last_segment(text(link, "rel")))), self._wanted)
        elif "links" in document and ("id" in document or "title" in document):
            self._add_branches(document, url)
        else:
            raise InputError("it is not a catalogue, a collection or a record")

    def _collections(self, fetched: Fetched) -> Iterator[HarvestEvent]:
        request, total, idle_pages = Request(fetched.url, _JSON), 0, 0
        names: set[str] = set()
        while True:
            document = fetched.json
            idle_pages += 1
            if not (isinstance(document, dict) and isinstance(document.get("collections"), list)):
                raise InputError(f"{fetched.url} gave no list of collections")
            total = max(total, total_in(document) or 0)
            for collection in objects(document["collections"]):
                if (name := text(collection, "id", "name")) not in names:
                    names.add(name)
                    idle_pages = 0
                    yield from self._listed(collection, fetched.url, below(fetched.url, quote(name, safe=":")))
            following = next_in_links(document, fetched.url, request)
            if not following or 0 < total <= len(names):
                break
            if following == request or idle_pages >= MAX_IDLE_PAGES:
                raise InputError("the pages of its collections lead round in a circle")
            request, fetched = following, fetch_next(self._client, following, fetched.url)
        if len(names) < total:
            yield HarvestError(f"only {len(names):,} of its {total:,} collections came")

    def _listed(self, collection: Fields, base_url: str, url: str) -> Iterator[HarvestEvent]:
        """One collection that fails does not stop the others."""
        try:
            yield from self._collection(collection, base_url, url, is_start=False)
        except InputError as error:
            if isinstance(error, FetchError) and not (error.is_lasting or error.is_about_request):
                raise
            yield HarvestError(str(error))

    def _collection(self, collection: Fields, base_url: str, url: str, is_start: bool) -> Iterator[HarvestEvent]:
        name, is_stac = text(collection, "id"), "stac_version" in collection
        if not self._is_wanted(collection):
            return
        self._met.add(name)
        holds_records = text(collection, "itemType").lower() in _OF_RECORDS or text(collection, "type") == "Catalog"
        if not (is_stac or holds_records or is_start or self._wanted):
            return  # its features are data
        if is_stac and is_feature_record(collection):
            yield from records_in_json(collection, base_url)
        if link := next(links_in(collection, "items"), None):
            yield from self._items(_public_url(link, base_url, below(url, "items")))
        elif inline := objects(collection.get(text(collection, "recordsArrayName") or "records")):
            yield from records_in_json(inline, base_url)
            self._add_branches(collection, base_url)
        elif any(links_in(collection, *_BRANCHES)):
            self._add_branches(collection, base_url)
        elif self._search:
            yield from self._items(self._search, {name})
        elif not is_stac:
            yield from self._items(below(url, "items"))

    def _items(self, url: str, collections: set[str] | None = None) -> Iterator[HarvestEvent]:
        query = self._filter | ({"collections": ",".join(sorted(collections))} if collections else {})
        plain = Request(with_query(url, query), _JSON)
        has_limit = "limit" in ogc.parameters(plain.url)
        request = plain if has_limit else Request(with_query(plain.url, {"limit": PAGE_SIZE}), _JSON)
        try:
            first = self._client.fetch(request)
        except FetchError as error:  # a limit past the server's own should be lowered, but some refuse it
            if request == plain or not (error.is_about_request or error.reason is Reason.TIMEOUT):
                raise
            request, first = plain, self._client.fetch(plain)
        yield from LinkPaginator(self._client, request).events(first)

    def _add_branches(self, document: Fields, url: str) -> None:
        if self._filter and any(links_in(document, "item")):
            raise InputError("a catalogue of files cannot be filtered, except by collections")
        is_wanted = self._is_wanted(document)
        relations = (*_BRANCHES, "next") if is_wanted else ("child",)
        branches = [resolved(text(link, "href"), url) for link in links_in(document, *relations)]
        self._waiting += reversed([(branch, is_wanted) for branch in branches if self._is_new(branch)])

    def _is_wanted(self, document: Fields) -> bool:
        return not self._wanted or self._is_below_wanted or text(document, "id") in self._wanted

    def _is_new(self, url: str) -> bool:
        digest = hash(without_fragment(url))
        is_new = digest not in self._known
        self._known.add(digest)
        return is_new


def _public_url(link: Fields, base_url: str, standard_url: str) -> str:
    """The link's URL. If it names another host for a standard path, that is an internal name, and is replaced."""
    url = resolved(text(link, "href"), base_url)
    given, standard = parsed(url), parsed(standard_url)
    is_alias = given.origin != standard.origin and last_segment(given.path) == last_segment(standard.path)
    return standard.url + given.query if is_alias else url


OGC_API = CatalogueKind(by_answer=_by_answer)
