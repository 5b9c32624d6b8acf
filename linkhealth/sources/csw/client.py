"""CSW 2.0.2 requests. OWSLib writes their filters and reads exception reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker
from owslib import fes, ows

from linkhealth.domain import ogc
from linkhealth.errors import InputError
from linkhealth.records.parsing import Element, count_in, local_name, parse_xml
from linkhealth.records.readers import records_in_xml
from linkhealth.sources.client import Client, Fetched, FetchError, Request
from linkhealth.sources.offset_paginator import OffsetPage, PageEntry, RefusedError

IDENTIFIER = "dc:identifier"
XML = "application/xml"

_CSW = "http://www.opengis.net/cat/csw/2.0.2"
_OGC = "http://www.opengis.net/ogc"
DUBLIN_CORE = _CSW  # as an output schema
# Output schemas, best first. Dublin Core, which every server has, drops the names of layers.
_SCHEMAS = ("http://www.isotc211.org/2005/gmd", "http://standards.iso.org/iso/19115/-3/mdb/2.0")
# The names of properties use these prefixes in text, where an XML library does not declare them.
_PREFIXES = {
    "csw": _CSW,
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "apiso": "http://www.opengis.net/cat/csw/apiso/1.0",
}
_E = ElementMaker(namespace=_CSW, nsmap={"ogc": _OGC} | _PREFIXES)


@dataclass(frozen=True, slots=True)
class Dialect:
    posts: bool = True
    sorts: bool = True


class Csw:
    def __init__(self, client: Client, capabilities: Fetched, cql: str | None) -> None:
        """The URLs that capabilities advertise are often internal ones, so the one that answered is kept."""
        self.dialect = Dialect()
        self._client = client
        self._endpoint = ogc.endpoint(capabilities.url, "csw")
        self._cql = cql
        offered = _document(capabilities, "Capabilities").iterfind(".//{*}Operation[@name='GetRecords']/{*}Parameter")
        values = {text.strip() for parameter in offered for text in parameter.itertext()}
        self.schema = next((schema for schema in _SCHEMAS if schema in values), DUBLIN_CORE)

    def count(self, conditions: Sequence[Any]) -> int:
        return self.page(conditions, 0, 1, False, result_type="hits").total

    def page(
        self,
        conditions: Sequence[Any],
        offset: int,
        size: int,
        backwards: bool,
        schema: str = "",
        result_type: str = "results",
    ) -> OffsetPage:
        options = {"service": "CSW", "version": "2.0.2", "resultType": result_type, "outputFormat": XML}
        options |= {"outputSchema": schema or self.schema, "startPosition": str(offset + 1), "maxRecords": str(size)}
        order = ("DESC" if backwards else "ASC") if self.dialect.sorts else ""
        write = self._post if self.dialect.posts else self._get
        try:
            fetched = self._client.ask(write(options, self._constraint(conditions), order))
        except FetchError as error:
            if error.is_about_request and (message := _exception_in(error.body)):
                raise RefusedError(message) from None
            raise
        results = _document(fetched, "GetRecordsResponse").find(f"{{{_CSW}}}SearchResults")
        if results is None or (total := count_in(results.get("numberOfRecordsMatched", "").strip())) is None:
            raise RefusedError("its answer does not say how many records there are")
        return OffsetPage([_entry(element) for element in results.iterchildren("*")], total)

    def _constraint(self, conditions: Sequence[Any]) -> Element | None:
        if not conditions:
            return _E.CqlText(self._cql) if self._cql else None
        condition = fes.And(list(conditions)) if len(conditions) > 1 else conditions[0]
        constraint = etree.Element(f"{{{_OGC}}}Filter", nsmap={"ogc": _OGC} | _PREFIXES)
        constraint.append(condition.toXML())
        return constraint

    def _post(self, options: dict[str, str], constraint: Element | None, order: str) -> Request:
        query = _E.Query(_E.ElementSetName("full"), typeNames="csw:Record")
        if constraint is not None:
            query.append(_E.Constraint(constraint, version="1.1.0"))
        if order:
            query.append(fes.SortBy([fes.SortProperty(IDENTIFIER, order)]).toXML())
        content = etree.tostring(_E.GetRecords(query, **options), encoding="UTF-8", xml_declaration=True)
        return Request(self._endpoint, XML, content, {"Content-Type": XML})

    def _get(self, options: dict[str, str], constraint: Element | None, order: str) -> Request:
        query = options | {"request": "GetRecords", "typeNames": "csw:Record", "elementSetName": "full"}
        query["namespace"] = ",".join(f"xmlns({prefix}={name})" for prefix, name in _PREFIXES.items())
        if order:
            query["sortBy"] = f"{IDENTIFIER}:{order[0]}"
        if constraint is not None:
            query["constraintLanguage"] = "CQL_TEXT" if constraint.text else "FILTER"
            query["constraint_language_version"] = "1.1.0"
            query["constraint"] = constraint.text or etree.tostring(constraint, encoding=str)
        return Request(ogc.request_url(self._endpoint, query), XML)


def _exception_in(body: bytes) -> str | None:
    """The message of an exception report, or None if the body is something else."""
    try:
        return _exception_text(parse_xml(body))
    except InputError:
        return None


def _exception_text(root: Element) -> str | None:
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
        raise RefusedError(
            _exception_text(root) or f"it gave <{local_name(root)}> in place of CSW 2.0.2's <{expected}>"
        )
    return root


def _entry(element: Element) -> PageEntry:
    if local_name(element) == "FC_FeatureCatalogue":  # it describes attributes, but counts towards the total
        return PageEntry(element.get("uuid") or etree.tostring(element, encoding=str), [])
    try:
        records = list(records_in_xml(element))
    except InputError as error:
        raise RefusedError(str(error)) from None
    if not records:
        raise RefusedError(f"it gave a record (<{local_name(element)}>) in no format that is known")
    return PageEntry(records[0].key, records)
