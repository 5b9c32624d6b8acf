"""OAI-PMH repositories. Each harvest reads the whole list, as a repository need not keep track of its deletions."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from linkhealth.domain import ogc
from linkhealth.domain.urls import path_of, with_query, without_parameters
from linkhealth.errors import InputError
from linkhealth.records.parsing import Element, count_in, local_name, parse_xml, text_at
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import records_in_xml
from linkhealth.records.syntax import xml_root_name
from linkhealth.sources.client import Client, Fetched, FetchError, Request
from linkhealth.sources.events import HarvestError, RecordTotal
from linkhealth.sources.failures import MAX_IDLE_PAGES
from linkhealth.sources.kinds import CatalogueKind, Harvest, try_fetch

_SELECTORS = ("set", "from", "until", "metadataPrefix")
_ARGUMENTS = ("verb", "resumptionToken", "identifier", *_SELECTORS)
_DUBLIN_CORE = "oai_dc"  # every repository has every record in it
_NAMESPACES = ("isotc211.org/2005/gm", "iso/19115/-3", "w3.org/ns/dcat", "datacite.org", "openaire.eu/schema/oaire")
_USUAL_PATH = re.compile(r"/oai(?:[-_]?pmh|2d?)?(?:/request|/provider|\.php)?/?$", re.I)


class _RepositoryError(InputError):
    def __init__(self, error: Element) -> None:
        self.code = error.get("code", "")
        super().__init__(f"the repository says {self.code}: {text_at(error, '.')[:200]}")


def _is_oai(body: bytes) -> bool:
    return xml_root_name(body) == "OAI-PMH"


def _by_url(client: Client, url: str) -> Harvest | None:
    verb = ogc.parameters(url).get("verb", "")
    return _Repository(client, url).harvest() if verb == "Identify" or verb.startswith("List") else None


def _by_answer(client: Client, fetched: Fetched) -> Harvest | None:
    """A base URL answers with an error, as it is given no verb. An answer with records is a saved file."""
    is_base = _is_oai(fetched.body) and not re.search(rb"[<:](?:ListRecords|GetRecord)[\s>]", fetched.body)
    return _Repository(client, fetched.url).harvest() if is_base else None


def _try(client: Client, url: str) -> Harvest | None:
    """Some repositories refuse their base URL, or show a page there."""
    if not _USUAL_PATH.search(path_of(url)):
        return None
    fetched = try_fetch(client, Request(with_query(url, {"verb": "Identify"})))
    return _Repository(client, url).harvest() if fetched and _is_oai(fetched.body) else None


class _Repository:
    def __init__(self, client: Client, url: str) -> None:
        if unknown := client.source.filter.keys() - set(_SELECTORS):
            raise InputError(f"OAI-PMH cannot be filtered by {min(unknown)}, only by {', '.join(_SELECTORS)}")
        given = ogc.parameters(url)
        self._client, self._url = client, without_parameters(url, _ARGUMENTS)
        self._selection = {
            name: given[name.lower()] for name in _SELECTORS if name.lower() in given
        } | client.source.filter
        self._seen: set[int] = set()  # hashes of identifiers, deleted records included
        self._repeats_prefix = False

    def harvest(self) -> Harvest:
        chosen = self._selection.pop("metadataPrefix", "")
        prefix = chosen or self._richest_format()
        yield from self._records(prefix)
        if not chosen and prefix != _DUBLIN_CORE and self._has_unseen():  # a list leaves out what lacks its format
            yield from self._records(_DUBLIN_CORE)

    def _richest_format(self) -> str:
        offered = self._ask({"verb": "ListMetadataFormats"}).findall("*/{*}metadataFormat")
        known = (form for mark in _NAMESPACES for form in offered if mark in text_at(form, "{*}metadataNamespace"))
        return next((text_at(form, "{*}metadataPrefix") for form in known), _DUBLIN_CORE)

    def _has_unseen(self) -> bool:
        for page in self._pages("ListIdentifiers", _DUBLIN_CORE):
            if (total := _total(page)) is not None and total >= len(self._seen):  # a lower one is only an estimate
                return total > len(self._seen)
            if any(hash(text_at(header, "{*}identifier")) not in self._seen for header in page.iter("{*}header")):
                return True
        return False

    def _records(self, prefix: str) -> Harvest:
        total, listed = 0, set[int]()
        for page in self._pages("ListRecords", prefix):
            if (stated := _total(page) or 0) > total:
                yield RecordTotal(total := stated)
            for identifier, events in _entries(page):
                listed.add(digest := hash(identifier))
                if digest not in self._seen:
                    self._seen.add(digest)
                    yield from events
        if len(listed) < total:
            yield HarvestError(f"only {len(listed):,} of its {total:,} records came")

    def _pages(self, verb: str, prefix: str) -> Iterator[Element]:
        try:
            answer = self._ask({"verb": verb, "metadataPrefix": prefix, **self._selection})
        except _RepositoryError as error:
            if error.code != "noRecordsMatch":
                raise
            return
        met: set[int] = set()
        idle_pages = 0
        while (page := answer.find(f"{{*}}{verb}")) is not None:
            identifiers = {hash(text_at(header, "{*}identifier")) for header in page.iter("{*}header")}
            token = text_at(page, "{*}resumptionToken")
            idle_pages = idle_pages + 1 if met.issuperset(identifiers) else 0
            met |= identifiers
            yield page
            if not token or (token == "0" and _total(page) is not None):
                return  # pycsw ends its list with 0
            if idle_pages >= MAX_IDLE_PAGES:
                raise InputError("its pages bring nothing new")
            answer = self._resume(verb, prefix, token)
        raise InputError(f"its answer to {verb} holds no list")

    def _resume(self, verb: str, prefix: str, token: str) -> Element:
        """The protocol allows no other argument beside a token, but pycsw needs the first request's again."""
        arguments = {"verb": verb, "resumptionToken": token}
        if not self._repeats_prefix:
            try:
                return self._ask(arguments)
            except _RepositoryError as error:
                if error.code != "badArgument":
                    raise
        self._repeats_prefix = True
        return self._ask(arguments | {"metadataPrefix": prefix} | self._selection)

    def _ask(self, arguments: dict[str, str]) -> Element:
        try:
            body = self._client.ask(Request(with_query(self._url, arguments), "text/xml, application/xml")).body
        except FetchError as failure:  # some give their errors an HTTP status too
            if not (_is_oai(body := failure.body) and b"error" in body):
                raise
        if not _is_oai(body):
            raise InputError(f"its answer to {arguments['verb']} is not OAI-PMH")
        if (error := (root := parse_xml(body)).find("{*}error")) is not None:
            raise _RepositoryError(error)
        return root


