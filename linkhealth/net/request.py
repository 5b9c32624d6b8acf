"""Builds httpx requests. Their parsed URL and our own options travel in `extensions`."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import httpx

from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl

FIRST_BYTES = 4096
PAGE_BYTES = 120_000


class Sink(Protocol):
    """Receives a long body piece by piece. A sink may raise a CheckError to close the connection."""

    def write(self, piece: bytes, /) -> object: ...


@dataclass(frozen=True, slots=True)
class RequestOptions:
    """What to accept, and how much of the response to read."""

    accept: str = "*/*"
    limit: int = PAGE_BYTES  # the decoded bytes to read. HTML is always read up to PAGE_BYTES
    ranged: bool = False  # whether to send a Range header for the first `limit` bytes
    robots_policy: RobotsPolicy = RobotsPolicy.ALL
    # A successful body that is not HTML is streamed to a new sink. A body past `limit` is then an error.
    sink: Callable[[], Sink] | None = None
    patience: float = 1  # the multiple of `timeout` that a response may take while bytes keep coming
    from_end: bool = False  # whether a ranged request asks for the last bytes instead
    leaves_origin: bool = True  # whether a redirect to another origin is followed, or is itself the response

    @property
    def byte_range(self) -> str:
        return f"-{self.limit}" if self.from_end else f"0-{self.limit - 1}"


def build_request(
    method: str,
    url: ParsedUrl,
    options: RequestOptions,
    user_agent: str,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
) -> httpx.Request:
    """The request's own `url` is only the origin: httpx parses slowly, and would rewrite escapes. See `url_of`."""
    fields = {"Host": url.authority, "User-Agent": user_agent, "Accept": options.accept, "Accept-Encoding": "gzip"}
    if options.ranged:
        fields |= {"Accept-Encoding": "identity", "Range": f"bytes={options.byte_range}"}
    if url.credentials:
        fields["Authorization"] = "Basic " + b64encode(url.credentials).decode()
    if content is not None:
        fields["Content-Length"] = str(len(content))
    encoded = [  # a cookie goes back in the very bytes that it came in
        (name.encode(), value.encode("latin-1" if name == "Cookie" else "utf-8", "replace"))
        for name, value in {**fields, **(headers or {})}.items()
    ]
    stream, extensions = httpx.ByteStream(content or b""), {"parsed_url": url, "options": options}
    return httpx.Request(method, _httpx_origin(url.origin), headers=encoded, stream=stream, extensions=extensions)


def url_of(request: httpx.Request) -> ParsedUrl:
    """The request's whole URL, as a browser would send it."""
    return request.extensions.get("parsed_url") or ParsedUrl.parse(str(request.url))


def options_of(request: httpx.Request) -> RequestOptions:
    return request.extensions.get("options") or RequestOptions()


@lru_cache(5000)
def _httpx_origin(origin: str) -> httpx.URL:
    try:
        return httpx.URL(origin)
    except httpx.InvalidURL:
        raise CheckError(Reason.MALFORMED_URL) from None
