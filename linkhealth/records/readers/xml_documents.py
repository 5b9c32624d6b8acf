"""Finds the records in XML, whatever wraps them: a CSW or OAI-PMH response, a series, or a dump's own root."""

import re
from collections.abc import Callable, Iterator
from typing import IO

from linkhealth.domain.text import counted
from linkhealth.errors import InputError
from linkhealth.records.extra_links import with_extra_links, xml_fields
from linkhealth.records.formats import GENERIC, FileFormat, FileStart, XmlFormat, formats
from linkhealth.records.parsing import (
    LARGEST_RECORD,
    MEGABYTE,
    XML_CHUNK,
    Element,
    NotRecordsError,
    PassedOverError,
    count_in,
    growing_xml,
    local_name,
    text_at,
)
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers.dcat import read_dcat
from linkhealth.records.readers.graph import Graph
from linkhealth.records.readers.rdf import add_xml, is_rdf
from linkhealth.records.syntax import Syntax

_OAI_RECORD = "{http://www.openarchives.org/OAI/2.0/}record"
_RESPONSES = ("GetRecordsResponse", "GetRecordByIdResponse", "OAI-PMH")
_UNREAD_STANDARDS = {  # by a part of the root's namespace
    "gcmd.gsfc.nasa.gov": "DIF",
    "ecoinformatics.org": "EML",
    "ddi:": "DDI",
    "loc.gov/MARC21": "MARC",
    "loc.gov/mods": "MODS",
}
_ERROR_ROOT = re.compile(r"error|exception|^fault$|^html$", re.I)


def read_xml(_: FileStart, stream: IO[bytes]) -> Iterator[RawRecord]:
    reader, found, bytes_since_record = _TreeReader(prunes=True), False, 0
    for root, finished in growing_xml(stream):
        name = local_name(root)
        if _ERROR_ROOT.search(name):
            raise InputError(f"it is an error message: {text_at(root, '.')[:200] or name}")
        statements = len(reader.graph)
        bytes_since_record += XML_CHUNK
        for record in reader.records(root, finished):
            found, bytes_since_record = True, 0
            yield record
        if len(reader.graph) > statements:
            bytes_since_record = 0
        if bytes_since_record > LARGEST_RECORD:
            if not found and not reader.saw_record:
                break
            raise InputError(f"no record ends within {LARGEST_RECORD // MEGABYTE} MB of it")
    if reader.unread:
        kind = InputError if found else PassedOverError
        raise kind(f"{counted(reader.unread, 'OAI-PMH record')} in it cannot be read, as the format is not known")
    if not found and name not in _RESPONSES and not reader.has_catalogue and len(root):
        if standard := next((standard for mark, standard in _UNREAD_STANDARDS.items() if mark in str(root.tag)), None):
            raise PassedOverError(f"it is metadata in {standard}, which is not read")
        raise NotRecordsError(f"it is XML (<{name}>), but in no record format that is known", well_formed=True)


def read_element(element: Element) -> Iterator[RawRecord]:
    return _TreeReader(prunes=False).records(element, finished=True)


class _TreeReader:
    """Reads a tree that may still be growing, in which only the last child at each level is unfinished."""

    def __init__(self, prunes: bool) -> None:
        self._prunes = prunes
        self.graph = Graph()
        self.has_catalogue = False
        self.saw_record = False  # whether the start of a record has been seen
        self.unread = 0  # OAI-PMH records that are neither deleted nor in a known format
        self._plain_rdf: Element | None = None  # once pruned, it might no longer look like Dublin Core

    def records(self, element: Element, finished: bool) -> Iterator[RawRecord]:
        if element is not self._plain_rdf and is_rdf(element):
            self.saw_record = True
            add_xml(self.graph, element, finished)
            if finished:
                graph, self.graph = self.graph, Graph()
                self.has_catalogue |= bool(graph.of_type("catalog"))
                yield from read_dcat(graph)
        elif element.tag == _OAI_RECORD:
            if finished:
                yield from self._oai_record(element)
        elif read := _reader(element):
            self.saw_record = True
            if finished:
                yield with_extra_links(read(element), xml_fields(element))
        elif len(element):
            if local_name(element) == "RDF":
                self._plain_rdf = element
            last, matched = element[-1], element.get("numberOfRecordsMatched", "")
            for child in list(filter(len, element)):
                for record in self.records(child, finished or child is not last):
                    record.search_total = count_in(matched) or record.search_total
                    yield record
            if self._prunes and not finished:
                del element[:-1]

    def _oai_record(self, element: Element) -> Iterator[RawRecord]:
        records = [record for part in element.iterfind("{*}metadata") for record in self.records(part, True)]
        self.unread += not records and element.find("{*}header[@status='deleted']") is None
        if len(records) == 1:  # Dublin Core's own identifiers need not be unique
            records[0].key = text_at(element, "{*}header/{*}identifier") or records[0].key
        yield from records


def _reader(element: Element) -> Callable[[Element], RawRecord] | None:
    return next((xml_format.read for xml_format in formats(XmlFormat) if xml_format.recognises(element)), None)


XML = FileFormat(lambda start: start.syntax is Syntax.XML, read_xml, priority=GENERIC)
