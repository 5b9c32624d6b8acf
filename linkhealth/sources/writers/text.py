"""Finds and replaces values in a document's text, however its format escapes them."""

import codecs
import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from html import escape, unescape
from os.path import commonprefix
from typing import NamedTuple

from linkhealth.records.syntax import Syntax, syntax_of

# The escapes of XML and JSON, at any depth, as one format is often kept in a string of another.
_ESCAPE = re.compile(
    r"(?:&|\\++u0026)(?:amp;)*+(?P<entity>(?:\#\d{1,7}|\#x[\da-fA-F]{1,6}|quot|apos|lt|gt);)?"
    r"|\\++(?:u(?P<code>[\da-fA-F]{4})|(?P<itself>.?))|(?P<newline>\r\n)"
)
_DECLARATION = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", b"<\0": "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"\0<": "utf-16-be"}
_BEFORE_IRI = {Syntax.TURTLE: re.compile(r"<\Z"), Syntax.XML: re.compile(r""":(?:resource|about)\s*=\s*["']\Z""")}
_ONE_COLUMN = re.compile(r'\ufeff?"?url"? *[\r\n]', re.I)
_KEY_LENGTH = 4
_DELIMITERS = (",", ";", "\t", "|")


class Occurrence(NamedTuple):
    at: int  # in the unescaped text
    value: str


Splice = tuple[int, int, str]  # a start and an end in the text, and what to put there


class DocumentText:
    """What this finds and spells is only likely to be right. The caller proves it by reading the result."""

    def __init__(self, data: bytes) -> None:
        self.syntax = syntax_of(data)
        self._text, self._encoding = _decoded(data)
        self._plain = _unescaped(self._text)
        self._is_json_ld = self.syntax is Syntax.JSON and '"@context"' in self._text
        self._plain_ends, self._shifts = [0], [0]  # after each escape: where that is, and how far the text is ahead
        for found in _ESCAPE.finditer(self._text):
            self._shifts.append(self._shifts[-1] + len(found[0]) - len(_character(found)))
            self._plain_ends.append(found.end() - self._shifts[-1])

    def find(self, values: Collection[str]) -> Iterator[Occurrence]:
        """Every occurrence of the values. Values that start alike, as URLs do, share one pass over the text."""
        by_start: dict[str, dict[int, dict[str, list[str]]]] = defaultdict(lambda: defaultdict(dict))
        for value in values:
            plain = _unescaped(value)
            by_start[plain[:_KEY_LENGTH]][len(plain)].setdefault(plain, []).append(value)
        for start, by_length in by_start.items():
            for found in re.finditer(re.escape(start), self._plain):
                at = found.start()
                for length, wanted in by_length.items():
                    for value in wanted.get(self._plain[at : at + length], ()):
                        yield Occurrence(at, value)

    def is_whole(self, occurrence: Occurrence) -> bool:
        """Whether it may be all of a field, as opposed to a part of a word, or a name in the markup."""
        end = occurrence.at + len(_unescaped(occurrence.value))
        before, after = self._plain[occurrence.at - 1 : occurrence.at], self._plain[end : end + 1]
        return before in ">[\"',;|\t\n " and after in "<]\"',;|\t\r\n "

    def spoils_iri(self, occurrence: Occurrence, new: str) -> bool:
        """Whether it would make RDF invalid. Our readers forgive that, but others drop the link or refuse the file."""
        at, old = occurrence
        opening = _BEFORE_IRI.get(self.syntax)
        is_in_rdf = self._is_json_ld or bool(opening and opening.search(self._plain[max(at - 20, 0) : at]))
        return is_in_rdf and _is_iri(old) and not _is_iri(new)

    def insertion(self, occurrence: Occurrence, word: str) -> Splice:
        """Put a word into a value where it least changes how that is read: before a URL's host, or else at the end."""
        plain = _unescaped(occurrence.value)
        at = self._in_text(occurrence.at + (plain.index("//") + 2 if "//" in plain else len(plain)))
        return at, at, word

    def replacement(self, occurrence: Occurrence, new: str, is_second_try: bool) -> Splice:
        """Replace a value. What its start and end share with the new one keeps its spelling."""
        at, old = occurrence
        end = at + len(_unescaped(old))
        whole = self._in_text(at), self._in_text(end)
        if self.syntax is Syntax.TEXT:
            around = self._plain[at - 1 : at], self._plain[end : end + 1]
            marks = (",",) if _ONE_COLUMN.match(self._text) else around
            if is_second_try != any(mark in marks and mark in new for mark in _DELIMITERS):
                if '"' in around:
                    return *whole, new.replace('"', '""')
                return *self._with_spaces(*whole), '"' + new.replace('"', '""') + '"'
        if _unescaped(old) == old and _unescaped(new) == new:
            head = _shared(old, new)
            tail = _shared(old[head:][::-1], new[head:][::-1])
            at, end, new = at + head, end - tail, new[head : len(new) - tail]
        return self._in_text(at), self._in_text(end), self._spelt(new, self._text[slice(*whole)], is_second_try)

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The document with these changes. Of two that overlap, the first is made. Raises UnicodeEncodeError."""
        pieces, done = [], 0
        for start, end, new in sorted(set(splices)):
            if start >= done:
                pieces += [self._text[done:start], new]
                done = end
        is_xml = self.syntax is Syntax.XML
        return "".join([*pieces, self._text[done:]]).encode(self._encoding, "xmlcharrefreplace" if is_xml else "strict")

    def _spelt(self, new: str, old_spelling: str, is_second_try: bool) -> str:
        if self.syntax in (Syntax.XML, Syntax.HTML) and not is_second_try:  # the second is for CDATA
            new = escape(new) if '"' in new or "'" in new else escape(new, quote=False)
        elif self.syntax is Syntax.JSON:
            for _ in range(1 + is_second_try):
                new = json.dumps(new, ensure_ascii=self._text.isascii())[1:-1]
        slash = re.search(r"\\*+/", old_spelling) if self.syntax is Syntax.JSON else None
        return new.replace("/", slash[0]) if slash else new

    def _with_spaces(self, start: int, end: int) -> tuple[int, int]:
        """A cell with its padding. Most readers of CSV take a quotation mark after a space for text."""
        while self._text[start - 1 : start] == " ":
            start -= 1
        while self._text[end : end + 1] == " ":
            end += 1
        return start, end

    def _in_text(self, plain_at: int) -> int:
        return plain_at + self._shifts[bisect_right(self._plain_ends, plain_at) - 1]


def _decoded(data: bytes) -> tuple[str, str]:
    """The text, and an encoding that gives back every byte as it was."""
    declared = _DECLARATION.match(data)
    with suppress(UnicodeError, LookupError):
        encoding = _UTF_16.get(data[:2]) or (declared[1].decode() if declared else "utf-8")
        if (text := data.decode(encoding)).encode(encoding) == data:
            return text, encoding
    return data.decode("latin-1"), "latin-1"


def _is_iri(text: str) -> bool:
    from pyoxigraph import NamedNode

    try:
        NamedNode(text)
    except ValueError:
        return False
    return True


def _shared(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 (these are not paths)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text)


def _character(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    if found["itself"] is not None:
        return found["itself"]
    return "\n" if found["newline"] else unescape(f"&{found['entity'] or ''}")
