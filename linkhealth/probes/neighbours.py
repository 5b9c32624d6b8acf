"""Tells a lost link from a loss of access, which may get the same answer, by whether links like it still work."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import TypeVar

from linkhealth.net.network import Network

T = TypeVar("T")

MOST_NEIGHBOURS = 5


class Neighbours:
    """Tries a few links of a group, such as a bucket, once in a run."""

    def __init__(self, _: Network) -> None:
        self._works: dict[Hashable, bool] = {}
        self._locks: dict[Hashable, asyncio.Lock] = {}

    def note_working(self, group: Hashable) -> None:
        self._works[group] = True

    async def any_works(
        self, group: Hashable, find: Callable[[], Awaitable[Sequence[T]]], works: Callable[[T], Awaitable[bool]]
    ) -> bool:
        async with self._locks.setdefault(group, asyncio.Lock()):
            if group not in self._works:
                for neighbour in await find():
                    if await works(neighbour):
                        self.note_working(group)
                        break
        return self._works.setdefault(group, False)