def _total(page: Element) -> int | None:
    token = page.find("{*}resumptionToken")
    return None if token is None else count_in(token.get("completeListSize", ""))


def _entries(page: Element) -> Iterator[tuple[str, list[RawRecord] | list[HarvestError]]]:
    """Each item's identifier, with its records. pycsw gives all of a page one identifier, so theirs are used then."""
    items = page.findall("{*}record")
    identifiers = [text_at(item, "{*}header/{*}identifier") for item in items]
    counts = Counter(identifiers)
    for item, identifier in zip(items, identifiers, strict=True):
        if item.find("{*}header[@status='deleted']") is not None:
            yield identifier, list[RawRecord]()
            continue
        is_own, records = bool(identifier) and counts[identifier] == 1, []
        with suppress(InputError):
            parts = [item] if is_own else item.findall("{*}metadata/*")
            records = [record for part in parts for record in records_in_xml(part)]
        if records:
            yield identifier if is_own else records[0].key, records
        else:
            root = "".join(map(local_name, item.iterfind("{*}metadata/*"))) or "nothing"
            yield identifier, [HarvestError(f"{identifier}: it holds {root}, which is no record format that is known")]


OAI_PMH = CatalogueKind(
    by_url=_by_url,
    after_refusal=_try,
    by_answer=_by_answer,
    at_page=lambda client, page: _try(client, page.url),
    priority=2,  # before CSW, which pycsw serves at the same path
)
