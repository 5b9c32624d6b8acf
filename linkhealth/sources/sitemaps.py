"""A site's own list of its pages, as sitemaps.org describes it."""

import re
import zlib
from collections import deque
from collections.abc import Iterator
from io import BytesIO

from linkhealth.errors import InputError
from linkhealth.net.request import RequestOptions
from linkhealth.records.parsing import growing_xml, local_name
from linkhealth.records.syntax import Syntax, syntax_of
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Client, FetchError, parsed
from linkhealth.sources.events import HarvestError, HarvestWarning

_LARGEST = 52_428_800  # the protocol's limit, uncompressed
_MOST_SITEMAPS = 500
_NAMED_IN_ROBOTS = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.I | re.M)


def listed_pages(client: Client, start: str, sitemap: str | None) -> Iterator[str | HarvestError | HarvestWarning]:
    """The pages in the given sitemap; else in the sitemaps that robots.txt names, or in /sitemap.xml."""
    robots = client.robots_text(start)
    if robots is None and not sitemap:
        yield HarvestError("its robots.txt cannot be read, and may name sitemaps")
    named = [sitemap] if sitemap else _NAMED_IN_ROBOTS.findall(robots or "")
    firsts = named[:_MOST_SITEMAPS] or ["/sitemap.xml"]
    waiting = deque(dict.fromkeys(resolved(url, parsed(start).origin) for url in firsts))
    guessed = None if named else waiting[0]  # it alone need not exist
    known = set(waiting)
    while waiting:
        url, warning = waiting.popleft(), "it lists nothing"
        try:
            for is_sitemap, listed in _entries(_fetch(client, url), url):
                warning = ""
                if not is_sitemap:
                    yield listed
                elif listed not in known:
                    if len(known) >= _MOST_SITEMAPS:
                        raise InputError(f"it lists over {_MOST_SITEMAPS} sitemaps")
                    known.add(listed)
                    waiting.append(listed)
        except FetchError as error:
            warning = "it cannot be read"
            if not (error.is_lasting or error.status == 403):
                yield HarvestError(str(error))
        except InputError as error:
            yield HarvestError(f"{url}: {error}")
        if warning and url != guessed:
            yield HarvestWarning(f"the sitemap {url}: {warning}")


def _fetch(client: Client, url: str) -> bytes:
    """A sitemap's bytes, unpacked. They are empty for the web page that some sites give at any URL."""
    sink = client.get(url, RequestOptions("application/xml, */*;q=0.8", _LARGEST, sink=BytesIO)).sink
    body = sink.getvalue() if isinstance(sink, BytesIO) else b""
    if not body.startswith(b"\x1f\x8b"):
        return body
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        body = inflater.decompress(body, _LARGEST)
    except zlib.error:
        raise InputError("it is damaged") from None
    if not inflater.eof:
        raise InputError("it is cut short, or larger than a sitemap may be")
    return body


def _entries(body: bytes, url: str) -> Iterator[tuple[bool, str]]:
    """For each entry, whether it is another sitemap, and its URL."""
    if syntax_of(body) is not Syntax.XML:
        for line in BytesIO(body):
            if (text := line.decode("utf-8-sig", "replace").strip()).startswith("http"):
                yield False, text
        return
    for root, finished in growing_xml(BytesIO(body)):
        count = len(root) if finished else max(len(root) - 1, 0)
        for entry in root[:count]:
            if address := (entry.findtext("{*}loc") or "").strip():
                yield local_name(entry) == "sitemap", resolved(address, url)
        del root[:count]
