"""Tells from a document's first bytes how to parse it."""

import re
from enum import Enum, auto

HEAD = 2**16

_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xfe\xff"
_TURTLE = re.compile(
    rb"""(?:\#[^\n]*+\s*+)*+
    (?: @prefix\s | @base\s | (?i:prefix)\s+[\w.-]*:\s*< | (?i:base)\s+< | _:\S+\s+[<a] | \[\s*+\]?\s*+(?:a\s+)?<
      | <(?:\w+://|urn:)[^<>]*>\s+(?:a\s|<[^\s<>]*>[ \t]*[<"_\[]) )""",
    re.VERBOSE,
)
_HTML = re.compile(rb"(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+)?html\b", re.I)
_XML = re.compile(rb"<(?!(?i:url:)?\w+://)")
_XML_ROOT = re.compile(rb"(?:[^<]++|<!--.*?-->|<[?!][^>]*+>)*+<(?:[\w.-]+:)?([\w.-]+)", re.S)
_JSON = re.compile(rb'\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$)')


class Syntax(Enum):
    BLANK = auto()
    XML = auto()
    HTML = auto()
    JSON = auto()
    TURTLE = auto()
    TEXT = auto()  # or anything else


def syntax_of(head: bytes) -> Syntax:
    # Without its NULs, UTF-16 shows its marks as ASCII does.
    start = head[:HEAD].replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS).lstrip()
    if not start:
        return Syntax.BLANK
    if _TURTLE.match(start):
        return Syntax.TURTLE
    if _HTML.match(start):
        return Syntax.HTML
    if _XML.match(start):
        return Syntax.XML
    return Syntax.JSON if _JSON.match(start) else Syntax.TEXT


def xml_root_name(head: bytes) -> str:
    """The local name of a document's root element, or "" if the document is not XML."""
    found = _XML_ROOT.match(head[:HEAD]) if syntax_of(head) is Syntax.XML else None
    return found[1].decode() if found else ""
