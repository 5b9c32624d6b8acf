"""How an origin has responded in this run. One port of a host may be dead while another lives."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, Deferred, HostPaused, HostUnreachable
from linkhealth.net.freshness import fresh_since
from linkhealth.net.url import ParsedUrl

UNANSWERED_BEFORE_PING = 3
SERVER_ERRORS_BEFORE_PING = 40  # retries included, so those of about ten links


@dataclass(slots=True)
class OriginState:
    pause_reason: Reason | None = None  # the request for robots.txt was answered with a long pause
    pause_was_reported: bool = False
    has_answered: bool = False
    last_served: ParsedUrl | None = None  # anything but robots.txt and errors of its own
    is_sampled: bool = False  # every request is sent, however many went unanswered
    reuses_robots: bool = False
    unanswered: int = 0  # consecutive requests that got no response
    server_errors: int = 0  # consecutive 5xx responses
    had_run_of_errors: bool = False  # though its root works
    honours_range: bool = False
    pinging: asyncio.Task[CheckError | None] | None = None  # a request for the root, once either count is high
    asking_again: asyncio.Task[bool] | None = None  # a request for `last_served`, once the root has failed too
    judged_at: float = 0  # when the last ping began, or was forgotten

    @property
    def keeps_failing(self) -> bool:
        return self.server_errors >= SERVER_ERRORS_BEFORE_PING and not self.is_sampled

    @property
    def needs_ping(self) -> bool:
        return self.keeps_failing or self.unanswered >= UNANSWERED_BEFORE_PING

    async def forget_before(self, moment: float) -> None:
        """Allow an origin that was given up before then one more request: a ping, or a link if its errors were 5xx."""
        if self.pinging and self.judged_at < moment:
            await asyncio.wait([self.pinging])
        if self.judged_at < moment:
            self.pinging, self.judged_at = None, time.monotonic()
            self.had_run_of_errors |= self.keeps_failing
            self.server_errors = min(self.server_errors, SERVER_ERRORS_BEFORE_PING - 1)


class Origins:
    """A few bad links must not condemn an origin, and a dead one must not be asked for each link. A ping decides."""

    def __init__(self, ping: Callable[[ParsedUrl, bool], Coroutine[None, None, CheckError | None]]) -> None:
        self.stopped_at: dict[str, str] = {}  # by host, the origin that asked for a long pause or stopped serving
        self._ping = ping
        self._states: dict[str, OriginState] = defaultdict(OriginState)

    def __getitem__(self, name: str) -> OriginState:
        return self._states[name]

    async def aclose(self) -> None:
        pings = [task for origin in self._states.values() for task in (origin.pinging, origin.asking_again) if task]
        for ping in pings:
            ping.cancel()
        await asyncio.gather(*pings, return_exceptions=True)

    @contextmanager
    def sampling(self, name: str, *, reuse_robots: bool) -> Iterator[None]:
        """Send an origin in trouble every request. `reuse_robots` saves a night's only request for a link."""
        origin = self[name]
        origin.is_sampled, origin.reuses_robots = True, reuse_robots
        try:
            yield
        finally:
            origin.is_sampled = origin.reuses_robots = False
            origin.unanswered = origin.server_errors = 0

    async def is_silent(self, location: str) -> bool:
        """Whether the origin has answered nothing in this run, not even a ping now. Its links then fail unrequested."""
        try:
            origin = self[(url := ParsedUrl.parse(location)).origin]
            if not origin.has_answered:
                if origin.pinging and origin.pinging.done():  # that ping may have met an outage of ours
                    origin.pinging = None
                origin.unanswered = max(origin.unanswered, UNANSWERED_BEFORE_PING)
                await self.ping_if_troubled(url)
        except (CheckError, Deferred) as error:
            return isinstance(error, HostUnreachable)
        return False

    async def still_serves(self, served: ParsedUrl) -> bool:
        """Whether an origin that seems to have stopped gives what it gave earlier, so that only a part of it fails."""
        origin = self[served.origin]

        async def ask() -> bool:
            await self._ping(served, True)
            if not origin.needs_ping:
                origin.pinging = origin.asking_again = None
            return not origin.needs_ping

        origin.asking_again = origin.asking_again or asyncio.create_task(ask())
        return await asyncio.shield(origin.asking_again)

    async def ping_if_troubled(self, url: ParsedUrl) -> None:
        """Raises HostUnreachable for an origin that has never answered, and HostPaused for one that has stopped."""
        origin = self[url.origin]
        await origin.forget_before(fresh_since.get())
        if not origin.needs_ping:
            origin.pinging = None
            return
        origin.had_run_of_errors |= origin.server_errors >= SERVER_ERRORS_BEFORE_PING
        if not (pinging := origin.pinging):
            pinging = origin.pinging = asyncio.create_task(self._ping(url, False))
            origin.judged_at = time.monotonic()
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
