"""The guarded httpx transport. Each host has its own pool, as one shared pool slows down with every host."""

import ssl
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import httpcore2
import httpx

from linkhealth.errors import UsageError
from linkhealth.net.request import url_of
from linkhealth.net.sockets import GuardedBackend, ProxyBackend
from linkhealth.net.ssrf import SsrfGuard, is_localhost
from linkhealth.net.url import ParsedUrl
from linkhealth.settings.crawl import Crawl

IDLE_SECONDS = 4  # under the 5 after which common servers close an idle connection


class GuardedTransport(httpx.AsyncBaseTransport):
    """Connects only where the SSRF guard permits. The caller sets the deadline, and maps httpcore2's errors."""

    def __init__(self, settings: Crawl, guard: SsrfGuard) -> None:
        self._settings = settings
        self._guard = guard
        self._environment = getproxies_environment()
        self._pools: dict[str, dict[str | None, httpcore2.AsyncConnectionPool]] = {}  # by host, then by proxy
        self._bypasses = lru_cache(1000)(lambda authority: proxy_bypass_environment(authority, self._environment))
        self._tls = _tls_context(settings.ca_bundle)
        for scheme in ("http", "https"):
            if proxy := self._proxy_url(scheme):
                _parse_proxy(proxy)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = url_of(request)
        if proxy := self.proxy_for(url):
            await self._guard.check_for_proxy(url.hostname, url.port)
        # httpcore2's "target" extension would also replace the target of a proxy's CONNECT or absolute-form request.
        exact = httpcore2.URL(scheme=url.scheme, host=url.hostname, port=url.port, target=url.path + url.query)
        sent = httpcore2.Request(
            request.method, exact, headers=request.headers.raw, content=_body(request), extensions=request.extensions
        )
        response = await self._pool(url.host, proxy).handle_async_request(sent)
        return httpx.Response(
            response.status, headers=response.headers, stream=_ResponseStream(response), extensions=response.extensions
        )

    async def aclose(self) -> None:
        for host in self.hosts():
            await self.close_host(host)

    @property
    def has_proxy(self) -> bool:
        return any(map(self._proxy_url, ("http", "https")))

    def proxy_for(self, url: ParsedUrl) -> str | None:
        proxy = self._proxy_url(url.scheme)
        return proxy if proxy and not (is_localhost(url.hostname) or self._bypasses(url.authority)) else None

    def _pool(self, host: str, proxy: str | None) -> httpcore2.AsyncConnectionPool:
        pools = self._pools.setdefault(host, {})
        if proxy not in pools:
            timeout = self._settings.timeout
            pools[proxy] = httpcore2.AsyncConnectionPool(
                ssl_context=self._tls,
                proxy=_parse_proxy(proxy) if proxy else None,
                # The rate limiter caps connections. A cap here would fill with slots that cancelled requests leak.
                max_connections=None,
                keepalive_expiry=IDLE_SECONDS,
                network_backend=ProxyBackend(timeout) if proxy else GuardedBackend(self._guard, timeout),
            )
        return pools[proxy]

    def hosts(self) -> list[str]:
        return list(self._pools)

    async def close_host(self, host: str) -> None:
        for pool in self._pools.pop(host, {}).values():
            await pool.aclose()

    def _proxy_url(self, scheme: str) -> str | None:
        return self._environment.get(scheme) or self._environment.get("all")


async def _body(request: httpx.Request) -> AsyncIterator[bytes]:
    """httpcore2 asks for the body as soon as the headers have left. Its "trace" would tell that too, but slowly."""
    if on_sent := request.extensions.get("on_sent"):
        on_sent()
    if content := await request.aread():
        yield content


class _ResponseStream(httpx.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_stream()

    async def aclose(self) -> None:
        await self._response.aclose()


def _tls_context(ca_bundle: Path | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # the default since Python 3.13; browsers are not so strict
    if ca_bundle:
        try:
            context.load_verify_locations(ca_bundle)
        except OSError:
            raise UsageError(f"ca_bundle, {ca_bundle}, is not a readable file of PEM certificates.") from None
    return context


def _parse_proxy(url: str) -> httpcore2.Proxy:
    try:
        proxy = httpx.Proxy(url if "://" in url else f"http://{url}")
    except (ValueError, httpx.InvalidURL):
        proxy = None
    if not proxy or proxy.url.scheme != "http":
        raise UsageError("The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY should look like http://host:port.")
    return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)
