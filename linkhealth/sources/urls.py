"""Edits the addresses of APIs, and leaves every other byte of them as it is."""

from collections.abc import Mapping
from urllib.parse import quote, unquote_plus, urlencode


def pairs_of(url: str) -> list[str]:
    return [pair for pair in url.partition("#")[0].partition("?")[2].split("&") if pair]


def with_pairs(url: str, pairs: list[str]) -> str:
    address, mark, fragment = url.partition("#")
    return address.partition("?")[0] + ("?" + "&".join(pairs) if pairs else "") + mark + fragment


def with_query(url: str, values: Mapping[str, object]) -> str:
    """These parameters replace any of the same name."""
    kept = [pair for pair in pairs_of(url) if unquote_plus(pair.partition("=")[0]) not in values]
    return with_pairs(url, kept + pairs_of("?" + urlencode(values, safe=":,/", quote_via=quote)))


def without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]


def below(url: str, path: str) -> str:
    return f"{without_query(url).rstrip('/')}/{path}"
