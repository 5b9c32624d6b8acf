"""A source that is only a web site: each page is a record."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from linkhealth.domain.enums import Role
from linkhealth.domain.file_types import NEVER_A_PAGE, extension_of
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import url_matcher, without_parameters
from linkhealth.errors import InputError
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.url import ParsedUrl
from linkhealth.records.syntax import xml_root_name
from linkhealth.records.web_page import WebPage, read_web_page
from linkhealth.sources.client import Client, Fetched, FetchError, parsed
from linkhealth.sources.events import HarvestError, HarvestEvent, HarvestWarning, RecordTotal
from linkhealth.sources.failures import Failures
from linkhealth.sources.kinds import CatalogueKind, Harvest
from linkhealth.sources.sitemaps import listed_pages

LARGEST_WEB_PAGE = 5_000_000

_PAGE = RequestOptions("text/html, application/xhtml+xml, */*;q=0.1", LARGEST_WEB_PAGE)
_SURELY_A_PAGE = re.compile(r"(?:/|\.x?html?)$", re.I)
_NOTICE = re.compile(
    r"^\W*(?:maintenance|error)\W*$|(?:under|undergoing|down for|closed for|scheduled) maintenance|maintenance mode"
    r"|(?:temporarily|service) unavailable|be back (?:soon|shortly)|internal server error|bad gateway"
    r"|\bfatal error\b|(?:unexpected|critical|database) error|an error (?:has )?occurred|something went wrong"
    r"|error establishing a database|welcome to nginx|wartungs(?:arbeiten|modus)|en (?:cours de )?maintenance"
    r"|en mantenimiento|in manutenzione|em manutenção|in onderhoud",
    re.I,
)
_SHORT = 600  # characters of a page's text
_FEW_LINKS = 3
_SAME_IN_A_ROW = 5  # pages at different paths, before we doubt them
_ADVICE = "if it is a web site, set web_site = true"


def harvest_site(
    client: Client, start: str, sitemap: str | None = None, answers_anything: bool = False
) -> Iterator[HarvestEvent]:
    """Read a site's pages. `answers_anything` says that the site gives a page even where it cannot have one."""
    if client.source.filter:
        raise InputError("it is a web site, which cannot be filtered")
    client.insist_on_credentials(start)
    crawl = _Crawl(client, start)
    first = None if sitemap else crawl.open_at(start)
    for listed in listed_pages(client, crawl.start, sitemap):
        if not isinstance(listed, str):
            yield listed
        elif not crawl.add(listed):
            break
    # A catalogue that is down may show one page, at every address. So the first counts only once there is a second.
    for event in crawl.pages(first):
        if isinstance(event, WebPage):
            yield from [first.record, event.record] if first else [event.record]
            first = None
        else:
            yield event
    if first:
        links = [link for link in first.record.links if link.role is not Role.THUMBNAIL]
        is_thin = len(links) < _FEW_LINKS and not any(link.role is None or _is_file(link.url) for link in links)
        if not links:
            raise InputError("it shows just one page, with no links; it may be down, or need a browser")
        if (is_thin or answers_anything) and not client.source.web_site:
            raise InputError(f"it shows just one page, as a catalogue may that is down or needs a browser; {_ADVICE}")
        yield first.record


