"""A URL as a browser would send it."""

from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from ada_url import URL, join_url

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import fold_host
from linkhealth.net.errors import CheckError

_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
_LONGEST_URL = 60_000
_RECENT_URLS = 500  # the steps of one check each parse its URL, soon after each other


@dataclass(frozen=True, slots=True)
class ParsedUrl:
    scheme: str
    authority: str  # the Host header
    hostname: str  # without the brackets of an IPv6 address
    port: int
    path: str
    query: str  # with its question mark
    fragment: str
    credentials: bytes | None  # user:password
    host: str  # the name under which the host is rate-limited
    origin: str

    @staticmethod
    @lru_cache(_RECENT_URLS)
    def parse(url: str, base: "ParsedUrl | None" = None) -> "ParsedUrl":
        try:
            parsed = URL(join_url(base.url, url) if base else url)
        except ValueError:
            raise CheckError(Reason.MALFORMED_URL, message("bad_redirect", url=url[:200]) if base else "") from None
        scheme, hostname, user = parsed.protocol[:-1], parsed.hostname, parsed.username
        if scheme not in _DEFAULT_PORTS:
            raise CheckError(Reason.UNSUPPORTED_SCHEME, message("unsupported_scheme", scheme=scheme[:30]))
        if len(url) > _LONGEST_URL or len(hostname) > 254:
            raise CheckError(Reason.MALFORMED_URL, message("url_too_long"))
        port = int(parsed.port or _DEFAULT_PORTS[scheme])
        credentials = unquote_to_bytes(f"{user}:{parsed.password}") if user else None
        authority, place = parsed.host, (parsed.pathname, parsed.search, parsed.hash)
        host, origin = fold_host(hostname), f"{scheme}://{authority}"
        return ParsedUrl(scheme, authority, hostname.strip("[]"), port, *place, credentials, host, origin)

    @property
    def url(self) -> str:
        """The URL's text, without credentials or fragment."""
        return self.origin + self.path + self.query

    def __str__(self) -> str:
        return self.url

    @property
    def scheme_port(self) -> str:
        """The scheme and port, which our own firewall might block for every host."""
        return f"{self.scheme}:{self.port}"

    def at(self, path: str) -> "ParsedUrl":
        return ParsedUrl.parse(self.origin + path)
