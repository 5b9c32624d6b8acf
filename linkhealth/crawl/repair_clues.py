"""Reads a site for clues to where its links went: listings, sitemaps, the record's own pages, and lists of layers."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice

from linkhealth.detect.listings import Entry
from linkhealth.domain.enums import OGC_PROTOCOLS, Protocol
from linkhealth.domain.likeness import FileIndex, ListedFile, PageIndex, links_like
from linkhealth.domain.repairs import Repair, RepairKind, is_lasting, repair_between
from linkhealth.domain.urls import is_web_or_ftp, without_fragment, without_query
from linkhealth.domain.verification import Candidate, keeps_name
from linkhealth.errors import InputError
from linkhealth.markup import LINK, parse_html
from linkhealth.net.errors import CheckError
from linkhealth.net.listings import Failure, Listing, ListingKind, NoListing, read_listing
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.arcgis import numbered_layers
from linkhealth.probes.ogc_capabilities import fetch_capabilities
from linkhealth.probes.soft_404 import PAGE
from linkhealth.records import sitemaps
from linkhealth.records.url_fields import resolved
from linkhealth.store.repair_search import LostTarget

MOST_LISTINGS = 30  # requests of one search
_MOST_PLACES = 3  # folders from which it starts
_MOST_LISTED = 100_000
_MOST_SITEMAPS = 10
_MOST_TAGS = 10_000
_SITEMAP = RequestOptions("application/xml, */*;q=0.8", sitemaps.LARGEST, sink=BytesIO)

Clues = dict[LostTarget, list[Candidate]]


async def from_listings(network: Network, files: Sequence[LostTarget]) -> Clues:
    by_folder = defaultdict(list)
    for lost in files:
        by_folder[_parent(without_query(lost.target.url)) or lost.target.url].append(lost)
    reader, clues = _ListingReader(network), {}
    for folder in sorted(by_folder, key=lambda folder: -len(by_folder[folder]))[:_MOST_PLACES]:
        await reader.read_around(folder)
        index = FileIndex(reader.files)
        clues = {lost: _found(lost, index.like(lost.target.url, lost.fingerprint)) for lost in files}
        if all(clues.values()):
            break
    return clues


class _ListingReader:
    def __init__(self, network: Network) -> None:
        self.files: list[ListedFile] = []
        self._network, self._left = network, MOST_LISTINGS
        self._asked: set[str] = set()

    async def read_around(self, folder: str) -> None:
        """Read downwards from the nearest folder that has a listing, and then from the one above that."""
        levels = 2
        while folder and levels and folder not in self._asked and self._left > 0:
            try:
                listing = await self._read(folder)
                if listing.lister.kind is not ListingKind.INDEX:
                    await self._read_bucket(listing)
                    return
                levels -= 1
                await self._read_below(listing)
            except NoListing as error:
                if error.failure is Failure.UNAVAILABLE or error.store:
                    return
            folder = _parent(folder)

    async def _read_bucket(self, listing: Listing) -> None:
        """A bucket that is too large to be read whole is read by its folders."""
        root = listing.lister.root
        try:
            self._keep(await self._read(root, listing, deep=True))
        except NoListing:
            await self._read_below(await self._read(max(_parent(listing.folder), root), listing))

    async def _read_below(self, top: Listing) -> None:
        waiting = deque(self._keep(top))
        while waiting and self._left > 0:
            if (folder := waiting.popleft()) not in self._asked:
                with suppress(NoListing):
                    waiting += self._keep(await self._read(folder, top))

    async def _read(self, folder: str, like: Listing | None = None, deep: bool = False) -> Listing:
        self._asked.add(folder)
        self._left -= 1
        pages = max(self._left * 2 // 3, 1) if deep else 2
        try:
            listing = await read_listing(
                self._network, folder, like.lister if like else None, deep=deep, most_pages=pages
            )
        except NoListing as error:
            self._left -= pages - 1 if error.failure is Failure.TOO_LARGE else 0
            raise
        self._left -= listing.pages - 1
        return listing

    def _keep(self, listing: Listing) -> list[str]:
        """Returns the URLs of its folders."""
        files = (_listed(listing, entry) for entry in listing.entries.values() if not entry.is_folder)
        self.files += islice(files, _MOST_LISTED - len(self.files))
        return [listing.url_of(entry) for entry in listing.entries.values() if entry.is_folder]


def _listed(listing: Listing, entry: Entry) -> ListedFile:
    return ListedFile(listing.url_of(entry), entry.size, entry.size_is_exact, entry.checksum or "")


def _parent(folder: str) -> str:
    """Empty for the root."""
    return folder.rstrip("/").rpartition("/")[0] + "/" if folder.rstrip("/").count("/") > 2 else ""


async def from_sitemaps(network: Network, origins: Sequence[str], pages: Sequence[LostTarget]) -> Clues:
    waiting: list[str] = []
    for origin in origins:
        with suppress(CheckError):
            robots = await network.robots(ParsedUrl.parse(origin))
            named = sitemaps.NAMED_IN_ROBOTS.findall(robots.text)[:_MOST_SITEMAPS] or ["/sitemap.xml"]
            waiting += [resolved(url, origin) for url in named]
    listed: list[str] = []
    for url in islice(waiting, _MOST_SITEMAPS):  # it grows by the sitemaps of an index
        with suppress(CheckError, InputError):
            if isinstance(sink := (await Visit(network).get(url, _SITEMAP, retry=False)).sink, BytesIO):
                entries = islice(sitemaps.entries(sitemaps.unpacked(sink.getvalue()), url), _MOST_LISTED - len(listed))
                for is_sitemap, entry in await asyncio.to_thread(list, entries):
                    (waiting if is_sitemap else listed).append(entry)

    def choose() -> Clues:
        index = PageIndex(listed)
        return {lost: _found(lost, index.like(lost.target.url, lost.fingerprint)) for lost in pages}

    return await asyncio.to_thread(choose)


async def from_pages(
    network: Network, lost: LostTarget, pages: Sequence[str], seen: dict[str, list[str]]
) -> list[Candidate]:
    """`seen` holds the links of the pages that have been read already."""
    for page in pages:
        if page not in seen:
            seen[page] = await _links_on(network, page)
    return _found(lost, links_like(lost.target.url, [url for page in pages for url in seen[page]]))


async def _links_on(network: Network, page: str) -> list[str]:
    found = []
    with suppress(CheckError):
        response = await Visit(network).get(page, PAGE, retry=False)
        for node in (
            parse_html(response.markup, _MOST_TAGS).css(LINK) if response.is_html and not response.reason else ()
        ):
            with suppress(CheckError):
                found.append(str(ParsedUrl.parse(node.attrs.get("href") or "", response.parsed_url)))
    return found


async def from_layer_titles(network: Network, layers: Sequence[LostTarget]) -> Clues:
    """For layers of one service. If no other layer had a lost one's title, the one that has it now is new."""
    first, visit = layers[0].target, Visit(network)
    titles = {lost: old.title for lost in layers if (old := lost.fingerprint) and old.title and not old.is_shared}
    kind, offered = RepairKind.RENAMED, {}
    if titles and first.protocol is Protocol.ARCGIS:
        with suppress(CheckError):
            kind, offered = RepairKind.RENUMBERED, await numbered_layers(visit, first.url)
    elif titles and first.protocol in OGC_PROTOCOLS:
        wanted = set(titles.values())
        _, document = await fetch_capabilities(visit, first.url, first.protocol, first.capabilities_url, wanted)
        if not isinstance(document, CheckError):
            offered = {layer.name: document.fingerprint(layer) for layer in document.layers}
    named = {layer.title: name for name, layer in offered.items() if not layer.is_shared}
    return {
        lost: [Candidate(Repair(kind, lost.target.layer or "", name), (first.url, ""))]
        for lost, title in titles.items()
        if (name := named.get(title))
    }


def _found(lost: LostTarget, urls: Sequence[str]) -> list[Candidate]:
    old, candidates = lost.target.url, []
    for url in map(without_fragment, urls):
        if is_web_or_ftp(url) and is_lasting(url):
            repair = repair_between(RepairKind.FOUND, old, url)
            is_rewrite = keeps_name(old, url) and repair.old.endswith("/")
            rewrite = (repair.old, repair.new) if is_rewrite else (_parent(without_query(old)) or old, "")
            candidates.append(Candidate(repair, rewrite))
    return candidates
