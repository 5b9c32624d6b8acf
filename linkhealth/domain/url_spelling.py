"""Finds the spellings of a URL that a browser takes for the same address."""

import re
from string import ascii_letters, digits

from ada_url import normalize_url

# Most URLs are plainly normal, and an ingest of a million should not parse them.
_NORMAL = re.compile(r"https?://(?:[a-z0-9-]+\.)*[a-z][a-z0-9-]*(?:/(?!\.)[\w.~=&?,:+-]*)+", re.ASCII)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")


def normal_form(url: str) -> str:
    """The URL as a browser writes it, with its escapes normalised as in RFC 3986. Text that is no URL stays."""
    if _NORMAL.fullmatch(url):
        return url
    try:
        return _ESCAPE.sub(_normal_escape, normalize_url(url)).removesuffix("#")
    except ValueError:
        return url


def _normal_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()
