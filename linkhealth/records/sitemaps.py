"""Parses sitemaps, as sitemaps.org describes them."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO

from linkhealth.errors import InputError
from linkhealth.records.parsing import growing_xml, local_name
from linkhealth.records.syntax import Syntax, syntax_of
from linkhealth.records.url_fields import resolved

LARGEST = 52_428_800  # the protocol's limit, uncompressed
NAMED_IN_ROBOTS = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.I | re.M)


def unpacked(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        body = inflater.decompress(body, LARGEST)
    except zlib.error:
        raise InputError("it is damaged") from None
    if not inflater.eof:
        raise InputError("it is cut short, or larger than a sitemap may be")
    return body


def entries(body: bytes, url: str) -> Iterator[tuple[bool, str]]:
    """For each entry, whether it is another sitemap, and its URL."""
    if syntax_of(body) is not Syntax.XML:
        for line in BytesIO(body):
            if (text := line.decode("utf-8-sig", "replace").strip()).startswith("http"):
                yield False, text
        return
    for root, finished in growing_xml(BytesIO(body)):
        count = len(root) if finished else max(len(root) - 1, 0)
        for entry in root[:count]:
            if address := (entry.findtext("{*}loc") or "").strip():
                yield local_name(entry) == "sitemap", resolved(address, url)
        del root[:count]
