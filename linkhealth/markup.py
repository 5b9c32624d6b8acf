"""Parses other people's HTML at a cost that its size bounds."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# Browsers open these again in each later paragraph until they are closed, so a few KB can make millions of elements.
_FORMATTING = re.compile(rb"<(/?)(?=(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])", re.I)
LINK = "x-a"  # what <a> is called in the tree


def parse_html(source: str | bytes, most_tags: int) -> LexborHTMLParser:
    """Bytes are decoded as they say. Nesting costs the square of its depth, so tags past the limit are left out."""
    data = source.encode(errors="replace") if isinstance(source, str) else source
    if data.count(b"<") > most_tags:
        data = b"<".join(data.split(b"<", most_tags)[:-1])
    tamed = _FORMATTING.sub(rb"<\1x-", data)
    return LexborHTMLParser(tamed, encoding=isinstance(source, bytes), options=LexborDocumentOptions.WO_EVENTS)


def words_in(node: LexborNode | None) -> str:
    """An element's text, on one line."""
    return " ".join(node.text(separator=" ").split()) if node else ""
