"""Opens a file of a web folder: from the cache, if its listing or its server says that it is unchanged."""

from datetime import timedelta
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO

from httpx import Headers

from linkhealth.detect.http_dates import http_date
from linkhealth.detect.listings import Entry
from linkhealth.domain.cached_file import CachedFile
from linkhealth.records.parsing import MEGABYTE
from linkhealth.sources.client import Client, FetchError, Request
from linkhealth.sources.credentials import Credentials

LARGEST_CACHED = 16 * MEGABYTE


def open_listed(client: Client, url: str, entry: Entry) -> tuple[IO[bytes], CachedFile | None]:
    """The file, and what to cache once it has been read without error. Raises FetchError."""
    listed_as = f"{entry.modified_at} {entry.size} {entry.checksum}" if entry.modified_at else ""
    cached = client.cache.get(url)
    if cached and listed_as and cached.listed_as == listed_as:
        return BytesIO(cached.body), None
    if cached and not cached.etag and not _is_as_listed(cached, entry):
        cached = None  # asked by date alone, a server calls an older file that was put in its place unchanged
    conditions = {"If-None-Match": cached.etag, "If-Modified-Since": cached.last_modified} if cached else {}
    request = Request(url, "*/*", headers={name: value for name, value in conditions.items() if value})
    file = SpooledTemporaryFile(MEGABYTE)  # noqa: SIM115 (the caller closes it)
    try:
        headers = client.download(request, file).headers
    except FetchError as error:
        file.close()
        if not (cached and error.status == 304):
            raise
        renewed = cached._replace(listed_as=listed_as if _is_settled(cached, entry, error.headers) else "")
        return BytesIO(cached.body), None if renewed == cached else renewed
    file.seek(0)
    body, modified = file.read(LARGEST_CACHED + 1), headers.get("last-modified", "")
    file.seek(0)
    if len(body) > LARGEST_CACHED or _may_hold(body, client.credentials):
        return file, None
    age = _age(headers, modified)  # a file may change again within the second that validators show
    etag, date = (value if age and value.isascii() else "" for value in (headers.get("etag", ""), modified))
    is_settled = _is_settled(CachedFile("", etag, modified, body), entry, headers)
    return file, CachedFile(listed_as if is_settled else "", etag, date, body)


def _may_hold(body: bytes, credentials: Credentials) -> bool:
    """A file with NUL bytes is packed or in UTF-16, where a secret would not show."""
    return bool(credentials) and (b"\0" in body or credentials.appear_in(body.decode(errors="replace")))


def _is_settled(file: CachedFile, entry: Entry, answer: Headers) -> bool:
    """Whether the listing will show the next change. A file may change again within the minute that an index shows."""
    is_old = bool(entry.checksum) or _age(answer, file.last_modified) > timedelta(minutes=1)
    return is_old and _is_as_listed(file, entry)


def _is_as_listed(file: CachedFile, entry: Entry) -> bool:
    """A proxy may serve an old copy of a file that is listed anew. Time zones differ by quarters of an hour."""
    if entry.size_is_exact and entry.size != len(file.body):
        return False
    served = http_date(file.last_modified)
    return not served or not entry.modified_at or (served.minute - entry.modified_at.minute) % 15 == 0


def _age(answer: Headers, last_modified: str) -> timedelta:
    """How long before the answer the file last changed. A server that does not say is taken at its listing's word."""
    now, then = http_date(answer.get("date", "")), http_date(last_modified)
    return abs(now - then) if now and then else timedelta.max
