"""Writes to GeoNetwork by its batch editing. This follows GeoNetwork's source, and has not been run against one."""

import json
import re
from collections.abc import Collection, Iterator
from urllib.parse import quote
from uuid import uuid4

from linkhealth.domain.changes import Edit, EditResult, manual
from linkhealth.domain.urls import with_query, without_query
from linkhealth.errors import InputError
from linkhealth.records.json_fields import objects
from linkhealth.records.parsing import Element, parse_xml, text_at
from linkhealth.sources.client import Fetched, Request
from linkhealth.sources.writers.csw import XML, XmlWriter
from linkhealth.sources.writers.remote import WritingClient

_JSON = "application/json"
_CSW_URL = re.compile(r"(.*)/[\w-]+/[a-z]{3}/csw[\w-]*")  # a portal such as srv, then a language


class GeoNetworkWriter(XmlWriter):
    def load(self, name: str) -> bytes:
        query = {"withInfo": "true", "increasePopularity": "false", "addSchemaLocation": "false"}
        return self.get_record(with_query(f"{self.url}/{quote(name, safe='')}/formatters/xml", query), XML).body

    def barred(self, data: bytes, edits: Collection[Edit]) -> dict[Edit, EditResult]:
        is_harvested = text_at(parse_xml(data), "{*}info/isHarvested") == "y"
        return dict.fromkeys(edits, manual("edit_harvested")) if is_harvested else {}

    def save(self, name: str, before: bytes, after: bytes) -> None:
        content = json.dumps(list(_edits(parse_xml(before), parse_xml(after), "."))).encode()
        token = str(uuid4())  # its guard against forged requests only compares the cookie with the header
        headers = {"Content-Type": _JSON, "Cookie": f"XSRF-TOKEN={token}", "X-XSRF-TOKEN": token}
        url = with_query(f"{self.url}/batchediting", {"uuids": name, "updateDateStamp": "true"})
        # It answers 201 whatever it has done, so only reading the record back shows a success.
        for report in objects(self.client.send("PUT", Request(url, _JSON, content, headers)).json):
            if report.get("numberOfRecordsNotEditable"):
                raise InputError("the account may not edit this record")


def _edits(old: Element, new: Element, path: str) -> Iterator[dict[str, str]]:
    """Each XPath holds the old value. It goes by positions, so that GeoNetwork can create nothing if that is gone."""
    if old.text != new.text:
        yield {
            "xpath": f"{path}[normalize-space(.)={_literal(' '.join((old.text or '').split()))}]",
            "value": new.text or "",
        }
    for name, value in old.items():
        if (new_value := new.get(name, "")) != value:
            attribute = f"@*[local-name()={_literal(name.rpartition('}')[2])}]"
            yield {"xpath": f"{path}/{attribute}[.={_literal(value)}]", "value": new_value}
    for number, children in enumerate(zip(old, new, strict=True), 1):
        yield from _edits(*children, f"{path}/*[{number}]".removeprefix("./"))


def _literal(text: str) -> str:
    """XPath 1.0 has no escapes."""
    return "concat('" + text.replace("'", "', \"'\", '") + "')" if "'" in text else f"'{text}'"


def geonetwork_writer(client: WritingClient, page: Fetched) -> GeoNetworkWriter | None:
    found = _CSW_URL.fullmatch(without_query(page.url))
    return GeoNetworkWriter(client, f"{found[1]}/srv/api/records") if found else None
