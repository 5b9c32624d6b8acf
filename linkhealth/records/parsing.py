"""Parses other people's XML and JSON: within limits, with no network, and with no external entities."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, BytesIO, RawIOBase
from typing import IO, Any

from lxml import etree

from linkhealth.errors import InputError

MEGABYTE = 2**20
LARGEST_WHOLE = 512 * MEGABYTE  # the limit for Turtle, workbooks and JSON that cannot stream
LARGEST_RECORD = 64 * MEGABYTE  # the limit for one record of a file that streams
DEEPEST = 256  # libxml2's own limit, which we keep for JSON too
XML_CHUNK = MEGABYTE // 4

TOO_DEEP = f"it is nested more than {DEEPEST} levels deep"

# Recovery is only for what is untidy, such as a namespace that is no valid URI: `_check` refuses the rest.
_XML_OPTIONS: dict[str, Any] = {
    "recover": True,
    "resolve_entities": "internal",
    "no_network": True,
    "load_dtd": False,
    "remove_comments": True,
    "remove_pis": True,
    "remove_blank_text": True,
    "collect_ids": False,
}

# XML forbids these control characters, but people paste them into abstracts and servers pass them on.
_CONTROLS = bytes(set(range(1, 32)) - set(b"\t\n\r"))
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_CONTROL_REFERENCE = re.compile(rb"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcef]|1[\da-f]));", re.I)

Element = etree._Element


class NotRecordsError(InputError):
    """A file holds something other than records. That is no error if the file merely lies among record files."""

    def __init__(self, message: str, *, well_formed: bool) -> None:
        super().__init__(message)
        self.well_formed = well_formed


class OtherTableError(NotRecordsError):
    """Text that is no list of URLs, and has no column of them named url."""

    def __init__(self, message: str, *, has_addresses: bool = False) -> None:
        super().__init__(message, well_formed=False)
        self.has_addresses = has_addresses


class PassedOverError(InputError):
    """Something that may hold records is passed over, such as one sheet of a workbook. The user is told."""

    def __init__(self, message: str, parts: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.parts = parts  # how the locators of links in the unread parts would start


class EmptyError(InputError):
    """A file or folder holds no records, though it may have held some."""


class _Pipe(RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def stream_from(read: Callable[[int], bytes]) -> IO[bytes]:
    return BufferedReader(_Pipe(read), 2**16)


def look_ahead(stream: IO[bytes], size: int) -> tuple[bytes, IO[bytes]]:
    """The first bytes, and a stream that still starts with them."""
    head = stream.read(size)
    again = BytesIO(head)
    return head, again if len(head) < size else stream_from(lambda count: again.read(count) or stream.read(count))


def read_whole(stream: IO[bytes], start: bytes = b"") -> bytes:
    whole = BytesIO()
    whole.write(start)
    while whole.tell() <= LARGEST_WHOLE:
        if not whole.write(stream.read(MEGABYTE)):
            return whole.getvalue()
    raise InputError(f"it is over {LARGEST_WHOLE // MEGABYTE} MB; split it, or use JSON Lines or XML, which stream")


def parse_json(data: bytes | str) -> Any:
    try:
        return json.loads(data, strict=False)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text, as JSON must be") from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def parse_xml(data: bytes) -> Element:
    """Parse a whole document, and return its root."""
    try:
        return _parse_xml(data)
    except InputError:
        if (cleaned := _without_controls(data)) == data:
            raise
        return _parse_xml(cleaned)


def _without_controls(data: bytes) -> bytes:
    is_utf16 = b"\0" in data
    return data if is_utf16 else _CONTROL_REFERENCE.sub(b" ", data.translate(_CONTROLS_TO_SPACES))


def _parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(**_XML_OPTIONS)
    try:
        root: Element = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}") from None
    _check(parser.error_log)
    return root


def growing_xml(stream: IO[bytes]) -> Iterator[tuple[Element, bool]]:
    """Yield the document's root after each chunk, and whether the document is finished. The caller prunes it."""
    chunk = stream.read(XML_CHUNK)
    if len(chunk) < XML_CHUNK:
        yield parse_xml(chunk), True
        return
    chunk = chunk.lstrip()
    try:
        # Events for every element would be slow, so a first parser finds the one name to ask for.
        scout = etree.XMLPullParser(["start"], **_XML_OPTIONS)
        _, first = _feed(scout, chunk)[0]
        parser = etree.XMLPullParser(["start"], tag="{*}" + local_name(first), **_XML_OPTIONS)
        _, root = _feed(parser, chunk)[0]
        while chunk := stream.read(XML_CHUNK):
            yield root, False
            _feed(parser, chunk)
        parser.close()
    except IndexError:
        raise InputError("it is not well-formed XML: no element comes near its start") from None
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}") from None
    _check(parser.feed_error_log)
    yield root, True


def local_name(element: Element) -> str:
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def text_at(element: Element, path: str) -> str:
    return first_text(element.iterfind(path))


def first_text(elements: Iterable[Element]) -> str:
    """The first text in any of the elements, trimmed."""
    for element in elements:
        # Most texts are in the element or its first child, and `itertext` is slow to start.
        if text := (element.text or (element[0].text if len(element) else "") or "").strip():
            return text
        if text := next(filter(None, (str(part).strip() for part in element.itertext())), ""):
            return text
    return ""


def count_in(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 16 else None


def _feed(parser: Any, chunk: bytes) -> list[tuple[str, Element]]:
    parser.feed(_without_controls(chunk))
    _check(parser.feed_error_log)
    return list(parser.read_events())


def _check(log: Any) -> None:
    for entry in log:
        if entry.level_name == "FATAL" or entry.type_name == "NS_ERR_UNDEFINED_NAMESPACE":
            said = entry.message.strip()
            if "depth" in said:
                raise InputError(TOO_DEEP)
            if entry.type_name == "ERR_RESOURCE_LIMIT":
                raise InputError(f"a text in it is over 10 MB, or its entities expand too far (line {entry.line})")
            raise InputError(f"it is not well-formed XML: {said} (line {entry.line})")
