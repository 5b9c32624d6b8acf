"""Splits, edits, matches and masks URLs as text. An edit leaves every other byte of the URL as it is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase, translate
from urllib.parse import quote, unquote, unquote_plus, urlencode

from ada_url import URL

MASK = "***"

_WEB = re.compile(r"(?:https?|ftp)://", re.I)
# As in a browser, the last @ ends the user information. A password that was not escaped may hold anything; but what
# follows a colon and is a number is a port. Only what stops at a slash is unbounded, so the time stays linear.
_PASSWORD = re.compile(
    r"(?:(?<=://)|(?<=:\\/\\/))"  # JSON may escape slashes
    r"(?:([^/\s:?#\[]*+:)(?!\d*[/?#])(?:[^/\s?#]{1025,}|\S{1,1024})|[^/\s:?#]{20,})(?=@)"
)
# These keys choose records, and open nothing.
_SELECTOR = r"(?:org|organi[sz]ation|publisher|group|catalog(?:ue)?|collection|dataset|record|taxon|sort)[_-]?key\b"
_SECRET_NAME = (
    rf"(?!{_SELECTOR})"
    r"(?:[\w.-]|%5F){0,40}(?:token|secret|pass(?:w(?:or)?d|[_-]?code|[_-]?phrase)|signature|credentials?|key"
    r"|session[_-]?id|sessid)_{0,2}"
    r"|(?:\w{1,40}[_.-])?(?:pwd|pswd?|pin(?:[_-]?code)?|otp)"
    r"|sig|pw|pass|auth|authorization|ticket|jwt|hmac|sid|appid|policy|awsaccesskeyid|hdnts|hdntl|hdnea"
)
# PHP and Rails write lists and maps with brackets: token[], token[0], user[password].
_OPEN, _CLOSE = r"(?:\[|%(?:25)?5B)", r"(?:\]|%(?:25)?5D)"
_PARAMETER = rf"(?:\w{{1,40}}+{_OPEN})?(?:{_SECRET_NAME}){_CLOSE}?(?:{_OPEN}\w{{0,20}}{_CLOSE})?"
# A quotation mark belongs to the value unless it ends the URL. The second branch is for a URL inside another's query.
_SECRET = re.compile(
    rf"((?:[?&;#~]|\\u0026){_PARAMETER}(?:=|\\u003d))[^&\s#<>]*[^&\s#<>'\"]"
    rf"|(%(?:3F|26){_PARAMETER}%3D)(?:(?!%26)[^&\s#'\"<>])+",
    re.I,
)
# A member of a JSON object, which may itself be quoted in JSON or HTML, or be cut short with its excerpt.
_JSON_SECRET = re.compile(
    rf"""((\\?"|'|&quot;)(?:{_SECRET_NAME})(?:\[\])?\2\s{{0,9}}:[\s\[]{{0,20}})(?:(\2)(?:(?!\2)(?:\\.|.))++|\d+)""",
    re.I,
)
_SHORTEST_ECHO = 6  # a shorter value would match ordinary words and numbers
# A code may as well be a country's, so its value decides.
_CODE = re.compile(r"([?&;#][\w.-]{0,40}code=|%(?:3F|26)[\w.-]{0,40}code%3D)((?:(?!%26)[^&\s#'\"<>])+)", re.I)
_ZOOM_PLACEHOLDER = re.compile(r"(?:\{|%7B)(?:z|zoom|level|tilematrix|q|quadkey)(?:\}|%7D)", re.I)
_RUN = re.compile(r"[A-Za-z0-9]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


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
    try:
        return fold_host(URL(url).hostname)[:255]
    except ValueError:
        return ""


def mask(text: str) -> str:
    """Hide the passwords, keys, tokens and signatures of every URL and JSON object in the text."""
    if "@" in text:
        text = _PASSWORD.sub(lambda found: (found[1] or "") + MASK, text)
    text = _SECRET.sub(lambda found: (found[1] or found[2]) + MASK, text)
    if '"' in text or "'" in text or "&quot;" in text:
        text = _JSON_SECRET.sub(lambda found: found[1] + (found[3] or "") + MASK, text)
    return _CODE.sub(lambda found: found[1] + MASK if is_opaque(unquote(found[2])) else found[0], text)


def mask_echoes(text: str, url: str) -> str:
    """Hide the URL's secrets wherever a server's answer repeats them, as in "Invalid key abc123"."""
    values = [pair_value(pair) for pair in pairs_of(url) if has_secret(f"?{pair}")]
    values += [found[0].removeprefix(found[1] or "") for found in _PASSWORD.finditer(url)]
    spellings = {spelling for value in values for spelling in (value, unquote(value), unquote_plus(value))}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_ECHO:
            text = text.replace(spelling, MASK).replace(spelling.replace("/", r"\/"), MASK)
    return text


def is_opaque(value: str) -> bool:
    """Whether a value looks random: long, and either unbroken or often changing between digits and letter cases."""
    runs = [len(run) for run in _RUN.findall(value)]
    changes = len(_WORD.findall(value)) - len(runs)
    return sum(runs) >= 16 and (max(runs) >= 32 or changes >= sum(runs) / 4)


def has_secret(url: str) -> bool:
    return mask(url) != url


def matches_host(pattern: str, host: str) -> bool:
    """`example.org` is that host alone; `*.example.org` is that host and all below it."""
    pattern = fold_host(pattern)
    return host == pattern.removeprefix("*.") or ("*" in pattern and bool(re.match(translate(pattern), host)))


def url_matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """A pattern's `*` stands for any text, and it matches anywhere in a URL. No patterns match nothing."""
    literal = [f"*{pattern}*".replace("[", "[[]").replace("?", "[?]") for pattern in patterns]
    return re.compile("|".join(map(translate, literal)) or r"(?!)", re.I)
