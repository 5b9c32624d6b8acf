"""Takes values out of JSON that may not have the shape that its standard asks for."""

from collections.abc import Iterator
from typing import Any

from linkhealth.records.languages import in_language
from linkhealth.records.parsing import count_in

Fields = dict[str, Any]


def texts(value: Any) -> list[str]:
    """The texts in a value that is a text, a number or a list of them."""
    values = value if isinstance(value, list) else [value]
    return [text for item in values if type(item) in (str, int) and (text := str(item).strip())]


def text(fields: Fields, *names: str) -> str:
    """The first text in any of these fields. Of a text in several languages, one is chosen."""
    for name in names:
        value = fields.get(name)
        if isinstance(value, str) and (stripped := value.strip()):
            return stripped
        if isinstance(value, dict) and (
            chosen := in_language(translations(value), "".join(texts(fields.get("language"))[:1]))
        ):
            return chosen
        if value is not None and (found := texts(value)):
            return found[0]
    return ""


def translations(by_language: Fields) -> list[tuple[str, str]]:
    return [(language, found) for language, value in by_language.items() for found in texts(value)]


def objects(value: Any) -> list[Fields]:
    """The objects in a value that is one, or a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def pointer(parent: str, name: str) -> str:
    """The JSON Pointer (RFC 6901) of an object's member."""
    return f"{parent}/{name.replace('~', '~0').replace('/', '~1')}"


def located(fields: Fields, name: str, parent: str = "") -> Iterator[tuple[str, Fields]]:
    """The objects in a field, each after its JSON Pointer. `parent` is the pointer of `fields`."""
    value, at = fields.get(name), pointer(parent, name)
    if isinstance(value, dict):
        yield at, value
    elif isinstance(value, list):
        yield from ((f"{at}/{index}", item) for index, item in enumerate(value) if isinstance(item, dict))


def first_object(value: Any) -> Fields:
    """The first of a value's objects, or an empty one."""
    return next(iter(objects(value)), {})


def inner(fields: Fields, name: str) -> Fields:
    return first_object(fields.get(name))


def total_in(document: Fields) -> int | None:
    """The number of records that an OGC API or STAC search matched. Older STAC gives it in `context`."""
    return count_in(text(document, "numberMatched", "numMatched") or text(inner(document, "context"), "matched"))


def total_of_search(document: Fields) -> int | None:
    """The number of records that another search, such as Solr's, matched, so that no page passes for the whole."""
    parts = (document, inner(document, "result"), inner(document, "response"), inner(document, "meta"))
    return count_in(next(filter(None, (text(part, "numFound", "total", "total_count", "count") for part in parts)), ""))
