"""Reads each origin's robots.txt once a run, and falls back on an earlier run's when it cannot be read."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, Deferred, LocalNetworkError
from linkhealth.net.freshness import fresh_since
from linkhealth.net.observer import Observer
from linkhealth.net.response import Response
from linkhealth.net.robots import Robots
from linkhealth.net.url import ParsedUrl

_MOST_REDIRECTS = 5
_MOST_LOCAL_ERRORS = 20  # the last is kept, so that the origin's other links stay due without waiting for a turn each


class RobotsCache:
    def __init__(
        self,
        get: Callable[[ParsedUrl], Awaitable[Response]],
        on_crawl_delay: Callable[[str, float], None],
        observer: Observer,
    ) -> None:
        """`get` sends one request. `on_crawl_delay` is given a host, and the seconds that it asks for."""
        self._get, self._on_crawl_delay, self._observer = get, on_crawl_delay, observer
        self._rules: dict[str, Robots] = {}  # by origin
        self._readings: dict[str, asyncio.Task[Robots | LocalNetworkError]] = {}
        self._local_errors: Counter[str] = Counter()  # by origin
        self._refused_at: dict[str, float] = {}  # by origin, when a page came that may be our own web filter's

    async def aclose(self) -> None:
        for reading in self._readings.values():
            reading.cancel()
        await asyncio.gather(*self._readings.values(), return_exceptions=True)

    def known(self, url: ParsedUrl) -> Robots | None:
        """The origin's rules, if this run has read them."""
        if url.origin in self._rules and self._refused_at.get(url.origin, math.inf) < fresh_since.get():
            del self._rules[url.origin], self._refused_at[url.origin]
            self._readings.pop(url.origin, None)
        return self._rules.get(url.origin)

    async def read(self, url: ParsedUrl, *, reuse: bool) -> Robots:
        """The rules of an origin that is not `known`. With `reuse`, an earlier run's spare the origin a request."""
        if url.origin not in self._readings:
            if reuse:
                return self._parse(url, await self._observer.last_robots(url))
            self._readings[url.origin] = asyncio.create_task(self._read(url))
        if isinstance(rules := await asyncio.shield(self._readings[url.origin]), LocalNetworkError):
            raise rules.with_traceback(None)
        return rules

    async def _read(self, url: ParsedUrl) -> Robots | LocalNetworkError:
        """The error is returned, as asyncio would log it if all who waited for it had given up."""
        try:
            if (text := await self._fetch(url.at("/robots.txt"))) is not None:
                return self._keep_fetched(url, text)
        except LocalNetworkError as error:  # the origin was not asked, so it will be once our network lets us
            self._local_errors[url.origin] += 1
            if self._local_errors[url.origin] < _MOST_LOCAL_ERRORS:
                del self._readings[url.origin]
            return error
        except (CheckError, Deferred):
            pass
        rules = self._rules[url.origin] = self._parse(url, await self._observer.last_robots(url))
        return rules

    async def _fetch(self, url: ParsedUrl) -> str | None:
        """The text of robots.txt, or None if it cannot be read. By RFC 9309, a 4xx means that there are no rules."""
        origin, response = url.origin, await self._get(url)
        for _ in range(_MOST_REDIRECTS):
            if not (300 <= response.status_code < 400 and "location" in response.headers):
                break
            url = ParsedUrl.parse(response.headers["location"], url)
            if url.path == "/robots.txt" and (known := self.known(url)):  # as from http to https
                return known.text
            try:
                response = await self._get(url)
            except LocalNetworkError:  # only the redirect's target is out of our reach
                return None
        if response.is_server_trouble:
            return None
        is_rules = response.reason is None and not (response.is_html and "<html" in response.text.lower())
        if (response.reason or response.is_html) and response.reason is not Reason.NOT_FOUND and not fresh_since.get():
            self._refused_at[origin] = time.monotonic()
        text = response.content.decode("utf-8-sig", "replace").replace("\0", "") if is_rules else ""
        if url.path == "/robots.txt" and not (url.origin in self._readings or self.known(url)):
            self._keep_fetched(url, text)  # a redirect has led to this other origin's own rules
        return text

    def _keep_fetched(self, url: ParsedUrl, text: str) -> Robots:
        self._observer.read_robots(url, text)
        rules = self._rules[url.origin] = self._parse(url, text)
        return rules

    def _parse(self, url: ParsedUrl, text: str) -> Robots:
        rules = Robots(text)
        if rules.crawl_delay:
            self._on_crawl_delay(url.host, rules.crawl_delay)
        return rules
