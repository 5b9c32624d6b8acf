"""THREDDS Data Servers: a catalogue, with those on the same server that it refers to."""

import re
from dataclasses import replace

from linkhealth.domain.urls import host_of, without_query
from linkhealth.errors import InputError
from linkhealth.records.parsing import Element, parse_xml
from linkhealth.records.readers.thredds import is_thredds, read_thredds, referenced_catalogues
from linkhealth.sources.client import Client, Fetched, Request
from linkhealth.sources.events import SkippedFile
from linkhealth.sources.failures import Failures
from linkhealth.sources.ignore import FileFilter
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch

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
    home, wanted = host_of(start.url), FileFilter(ignore=client.source.ignore)
    waiting, known, failures = [start.url], {start.url}, Failures()
    client.insist_on_credentials(start.url)
    while waiting:
        url = waiting.pop()
        try:
            fetched = start if url == start.url else client.ask(Request(url, "application/xml"))
            if not is_thredds(fetched.body):
                raise InputError("it is not a THREDDS catalogue")
            root = parse_xml(fetched.body)
        except InputError as error:
            yield failures.add(error, url)
            continue
        failures.clear()
        yield from _records(root, fetched.url)
        for reference in reversed(referenced_catalogues(root, fetched.url)):
            if (as_xml := re.sub(r"\.html$", ".xml", reference)) in known or not wanted.enters(reference):
                continue
            known.add(as_xml)
            if host_of(reference) == home:
                waiting.append(as_xml)
            else:
                yield SkippedFile(reference, "it is on another server; make it a source of its own", is_notable=True)
        if len(known) > MOST_CATALOGUES:
            raise InputError(f"it has over {MOST_CATALOGUES:,} catalogues; give one below it, or use ignore")


def _records(root: Element, url: str) -> Harvest:
    """A record's `file` is its catalogue, so the withdrawal guard sees one that is emptied, as by an unmounted disk."""
    records = [replace(record, file=url) for record in read_thredds(root, url)]
    yield from records
    if not records:
        has_data = any(not path.endswith("latest.xml") for path in root.xpath("//@urlPath"))
        cause = "its datasets have no service that is checked" if has_data else "it lists no datasets"
        yield SkippedFile(url, cause, is_notable=has_data)


THREDDS = CatalogueKind(by_answer=_by_answer, by_page=_by_page)
