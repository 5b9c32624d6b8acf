"""CSW 2.0.2 requests. OWSLib writes them and reads the envelopes of their answers; our network carries the bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lxml import etree
from owslib import fes, ows
from owslib.catalogue.csw2 import CatalogueServiceWeb

from linkhealth.domain import ogc
from linkhealth.errors import InputError
from linkhealth.records.parsing import Element, count_in, local_name, parse_xml
from linkhealth.records.readers import records_in_xml
from linkhealth.sources.client import Client, Fetched, FetchError, Request
from linkhealth.sources.offset_paginator import OffsetPage, PageEntry, RefusedError

IDENTIFIER = "dc:identifier"
XML = "application/xml"

_CSW = "http://www.opengis.net/cat/csw/2.0.2"
DUBLIN_CORE = _CSW  # as an output schema
# Best first. Dublin Core, which every server has, drops the names of layers.
_SCHEMAS = ("http://www.isotc211.org/2005/gmd", "http://standards.iso.org/iso/19115/-3/mdb/2.0")
# For the names of properties, which are only text to an XML library.
_PREFIXES = {
    "csw": _CSW,
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "apiso": "http://www.opengis.net/cat/csw/apiso/1.0",
}


@dataclass(frozen=True, slots=True)
class Dialect:
    posts: bool = True
    sorts: bool = True


class Csw(CatalogueServiceWeb):  # type: ignore[misc]
    def __init__(self, client: Client, capabilities: Fetched, cql: str | None) -> None:
        """The addresses that capabilities advertise are often internal ones, so the one that answered is kept."""
        super().__init__(capabilities.url, skip_caps=True)
        self.dialect = Dialect()
        self._client = client
        self._endpoint = ogc.endpoint(capabilities.url, "csw")
        self._cql = cql
        offered = _document(capabilities, "Capabilities").iterfind(".//{*}Operation[@name='GetRecords']/{*}Parameter")
        values = {text.strip() for parameter in offered for text in parameter.itertext()}
        self.schema = next((schema for schema in _SCHEMAS if schema in values), DUBLIN_CORE)

    def count(self, conditions: Sequence[Any]) -> int:
        return self._search(conditions, "hits", 0, 1, False, self.schema).total

    def page(self, conditions: Sequence[Any], offset: int, size: int, backwards: bool) -> OffsetPage:
        return self._search(conditions, "results", offset, size, backwards, self.schema)

    def plain_page(self, conditions: Sequence[Any], offset: int, size: int, backwards: bool) -> OffsetPage:
        return self._search(conditions, "results", offset, size, backwards, DUBLIN_CORE)

    def _search(
        self, conditions: Sequence[Any], kind: str, offset: int, size: int, backwards: bool, schema: str
    ) -> OffsetPage:
        order = fes.SortBy([fes.SortProperty(IDENTIFIER, "DESC" if backwards else "ASC")])
        self.getrecords2(
            constraints=[fes.And(list(conditions))] if len(conditions) > 1 else list(conditions),
            cql=self._cql,
            sortby=order if self.dialect.sorts else None,
            esn="full",
            outputschema=schema,
            startposition=offset + 1,
            maxrecords=size,
            resulttype=kind,
        )
        return OffsetPage(self._entries, self.results["matches"])

    def _invoke(self) -> None:
        """OWSLib calls this to send `request`."""
        etree.cleanup_namespaces(self.request, top_nsmap=_PREFIXES, keep_ns_prefixes=list(_PREFIXES))
        if self.dialect.posts:
            content = etree.tostring(self.request, encoding="UTF-8", xml_declaration=True)
            request = Request(self._endpoint, XML, content, {"Content-Type": XML})
        else:
            request = Request(ogc.request_url(self._endpoint, _as_parameters(self.request)), XML)
        try:
            self._exml = _document(self._client.fetch(request), "GetRecordsResponse")
        except FetchError as error:
            if error.is_about_request and (said := complaint_in(error.body)):
                raise RefusedError(said) from None
            raise
        results = self._exml.find(f"{{{_CSW}}}SearchResults")
        if results is None or count_in(results.get("numberOfRecordsMatched", "").strip()) is None:
            raise RefusedError("its answer does not say how many records there are")
        # Servers get these wrong or leave them out. We never use them, but OWSLib insists.
        results.attrib.update({"nextRecord": "0", "numberOfRecordsReturned": "0"})

    def _parserecords(self, outputschema: str, esn: str) -> None:
        """Our readers are much faster than OWSLib's, and one odd record does not stop them."""
        self._entries = [_entry(element) for element in self._exml.iterfind(f"{{{_CSW}}}SearchResults/*")]


def complaint_in(body: bytes) -> str | None:
    """What an exception report says; None for anything else."""
    try:
        return _complaint(parse_xml(body))
    except InputError:
        return None


def _complaint(root: Element) -> str | None:
    if not local_name(root).endswith("ExceptionReport"):
        return None
    try:
        report = ows.ExceptionReport(root, etree.QName(root).namespace)
    except IndexError:  # no exception in OWS's form
        return f"it reports an error: {' '.join(map(str, root.itertext()))}"
    return f"it reports an error: {report.msg or report.code}"


def _document(fetched: Fetched, expected: str) -> Element:
    if fetched.is_html:
        raise RefusedError("it gave a web page in place of CSW's answer")
    try:
        root = parse_xml(fetched.body)
    except InputError as error:
        raise RefusedError(str(error)) from None
    if root.tag != f"{{{_CSW}}}{expected}":
        raise RefusedError(_complaint(root) or f"it gave <{local_name(root)}> in place of CSW 2.0.2's <{expected}>")
    return root


def _entry(element: Element) -> PageEntry:
    if local_name(element) == "FC_FeatureCatalogue":  # it describes attributes, but counts towards the total
        return PageEntry(element.get("uuid") or etree.tostring(element, encoding=str), [])
    try:
        records = list(records_in_xml(element, "CSW"))
    except InputError as error:
        raise RefusedError(str(error)) from None
    if not records:
        raise RefusedError(f"it gave a record (<{local_name(element)}>) in no format that is known")
    return PageEntry(records[0].key, records)


def _as_parameters(request: Element) -> dict[str, object]:
    """The same request for GET."""
    parameters: dict[str, object] = {name: value for name, value in request.items() if "{" not in name}
    namespaces = ",".join(f"xmlns({prefix}={name})" for prefix, name in _PREFIXES.items())
    parameters |= {"request": "GetRecords", "typeNames": "csw:Record", "elementSetName": "full"}
    parameters["namespace"] = namespaces
    if order := request.findtext(".//{*}SortOrder"):
        parameters["sortBy"] = f"{IDENTIFIER}:{order[0]}"
    if (constraint := request.find(".//{*}Constraint/*")) is not None:
        is_cql = local_name(constraint) == "CqlText"
        parameters["constraintLanguage"] = "CQL_TEXT" if is_cql else "FILTER"
        parameters["constraint_language_version"] = "1.1.0"
        parameters["constraint"] = constraint.text if is_cql else etree.tostring(constraint, encoding=str)
    return parameters