class _Crawl:
    def __init__(self, client: Client, start: str) -> None:
        self.start = start
        self._client = client
        self._home = parsed(start)
        self._excluded = url_matcher(client.source.exclude)
        self._waiting: deque[str] = deque()
        self._known: set[str] = set()  # every page that was or will be asked for
        self._read: set[str] = set()  # where those requests ended
        self._is_full = False

    def open_at(self, url: str) -> WebPage:
        """Read the first page. The host that the URL leads to is the site."""
        response = self._get(url)
        if not response:
            raise InputError("it is not a web page")
        self.start, self._home = response.parsed_url.url, response.parsed_url
        self._client.insist_on_credentials(self.start)
        self._known.add(self._name(response.parsed_url))
        page = self._page(response)
        assert page
        return page

    def add(self, url: str) -> bool:
        """Queue a page of the site, and return whether there is room for more."""
        try:
            address = ParsedUrl.parse(url)
        except CheckError:
            return True
        name = self._name(address)
        is_ours = self._has(address) and not _is_file(address.path) and not self._excluded.match(name)
        if is_ours and name not in self._known and self._client.may_crawl(name):
            self._is_full |= len(self._known) >= self._client.source.max_pages
            if not self._is_full:
                self._known.add(name)
                self._waiting.append(name)
        return not self._is_full

    def pages(self, first: WebPage | None) -> Iterator[WebPage | HarvestError | HarvestWarning | RecordTotal]:
        self._follow(first)
        failures, last_shown = Failures(), ("", "")
        alike: set[str] = set()
        while self._waiting:
            yield RecordTotal(len(self._known))
            url = self._waiting.popleft()
            try:
                page = self._visit(url)
            except InputError as error:
                yield failures.add(error)
                continue
            failures.clear()
            if page and not (page.text or page.record.links):
                yield HarvestWarning(f"{url}: it is blank")
            elif page and not (first and _is_same(page, first)):
                shown = page.record.title, page.text
                alike = alike | {parsed(url).path} if shown == last_shown and page.text else set()
                last_shown = shown
                if len(alike) == _SAME_IN_A_ROW:
                    yield HarvestError(f"{url}: it shows the same as the pages before it, as a site may that is down")
                self._follow(page)
                yield page
        if self._is_full:
            yield HarvestError(
                f"it has more than {self._client.source.max_pages:,} pages; raise max_pages, or exclude some"
            )

    def _follow(self, page: WebPage | None) -> None:
        for url in page.onward if page else ():
            self.add(url)

    def _visit(self, url: str) -> WebPage | None:
        """The page at a URL, or None if this site has no page there that we may read."""
        if url in self._read:
            return None
        try:
            response = self._get(url)
        except FetchError as error:
            if error.is_lasting or not self._has(parsed(error.url)):
                return None
            if error.status != 403:
                raise
            self._get(self.start)  # which tells a private page from a site that has begun to block us
            return None
        return self._page(response) if response and self._has(response.parsed_url) else None

    def _get(self, url: str) -> Response | None:
        """Fetch a page; None if it is a file. A sink lets us hang up on a file, but cuts a long page short."""
        options = _PAGE if _SURELY_A_PAGE.search(parsed(url).path) else replace(_PAGE, sink=_hang_up)
        try:
            response = self._client.get(url, options)
        except FetchError as error:
            if error.reason is Reason.WRONG_CONTENT:
                return None
            raise
        if response.is_html and not response.is_whole and options.sink:
            response = self._client.get(url, _PAGE)
        return response if response.is_html else None

    def _page(self, response: Response) -> WebPage | None:
        url = self._name(response.parsed_url)
        if url in self._read:
            return None
        self._read.add(url)
        if not response.is_whole:
            raise InputError(f"{url}: it is cut short, or larger than {LARGEST_WEB_PAGE // 1_000_000} MB")
        page = read_web_page(response.markup, url)
        if len(page.text) <= _SHORT and any(map(_NOTICE.search, (page.record.title, page.text))):
            raise InputError(f"{url}: it says that it is out of order; try again later")
        return page

    def _has(self, address: ParsedUrl) -> bool:
        is_usual = {address.scheme_port, self._home.scheme_port} <= {"http:80", "https:443"}
        return address.host == self._home.host and (is_usual or address.scheme_port == self._home.scheme_port)

    def _name(self, address: ParsedUrl) -> str:
        """One page has one name, with or without www, and by http or https."""
        url = self._client.credentials.taken_from(self._home.origin + address.path + address.query)
        return without_parameters(url, self._client.source.strip_params)


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    is_sitemap = xml_root_name(fetched.body) in ("urlset", "sitemapindex")
    return harvest_site(client, parsed(fetched.url).origin, sitemap=fetched.url) if is_sitemap else None


def _is_file(path: str) -> bool:
    return extension_of(path) in NEVER_A_PAGE


def _is_same(page: WebPage, other: WebPage) -> bool:
    return (page.record.title, page.text) == (other.record.title, other.text) and page.hrefs == other.hrefs


def _hang_up() -> NoReturn:
    raise CheckError(Reason.WRONG_CONTENT)


SITEMAP = CatalogueKind(by_answer=_by_answer)
