"""Reads one page of a file listing: an object store's XML, or a web server's directory index."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from lxml import etree

from linkhealth.detect.http_dates import http_date

MOST_BYTES = 8_000_000  # of one page; Azure's 5,000 blobs take half of that

MD5 = re.compile(r"[0-9a-f]{32}")
_INDEX_TITLE = re.compile(
    r"<(?:title|h1)[^<>]{0,200}>\s{0,20}(?:Index of |Directory listing for |[\w.:-]+ - (?=/))/", re.I
)
_ANCHOR = re.compile(r"""<a\s[^<>]{0,200}?href=(?:"([^"<>]{1,2000})"|'([^'<>]{1,2000})')[^<>]{0,200}>""", re.I)
_ROW_END = re.compile(r"</tr|<br|</li|</pre", re.I)
_LIST_END = re.compile(r"</(?:pre|table|ul)>", re.I)
_TAG = re.compile(r"<[^<>]*>")
_ROW_LENGTH = 600
_MOST_LINKS = 200_000  # more than real rows could fit in MOST_BYTES
_SIZE = re.compile(r"\s*(\d{1,18})(\.\d{1,3})?\s?(?:([KMGT])i?B?)?(?!\S)")
_DATES = (
    (re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?"), None),  # Apache 2.4
    (re.compile(r"\d\d-\w{3}-\d{4} \d\d:\d\d"), "%d-%b-%Y %H:%M"),  # nginx and Apache 2.2
    (re.compile(r"\d\d?/\d\d?/\d{4} \d\d?:\d\d [AP]M"), "%m/%d/%Y %I:%M %p"),  # IIS 7 and later
    (re.compile(r"\w{3,9} \d\d?, \d{4} \d\d?:\d\d [AP]M"), "%B %d, %Y %I:%M %p"),  # IIS 6
)


class Entry(NamedTuple):
    name: str  # unescaped, and without a folder's closing slash. In a store it is the whole key
    is_folder: bool = False
    size: int | None = None
    size_is_exact: bool = False  # Apache rounds to "4.2K"
    modified_at: datetime | None = None  # an index gives the server's local time, which is taken for UTC
    checksum: str | None = None  # the MD5 of the whole file, in hex
    is_archived: bool = False  # it is listed, but would have to be restored before it is served


class ListingPage(NamedTuple):
    entries: list[Entry]
    next_query: Mapping[str, str] | None = None  # the parameters that ask for the next page


def parse_store_listing(body: bytes) -> ListingPage | None:
    """A page from S3, a look-alike such as Google's store, or Azure. None if it is something else, or is cut short."""
    try:
        root = etree.fromstring(body[:MOST_BYTES], etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        return None
    parse = {"ListBucketResult": _s3_page, "EnumerationResults": _azure_page}.get(str(root.tag).rpartition("}")[2])
    return parse(root) if parse else None


def parse_index(html: str, folder: str, errors: str = "replace") -> ListingPage | None:
    """Apache's, nginx's or IIS's index of `folder`, an unescaped path. None if it is another page, or is cut short."""
    html = html[:MOST_BYTES]
    if not _INDEX_TITLE.search(html, 0, 10_000) or html.lower().count("<a") > _MOST_LINKS:
        return None
    is_iis = "<hr>" in html[:2000] and not re.search("Index of |Directory listing for ", html[:10_000], re.I)
    entries: dict[str, Entry] = {}
    end = 0
    for href, row, end_of_link in _rows(html, facts_come_first=is_iis):
        path = unquote(href, errors=errors)
        name = path[len(folder) :] if path.lower().startswith(folder.lower()) else path.removeprefix("./")
        name, is_folder = name.removesuffix("/"), name.endswith("/")
        if name.strip(".") and "/" not in name and not re.search(r"[?#]|^mailto:", href):
            entries[name], end = _index_entry(name, is_folder, row), end_of_link  # an icon may be a link too
    return ListingPage(list(entries.values())) if _LIST_END.search(html, end) else None


def _rows(html: str, facts_come_first: bool) -> Iterator[tuple[str, str, int]]:
    """Each link with the rest of its row, and where the link ends."""
    for anchor in _ANCHOR.finditer(html):
        if facts_come_first:
            row = _ROW_END.split(html[max(anchor.start() - _ROW_LENGTH, 0) : anchor.start()])[-1]
        else:
            after = html[anchor.end() : anchor.end() + _ROW_LENGTH].partition("</")[2]
            row = _ROW_END.split(after, 1)[0].partition("<a ")[0]
        yield unescape(anchor[1] or anchor[2]), row, anchor.end()


def _index_entry(name: str, is_folder: bool, row: str) -> Entry:
    text = " ".join(unescape(_TAG.sub(" ", row)).split())
    for pattern, form in _DATES:
        if found := pattern.search(text):
            date = None
            with suppress(ValueError):
                date = datetime.strptime(found[0], form) if form else datetime.fromisoformat(found[0])  # noqa: DTZ007
            entry = Entry(name, is_folder, modified_at=date and date.replace(tzinfo=UTC))
            if is_folder or not (size := _SIZE.match(text, found.end())):
                return entry
            if not size[3]:
                return entry._replace(size=int(size[1]), size_is_exact=True)
            return entry._replace(size=round(float(size[1] + (size[2] or "")) * 1024 ** " KMGT".index(size[3])))
    return Entry(name, is_folder)


def _s3_page(root: etree._Element) -> ListingPage | None:
    decode = unquote_plus if _text(root, "EncodingType") == "url" else str
    entries = []
    for item in root.iterfind("{*}Contents"):
        key, etag = decode(_text(item, "Key")), _text(item, "ETag").strip('"').lower()
        date = None
        with suppress(ValueError):
            date = datetime.fromisoformat(_text(item, "LastModified"))
        is_archived = _text(item, "StorageClass") in ("GLACIER", "DEEP_ARCHIVE")
        checksum = etag if MD5.fullmatch(etag) else None  # the ETag of an upload in parts is no MD5
        entries.append(_stored(key, _text(item, "Size"), date, checksum, is_archived))
    folders = [decode(_text(item, "Prefix")) for item in root.iterfind("{*}CommonPrefixes")]
    last = max([*folders, *(entry.name + "/" * entry.is_folder for entry in entries)], default="")
    entries += [Entry(folder.removesuffix("/"), is_folder=True) for folder in folders]
    if _text(root, "IsTruncated") != "true":
        return ListingPage(entries)
    if token := _text(root, "NextContinuationToken"):
        return ListingPage(entries, {"continuation-token": token})
    marker = decode(_text(root, "NextMarker")) or last  # a store that knows only the first version of the request
    return ListingPage(entries, {"marker": marker}) if marker else None


def _azure_page(root: etree._Element) -> ListingPage:
    entries = []
    for blob in root.iterfind("{*}Blobs/{*}Blob"):
        date, checksum = http_date(_text(blob, "Properties/{*}Last-Modified")), None
        with suppress(ValueError):
            checksum = b64decode(_text(blob, "Properties/{*}Content-MD5")).hex()
        size, tier = _text(blob, "Properties/{*}Content-Length"), _text(blob, "Properties/{*}AccessTier")
        checksum = checksum if MD5.fullmatch(checksum or "") else None
        entries.append(_stored(_text(blob, "Name"), size, date, checksum, tier == "Archive"))
    for folder in root.iterfind("{*}Blobs/{*}BlobPrefix"):
        entries.append(Entry(_text(folder, "Name").removesuffix("/"), is_folder=True))
    return ListingPage(entries, {"marker": marker} if (marker := _text(root, "NextMarker")) else None)


def _stored(key: str, size: str, date: datetime | None, checksum: str | None, is_archived: bool) -> Entry:
    length = int(size) if size.isdecimal() and len(size) < 19 else None
    date = date and date.replace(tzinfo=date.tzinfo or UTC)
    return Entry(key.removesuffix("/"), key.endswith("/"), length, length is not None, date, checksum, is_archived)


def _text(element: etree._Element, path: str) -> str:
    return element.findtext("{*}" + path) or ""
