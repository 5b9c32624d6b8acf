"""Web-accessible folders: a web server's index or an object store's listing, read as a folder on disk is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import SEEK_END
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from selectolax.lexbor import LexborHTMLParser

from linkhealth.detect.listings import MOST_BYTES, Entry, parse_index, parse_store_listing
from linkhealth.domain.urls import query_of, with_query, without_query
from linkhealth.errors import InputError
from linkhealth.net.request import RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.records.raw import RawRecord
from linkhealth.records.syntax import xml_root_name
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.documents import read_documents
from linkhealth.sources.events import HarvestError, HarvestWarning, SkippedFile
from linkhealth.sources.failures import Failures
from linkhealth.sources.files import harvest_stream, passed_over_by_name, shown_name
from linkhealth.sources.ignore import FileFilter, is_hidden, is_ignored, promises_records
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch
from linkhealth.sources.listed_files import open_listed

DEEPEST_FOLDER = 20  # a symbolic link can make folders go on for ever

_CHILD = re.compile(r"[^/?]+/?")
_PAGE_END = re.compile(r"</(?:html|body)>", re.I)
_KEEP_BYTES = "surrogateescape"  # an old server's file names need not be UTF-8
_unquote = partial(unquote, errors=_KEEP_BYTES)
_STORE_ROOTS = ("ListBucketResult", "EnumerationResults")

_File = tuple[str, str, Entry]  # its URL, its path within the source, and what the listing says of it
_Listing = Iterator[_File | HarvestError | HarvestWarning | SkippedFile]


class _Index(NamedTuple):
    url: str
    entries: list[Entry]
    elsewhere: list[str]  # XML files that the page links to, and that are not in its folder


def _by_page(client: Client, page: HomePage) -> Harvest | None:
    """A folder with nothing that could hold records, such as one of reports, is left to be read as a web site."""
    url = without_query(page.url)
    if _entries(page.tree.html or "", url)[0] is None:  # `page` may be only the start of a long index
        return None
    index = _index_at(client, url)
    if index.entries and not any(entry.is_folder or promises_records(entry.name) for entry in index.entries):
        return None
    folder = _Folder(client)
    return folder.harvest(folder.walk(index, ""))


def _index_at(client: Client, url: str) -> _Index:
    response = client.get(url, RequestOptions("text/html", MOST_BYTES, robots_policy=RobotsPolicy.ONLY_DELAY))
    reached = client.credentials.taken_from(str(response.parsed_url))
    client.insist_on_credentials(reached)
    entries, elsewhere = _entries(response.content.decode(errors="replace"), reached)
    if not response.is_whole:
        raise InputError(f"{url}: its index is cut short, or larger than {MOST_BYTES // 1_000_000} MB")
    if entries is None:
        raise InputError(
            f"{url}: it is not a folder's index, or is cut short; list it under ignore if it has no records"
        )
    return _Index(url, entries, elsewhere)


def _entries(html: str, url: str) -> tuple[list[Entry] | None, list[str]]:
    """What a server's index lists, or a page of someone's own that is mostly links to the XML files beside it.

    Also returns the links of such a page to XML files that are not in its folder.
    """
    if index := parse_index(html, _unquote(parsed(url).path), _KEEP_BYTES):
        return index.entries, []
    folder, anchors = resolved(".", url), LexborHTMLParser(html).css("a[href]")
    links = {resolved(anchor.attrs.get("href") or "", url).partition("#")[0] for anchor in anchors}
    inside = {link: link.removeprefix(folder) for link in links if link.startswith(folder) and "?" not in link}
    children = {name for name in inside.values() if _CHILD.fullmatch(name)}
    if 2 * sum(map(_is_xml, children)) <= len(links) or not _PAGE_END.search(html[-1000:]):
        return None, []
    deeper = (name for name in inside.values() if promises_records(name) and name.split("/")[0] + "/" not in children)
    entries = [
        Entry(name.removesuffix("/"), name.endswith("/")) for name in sorted(map(_unquote, {*children, *deeper}))
    ]
    return entries, sorted(link for link in links - inside.keys() if _is_xml(without_query(link)))


def _is_xml(name: str) -> bool:
    return name.lower().endswith(".xml")


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    if xml_root_name(fetched.body) not in _STORE_ROOTS:
        return None
    client.insist_on_credentials(fetched.url)
    folder = _Folder(client)
    return folder.harvest(folder.store(fetched.url))


def _after_refusal(client: Client, url: str) -> Harvest | None:
    """A store has no object at a folder's URL. Its bucket is the host, or else the path's first segment."""
    address = parsed(url)
    bucket, _, rest = address.path[1:].partition("/")
    for root, prefix in (("", address.path[1:]), (bucket, rest)) if bucket and address.path.endswith("/") else ():
        with suppress(InputError):
            listing = try_fetch(client, Request(with_query(f"{address.origin}/{root}", {"prefix": unquote(prefix)})))
            if listing and (harvest := _by_answer(client, listing)):
                return harvest
    return None


class _Folder:
    def __init__(self, client: Client) -> None:
        if client.source.filter:
            raise InputError("it is a folder, which cannot be filtered; use include and ignore")
        self._client = client
        self._wanted = FileFilter(client.source.include, client.source.ignore)
        self._listed = 0
        self._failures = Failures()

    def harvest(self, listing: _Listing) -> Harvest:
        urls, is_whole = [], True
        try:
            for found in listing:
                if not isinstance(found, tuple):
                    is_whole &= not isinstance(found, HarvestError)
                    yield found
                elif self._wanted.takes(path := found[1]):
                    if skipped := passed_over_by_name(path):
                        yield skipped
                    elif not is_ignored(path):
                        urls.append(found[0])
                        yield from self._records(*found)
        finally:  # a harvest that fails half-way need not fetch these files again
            self._client.cache.flush()
        if is_whole:
            self._client.cache.keep_only(urls)

    def walk(self, index: _Index, path: str) -> _Listing:
        self._count(index.entries)
        for link in filter(self._wanted.takes, index.elsewhere):
            yield SkippedFile(link, "it is linked from the folder's page, but is not in the folder", is_notable=True)
        if not index.entries:
            yield HarvestWarning(f"{path or index.url}: it is empty")
        folder = resolved(".", index.url)
        for entry in index.entries:
            child, inner = folder + quote(entry.name, errors=_KEEP_BYTES), path + shown_name(entry.name)
            if not entry.is_folder:
                yield child, inner, entry
            elif not is_hidden(entry.name) and self._wanted.enters(inner):
                if inner.count("/") >= DEEPEST_FOLDER:
                    raise InputError(f"{inner}: its folders are nested more than {DEEPEST_FOLDER} deep")
                try:
                    below = _index_at(self._client, child + "/")
                except InputError as error:
                    yield self._failures.add(error)
                else:
                    self._failures.clear()
                    yield from self.walk(below, inner + "/")

    def store(self, url: str) -> Iterator[_File]:
        """With no delimiter, a store lists the files of its subfolders too."""
        query = {name: value for name, value in parse_qsl(query_of(url)) if name not in ("delimiter", "marker")}
        bucket, folder = without_query(url), "".join(query.get("prefix", "").rpartition("/")[:2])
        asked: list[object] = []
        while True:
            page = parse_store_listing(self._client.fetch(Request(with_query(bucket, query), "application/xml")).body)
            if not page or page.next_query in asked:
                raise InputError("a page of its listing is cut short, or its pages lead round in a circle")
            self._count(page.entries)
            for entry in (entry for entry in page.entries if not entry.is_folder):
                yield f"{bucket.rstrip('/')}/{quote(entry.name)}", entry.name.removeprefix(folder), entry
            if not page.next_query:
                return
            asked.append(page.next_query)
            query |= page.next_query

    def _count(self, entries: list[Entry]) -> None:
        self._listed += len(entries) or 1
        if self._listed > (most := self._client.source.max_records):
            raise InputError(f"it lists over {most:,} files and folders; give a subfolder, or raise max_records")

    def _records(self, url: str, path: str, entry: Entry) -> Harvest:
        try:
            file, fresh = open_listed(self._client, url, entry)
        except FetchError as error:
            failure = self._failures.add(error)
            yield HarvestWarning(str(error)) if error.is_lasting and not promises_records(path) else failure
            return
        self._failures.clear()
        came = set()
        with file:
            if entry.size_is_exact and (size := file.seek(0, SEEK_END)) < (entry.size or 0):
                yield HarvestWarning(f"{path}: only {size:,} of the {entry.size:,} bytes in its listing came")
                fresh = None
            file.seek(0)
            for event in read_documents(harvest_stream(file, path, self._wanted)):
                came.add(type(event))
                yield event
        # An error page that was sent in a file's place must not stand for the file until its listing changes.
        if fresh and HarvestError not in came and (RawRecord in came or fresh.last_modified):
            self._client.cache.put(url, fresh)


WEB_FOLDER = CatalogueKind(by_page=_by_page, by_answer=_by_answer, after_refusal=_after_refusal, priority=-1)
