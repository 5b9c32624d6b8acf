"""THREDDS Data Servers: a catalogue, with those on the same server that it refers to."""

import re

from linkhealth.domain.urls import without_query
from linkhealth.errors import InputError
from linkhealth.records.parsing import parse_xml
from linkhealth.records.readers.thredds import is_thredds, read_thredds, referenced_catalogues
from linkhealth.sources.client import Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.events import HarvestError, SkippedFile
from linkhealth.sources.ignore import FileFilter
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch
from linkhealth.sources.offset_paginator import MAX_IDLE_PAGES

MOST_CATALOGUES = 100_000

_PAGE = re.compile(r"(.*/thredds/.*|.*/catalog)\.html")


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    return _harvest(client, fetched) if is_thredds(fetched.body) else None


def _by_page(client: Client, page: HomePage) -> Harvest | None:
    """Each of a server's pages shows the XML catalogue of the same name."""
    found = _PAGE.fullmatch(without_query(page.url))
    if found and "/thredds/" in page.url:
        return _harvest(client, client.fetch(Request(f"{found[1]}.xml", "application/xml")))
    fetched = found and try_fetch(client, Request(f"{found[1]}.xml", "application/xml"))
    return _by_answer(client, fetched) if fetched else None


def _harvest(client: Client, start: Fetched) -> Harvest:
    if client.source.filter:
        raise InputError("a THREDDS catalogue cannot be filtered; give one below it, or use ignore")
    home, wanted = parsed(start.url), FileFilter(ignore=client.source.ignore)
    waiting, known, failures = [start.url], {start.url}, 0
    while waiting and failures < MAX_IDLE_PAGES:
        url = waiting.pop()
        try:
            fetched = start if url == start.url else client.fetch(Request(url, "application/xml"))
            client.insist_on_credentials(fetched.url)
            if not is_thredds(fetched.body):
                raise InputError("it is not a THREDDS catalogue")
            root, failures = parse_xml(fetched.body), 0
            yield from read_thredds(root, fetched.url)
        except InputError as error:
            failures += not (isinstance(error, FetchError) and error.is_lasting)
            yield HarvestError(str(error) if isinstance(error, FetchError) else f"{url}: {error}")
            continue
        for reference in reversed(referenced_catalogues(root, fetched.url)):
            if reference in known or not wanted.enters(reference):
                continue
            known.add(reference)
            if parsed(reference).host == home.host:
                waiting.append(re.sub(r"\.html$", ".xml", reference))
            else:
                yield SkippedFile(reference, "it is on another server; make it a source of its own", is_notable=True)
        if len(known) > MOST_CATALOGUES:
            raise InputError(f"it has over {MOST_CATALOGUES:,} catalogues; give one below it, or use ignore")


THREDDS = CatalogueKind(by_answer=_by_answer, by_page=_by_page)
