"""Keeps our own outages from counting against links.

A failure without a response is held until there is evidence that our network worked when it happened. Own hosts
never give that evidence, and hosts of one registered domain count as one.
"""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from enum import Enum, auto

from linkhealth.crawl.domains import registered_domain
from linkhealth.net.errors import CheckError, Deferred, LocalNetworkError, NoResponse
from linkhealth.net.network import Network
from linkhealth.net.url import ParsedUrl
from linkhealth.store.results import Result

CANARIES = 5
SILENT_CANARIES_FOR_OUTAGE = 3
SILENT_HOSTS_FOR_OUTAGE = 10
SILENT_HOSTS_FOR_BLOCKED_PORT = 5
_HOLD_SECONDS = 5  # before canaries are pinged in the middle of a crawl
_CANARY_INTERVAL_SECONDS = 60
_MOST_HELD = 10_000

# Gives origins that have answered before, on one scheme and port or on any.
Canaries = Callable[[str | None], Awaitable[list[str]]]


class _Ping(Enum):
    ANSWERED = auto()
    SILENT = auto()
    LOCAL_ERROR = auto()  # our own resolver, routes or proxy failed
    NOT_ALLOWED = auto()


class OutageGuard:
    def __init__(self, keep: Callable[[Result], None], is_own: Callable[[str], bool], worked: Collection[str]) -> None:
        """`worked` are the hosts that worked at their last visit."""
        self.problem: str | None = None
        self.network_is_down = False
        self._keep, self._is_own, self._worked = keep, is_own, set(worked)
        self._own_host_answered = False
        self._held: list[tuple[NoResponse, Result]] = []
        self._latest: dict[str, float] = {}  # the two hosts whose answered requests began last, and when
        self._working_ports: set[str | None] = {None}  # None stands for failures that no port had a part in
        self._silent_hosts: dict[str | None, set[str]] = defaultdict(set)  # by scheme and port
        self._rest_until = 0.0

    @property
    def hosts_held(self) -> set[str]:
        return {result.target.host for _, result in self._held}

    @property
    def is_full(self) -> bool:
        return len(self._held) >= _MOST_HELD

    def answered(self, url: ParsedUrl, begun: float) -> None:
        if self._is_own(url.host):
            self._own_host_answered = True
            return
        self._worked.add(url.host)  # on a first crawl, no others are known
        self._working_ports.add(url.scheme_port)
        self._latest[url.host] = max(begun, self._latest.get(url.host, 0))
        if len(self._latest) > 2:
            del self._latest[min(self._latest, key=self._latest.__getitem__)]

    def hold(self, no_response: NoResponse, result: Result) -> None:
        if not self._is_own(no_response.host):
            self._silent_hosts[no_response.scheme_port].add(no_response.host)
        if self._is_cleared(no_response):
            self._keep(result)
        else:
            self._held.append((no_response, result))

    def release_cleared(self) -> None:
        held, self._held = self._held, []
        for no_response, result in held:
            self.hold(no_response, result)

    def wants_canaries(self) -> bool:
        now = time.monotonic()
        overdue = (
            not self._network_worked(no_response) and no_response.at < now - _HOLD_SECONDS
            for no_response, _ in self._held
        )
        return self.is_full or (now > self._rest_until and any(overdue))

    async def settle(self, network: Network, canaries: Canaries, *, final: bool) -> None:
        """Ping hosts that answered before. Before the final pass, keep waiting on a port that has not yet worked."""
        self.release_cleared()
        final, begun = final or self.is_full, time.monotonic()
        if any(not self._network_worked(no_response) for no_response, _ in self._held):
            is_down = await self._ping_canaries(network, await canaries(None))
            self._rest_until = time.monotonic() + _CANARY_INTERVAL_SECONDS
            is_down |= not self._latest and _domains(self._all_silent()) >= SILENT_HOSTS_FOR_OUTAGE
            if is_down and not any(at > begun for at in self._latest.values()):
                self.problem = "our own network seems to be down, as no host answers"
                self.network_is_down, self._held = True, []
                return
        blocked = await self._blocked_ports(network, canaries) if final else set()
        if final and not network.proxy_has_served and any(no_response.by_proxy for no_response, _ in self._held):
            await self._ping_canaries(network, await canaries(None))
        held, self._held = self._held, []
        for no_response, result in held:
            if no_response.by_proxy and not network.proxy_has_served:
                if final:
                    self.problem = "the proxy refuses us (403), and has served no other request"
                else:
                    self._held.append((no_response, result))
            elif no_response.at > begun or not (final or no_response.scheme_port in self._working_ports):
                self._held.append((no_response, result))
            elif no_response.scheme_port not in blocked:
                self._keep(result)

    async def _blocked_ports(self, network: Network, canaries: Canaries) -> set[str]:
        blocked = set()
        for scheme_port in {no_response.scheme_port for no_response, _ in self._held} - self._working_ports:
            if scheme_port and _domains(self._silent_hosts[scheme_port]) >= SILENT_HOSTS_FOR_BLOCKED_PORT:
                await self._ping_canaries(network, await canaries(scheme_port))
                if scheme_port not in self._working_ports:
                    blocked.add(scheme_port)
                    self.problem = "our own network seems to block {} on port {}".format(*scheme_port.split(":"))
        return blocked

    async def _ping_canaries(self, network: Network, origins: list[str]) -> bool:
        """Returns whether the canaries show our network to be down. One goes first, as one is nearly always enough."""
        silent = self._all_silent()
        urls = [url for url in map(ParsedUrl.parse, origins) if not self._is_own(url.host)]
        random.shuffle(urls)  # spreads the pings over the hosts
        by_domain: dict[str, ParsedUrl] = {}
        for url in sorted(urls, key=lambda url: (url.host in silent, url.host not in self._worked)):
            by_domain.setdefault(registered_domain(url.host), url)
        chosen = list(by_domain.values())[:CANARIES]
        pings: list[_Ping] = []
        for some in (chosen[:1], chosen[1:]):
            pings += await asyncio.gather(*(_ping(network, url) for url in some))
            if _Ping.ANSWERED in pings:
                return False
        of_working = [ping for url, ping in zip(chosen, pings, strict=True) if url.host in self._worked]
        if self._own_host_answered:  # or three outside hosts that died long ago would stop a portal's every crawl
            pings = of_working
        return _Ping.LOCAL_ERROR in of_working or pings.count(_Ping.SILENT) >= SILENT_CANARIES_FOR_OUTAGE

    def _all_silent(self) -> set[str]:
        return set().union(*self._silent_hosts.values())

    def _is_cleared(self, no_response: NoResponse) -> bool:
        if no_response.by_proxy:  # the answers so far may all have bypassed the proxy
            return False
        return no_response.scheme_port in self._working_ports and self._network_worked(no_response)

    def _network_worked(self, no_response: NoResponse) -> bool:
        return any(host != no_response.host and begun > no_response.at for host, begun in self._latest.items())


def _domains(hosts: set[str]) -> int:
    return len(set(map(registered_domain, hosts)))


async def _ping(network: Network, url: ParsedUrl) -> _Ping:
    try:
        return _Ping.SILENT if await network.ping(url) else _Ping.ANSWERED
    except LocalNetworkError:
        return _Ping.LOCAL_ERROR
    except (CheckError, Deferred):
        return _Ping.NOT_ALLOWED
