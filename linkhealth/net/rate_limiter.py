"""The rate limit of one host. Every request to the host, whatever it is for, takes its turn here."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

_MOST_SLOWED = 16
_RECOVERY = 0.8  # each clean response multiplies the slowdown by this
_LONGEST_FIRST_DELAY_SECONDS = 60
_LEAST_SLOWED_DELAY = 0.005  # so that a delay of 0 can be doubled too


class RateLimiter:
    def __init__(
        self,
        delay: float,
        concurrency: int,
        sharers: Callable[[], int] = lambda: 1,
        may_send: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        """`sharers` says how many processes may be sharing this limit. `may_send` is the observer's method."""
        self.waiting = 0  # requests that have not had their turn
        self._may_send = may_send
        self._delay = delay
        self._concurrency = concurrency
        self._sharers = sharers
        self._slowed = 1.0
        self._next_start = 0.0
        self._in_flight = 0
        self._alone = False
        self._queue = asyncio.Lock()  # first come, first served
        self._finished = asyncio.Event()
        self._last_finish = 0.0

    @property
    def delay(self) -> float:
        return max(self._delay * self._slowed, _LEAST_SLOWED_DELAY * (self._slowed - 1)) * self._sharers()

    @property
    def seconds_to_wait(self) -> float:
        return max(self._next_start - time.monotonic(), 0)

    @property
    def idle_seconds(self) -> float:
        return 0 if self._in_flight else time.monotonic() - self._last_finish

    @asynccontextmanager
    async def turn(self, alone: bool = False) -> AsyncIterator[None]:
        """Wait for a turn to send. With `alone`, no other request to this host is in flight meanwhile."""
        self.waiting += 1
        try:
            async with self._queue:
                await self._wait_until_free(alone)
                self._in_flight += 1
                self._alone = alone
                self.note_start()
        finally:
            self.waiting -= 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._last_finish = time.monotonic()
            self._finished.set()

    async def _wait_until_free(self, alone: bool) -> None:
        while True:
            if self._in_flight and (alone or self._alone or self._in_flight >= self._concurrency):
                self._finished.clear()
                await self._finished.wait()
            elif wait := self.seconds_to_wait:
                await asyncio.sleep(max(wait, 0.001))  # timers round to milliseconds, and less would spin
            elif not self._may_send or await self._may_send():
                return

    async def wait_for_queue(self) -> None:
        """Wait until the requests that are waiting now have had their turn."""
        async with self._queue:
            pass

    def note_start(self) -> None:
        self.pause(self.delay)

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def at_least(self, delay: float) -> None:
        self._delay = max(self._delay, delay)
        # Without the cap, a long Crawl-delay could leave time for robots.txt alone.
        self.pause(min(delay, _LONGEST_FIRST_DELAY_SECONDS))

    def slow_down(self) -> None:
        self._slowed = min(self._slowed * 2, _MOST_SLOWED)
        self.note_start()

    def recover(self) -> None:
        self._slowed = max(self._slowed * _RECOVERY, 1)
