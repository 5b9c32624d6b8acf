"""Sends single requests, subject to each host's rate limit, its robots.txt, and whether it still responds."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    HostUnreachable,
    LocalNetworkError,
    NoResponse,
    ProxyForbids,
)
from linkhealth.net.excerpt import excerpt
from linkhealth.net.observer import Observer
from linkhealth.net.origin_state import SERVER_ERRORS_BEFORE_PING, UNANSWERED_BEFORE_PING, OriginState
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


class Network:
    """The network state of one run. Probes use it through a Visit."""

    def __init__(self, settings: Settings, observer: Observer | None = None, trusted: ParsedUrl | None = None) -> None:
        self.settings = settings
        self.paused_hosts: set[str] = set()  # hosts that asked for a long pause
        self.stopping = False  # once set, requests that have not started never do
        self.stopped_at: dict[str, str] = {}  # by host, the origin that asked for a long pause or stopped serving
        self.proxy_has_served = False
        self._observer = observer or Observer()
        self.resolver = Resolver(settings.crawl.retry_wait, self._observer.known_names)
        self.guard = SsrfGuard(settings.crawl.allow_networks, trusted, self.resolver)
        self.user_agent = settings.user_agent
        self._transport = GuardedTransport(settings.crawl, self.guard)
        self._rate_limiters: dict[str, RateLimiter] = {}
        self._origins: dict[str, OriginState] = defaultdict(OriginState)
        self._robots = RobotsCache(self._get_robots, self._keep_crawl_delay, self._observer)
        self._run_state: dict[object, Any] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pings = [origin.pinging for origin in self._origins.values() if origin.pinging]
        for ping in pings:
            ping.cancel()
        await asyncio.gather(*pings, self._robots.aclose(), return_exceptions=True)
        await self._transport.aclose()
        self.guard.close()

    def per_run(self, factory: Callable[["Network"], T]) -> T:
        """This run's one object from `factory`. Probes are stateless, and keep their caches here."""
        if factory not in self._run_state:
            self._run_state[factory] = factory(self)
        return cast(T, self._run_state[factory])

    def rate_limiter(self, host: str) -> RateLimiter:
        if host not in self._rate_limiters:
            limits = self.settings.host_delay(host), self.settings.host_concurrency(host)
            self._rate_limiters[host] = RateLimiter(
                *limits, lambda: self._observer.sharers(host), lambda: self._observer.may_send(host)
            )
        return self._rate_limiters[host]

    @contextmanager
    def sampling(self, name: str, *, reuse_robots: bool) -> Iterator[None]:
        """Send an origin in trouble every request. `reuse_robots` saves a night's only request for a link."""
        origin = self._origins[name]
        origin.is_sampled, origin.reuses_robots = True, reuse_robots
        try:
            yield
        finally:
            origin.is_sampled = origin.reuses_robots = False
            origin.unanswered = origin.server_errors = 0

    def honours_range(self, url: ParsedUrl) -> bool:
        """Whether the origin has answered a Range in this run, so that its errors are not about the Range."""
        return self._origins[url.origin].honours_range

    def is_worth_retrying(self, url: ParsedUrl) -> bool:
        origin = self._origins[url.origin]
        is_troubled = origin.is_sampled or origin.had_run_of_errors
        return url.host not in self.paused_hosts and not (is_troubled and origin.server_errors > 2)

    async def is_silent(self, location: str) -> bool:
        """Whether the origin has answered nothing in this run, not even a ping now. Its links then fail unrequested."""
        try:
            origin = self._origins[(url := ParsedUrl.parse(location)).origin]
            if not origin.has_answered:
                if origin.pinging and origin.pinging.done():  # that ping may have met an outage of ours
                    origin.pinging = None
                origin.unanswered = max(origin.unanswered, UNANSWERED_BEFORE_PING)
                await self._ping_if_troubled(url, origin)
        except (CheckError, Deferred) as error:
            return isinstance(error, HostUnreachable)
        return False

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
        origin = self._origins[url.origin]
        if reason := origin.pause_reason:  # one link gets this verdict, or the host would never be reported
            origin.pause_reason = None
            raise CheckError(reason, message("paused_by_host"))
        rate_limiter = self.rate_limiter(url.host)
        if rate_limiter.waiting >= MOST_WAITING_REDIRECTS and postponable_for.get() not in (None, url.host):
            raise HostBusy(f"many requests are waiting for {url.host}")
        if limit := request_limit.get():
            await limit.charge()
        while True:
            await self._ping_if_troubled(url, origin)
            self._check_not_paused(url)
            await self._resolve(url)
            async with rate_limiter.turn(alone):
                self._check_not_paused(url)
                if not origin.needs_ping:  # a count may have grown while this request waited
                    return await self._send(request, exchanges)

    async def robots(self, url: ParsedUrl) -> Robots:
        """The origin's robots.txt, read once a run. Raises a CheckError for a URL that may not be visited at all."""
        try:
            return await self._rules(url)
        except LocalNetworkError:  # `send` asks again, and sends nothing else until it may
            return _NO_RULES

    async def ping(self, url: ParsedUrl) -> CheckError | None:
        """Send the origin one small request, even while stopping. Returns the error if no response came."""
        self._check_permitted(url)
        self._check_not_paused(url, even_stopping=True)
        root, rules = url.at("/"), self._known_robots(url)
        may_ask_root = rules and rules.allows(root, RobotsPolicy.ALL)
        await self._resolve(url)
        try:
            async with self.rate_limiter(url.host).turn():
                await self._get(root if may_ask_root else url.at("/robots.txt"), _PING)
        except CheckError as error:
            return error if error.no_response else None
        return None

    async def _resolve(self, url: ParsedUrl) -> None:
        """Look the name up ahead of the request, so that a slow resolver does not look like a slow host."""
        if not (literal_ip(url.hostname) or self._transport.proxy_for(url)):
            await self.resolver.prepare(url.hostname)

    async def _rules(self, url: ParsedUrl) -> Robots:
        self._check_permitted(url)
        return self._known_robots(url) or await self._robots.read(url, reuse=self._origins[url.origin].reuses_robots)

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
            self._origins[url.origin].pause_reason = response.reason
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

    async def _ping_if_troubled(self, url: ParsedUrl, origin: OriginState) -> None:
        """A few bad links must not condemn a host, and a dead host must not be asked for each link."""
        if not origin.needs_ping:
            origin.pinging = None
            return
        origin.had_run_of_errors |= origin.server_errors >= SERVER_ERRORS_BEFORE_PING
        pinging = origin.pinging = origin.pinging or asyncio.create_task(self.ping(url))
        failure = await asyncio.shield(pinging)
        if failure is None and not origin.keeps_failing:
            if origin.pinging is pinging:
                origin.unanswered, origin.pinging = 0, None
            return
        if failure is None or origin.has_answered:
            self.stopped_at[url.host] = url.origin
            raise HostPaused(url.host, "has stopped serving, and may be in trouble or blocking us")
        silent = HostUnreachable(failure.reason, message("origin_silent", origin=url.origin))
        silent.no_response = failure.no_response
        raise silent

    async def _get(self, url: ParsedUrl, options: RequestOptions) -> Response:
        return await self._send(build_request("GET", url, options, self.user_agent), [])

    async def _send(self, request: httpx.Request, exchanges: list[Exchange]) -> Response:
        url, timeout = url_of(request), self.settings.crawl.timeout
        origin, rate_limiter, begun = self._origins[url.origin], self.rate_limiter(url.host), time.monotonic()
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
                self.stopped_at[response.parsed_url.host] = response.parsed_url.origin
                self._observer.paused(response.parsed_url.host, seconds)
