"""Finds links where only a source's settings say to look: in its `link_fields`, and in abstracts."""

from collections.abc import Iterable, Iterator
from typing import Any

from linkhealth.records.json_fields import pointer
from linkhealth.records.options import reading_options
from linkhealth.records.parsing import DEEPEST, Element, local_name
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.url_fields import urls_in_prose

Field = tuple[str, str, str]  # its name, its text and its locator


def with_extra_links(record: RawRecord, fields: Iterable[Field]) -> RawRecord:
    """Add the URLs in the wanted fields that the record lacks. `fields` is not iterated unless some are wanted."""
    if roles := reading_options().extra_fields:
        known = {link.url for link in record.links}
        for name, text, locator in fields:
            if role := roles.get(name.lower().rpartition(":")[2]):
                urls = [url for url in urls_in_prose(text) if url not in known]
                record.links += (RawLink(url, name, role, locator=locator) for url in urls)
                known.update(urls)
    return record


def xml_fields(root: Element) -> Iterator[Field]:
    for element in root.iterdescendants("*"):
        if (name := local_name(element)).lower() in reading_options().extra_fields:
            references = (value for key, value in element.items() if key.endswith(("href", "resource")))
            for text in (*element.itertext(), *references):
                yield name, str(text), f".//{name}"


def json_fields(value: Any, name: str = "", at: str = "") -> Iterator[Field]:
    """Each text in a JSON value, under the name of its field, or else of the wanted field that it lies within."""
    if isinstance(value, str):
        yield name, value, at
    elif at.count("/") > DEEPEST:
        return
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from json_fields(item, name, f"{at}/{index}")
    elif isinstance(value, dict):
        is_wanted = name.lower().rpartition(":")[2] in reading_options().extra_fields
        for key, item in value.items():
            own_name = str(value.get("key", key)) if key == "value" else key  # CKAN's extras are keys with values
            yield from json_fields(item, name if is_wanted else own_name, pointer(at, key))
