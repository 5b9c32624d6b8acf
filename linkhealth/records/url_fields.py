"""Finds the addresses in a field's text."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote_plus, urljoin

_SCHEME = r"(?:https?|ftp)://"
_WEB = re.compile(r"https?(?:\s*[:;]|//)|h+t+p+s?:[/\\]|www\d?\.[\w-]+\.", re.I)
_ANY_URL = re.compile(r"[a-z][a-z0-9+.-]{1,30}://", re.I)
_BRACKETED = re.compile(rf"<\s*(?:URL:\s*)?({_SCHEME}[^<>]*)>", re.I)
_IN_PROSE = re.compile(rf"{_SCHEME}[^\s<>\"]+", re.I)
# Before any query, where a second URL would be a parameter.
_JOINED = re.compile(rf"[,;|](?={_SCHEME})", re.I)
_ANOTHER = re.compile(rf"\s[(<\[\"']?(?:URL:)?{_SCHEME}", re.I)
_MAIL = re.compile(r"(?<![\w.%+'-])\w[\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")


def starts_like_web_address(text: str) -> bool:
    """Even if it is malformed, like `http:/example.org` or `www.example.org`."""
    return bool(_WEB.match(text))


def starts_like_url(text: str) -> bool:
    return bool(_ANY_URL.match(text) or _WEB.match(text))


def urls_in(field: str) -> list[str]:
    """The field's URLs, unwrapped but never repaired. A field with none is returned as it is."""
    if starts_like_url(field) and not _ANOTHER.search(field):
        url = re.sub(r"[\t\r\n]\s*", "", field)  # folded to fit a page; spaces within a line are the URL's own
        return [url] if "?" in url else _JOINED.split(url)
    bracketed = [re.sub(r"[\t\r\n]\s*", "", url).strip() for url in _BRACKETED.findall(field)]
    return bracketed + [_without_punctuation(url) for url in _IN_PROSE.findall(_BRACKETED.sub(" ", field))] or [field]


def _without_punctuation(url: str) -> str:
    """What ends the sentence, or closes a bracket that the URL did not open."""
    return url.rstrip(".,;:!|'" + "".join(close for opening, close in ("()", "[]") if opening not in url))


def resolved(reference: str, base_url: str) -> str:
    """An absolute URL stays exactly as it is written."""
    if not base_url or not reference or reference.startswith("_:") or starts_like_url(reference):
        return reference
    try:
        return urljoin(base_url, reference)
    except ValueError:
        return reference


def without_parameters(url: str, patterns: Sequence[str]) -> str:
    """Drops the parameters whose names match, in any letter case. Every other byte stays."""
    address, hash_mark, fragment = url.partition("#")
    base, _, query = address.partition("?")
    pairs = query.split("&")
    names = (unquote_plus(pair.partition("=")[0]).lower() for pair in pairs)
    dropped = {name for name in names if name and any(fnmatchcase(name, pattern.lower()) for pattern in patterns)}
    if not dropped:
        return url
    kept = "&".join(pair for pair in pairs if unquote_plus(pair.partition("=")[0]).lower() not in dropped)
    return base + (f"?{kept}" if kept else "") + hash_mark + fragment


def mail_addresses(text: str) -> list[str]:
    return _MAIL.findall(text)
