"""Follows links from page to page: DCAT, data.json, OGC API and STAC."""

from collections.abc import Iterator
from dataclasses import replace

from linkhealth.domain import ogc
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import last_segment, with_query, without_query
from linkhealth.errors import InputError
from linkhealth.records.parsing import count_in
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.events import HarvestError, HarvestEvent, RecordTotal
from linkhealth.sources.failures import MAX_IDLE_PAGES
from linkhealth.sources.record_pages import LinkedPage, read_page

_MOST_PASSES = 3
_USUAL_CAP = 10_000  # Elasticsearch's, on paging and on the total alike
_SIGNS_OF_INTERNAL_NAME = (Reason.PRIVATE_ADDRESS, Reason.DNS)


def fetch_next(client: Client, request: Request, last_url: str) -> Fetched:
    """Behind a proxy, a server may link to itself by a name or port that only works inside."""
    last, onward = parsed(last_url), parsed(request.url)
    if onward.origin == last.origin:
        return client.fetch(request)
    is_same_list = last_segment(onward.path.rstrip("/")) == last_segment(last.path.rstrip("/"))
    if is_same_list and (onward.query or request.content):
        return client.fetch(replace(request, url=last.origin + last.path + onward.query))
    try:
        return client.fetch(request)
    except FetchError as error:
        if error.reason not in _SIGNS_OF_INTERNAL_NAME or onward.path == last.path:
            raise
        try:
            return client.fetch(replace(request, url=last.origin + onward.path + onward.query))
        except FetchError:
            raise error from None


class LinkPaginator:
    """A list is complete if it ends by itself, with as many distinct records as the largest total that it gave."""

    def __init__(self, client: Client, start: Request) -> None:
        self._client = client
        self._start = start
        self._seen: set[int] = set()  # hashes of keys, to save memory
        self._given: set[int] = set()  # hashes of whole records, as one page may only mention what another describes
        self._total: int | None = None
        self._stop_cause = ""  # why this pass ended early
        self._overlaps = False

    def events(self, first: Fetched) -> Iterator[HarvestEvent]:
        for _ in range(_MOST_PASSES):  # pages that overlap have no fixed order, so another pass may bring the rest
            before = len(self._seen)
            yield from self._pass(first)
            if not (self._overlaps and self._is_short) or self._stop_cause or len(self._seen) == before:
                break
            first = self._client.fetch(self._start)
        if problem := self._problem():
            yield HarvestError(problem if self._start.url in problem else f"{self._start.url}: {problem}")

    @property
    def _is_short(self) -> bool:
        return self._total is not None and len(self._seen) < self._total

    def _problem(self) -> str:
        count = len(self._seen)
        if self._is_short:
            return f"only {count:,} of its {self._total:,} records came" + (
                self._stop_cause and f" ({self._stop_cause})"
            )
        if count == _USUAL_CAP:
            return f"it gave exactly {count:,} records, which may be a limit; read it in parts, with filters"
        if self._total is None or count > self._total:  # then the total proves nothing
            return self._stop_cause or ("its pages overlap, so some records may be on none" if self._overlaps else "")
        return ""

    def _pass(self, fetched: Fetched) -> Iterator[HarvestEvent]:
        request, idle_pages, numbered, by_index = self._start, 0, False, False
        asked: set[int] = {hash((request.url, None, ()))}
        passed: set[int] = set()
        while True:
            try:
                page = read_page(fetched, request)
            except InputError as error:
                self._stop_cause = f"{fetched.url}: {error}"
                return
            digests = {hash(record.key) for record in page.records}
            has_new = not passed.issuperset(digests)
            if (numbered or by_index) and not has_new:
                return
            passed |= digests
            yield from self._take(page, fetched.url)
            idle_pages = 0 if has_new else idle_pages + 1
            numbered |= len(asked) == 1 and not page.next and self._total is None
            following = page.next or (_next_by_number(fetched.url) if numbered else None)
            if not following and has_new and self._is_short:
                following, by_index = _next_by_index(request, len(page.records)), True
            if not following:
                return
            if not has_new and self._total is not None and not self._is_short:
                return  # some servers always offer another page
            digest = hash((following.url, following.content, tuple(following.headers.items())))
            if digest in asked or idle_pages >= MAX_IDLE_PAGES:
                self._stop_cause = (
                    "its pages lead round in a circle" if digest in asked else "its pages bring nothing new"
                )
                return
            asked.add(digest)
            try:
                request, fetched = following, fetch_next(self._client, following, fetched.url)
            except FetchError as error:
                if not (numbered and error.reason is Reason.NOT_FOUND):
                    self._stop_cause = str(error)
                return

    def _take(self, page: LinkedPage, url: str) -> Iterator[HarvestEvent]:
        if page.total is not None and page.total > (self._total or -1):
            self._total = page.total
            yield RecordTotal(page.total)
        if page.problem:
            yield HarvestError(f"{url}: {page.problem}")
        contents = {hash(repr(record)): record for record in page.records}
        for digest, record in contents.items():
            if digest not in self._given:
                self._given.add(digest)
                self._seen.add(hash(record.key))
                yield record
            elif record.links and all(link.place != "endpointURL" for link in record.links):
                self._overlaps = True  # unlike a mention, or a service that many pages describe


def _next_by_index(last: Request, count: int) -> Request | None:
    """GeoNetwork's OGC API Records gives a total but no links, and pages by `startindex`, which counts from 0."""
    start = count_in(ogc.parameters(last.url).get("startindex", "0"))
    if start is None or not without_query(last.url).rstrip("/").endswith("/items"):
        return None
    return replace(last, url=with_query(last.url, {"startindex": start + count}))


def _next_by_number(url: str) -> Request | None:
    """Some lists, such as CKAN's dcat.json, have pages but no links: one asks for more until nothing new comes."""
    number = ogc.parameters(url).get("page", "1" if without_query(url).endswith("/dcat.json") else "")
    return Request(with_query(url, {"page": int(number) + 1})) if number.isdecimal() and len(number) < 10 else None
