"""The registry of record formats.

A format is a module in `readers/`, or an entry point in the group `linkhealth.formats`, that declares an `XmlFormat`,
a `JsonFormat` or a `FileFormat`. The first format that recognises something reads it, and may raise `InputError`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import IO, NamedTuple, TypeVar, cast

from linkhealth.records.json_fields import Fields
from linkhealth.records.parsing import Element
from linkhealth.records.raw import RawRecord
from linkhealth.records.syntax import Syntax
from linkhealth.registry import Registry

GENERIC = -10  # the priority of a format that takes what more particular ones leave


class FileStart(NamedTuple):
    name: str
    head: bytes  # the first 64 KB
    syntax: Syntax


@dataclass(frozen=True, kw_only=True)
class RecordFormat:
    priority: int = 0  # the highest is asked first


@dataclass(frozen=True)
class XmlFormat(RecordFormat):
    """One record to an XML element, wherever that stands. `recognises` may be shown an element that is unfinished."""

    recognises: Callable[[Element], bool]
    read: Callable[[Element], RawRecord]


@dataclass(frozen=True)
class JsonFormat(RecordFormat):
    """Records in a JSON object, wherever that stands. `read` is also given the base URL, or ""."""

    recognises: Callable[[Fields], bool]
    read: Callable[[Fields, str], Iterable[RawRecord]]


@dataclass(frozen=True)
class FileFormat(RecordFormat):
    """Records in a whole file. The stream that `read` is given starts at the first byte, and may not seek."""

    recognises: Callable[[FileStart], bool]
    read: Callable[[FileStart, IO[bytes]], Iterable[RawRecord]]
    extensions: tuple[str, ...] = ()  # such as "xlsx": these files are neither ignored nor unpacked as archives


_FORMATS = Registry(RecordFormat, "linkhealth.records.readers", "linkhealth.formats")
_Format = TypeVar("_Format", bound=RecordFormat)


def formats(kind: type[_Format]) -> list[_Format]:
    return cast(list[_Format], _formats(cast(type, kind)))


@cache
def _formats(kind: type) -> list[RecordFormat]:
    return [record_format for record_format in _FORMATS if isinstance(record_format, kind)]


@cache
def claimed_extensions() -> frozenset[str]:
    return frozenset(extension for file_format in formats(FileFormat) for extension in file_format.extensions)
