"""Finds and reads the listing of a folder: a directory index, an object store's list, or an FTP folder."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple
from urllib.parse import quote, unquote, urlencode

from linkhealth.detect.listings import MOST_BYTES, Entry, parse_index, parse_store_listing
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import FTP_LISTING, Response
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit

_LISTING = RequestOptions("text/html, application/xml, */*;q=0.8", MOST_BYTES)
_FTP = RequestOptions(FTP_LISTING)
_STORE_HEADER = re.compile(r"x-(?:amz-request-id|amzn-requestid|goog-|guploader-)")


class ListingKind(StrEnum):
    INDEX = "index"  # of a web or FTP server
    S3 = "s3"  # or a look-alike, such as Google's store
    AZURE = "azure"


class Lister(NamedTuple):
    """How a folder's listing is asked for. Keeping it saves the requests that found it."""

    kind: ListingKind = ListingKind.INDEX
    root: str = ""  # the URL of a store's bucket or container, with its closing slash


class Failure(Enum):
    MISSING = auto()  # 404
    REFUSED = auto()  # it is forbidden or turned off, or the answer is no listing
    TOO_LARGE = auto()
    UNAVAILABLE = auto()  # the server is in trouble, which says nothing of the listing


class NoListing(Exception):
    def __init__(self, failure: Failure, store: ListingKind | None = None) -> None:
        super().__init__(failure.name)
        self.failure = failure
        self.store = store  # the kind of object store that answered, if one did


@dataclass(frozen=True)
class Listing:
    folder: str  # its URL, with the closing slash
    lister: Lister
    entries: dict[str, Entry]  # by name, which is unescaped and starts below `folder`
    pages: int

    def url_of(self, entry: Entry) -> str:
        return self.folder + quote(entry.name, safe="/!$&()*,;=:@") + "/" * entry.is_folder


async def read_listing(
    network: Network,
    folder: str,
    lister: Lister | None = None,
    *,
    deep: bool = False,
    most_pages: int = 10,
    keep: Callable[[str], bool] = lambda name: True,
) -> Listing:
    """The whole listing of a folder, whose URL ends in a slash. Raises NoListing or Deferred.

    With `deep`, a store lists all that lies below the folder; an index never does. `keep` chooses entries by name.
    """
    try:
        url = ParsedUrl.parse(folder)
    except CheckError:
        raise NoListing(Failure.REFUSED) from None
    if not network.settings.host_rule(url.host).listings:
        raise NoListing(Failure.REFUSED)
    if lister and lister.kind is not ListingKind.INDEX:
        return Listing(folder, lister, *await _read_store(network, url, lister, deep, most_pages, keep))
    try:
        entries = await _read_index(network, folder, url)
        return Listing(folder, Lister(), {entry.name: entry for entry in entries if keep(entry.name)}, 1)
    except NoListing as error:
        if lister or not error.store:
            raise
        store = error.store
    first_step = url.path[: url.path.find("/", 1) + 1]  # names the bucket, unless the host does
    for root in dict.fromkeys([first_step or "/"] if store is ListingKind.AZURE else ["/", first_step or "/"]):
        try:
            lister = Lister(store, url.origin + root)
            return Listing(folder, lister, *await _read_store(network, url, lister, deep, most_pages, keep))
        except NoListing as error:
            if error.failure in (Failure.TOO_LARGE, Failure.UNAVAILABLE):
                raise
    raise NoListing(Failure.REFUSED, store)


async def _read_index(network: Network, folder: str, url: ParsedUrl) -> list[Entry]:
    response = await _get(network, folder)
    if response.entries is not None:
        return response.entries
    # The index of some other folder, to which a redirect has led, says nothing of this one.
    is_here = response.is_html and response.parsed_url.path == url.path
    if is_here and (page := await asyncio.to_thread(parse_index, response.text, unquote(url.path))):
        return page.entries
    raise NoListing(Failure.REFUSED, store_behind(response))


async def _read_store(
    network: Network, url: ParsedUrl, lister: Lister, deep: bool, most_pages: int, keep: Callable[[str], bool]
) -> tuple[dict[str, Entry], int]:
    prefix = unquote(url.url.removeprefix(lister.root))
    is_azure = lister.kind is ListingKind.AZURE
    query = {"restype": "container", "comp": "list"} if is_azure else {"list-type": "2"}
    query |= {"prefix": prefix} if deep else {"prefix": prefix, "delimiter": "/"}
    root = lister.root.removesuffix("/") if is_azure else lister.root
    entries: dict[str, Entry] = {}
    cursor: Mapping[str, str] = {}
    for pages in range(1, most_pages + 1):
        response = await _get(network, f"{root}?{urlencode({**query, **cursor}, quote_via=quote)}")
        page = await asyncio.to_thread(parse_store_listing, response.content)
        if page is None or page.next_query == cursor:
            raise NoListing(Failure.REFUSED, lister.kind)
        for entry in page.entries:
            if entry.name.startswith(prefix) and (name := entry.name[len(prefix) :]) and keep(name):
                entries[name] = entry._replace(name=name)
        if not page.next_query:
            return entries, pages
        cursor = page.next_query
    raise NoListing(Failure.TOO_LARGE)


async def _get(network: Network, url: str) -> Response:
    try:
        response = await Visit(network).get(url, _FTP if url.lower().startswith("ftp:") else _LISTING, retry=False)
    except CheckError as error:
        if error.no_response or error.outcome is Outcome.UNDETERMINED:
            raise NoListing(Failure.UNAVAILABLE) from None
        raise NoListing(_failure(error.reason)) from None
    if response.is_server_trouble:
        raise NoListing(Failure.UNAVAILABLE)
    if response.reason:
        raise NoListing(_failure(response.reason), store_behind(response))
    if not response.is_whole:
        raise NoListing(Failure.TOO_LARGE if len(response.content) >= MOST_BYTES else Failure.UNAVAILABLE)
    return response


def _failure(reason: Reason) -> Failure:
    return {Reason.NOT_FOUND: Failure.MISSING, Reason.TOO_LARGE: Failure.TOO_LARGE}.get(reason, Failure.REFUSED)


def store_behind(response: Response) -> ListingKind | None:
    if "x-ms-request-id" in response.headers:
        return ListingKind.AZURE
    is_s3 = any(map(_STORE_HEADER.match, response.headers)) or response.headers.get("server") == "AmazonS3"
    return ListingKind.S3 if is_s3 else None
