"""Finds the records in JSON and JSON Lines, and tells their formats apart."""

from collections.abc import Iterator
from itertools import chain, islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any

from linkhealth.errors import InputError
from linkhealth.records.errors import ErrorCollector
from linkhealth.records.extra_links import json_fields, with_extra_links
from linkhealth.records.formats import GENERIC, FileFormat, FileStart, JsonFormat, formats
from linkhealth.records.json_fields import Fields, inner, objects, text, total_in, total_of_search
from linkhealth.records.line_limit import LineLimit
from linkhealth.records.parsing import LARGEST_RECORD, MEGABYTE, NotRecordsError, look_ahead, parse_json, read_whole
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers.dcat import read_dcat
from linkhealth.records.readers.graph import TYPE, Graph, term
from linkhealth.records.readers.rdf import add_json
from linkhealth.records.syntax import Syntax

_UNKNOWN = "it is JSON, but in no record format that is known"
_WRAPPERS = ("features", "collections", "records", "result", "results", "response", "docs", "datasets", "data")
_LARGEST_UNSTREAMED = 4 * MEGABYTE
_DATASETS_AT_ONCE = 1000
_DEEPEST_WRAPPING = 8
_ERROR_FIELDS = frozenset({"error", "errors", "message", "detail", "code", "status"})
_LINKED_DATA = frozenset({"@context", "@graph", "@id", "@type"})


def read_json(_: FileStart, stream: IO[bytes]) -> Iterator[RawRecord]:
    head, stream = look_ahead(stream, _LARGEST_UNSTREAMED)
    if len(head) < _LARGEST_UNSTREAMED or _is_json(head.lstrip().partition(b"\n")[0]):
        yield from _read_whole_or_lines(stream)
        return
    from linkhealth.records.json_stream import outline

    with TemporaryFile() as file:  # it is read more than once
        copyfileobj(stream, file)
        if (document := outline(file, (*_WRAPPERS, "dataset", "@graph"))) is None:
            file.seek(0)
            yield from _read_whole_or_lines(file)
            return
        for part in _parts(document):
            yield from read_json_value(part)


def _read_whole_or_lines(stream: IO[bytes]) -> Iterator[RawRecord]:
    limit = LineLimit()
    all_lines = limit.lines(iter(lambda: stream.readline(LARGEST_RECORD), b""))
    lines = ((number, line) for number, line in enumerate(all_lines, 1) if not line.isspace())
    number, start = next(lines, (1, b""))
    try:
        first = parse_json(start)
    except InputError:  # the file is not JSON Lines
        yield from read_json_value(parse_json(read_whole(stream, start)))
        return
    if (second := next(lines, None)) is None:
        yield from read_json_value(first)
    else:
        yield from limit.records(_read_lines(chain([(number, start), second], lines)))


def _is_json(line: bytes) -> bool:
    try:
        parse_json(line)
    except InputError:
        return False
    return True


def _parts(document: Any) -> Iterator[Any]:
    """A data.json as several smaller ones, since each is held as a graph. Any other document is its only part."""
    datasets = document.get("dataset") if isinstance(document, dict) else None
    if not isinstance(datasets, list) or not all(map(_stands_alone, datasets)):
        yield document
        return
    remaining = iter(datasets)
    while batch := list(islice(remaining, _DATASETS_AT_ONCE)):
        yield document | {"dataset": batch}


def _stands_alone(dataset: Any) -> bool:
    """Whether a dataset describes its parts itself, rather than naming those that another describes."""
    if not isinstance(dataset, dict) or isinstance(given := dataset.get("distribution") or [], str):
        return False
    services = (service for part in objects(given) for service in objects(part.get("accessService")))
    parts = (*(given if isinstance(given, list) else [given]), *services, *objects(dataset.get("publisher")))
    return all(isinstance(part, dict) and part.keys() != {"@id"} for part in parts)


def _read_lines(lines: Iterator[tuple[int, bytes]]) -> Iterator[RawRecord]:
    errors = ErrorCollector()
    for number, line in lines:
        if len(line) == LARGEST_RECORD:
            raise InputError(f"line {number} is over {LARGEST_RECORD // MEGABYTE} MB")
        try:
            yield from errors.track(read_json_value(parse_json(line)))
        except InputError as error:
            errors.add(f"line {number}", error)
    errors.raise_any()


def read_json_value(value: Any, base_url: str = "", depth: int = 0) -> Iterator[RawRecord]:
    if depth > _DEEPEST_WRAPPING:
        raise NotRecordsError(_UNKNOWN, well_formed=True)
    if isinstance(value, list):
        yield from _read_list(value, base_url, depth)
    elif not isinstance(value, dict):
        raise NotRecordsError(_UNKNOWN, well_formed=True)
    elif json_format := _format_of(value):
        yield from (with_extra_links(record, json_fields(value)) for record in json_format.read(value, base_url))
    elif wrapper := _wrapper(value):
        matched = total_in(value) or total_of_search(value) or 0
        for record in read_json_value(value[wrapper], base_url, depth + 1):
            record.search_total = record.search_total or matched
            yield record
    elif _is_dcat(value):
        yield from _read_linked_data(value, base_url)
    elif "error" in value or "errors" in value or (len(value) < 6 and not _ERROR_FIELDS.isdisjoint(value)):
        said = text(inner(value, "error"), "message") or text(value, "message", "detail", "description", "error")
        raise InputError(f"it is an error message: {said[:200] or 'no cause is given'}")
    else:
        raise NotRecordsError(_UNKNOWN, well_formed=bool(value))


def _format_of(fields: Fields) -> JsonFormat | None:
    return next((json_format for json_format in formats(JsonFormat) if json_format.recognises(fields)), None)


def _read_list(items: list[Any], base_url: str, depth: int) -> Iterator[RawRecord]:
    if any(isinstance(item, dict) and "@id" in item and not _format_of(item) for item in items):
        yield from _read_linked_data(items, base_url)  # its nodes refer to each other
        return
    errors = ErrorCollector()
    for number, item in enumerate(items, 1):
        try:
            yield from errors.track(read_json_value(item, base_url, depth + 1))
        except InputError as error:
            errors.add(f"item {number}", error)
    errors.raise_any()


def _wrapper(fields: Fields) -> str | None:
    """The field that holds a page's records."""
    if "@graph" in fields or "dataset" in fields or "distribution" in fields:
        return None
    return next((name for name in _WRAPPERS if isinstance(fields.get(name), list | dict)), None)


def _is_dcat(fields: Fields) -> bool:
    return not _LINKED_DATA.isdisjoint(fields) or isinstance(fields.get("dataset"), list) or _is_dataset(fields)


def _is_dataset(fields: Fields) -> bool:
    """Whether the fields are a dataset's. In data.json, a dataset need not give its type."""
    return "title" in fields and not {"distribution", "accessLevel", "landingPage", "contactPoint"}.isdisjoint(fields)


def _read_linked_data(value: Any, base_url: str) -> Iterator[RawRecord]:
    graph = Graph()
    for fields, node in zip(objects(value), add_json(graph, objects(value), base_url), strict=False):
        if _is_dataset(fields) and not graph.values(node, TYPE):
            graph.add(node, TYPE, "dataset")
    records = read_dcat(graph)
    if first := next(records, None):
        yield from chain([first], records)
    elif not graph.of_type("catalog") and not any(term(key) == "dataset" for item in objects(value) for key in item):
        raise NotRecordsError("it is JSON-LD, but describes no dataset or service", well_formed=True)


JSON = FileFormat(lambda start: start.syntax is Syntax.JSON, read_json, priority=GENERIC)
