"""Finds the addresses in a field's text."""

import re
from urllib.parse import urljoin

_SCHEME = r"(?:https?|ftp)://"
_WEB = re.compile(r"https?(?:\s*[:;]|//)|h+t+p+s?:[/\\]|www\d?\.[\w-]+\.", re.I)
_ANY_URL = re.compile(r"[a-z][a-z0-9+.-]{1,30}://", re.I)
_PLAIN_URL = re.compile(r"https?://[!-+\--:<-{}~]*")  # the usual case: ASCII with no space, comma, ; or |
_BRACKETED = re.compile(rf"<\s*(?:URL:\s*)?({_SCHEME}[^<>]*)>", re.I)
_IN_PROSE = re.compile(rf"{_SCHEME}[^\s<>\"]+", re.I)
# This splits only URLs with no query, as a second URL in a query is a parameter.
_JOINED = re.compile(rf"[,;|](?={_SCHEME})", re.I)
_ANOTHER = re.compile(rf"\s[(<\[\"']?(?:URL:)?{_SCHEME}", re.I)
_MAIL = re.compile(r"(?<![\w.%+'-])\w[\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")


def starts_like_web_address(text: str) -> bool:
    """Whether the text starts like a web URL, even a malformed one like `http:/example.org` or `www.example.org`."""
    return bool(_WEB.match(text))


def starts_like_url(text: str) -> bool:
    return bool(_ANY_URL.match(text) or _WEB.match(text))


def urls_in(field: str) -> list[str]:
    """The field's URLs, unwrapped but never repaired. A field with none is returned as it is."""
    if _PLAIN_URL.fullmatch(field):
        return [field]
    if starts_like_url(field) and not _ANOTHER.search(field):
        url = re.sub(r"[\t\r\n]\s*", "", field)  # folded to fit a page; spaces within a line are the URL's own
        return [url] if "?" in url else _JOINED.split(url)
    return urls_in_prose(field) or [field]


def urls_in_prose(text: str) -> list[str]:
    bracketed = [re.sub(r"[\t\r\n]\s*", "", url).strip() for url in _BRACKETED.findall(text)]
    return bracketed + [_without_punctuation(url) for url in _IN_PROSE.findall(_BRACKETED.sub(" ", text))]


def _without_punctuation(url: str) -> str:
    """The URL without the marks that end its sentence, or close a bracket that it did not open."""
    return url.rstrip(".,;:!|'" + "".join(close for opening, close in ("()", "[]") if opening not in url))


def resolved(reference: str, base_url: str) -> str:
    """Resolve a reference against a base. An absolute URL stays exactly as it is written."""
    if not base_url or not reference or reference.startswith("_:") or starts_like_url(reference):
        return reference
    try:
        return urljoin(base_url, reference)
    except ValueError:
        return reference


def mail_addresses(text: str) -> list[str]:
    return _MAIL.findall(text)
