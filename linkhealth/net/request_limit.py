"""Limits the number of requests of some work, and of the tasks that it starts. robots.txt and pings are free."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

from linkhealth.net.errors import Deferred


class RequestLimit:
    def __init__(self, most: int, take: Callable[[int], Awaitable[int]]) -> None:
        """`take` draws on a wider budget, and returns how many requests that grants."""
        self.has_refused = False
        self._left, self._take = most, take

    async def charge(self) -> None:
        self._left -= 1
        if self._left < 0 or not await self._take(1):
            self.has_refused = True
            raise Deferred("the limit of requests is reached")


request_limit: ContextVar[RequestLimit | None] = ContextVar("request_limit", default=None)


def is_over_limit() -> bool:
    return bool((limit := request_limit.get()) and limit.has_refused)
