"""Sends single requests, each with a host's leave: its pace, its robots.txt, and whether it still answers."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from linkhealth.detect.walls import wall_in
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import WITHOUT_ANSWER, Reason
from linkhealth.domain.verdicts import Exchange
from linkhealth.net import robots
from linkhealth.net.errors import CheckError, Deferred, HostPaused, HostUnreachable, NoResponse
from linkhealth.net.http import Http
from linkhealth.net.messages import FIRST_BYTES, Answer, Ask
from linkhealth.net.observer import Observer
from linkhealth.net.pools import IDLE_SECONDS
from linkhealth.net.rate_limiter import RateLimiter
from linkhealth.net.robots import Robots, RobotsPolicy
from linkhealth.net.ssrf import SsrfGuard
from linkhealth.net.url import ParsedUrl
from linkhealth.settings import Settings

LONGEST_WAIT_SECONDS = 60  # a longer Retry-After leaves the host's links for a later run
UNANSWERED_BEFORE_DOUBT = 3
_MOST_ROBOTS_REDIRECTS = 5

_ROBOTS = Ask("text/plain, */*", robots.MOST_BYTES, robots_policy=RobotsPolicy.NONE)
_PING = Ask(
    limit=FIRST_BYTES, robots_policy=RobotsPolicy.NONE
)  # with no Range, which may be the very thing that it hangs up on


@dataclass(slots=True)
class _Origin:
    """One port of a host may be dead while another lives, so silence is known by origin."""

    robots: asyncio.Future[Robots] | None = None
    turned_away: Reason | None = None  # the request for robots.txt was answered with a long pause
    has_answered: bool = False
    unanswered: int = 0  # in a row
    pinging: asyncio.Task[CheckError | None] | None = None  # at its root, once that count is in doubt


class Network:
    """Lives for one run. Probes use it through a Visit."""

    def __init__(self, settings: Settings, observer: Observer | None = None, trusted: ParsedUrl | None = None) -> None:
        self.settings = settings
        self.paused_hosts: set[str] = set()  # hosts that asked for a long pause
        self.stopping = False  # once set, requests that have not started never do
        self.guard = SsrfGuard(settings.crawl.allow_networks, trusted)
        self.http = Http(settings, self.guard)
        self._observer = observer or Observer()
        self._rate_limiters: dict[str, RateLimiter] = {}
        self._origins: dict[str, _Origin] = defaultdict(_Origin)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        shared = [task for origin in self._origins.values() for task in (origin.robots, origin.pinging) if task]
        for task in shared:
            task.cancel()
        await asyncio.gather(*shared, return_exceptions=True)
        for host in self.http.pools.hosts():
            await self.http.pools.close(host)
        self.guard.close()

    def rate_limiter(self, host: str) -> RateLimiter:
        if host not in self._rate_limiters:
            limits = self.settings.host_delay(host), self.settings.host_concurrency(host)
            self._rate_limiters[host] = RateLimiter(*limits, lambda: self._observer.sharers(host))
        return self._rate_limiters[host]

    async def hang_up_idle(self, only: str | None = None) -> None:
        """Close the connections of hosts that we have not used for a while, or of one that we are done with."""
        for host in self.http.pools.hosts() if only is None else [only]:
            if self.rate_limiter(host).idle_seconds > (IDLE_SECONDS if only is None else 0):
                await self.http.pools.close(host)

    async def request(self, address: ParsedUrl, ask: Ask, trail: list[Exchange], alone: bool = False) -> Answer:
        """One request, with no redirect followed and no retry. It is added to the trail if it is sent."""
        rules = await self.robots(address)
        if not rules.allows(address, ask.robots_policy):
            raise CheckError(Reason.ROBOTS, f"{address.origin}/robots.txt disallows it.")
        origin = self._origins[address.origin]
        if reason := origin.turned_away:  # one link must hear of it, or a host that always says so is never reported
            origin.turned_away = None
            raise CheckError(reason, "The host asked for a long pause before any link was requested.")
        while True:
            await self._settle_doubt(address, origin)
            self._check_leave(address)
            async with self.rate_limiter(address.host).turn(alone):
                self._check_leave(address)
                if origin.unanswered < UNANSWERED_BEFORE_DOUBT:  # or doubt arose while we stood in line
                    return await self._send(address, ask, trail)

    async def robots(self, address: ParsedUrl) -> Robots:
        """Read once a run for each origin. Raises a CheckError for an address that we would not visit at all."""
        self._vet(address)
        origin = self._origins[address.origin]
        origin.robots = origin.robots or asyncio.create_task(self._read_robots(address))
        return origin.robots.result() if origin.robots.done() else await asyncio.shield(origin.robots)

    async def ping(self, address: ParsedUrl) -> CheckError | None:
        """Ask the origin for anything at all, once, even while stopping. Returns why no answer came."""
        self._vet(address)
        self._check_leave(address, even_stopping=True)
        known = self._origins[address.origin].robots
        root = address.at("/")
        may_ask_root = (
            known and known.done() and not known.exception() and known.result().allows(root, RobotsPolicy.ALL)
        )
        try:
            async with self.rate_limiter(address.host).turn():
                await self._send(root if may_ask_root else address.at("/robots.txt"), _PING, [])
        except CheckError as check_error:
            return check_error if check_error.no_response else None
        return None

    def _vet(self, address: ParsedUrl) -> None:
        self.guard.vet_written(address.hostname, address.port)
        if self.settings.hosts and self.settings.host_rule(address.host).exclude:
            raise CheckError(Reason.ROBOTS, f"{address.host} is excluded in the settings.")

    def _check_leave(self, address: ParsedUrl, even_stopping: bool = False) -> None:
        if self.stopping and not even_stopping:
            raise Deferred("the run is ending")
        if address.host in self.paused_hosts:
            raise HostPaused(f"{address.host} has asked for a long pause")

    async def _settle_doubt(self, address: ParsedUrl, origin: _Origin) -> None:
        """A few slow links must not condemn a host, and a dead host must not cost a timeout for each link."""
        if origin.unanswered < UNANSWERED_BEFORE_DOUBT:
            origin.pinging = None
            return
        pinging = origin.pinging = origin.pinging or asyncio.create_task(self.ping(address))
        failure = await asyncio.shield(pinging)
        if failure is None:
            if origin.pinging is pinging:
                origin.unanswered, origin.pinging = 0, None
            return
        if origin.has_answered:
            raise HostPaused(f"{address.host} has stopped answering, and may be blocking us")
        silent = HostUnreachable(failure.reason, f"{address.origin} answers nothing, so this link was not requested.")
        silent.no_response = failure.no_response
        raise silent

    async def _send(self, address: ParsedUrl, ask: Ask, trail: list[Exchange]) -> Answer:
        origin, rate_limiter, begun = self._origins[address.origin], self.rate_limiter(address.host), time.monotonic()
        status, error, answered = None, "", False

        def on_answer() -> None:
            nonlocal answered
            answered = origin.has_answered = True
            origin.unanswered = 0
            self._observer.answered(address, begun)

        try:
            if address.scheme == "ftp":
                from linkhealth.net import ftp

                password = self.settings.identity.contact or "linkhealth@"
                return await ftp.look_up(address, self.guard, self.settings.crawl.timeout, password, on_answer)
            # The host's view of a start is when the request leaves, after any handshake.
            answer = await self.http.exchange(address, ask, rate_limiter.note_start, on_answer)
            status = answer.status
            self._adapt(rate_limiter, answer)
            if wall := wall_in(answer):
                raise wall
            return answer
        except CheckError as check_error:
            error = check_error.reason
            if check_error.reason in WITHOUT_ANSWER:
                origin.unanswered += not answered
                # No firewall on a port stops a look-up. But behind a proxy, only some lanes need our own DNS.
                is_any_port = check_error.reason is Reason.DNS and not self.http.pools.has_proxy
                check_error.no_response = NoResponse(
                    address.host, None if is_any_port else address.scheme_port, time.monotonic()
                )
            raise
        finally:
            method = "FTP" if address.scheme == "ftp" else ask.method
            trail.append(Exchange(method, address.url, status, time.monotonic() - begun, error))
            self._observer.exchanged(address, trail[-1])

    def _adapt(self, rate_limiter: RateLimiter, answer: Answer) -> None:
        if answer.reason is Reason.THROTTLED or answer.status == 503:
            rate_limiter.slow_down()
        elif answer.status < 500:
            rate_limiter.recover()
        if answer.reason and answer.reason.outcome is Outcome.UNDETERMINED and (seconds := answer.retry_after):
            if seconds <= LONGEST_WAIT_SECONDS:
                rate_limiter.pause(seconds)
            else:
                self.paused_hosts.add(answer.address.host)
                self._observer.paused(answer.address.host, seconds)

    async def _read_robots(self, address: ParsedUrl) -> Robots:
        if address.scheme == "ftp" or self.settings.host_rule(address.host).ignore_robots:
            return Robots("")
        text = None
        with suppress(CheckError, Deferred):
            text = await self._fetch_robots(address.at("/robots.txt"))
        if text is None:
            text = await self._observer.last_robots(address)
        else:
            self._observer.read_robots(address, text)
        rules = Robots(text)
        self.rate_limiter(address.host).at_least(rules.crawl_delay)
        return rules

    async def _fetch_robots(self, address: ParsedUrl) -> str | None:
        """None if it cannot be read. As RFC 9309 has it, a 4xx means that there are no rules."""
        for _ in range(_MOST_ROBOTS_REDIRECTS + 1):
            self._vet(address)
            self._check_leave(address)
            async with self.rate_limiter(address.host).turn():
                self._check_leave(address)
                answer = await self._send(address, _ROBOTS, [])
            if not (300 <= answer.status < 400 and "location" in answer.headers):
                break
            address = ParsedUrl.parse(answer.headers["location"], address)
            known = self._origins[address.origin].robots
            if address.path == "/robots.txt" and known and known.done():  # as from http to https
                return known.result().text
        if answer.reason and address.host in self.paused_hosts:
            self._origins[address.origin].turned_away = answer.reason
        if answer.tells_of_trouble:
            return None
        is_rules = answer.reason is None and not (answer.is_html and "<html" in answer.text.lower())
        text = answer.body.decode("utf-8-sig", "replace").replace("\0", "") if is_rules else ""
        if address.path == "/robots.txt" and not (origin := self._origins[address.origin]).robots:
            origin.robots = asyncio.get_running_loop().create_future()
            origin.robots.set_result(Robots(text))
            self.rate_limiter(address.host).at_least(origin.robots.result().crawl_delay)
            self._observer.read_robots(address, text)
        return text
