"""A site's own list of its pages, as sitemaps.org describes it."""

from collections import deque
from collections.abc import Iterator
from io import BytesIO

from linkhealth.errors import InputError
from linkhealth.net.request import RequestOptions
from linkhealth.records.sitemaps import LARGEST, NAMED_IN_ROBOTS, entries, unpacked
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Client, FetchError, parsed
from linkhealth.sources.events import HarvestError, HarvestWarning

_MOST_SITEMAPS = 500


def listed_pages(client: Client, start: str, sitemap: str | None) -> Iterator[str | HarvestError | HarvestWarning]:
    """The pages in the given sitemap; else in the sitemaps that robots.txt names, or in /sitemap.xml."""
    robots = client.robots_text(start)
    if robots is None and not sitemap:
        yield HarvestError("its robots.txt cannot be read, and may name sitemaps")
    named = [sitemap] if sitemap else NAMED_IN_ROBOTS.findall(robots or "")
    firsts = named[:_MOST_SITEMAPS] or ["/sitemap.xml"]
    waiting = deque(dict.fromkeys(resolved(url, parsed(start).origin) for url in firsts))
    guessed = None if named else waiting[0]  # it alone need not exist
    known = set(waiting)
    while waiting:
        url, warning = waiting.popleft(), "it lists nothing"
        try:
            for is_sitemap, listed in entries(_fetch(client, url), url):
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
    sink = client.get(url, RequestOptions("application/xml, */*;q=0.8", LARGEST, sink=BytesIO)).sink
    return unpacked(sink.getvalue() if isinstance(sink, BytesIO) else b"")
