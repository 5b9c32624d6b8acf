"""Samples the files that an Atom feed or an index map lists, since a list outlives its files."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from lxml import etree

from linkhealth.detect import formats
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.masking import mask
from linkhealth.domain.messages import message
from linkhealth.domain.placeholders import has_placeholder
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.net.errors import CheckError, HostPaused, LocalNetworkError
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.downloads import probe_download
from linkhealth.probes.results import require_success

_SAMPLES = 3  # the first, the middle and the last
_WHOLE_LIST = RequestOptions(limit=5_000_000, robots_policy=RobotsPolicy.NAMING_US)
_ATOM = "{http://www.w3.org/2005/Atom}"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_DOWNLOAD_URL = re.compile(r'"downloadUrl"\s*:\s*("(?:[^"\\]|\\.)++")')  # OpenIndexMaps
_EXPORT = re.compile(r"[?&](?:request|service|f)=", re.I)  # built on request, so never asked for


class ListedLink(NamedTuple):
    url: str
    is_feed: bool = False


Reader = Callable[[Response], Iterator[ListedLink]]


def is_index_map(response: Response) -> bool:
    return b'"downloadUrl"' in response.content and b'"Feature' in response.content


def of_index_map(response: Response) -> Iterator[ListedLink]:
    """The response may be only the start of the map, which no JSON parser takes."""
    for quoted in _DOWNLOAD_URL.findall(response.text):
        with suppress(ValueError):
            if is_web_or_ftp(url := json.loads(quoted)):
                yield ListedLink(url)


def of_feed(response: Response) -> Iterator[ListedLink]:
    """An INSPIRE service feed lists dataset feeds, and those list files. Links to pages and metadata are left out."""
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(response.content.lstrip(), parser)
        for link in () if root is None else root.iterfind(f"{_ATOM}entry/{_ATOM}link[@href]"):
            kind, relation = link.get("type", "").lower(), link.get("rel", "alternate")
            with suppress(CheckError):
                url = response.parsed_url
                bases = [node.get(_XML_BASE) for node in (link, *link.iterancestors())]
                for step in [*reversed(bases), link.get("href")]:
                    url = ParsedUrl.parse(step, url) if step else url
                is_data = "html" not in kind and (kind or formats.promised_extension(url.path))
                if is_data and relation in ("alternate", "section", "enclosure"):
                    yield ListedLink(url.url, "atom+xml" in kind)


async def require_any(visit: Visit, response: Response, read: Reader, is_nested: bool = False) -> None:
    """Raise if every sample fails. A file that works ends the search, and so does one that cannot be judged."""
    failures: dict[ListedLink, CheckError] = {}

    async def all_fail(listing: Response) -> bool:
        listed = [entry for entry in dict.fromkeys(read(listing)) if entry.url != listing.parsed_url.url]
        for entry in [listed[(len(listed) - 1) * n // (_SAMPLES - 1)] for n in range(_SAMPLES) if listed]:
            if not (failure := failures.get(entry) or await _failure_of(visit.branch(), entry, is_nested)):
                return False
            failures[entry] = failure
        return bool(listed)

    if not await all_fail(response):
        return
    if not response.is_whole:  # only its start was read, which may list only the oldest files
        try:
            if not await all_fail(await visit.branch().get(response.parsed_url.url, _WHOLE_LIST)):
                return
        except CheckError:
            return
    entry, failure = next(iter(failures.items()))
    error = CheckError(Reason.LISTED_FILES_GONE, message("listed_files_fail", url=mask(entry.url)[:300]))
    error.no_response = failure.no_response  # so that an outage of our own is still seen as one
    raise error


async def _failure_of(visit: Visit, entry: ListedLink, is_nested: bool) -> CheckError | None:
    if has_placeholder(entry.url) or _EXPORT.search(entry.url) or (entry.is_feed and is_nested):
        return None
    try:
        if entry.is_feed:
            await require_any(visit, require_success(await visit.get(entry.url, _WHOLE_LIST)), of_feed, True)
        else:
            await probe_download(visit, Target(entry.url, Protocol.HTTP, Expectation.DOWNLOAD))
    except CheckError as error:
        return error if error.outcome is Outcome.FAILED else None
    except (HostPaused, LocalNetworkError):  # the list itself was served, so a file out of our reach holds nothing up
        pass
    return None
