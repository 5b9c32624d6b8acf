"""Sends single requests, subject to each host's rate limit, its robots.txt, and whether it still responds."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Self, TypeVar, cast

import httpx

from linkhealth.detect.walls import find_wall
from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import WITHOUT_ANSWER, Reason
from linkhealth.domain.verdicts import Exchange
from linkhealth.net import http, robots
from linkhealth.net.errors import (
    CheckError,
    Deferred,
    HostBusy,
    HostPaused,
    LocalNetworkError,
    NoResponse,
    ProxyForbids,
)
from linkhealth.net.excerpt import excerpt
from linkhealth.net.freshness import fresh_caches
from linkhealth.net.observer import Observer
from linkhealth.net.origin_state import Origins
from linkhealth.net.rate_limiter import RateLimiter
from linkhealth.net.request import FIRST_BYTES, RequestOptions, build_request, options_of, url_of
from linkhealth.net.request_limit import request_limit
from linkhealth.net.resolver import Resolver
from linkhealth.net.response import Response
from linkhealth.net.robots import Robots, RobotsPolicy
from linkhealth.net.robots_cache import RobotsCache
from linkhealth.net.ssrf import SsrfGuard, literal_ip
from linkhealth.net.transport import IDLE_SECONDS, GuardedTransport
from linkhealth.net.url import ParsedUrl
from linkhealth.settings import Settings

LONGEST_WAIT_SECONDS = 60  # a longer Retry-After leaves the host's links for a later run
MOST_WAITING_REDIRECTS = 200  # for one host

_NO_RULES = Robots("")
_ROBOTS = RequestOptions("text/plain, */*", robots.MOST_BYTES, robots_policy=RobotsPolicy.NONE)
# A ping sends no Range, which may be the very thing that makes a server hang up.
_PING = RequestOptions(limit=FIRST_BYTES, robots_policy=RobotsPolicy.NONE)

T = TypeVar("T")

# Set by a job that can be done later, to its own host. It then gets HostBusy in place of a long wait for another.
postponable_for: ContextVar[str | None] = ContextVar("postponable_for", default=None)
# Set by a job that can wait no longer, to its own origin. It then gets a verdict even if it is redirected to an origin
# that serves nothing or fails in part, since an origin's samples stand only for the links that name it.
overdue_at: ContextVar[str | None] = ContextVar("overdue_at", default=None)


class Network:
    """The network state of one run. Probes use it through a Visit."""

    def __init__(self, settings: Settings, observer: Observer | None = None, trusted: ParsedUrl | None = None) -> None:
        self.settings = settings
        self.paused_hosts: set[str] = set()  # hosts that asked for a long pause
        self.stopping = False  # once set, requests that have not started never do
        self.origins = Origins(self.ping)
        self.proxy_has_served = False
        self._observer = observer or Observer()
        self.resolver = Resolver(settings.crawl.retry_wait, self._observer.control_names)
        self.guard = SsrfGuard(settings.crawl.allow_networks, trusted, self.resolver)
        self.user_agent = settings.user_agent
        self._transport = GuardedTransport(settings.crawl, self.guard)
        self._rate_limiters: dict[str, RateLimiter] = {}
        self._robots = RobotsCache(self._get_robots, self._keep_crawl_delay, self._observer)
        self._run_state: dict[object, Any] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.origins.aclose()
        await self._robots.aclose()
        await self._transport.aclose()
        self.guard.close()

    def per_run(self, factory: Callable[["Network"], T]) -> T:
        """This run's one object from `factory`. Probes are stateless, and keep their caches here."""
        caches = fresh_caches.get(self._run_state)
        if factory not in caches:
            caches[factory] = factory(self)
        return cast(T, caches[factory])

    def rate_limiter(self, host: str) -> RateLimiter:
        if host not in self._rate_limiters:
            limits = self.settings.host_delay(host), self.settings.host_concurrency(host)
            self._rate_limiters[host] = RateLimiter(
                *limits, lambda: self._observer.sharers(host), lambda: self._observer.may_send(host)
            )
        return self._rate_limiters[host]

    def honours_range(self, url: ParsedUrl) -> bool:
        """Whether the origin has answered a Range in this run, so that its errors are not about the Range."""
        return self.origins[url.origin].honours_range

    def is_worth_retrying(self, url: ParsedUrl) -> bool:
        origin = self.origins[url.origin]
        is_troubled = origin.is_sampled or origin.had_run_of_errors
        return url.host not in self.paused_hosts and not (is_troubled and origin.server_errors > 2)

    async def hang_up_idle(self, only: str | None = None) -> None:
        """Close the connections of hosts that we have not used for a while, or of one that we are done with."""
        for host in self._transport.hosts() if only is None else [only]:
            if self.rate_limiter(host).idle_seconds > (IDLE_SECONDS if only is None else 0):
                await self._transport.close_host(host)

    async def send(self, request: httpx.Request, exchanges: list[Exchange], alone: bool = False) -> Response:
        """Send one request, with no redirect or retry. A request that is sent is appended to `exchanges`."""
        url = url_of(request)
        rules = await self._rules(url)
        if not rules.allows(url, options_of(request).robots_policy):
            raise CheckError(Reason.ROBOTS, message("robots_disallows", origin=url.origin))
        origin = self.origins[url.origin]
        cannot_wait = overdue_at.get() not in (None, url.origin)
        if origin.pause_reason and (cannot_wait or not origin.pause_was_reported):
            origin.pause_was_reported = True  # one link gets this verdict, or the host would never be reported
            raise CheckError(origin.pause_reason, message("paused_by_host"))
        rate_limiter = self.rate_limiter(url.host)
        if rate_limiter.waiting >= MOST_WAITING_REDIRECTS and postponable_for.get() not in (None, url.host):
            raise HostBusy(f"many requests are waiting for {url.host}")
        if limit := request_limit.get():
            await limit.charge()
        while True:
            insists = False
            try:
                await self.origins.ping_if_troubled(url)
            except HostPaused:
                if not cannot_wait or (origin.last_served and not await self.origins.still_serves(origin.last_served)):
                    raise
                insists = not origin.last_served
            self._check_not_paused(url)
            await self._resolve(url)
            async with rate_limiter.turn(alone):
                self._check_not_paused(url)
                if insists or not origin.needs_ping:  # a count may have grown while this request waited
                    return await self._send(request, exchanges)

    async def robots(self, url: ParsedUrl) -> Robots:
        """The origin's robots.txt, read once a run. Raises a CheckError for a URL that may not be visited at all."""
        try:
            return await self._rules(url)
        except LocalNetworkError:  # `send` asks again, and sends nothing else until it may
            return _NO_RULES

    async def ping(self, url: ParsedUrl, was_served: bool = False) -> CheckError | None:
        """Send the origin one small request, even while stopping. Returns the error if no response came."""
        self._check_permitted(url)
        self._check_not_paused(url, even_stopping=True)
        wanted, rules = url if was_served else url.at("/"), self._known_robots(url)
        is_allowed = was_served or (rules and rules.allows(wanted, RobotsPolicy.ALL))
        await self._resolve(url)
        try:
            async with self.rate_limiter(url.host).turn():
                await self._get(wanted if is_allowed else url.at("/robots.txt"), _PING)
        except CheckError as error:
            return error if error.no_response else None
        return None

    async def _resolve(self, url: ParsedUrl) -> None:
        """Look the name up ahead of the request, so that a slow resolver does not look like a slow host."""
        if not (literal_ip(url.hostname) or self._transport.proxy_for(url)):
            await self.resolver.prepare(url.hostname)

    async def _rules(self, url: ParsedUrl) -> Robots:
        self._check_permitted(url)
        return self._known_robots(url) or await self._robots.read(url, reuse=self.origins[url.origin].reuses_robots)

    def _known_robots(self, url: ParsedUrl) -> Robots | None:
        has_none = url.scheme == "ftp" or self.settings.host_rule(url.host).ignore_robots
        return _NO_RULES if has_none else self._robots.known(url)

    async def _get_robots(self, url: ParsedUrl) -> Response:
        self._check_permitted(url)
        self._check_not_paused(url)
        await self._resolve(url)
        async with self.rate_limiter(url.host).turn():
            self._check_not_paused(url)
            response = await self._get(url, _ROBOTS)
        if response.is_server_trouble and url.host in self.paused_hosts:
            self.origins[url.origin].pause_reason = response.reason
        return response

    def _keep_crawl_delay(self, host: str, seconds: float) -> None:
        is_paced_by_operator = self.settings.is_own_host(host) or self.settings.host_rule(host).ignore_robots
        if not is_paced_by_operator:
            self.rate_limiter(host).at_least(seconds)

    def _check_permitted(self, url: ParsedUrl) -> None:
        self.guard.check_literal(url.hostname, url.port)
        if self.settings.host_rule(url.host).exclude:
            raise CheckError(Reason.ROBOTS, message("host_excluded", host=url.host))

    def _check_not_paused(self, url: ParsedUrl, even_stopping: bool = False) -> None:
        if self.stopping and not even_stopping:
            raise Deferred("the run is ending")
        if url.host in self.paused_hosts:
            raise HostPaused(url.host, "has asked for a long pause")

    async def _get(self, url: ParsedUrl, options: RequestOptions) -> Response:
        return await self._send(build_request("GET", url, options, self.user_agent), [])

    async def _send(self, request: httpx.Request, exchanges: list[Exchange]) -> Response:
        url, timeout = url_of(request), self.settings.crawl.timeout
        origin, rate_limiter, begun = self.origins[url.origin], self.rate_limiter(url.host), time.monotonic()
        status, failure, answered = None, "", False

        def on_response() -> None:
            nonlocal answered
            answered = origin.has_answered = True
            origin.unanswered = 0
            self.proxy_has_served = self.proxy_has_served or bool(self._transport.proxy_for(url))
            self._observer.answered(url, begun)

        try:
            if url.scheme == "ftp":
                from linkhealth.net import ftp

                password = self.settings.identity.contact or "linkhealth@"
                return await ftp.look_up(request, self.guard, timeout, password, on_response)
            # The host's view of a start is when the request leaves, after any handshake.
            response = await http.send(self._transport, request, timeout, rate_limiter.note_start, on_response)
            status = response.status_code
            origin.server_errors = origin.server_errors + 1 if 500 <= status < 600 else 0
            if status < 500 and url.path != "/robots.txt":
                origin.last_served = url
            origin.honours_range |= status == 206
            self._adapt(rate_limiter, response)
            if wall := find_wall(response):
                refusal = CheckError(*wall)
                refusal.excerpt = excerpt(response)
                raise refusal
            return response
        except ProxyForbids:
            failure, forbidden = Reason.BLOCKED, CheckError(Reason.BLOCKED, message("proxy_forbids", origin=url.origin))
            forbidden.no_response = NoResponse(url.host, None, time.monotonic(), by_proxy=True)
            raise forbidden from None
        except CheckError as error:
            failure = error.reason
            if error.reason in WITHOUT_ANSWER:
                origin.unanswered += not (answered or origin.is_sampled)
                # No firewall on a port stops a look-up. But behind a proxy, only some schemes need our own DNS.
                is_any_port = error.reason is Reason.DNS and not self._transport.has_proxy
                error.no_response = NoResponse(url.host, None if is_any_port else url.scheme_port, time.monotonic())
            raise
        finally:
            method = "FTP" if url.scheme == "ftp" else request.method
            exchanges.append(Exchange(method, str(url), status, time.monotonic() - begun, failure, begun))
            self._observer.exchanged(url, exchanges[-1])

    def _adapt(self, rate_limiter: RateLimiter, response: Response) -> None:
        if response.reason is Reason.THROTTLED or response.status_code == 503:
            rate_limiter.slow_down()
        elif response.status_code < 500:
            rate_limiter.recover()
        if response.reason and response.reason.outcome is Outcome.UNDETERMINED and (seconds := response.retry_after):
            if seconds <= LONGEST_WAIT_SECONDS:
                rate_limiter.pause(seconds)
            else:
                self.paused_hosts.add(response.parsed_url.host)
                self.origins.stopped_at[response.parsed_url.host] = response.parsed_url.origin
                self._observer.paused(response.parsed_url.host, seconds)
