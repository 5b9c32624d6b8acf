"""Writes to OGC API Records by PUT. PATCH would replace all of a record's links just the same."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote, unquote

from linkhealth.domain.changes import conflict
from linkhealth.domain.urls import without_query
from linkhealth.errors import InputError
from linkhealth.records.extra_links import json_fields
from linkhealth.records.json_fields import Fields, first_object, inner, objects, text
from linkhealth.records.parsing import parse_json
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import records_in_json
from linkhealth.records.url_fields import resolved
from linkhealth.sources.client import Fetched, FetchError, Request
from linkhealth.sources.writers.base import NotWrittenError
from linkhealth.sources.writers.remote import RemoteWriter, WritingClient

_GEOJSON = "application/geo+json"
_ACCEPT = f"{_GEOJSON}, application/json"
_ITEMS = re.compile(r"(.*/collections)/([^/]+)/items/?")
_NAVIGATION = ("self", "alternate", "collection", "root", "parent")
_SEARCH_TEXT = "_metadata-anytext"


class OgcApiWriter(RemoteWriter):
    def __init__(self, client: WritingClient, url: str, collection: str) -> None:
        super().__init__(client, url)
        self._collection = collection  # the first that a harvest reads
        self._item: Fetched  # the one last loaded
        self._has_search_text: dict[str, bool] = {}  # by collection

    def load(self, name: str) -> bytes:
        self._item = self._find(name)
        if not isinstance(record := self._item.json, dict):
            raise InputError("its answer is not a record")
        if "links" in record:
            record["links"] = self._stored_links(record)
        return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")

    def _stored_links(self, record: Fields) -> list[Fields]:
        """The record's links without those that the server adds to each answer, which would pile up if written back."""
        links = [
            (link, text(link, "rel"), _page(resolved(text(link, "href"), self._item.url)))
            for link in objects(record["links"])
        ]
        api = _page(self.url).removesuffix("/collections")
        item = _page(self._item.url).removeprefix(api)
        # A server behind a proxy calls itself by its public address. It puts its links after the stored ones.
        names = [url.removesuffix(item) for _, rel, url in links if rel == "self" and url.endswith(item)]
        if names and api not in names:
            api = names[-1]
        collection = api + item.partition("/items/")[0]
        own = api, collection, f"{collection}/items", api + item
        neighbours = record.keys() & {"prev", "next"}  # pygeoapi links to those that its database names in these fields
        return [link for link, rel, url in links if not (rel in neighbours or (rel in _NAVIGATION and url in own))]

    def read(self, data: bytes) -> Iterable[RawRecord]:
        return records_in_json(parse_json(data), self._item.url)

    def save(self, name: str, before: bytes, after: bytes) -> None:
        headers, after = {"Content-Type": _GEOJSON}, self._searchable(after)
        if (tag := self._item.headers.get("etag", "")).startswith('"'):  # a weak one never matches
            headers["If-Match"] = tag
        else:
            self.insist_unchanged(name, before)
            if modified := self._item.headers.get("last-modified"):
                headers["If-Unmodified-Since"] = modified
        try:
            self.client.send("PUT", Request(self._item.url, _ACCEPT, after, headers))
        except FetchError as error:
            if error.status == 412:
                raise NotWrittenError(conflict("edit_raced")) from None
            raise

    def _searchable(self, data: bytes) -> bytes:
        """pygeoapi searches a property that it never shows, and does not make it again for a replaced record."""
        collection = self._item.url.rpartition("/items/")[0]
        if collection not in self._has_search_text:
            self._has_search_text[collection] = self._is_searched_by_text(collection)
        record = parse_json(data)
        if not (self._has_search_text[collection] and (properties := inner(record, "properties"))):
            return data
        words = " ".join(words for _, words, _ in json_fields(properties))
        record["properties"] = {_SEARCH_TEXT: words, **properties}
        return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")

    def _is_searched_by_text(self, collection: str) -> bool:
        """Only those of pygeoapi's providers list this queryable. The others may refuse a property that is new."""
        try:
            queryables = self.client.send("GET", Request(f"{collection}/queryables", "application/schema+json")).json
        except InputError:
            if "pygeoapi" in self._item.headers.get("x-powered-by", ""):
                raise
            return False
        return inner(first_object(queryables), "properties").get("q") == {"title": "q", "type": "string"}

    def _find(self, key: str) -> Fetched:
        """A record's key names its collection only if the record does."""
        prefix, _, rest = key.partition("/")
        places = [(prefix, rest)] if rest and prefix in self._collections else []
        for collection, item in places + [(collection, key) for collection in self._collections]:
            try:
                return self.get_record(f"{self.url}/{collection}/items/{quote(item, safe='')}", _ACCEPT)
            except NotWrittenError:
                continue
        raise NotWrittenError(conflict("edit_record_gone"))

    @cached_property
    def _collections(self) -> list[str]:
        if "/collections/" in self.source.location:
            return [self._collection]
        if wanted := self.source.filter.get("collections"):
            return [quote(name.strip(), safe=":") for name in wanted.split(",")]
        listed = objects(first_object(self.get_record(self.url, _ACCEPT).json).get("collections"))
        of_records = [each for each in listed if text(each, "itemType") == "record" or "stac_version" in each]
        return list(dict.fromkeys([self._collection, *(quote(text(each, "id"), safe=":") for each in of_records)]))


def _page(url: str) -> str:
    """What a URL leads to, in whichever format and however it is spelt."""
    return re.sub(r"(?:/|\.html|\.json)$", "", unquote(without_query(url)))


def ogcapi_writer(client: WritingClient, page: Fetched) -> OgcApiWriter | None:
    found = _ITEMS.fullmatch(without_query(page.url))
    return OgcApiWriter(client, found[1], found[2]) if found else None
