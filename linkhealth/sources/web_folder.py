"""Web-accessible folders: a web server's index or an object store's listing, read as a folder on disk is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import parse_qsl, quote, unquote

from httpx import Headers
from selectolax.lexbor import LexborHTMLParser

from linkhealth.detect.listings import Entry, parse_index, parse_store_listing
from linkhealth.domain.cached_file import CachedFile
from linkhealth.domain.urls import query_of, with_query, without_query
from linkhealth.errors import InputError
from linkhealth.records.parsing import MEGABYTE
from linkhealth.records.syntax import xml_root_name
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.events import HarvestError, HarvestWarning
from linkhealth.sources.files import harvest_stream, passed_over_by_name, read_documents
from linkhealth.sources.ignore import FileFilter, is_hidden, is_ignored, promises_records
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch
from linkhealth.sources.offset_paginator import MAX_IDLE_PAGES

DEEPEST_FOLDER = 20  # a symbolic link can make folders go on for ever
LARGEST_CACHED = 16 * MEGABYTE

_ANYTHING = "*/*"
_CHILD = re.compile(r"[^/?#:]+/?")
_PAGE_END = re.compile(r"</(?:html|body)>", re.I)
_STORE_ROOTS = ("ListBucketResult", "EnumerationResults")

_File = tuple[str, str, Entry]  # its URL, its path within the source, and what the listing says of it


def _by_page(client: Client, page: HomePage) -> Harvest | None:
    """A folder with nothing that could hold records, such as one of reports, is left to be read as a web site."""
    url = without_query(page.url)
    entries = _entries(page.tree.html or "", url)
    if entries is None or (entries and not any(entry.is_folder or promises_records(entry.name) for entry in entries)):
        return None
    folder = _Folder(client, url)
    return folder.harvest(folder.index(url, ""))


def _entries(html: str, url: str) -> list[Entry] | None:
    """What a server's index lists, or a page of someone's own that is mostly links to the XML files beside it."""
    if index := parse_index(html, unquote(parsed(url).path)):
        return index.entries
    folder = resolved(".", url)
    links = {resolved(anchor.attrs.get("href") or "", url) for anchor in LexborHTMLParser(html).css("a[href]")}
    names = sorted(unquote(link.removeprefix(folder)) for link in links if _CHILD.fullmatch(link.removeprefix(folder)))
    if 2 * sum(name.lower().endswith(".xml") for name in names) <= len(links) or not _PAGE_END.search(html[-1000:]):
        return None
    return [Entry(name.removesuffix("/"), name.endswith("/")) for name in names]


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    if xml_root_name(fetched.body) not in _STORE_ROOTS:
        return None
    folder = _Folder(client, fetched.url)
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
    def __init__(self, client: Client, url: str) -> None:
        if client.source.filter:
            raise InputError("it is a folder, which cannot be filtered; use include and ignore")
        client.insist_on_credentials(url)
        self._client = client
        self._wanted = FileFilter(client.source.include, client.source.ignore)
        self._listed = 0
        self._failures = 0  # in a row

    def harvest(self, listing: Iterator[_File | HarvestError | HarvestWarning]) -> Harvest:
        urls, is_whole = [], True
        for found in listing:
            if not isinstance(found, tuple):
                is_whole &= isinstance(found, HarvestWarning)
                yield found
            elif self._wanted.takes(path := found[1]):
                if skipped := passed_over_by_name(path):
                    yield skipped
                elif not is_ignored(path):
                    urls.append(found[0])
                    yield from self._records(*found)
        if is_whole:
            self._client.memory.keep_only(urls)

    def index(self, url: str, path: str) -> Iterator[_File | HarvestError | HarvestWarning]:
        try:
            fetched = self._client.fetch(Request(url, "text/html"))
        except FetchError as error:
            yield self._failed(error)
            return
        entries = _entries(fetched.body.decode(errors="replace"), fetched.url)
        if entries is None:
            yield HarvestError(
                f"{url}: it is not a folder's index, or is cut short; list it under ignore if it has no records"
            )
            return
        self._count(entries)
        if not entries:
            yield HarvestWarning(f"{path or url}: it is empty")
        for entry in entries:
            child, inner = resolved(".", url) + quote(entry.name), path + entry.name
            if not entry.is_folder:
                yield child, inner, entry
            elif not is_hidden(entry.name) and self._wanted.enters(inner):
                if inner.count("/") >= DEEPEST_FOLDER:
                    raise InputError(f"{inner}: its folders are nested more than {DEEPEST_FOLDER} deep")
                yield from self.index(child + "/", inner + "/")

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

    def _failed(self, error: FetchError) -> HarvestError:
        self._failures += not error.is_lasting
        if self._failures >= MAX_IDLE_PAGES:
            raise error
        return HarvestError(str(error))

    def _records(self, url: str, path: str, entry: Entry) -> Harvest:
        try:
            file = self._open(url, entry)
        except FetchError as error:
            failure = self._failed(error)
            yield HarvestWarning(str(error)) if error.is_lasting and not promises_records(path) else failure
            return
        self._failures = 0
        with file:
            yield from read_documents(harvest_stream(file, path, self._wanted))

    def _open(self, url: str, entry: Entry) -> IO[bytes]:
        """The file from the cache, if the listing or the server says that it is unchanged, or else from the server."""
        memory, credentials = self._client.memory, self._client.credentials
        listed_as = f"{entry.modified_at} {entry.size} {entry.checksum}" if entry.modified_at else ""
        cached = memory.cached_file(url)
        if cached and listed_as and cached.listed_as == listed_as:
            return BytesIO(cached.body)
        conditions = {"If-None-Match": cached.etag, "If-Modified-Since": cached.last_modified} if cached else {}
        request = Request(url, _ANYTHING, headers={name: value for name, value in conditions.items() if value})
        file = TemporaryFile()  # noqa: SIM115 (the caller closes it)
        try:
            headers = self._client.download(request, file).headers
        except FetchError as error:
            file.close()
            if not (cached and error.status == 304):
                raise
            is_settled = _age(error.headers, cached.last_modified) > timedelta(minutes=1)
            if (listed_as := listed_as if is_settled else "") != cached.listed_as:
                memory.cache_file(url, cached._replace(listed_as=listed_as))
            return BytesIO(cached.body)
        file.seek(0)
        body, modified = file.read(LARGEST_CACHED + 1), headers.get("last-modified", "")
        text = body.decode("latin-1") if credentials else ""
        if len(body) <= LARGEST_CACHED and not credentials.appear_in(text):
            # A file may change again within the minute that an index shows, or the second that validators do.
            age = _age(headers, modified)
            validators = [value if age and value.isascii() else "" for value in (headers.get("etag", ""), modified)]
            is_settled = bool(entry.checksum) or age > timedelta(minutes=1)
            memory.cache_file(url, CachedFile(listed_as if is_settled else "", validators[0], validators[1], body))
        file.seek(0)
        return file


def _age(headers: Headers, last_modified: str) -> timedelta:
    """How long before the answer the file last changed. A server that does not say is taken at its listing's word."""
    try:
        return abs(parsedate_to_datetime(headers.get("date", "")) - parsedate_to_datetime(last_modified))
    except (ValueError, TypeError, OverflowError):
        return timedelta.max


WEB_FOLDER = CatalogueKind(by_page=_by_page, by_answer=_by_answer, after_refusal=_after_refusal, priority=-1)
