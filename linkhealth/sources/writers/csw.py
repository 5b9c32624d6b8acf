"""Writes by CSW-T. It replaces the whole record, as an update of a property would set every link."""

from collections.abc import Collection, Iterable

from lxml import etree

from linkhealth.domain import ogc
from linkhealth.domain.changes import Edit, EditResult, conflict, manual
from linkhealth.errors import InputError
from linkhealth.records.parsing import Element, local_name, parse_xml, text_at
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import records_in_xml
from linkhealth.records.syntax import xml_root_name
from linkhealth.sources.client import Fetched, Request
from linkhealth.sources.writers.base import NotWrittenError
from linkhealth.sources.writers.remote import RemoteWriter, WritingClient

XML = "application/xml"
_CSW = "http://www.opengis.net/cat/csw/2.0.2"
_ISO = "http://www.isotc211.org/2005/gmd"
_TRANSACTION = (
    f'<csw:Transaction xmlns:csw="{_CSW}" service="CSW" version="2.0.2"><csw:Update>%b</csw:Update></csw:Transaction>'
).encode()


class XmlWriter(RemoteWriter):
    def read(self, data: bytes) -> Iterable[RawRecord]:
        return records_in_xml(parse_xml(data))


class CswWriter(XmlWriter):
    def load(self, name: str) -> bytes:
        query = {"service": "CSW", "version": "2.0.2", "request": "GetRecordById", "id": name}
        query |= {"elementSetName": "full", "outputSchema": _ISO}
        answer = _answer(self.get_record(ogc.request_url(self.url, query), XML).body)
        if (record := answer.find("*")) is None:
            raise NotWrittenError(conflict("edit_record_gone"))
        return etree.tostring(record, encoding="utf-8", with_tail=False)

    def barred(self, data: bytes, edits: Collection[Edit]) -> dict[Edit, EditResult]:
        """CSW does not say in which schema a record is kept. These are the signs that pycsw has converted one."""
        record = parse_xml(data)
        is_named_by_key = any(
            part.get("id") == text_at(record, "{*}fileIdentifier")
            for part in record.iterfind("{*}identificationInfo/*")
        )
        version = text_at(record, "{*}metadataStandardVersion")
        is_converted = is_named_by_key and version in ("2003/Cor.1:2006", "2005/PDAM 1")
        return dict.fromkeys(edits, manual("edit_converted")) if is_converted else {}

    def save(self, name: str, before: bytes, after: bytes) -> None:
        self.insist_unchanged(name, before)
        _answer(self.client.send("POST", Request(self.url, XML, _TRANSACTION % after, {"Content-Type": XML})).body)


def _answer(body: bytes) -> Element:
    """Parse an answer with its comments and white space, which the readers' parser drops."""
    parse_xml(body)  # for its limits and its messages
    root = etree.fromstring(body.lstrip(), etree.XMLParser(resolve_entities="internal", no_network=True, recover=True))
    if local_name(root).endswith("ExceptionReport"):
        raise InputError(f"it reports an error: {' '.join(map(str, root.itertext()))}")
    return root


def csw_writer(client: WritingClient, page: Fetched) -> CswWriter | None:
    is_csw = xml_root_name(page.body) == "GetRecordsResponse"
    return CswWriter(client, ogc.endpoint(page.url, "csw")) if is_csw else None
