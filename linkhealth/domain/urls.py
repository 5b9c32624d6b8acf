"""Splits, edits and matches URLs as text. An edit leaves every other byte of the URL as it is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import quote, unquote_plus, urlencode

from ada_url import URL

_PLAIN_ORIGIN = re.compile(r"\w+://[\w.:-]+/")
_WEB = re.compile(r"(?:https?|ftp)://", re.I)
_ZOOM_PLACEHOLDER = re.compile(r"(?:\{|%7B)(?:z|zoom|level|tilematrix|q|quadkey)(?:\}|%7D)", re.I)


def is_web_or_ftp(url: str) -> bool:
    """Whether the URL starts with http://, https:// or ftp://, and so is safe to show as a link."""
    return bool(_WEB.match(url))


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def without_query(url: str) -> str:
    """The URL with neither its query nor its fragment."""
    return url.partition("#")[0].partition("?")[0]


def fragment_of(url: str) -> str:
    return url.partition("#")[2]


def query_of(url: str) -> str:
    return without_fragment(url).partition("?")[2]


def path_of(url: str) -> str:
    """The URL's path, starting with a slash. The URL may be malformed, or lack its scheme."""
    return "/" + without_query(url).split("//", 1)[-1].partition("/")[2]


def last_segment(path: str) -> str:
    return path.rpartition("/")[2]


def below(url: str, path: str) -> str:
    """The URL of a path under this URL, with no query of the latter's."""
    return f"{without_query(url).rstrip('/')}/{path}"


def pairs_of(url: str) -> list[str]:
    """The `name=value` pairs of the URL's query, as they are written."""
    return [pair for pair in query_of(url).split("&") if pair]


def pair_name(pair: str) -> str:
    return pair.partition("=")[0]


def pair_value(pair: str) -> str:
    return pair.partition("=")[2]


def with_pairs(url: str, pairs: Sequence[str]) -> str:
    """The URL with these pairs as its whole query."""
    query = "&".join(pairs)
    return without_query(url) + (query and f"?{query}") + url[len(without_fragment(url)) :]


def encoded_query(values: Mapping[str, object]) -> str:
    return urlencode(values, safe=":,/", quote_via=quote)


def with_query(url: str, values: Mapping[str, object]) -> str:
    """The URL with these parameters, which replace any of the same name."""
    kept = [pair for pair in pairs_of(url) if unquote_plus(pair_name(pair)) not in values]
    return with_pairs(url, [*kept, encoded_query(values)] if values else kept)


def without_parameters(url: str, patterns: Sequence[str]) -> str:
    """The URL without the parameters whose names match a pattern, in any letter case."""

    def matches(name: str) -> bool:
        return bool(name) and any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)

    pairs = query_of(url).split("&")
    kept = [pair for pair in pairs if not matches(unquote_plus(pair_name(pair)))]
    return url if kept == pairs else with_pairs(url, kept)


def is_tile_template(url: str) -> bool:
    return ("{" in url or "%7" in url) and bool(_ZOOM_PLACEHOLDER.search(url))


def fold_host(hostname: str) -> str:
    """The name under which a host is paced and leased."""
    return hostname.lower().rstrip(".").removeprefix("www.")


def host_of(url: str) -> str:
    """The folded host name, or "" if the URL has none that can be visited."""
    origin = _PLAIN_ORIGIN.match(url)
    return _host_of_origin(origin[0]) if origin else _parsed_host(url)


def _parsed_host(url: str) -> str:
    try:
        return fold_host(URL(url).hostname)[:255]
    except ValueError:
        return ""


_host_of_origin = lru_cache(5000)(_parsed_host)  # parsing is slow, and most URLs share their origin with many others


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def matches_host(pattern: str, host: str) -> bool:
    """`example.org` is that host alone; `*.example.org` is that host and all below it."""
    pattern = fold_host(pattern)
    return host == pattern.removeprefix("*.") or ("*" in pattern and bool(re.match(translate(pattern), host)))


def url_matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """A pattern's `*` stands for any text, and it matches anywhere in a URL. No patterns match nothing."""
    literal = [f"*{pattern}*".replace("[", "[[]").replace("?", "[?]") for pattern in patterns]
    return re.compile("|".join(map(translate, literal)) or r"(?!)", re.I)
