"""One HTTP request and its answer, within one deadline."""

import asyncio
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import httpcore
from httpx import Headers

from linkhealth.net.body import Body
from linkhealth.net.error_mapping import NETWORK_ERRORS, proxy_refusal, translate
from linkhealth.net.errors import LocalNetworkError
from linkhealth.net.messages import Answer, Ask
from linkhealth.net.pools import Pools
from linkhealth.net.ssrf import SsrfGuard
from linkhealth.net.url import ParsedUrl
from linkhealth.settings import Settings

_WARN_OF_EXPIRY_DAYS = 14


class Http:
    def __init__(self, settings: Settings, guard: SsrfGuard) -> None:
        self.pools = Pools(settings.crawl, guard)
        self._guard = guard
        self._timeout = settings.crawl.timeout
        self._user_agent = settings.identity.user_agent

    def headers(self, ask: Ask) -> dict[str, str]:
        headers = {"User-Agent": self._user_agent, "Accept": ask.accept}
        if ask.ranged:
            return headers | {"Accept-Encoding": "identity", "Range": f"bytes=0-{ask.limit - 1}"}
        return headers | {"Accept-Encoding": "gzip"}

    async def exchange(
        self, address: ParsedUrl, ask: Ask, on_sending: Callable[[], None], on_answer: Callable[[], None]
    ) -> Answer:
        proxy = self.pools.proxy_for(address)
        body = None
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                if proxy:
                    await self._guard.vet_for_proxy(address.hostname, address.port)
                request = self._request(address, ask, on_sending)
                response = await self.pools.pool(address.host, proxy).handle_async_request(request)
                try:
                    headers = Headers(response.headers, encoding="latin-1")
                    _blame_ourselves(response.status, headers, by_proxy=bool(proxy) and address.scheme == "http")
                    on_answer()
                    notes = _certificate_notes(response) if address.scheme == "https" else ()
                    body = Body(ask, response.status, headers)
                    await body.read(response.aiter_stream(), deadline, self._timeout)
                finally:
                    await response.aclose()
        except NETWORK_ERRORS as error:
            # A slow file is still a file, and browsers show a page that ends badly. A file that is cut off is lost.
            forgivable = body and (isinstance(error, TimeoutError) or body.is_html or response.status >= 300)
            if not (body and forgivable and body.has_enough):
                raise translate(error) from None
        whole = body.whole and (response.status != 206 or _is_whole_range(headers))
        is_head = ask.method == "HEAD"
        return Answer(address, response.status, headers, body.head, whole, body.is_html, is_head, body.sink, notes)

    def _request(self, address: ParsedUrl, ask: Ask, on_sending: Callable[[], None]) -> httpcore.Request:
        async def trace(event: str, _: dict[str, Any]) -> None:
            if event == "http11.send_request_headers.started":
                on_sending()

        headers = {"Host": address.authority, **self.headers(ask)}
        if address.credentials:
            headers["Authorization"] = "Basic " + b64encode(address.credentials).decode()
        if ask.content is not None:
            headers["Content-Length"] = str(len(ask.content))
        # Built from its parts, so that no library parses the URL again and rewrites its escapes.
        url = httpcore.URL(
            scheme=address.scheme, host=address.hostname, port=address.port, target=address.path + address.query
        )
        encoded = [  # a cookie goes back in the very bytes that it came in
            (name.encode(), value.encode("latin-1" if name == "Cookie" else "utf-8", "replace"))
            for name, value in (headers | dict(ask.headers)).items()
        ]
        return httpcore.Request(ask.method, url, headers=encoded, content=ask.content, extensions={"trace": trace})


def _blame_ourselves(status: int, headers: Headers, by_proxy: bool) -> None:
    if status in (407, 511):
        raise LocalNetworkError(f"our network asks us to sign in (status {status})")
    if by_proxy and status >= 400:
        made_by_proxy = "x-squid-error" in headers or "error=" in headers.get("proxy-status", "")
        if made_by_proxy or headers.get("server", "").startswith("tinyproxy"):
            raise proxy_refusal(str(status))


def _is_whole_range(headers: Headers) -> bool:
    span, _, total = headers.get("content-range", "").partition("/")
    return total.isdecimal() and len(total) < 20 and span.endswith(f" 0-{int(total) - 1}")


def _certificate_notes(response: httpcore.Response) -> tuple[str, ...]:
    tls = response.extensions["network_stream"].get_extra_info("ssl_object")
    if not tls or not (certificate := tls.getpeercert()):  # the server has closed the connection already
        return ()
    expires = ssl.cert_time_to_seconds(certificate["notAfter"])
    if expires - time.time() > _WARN_OF_EXPIRY_DAYS * 86400:
        return ()
    return (f"Its certificate expires on {time.strftime('%Y-%m-%d', time.gmtime(expires))}.",)
