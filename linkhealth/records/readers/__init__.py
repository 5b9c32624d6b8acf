"""One module for each record format: see `records.formats`. Readers raise InputError, perhaps after some records."""

from collections.abc import Iterator
from typing import IO, Any

from linkhealth.errors import InputError
from linkhealth.records.formats import FileFormat, FileStart, formats
from linkhealth.records.keys import keyed_by_content, keyed_by_file
from linkhealth.records.parsing import Element, EmptyError, look_ahead
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers.json_documents import read_json_value
from linkhealth.records.readers.xml_documents import read_element
from linkhealth.records.syntax import HEAD, Syntax, syntax_of


def read_records(stream: IO[bytes], name: str) -> Iterator[RawRecord]:
    """Recognise the format from the content, and read it. Records with no identifier are named after `name`."""
    head, stream = look_ahead(stream, HEAD)
    start = FileStart(name, head, syntax_of(head))
    if start.syntax is Syntax.BLANK:
        raise EmptyError("it is empty")
    for file_format in formats(FileFormat):
        if file_format.recognises(start):
            yield from keyed_by_file(file_format.read(start, stream), name)
            return
    raise InputError("it is a web page, not a record")  # every other syntax has a generic format


def records_in_xml(element: Element) -> Iterator[RawRecord]:
    """The records in a parsed element, which is left as it is."""
    return keyed_by_content(read_element(element))


def records_in_json(value: Any, base_url: str = "") -> Iterator[RawRecord]:
    """The records in a parsed record or page. Relative links are resolved against `base_url`."""
    return keyed_by_content(read_json_value(value, base_url))
