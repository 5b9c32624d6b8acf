"""Holds a crawl, or all the crawls of a night, to `max_checks`."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from linkhealth.errors import StoreUnavailable
from linkhealth.net.request_limit import RequestLimit, request_limit
from linkhealth.store.budget import claim_checks, open_budget
from linkhealth.store.database import Database

_BLOCKS = 1000  # a night's budget is claimed in this many parts, so a worker that dies takes little of it along


class Budget:
    """The checks that one crawl may still make. A request that is no link's check counts as one too."""

    def __init__(self, limit: int | None, workers: int = 1) -> None:
        self._left = limit or sys.maxsize
        # Half is kept for checks, or a catalogue's many listings could use it all up every night.
        self._other_requests = RequestLimit(self._left // (2 * workers), self.take)
        self.has_refused = False

    @property
    def is_spent(self) -> bool:
        return not self._left

    async def take(self, wanted: int) -> int:
        granted = min(wanted, self._left)
        self._left -= granted
        self.has_refused |= granted < wanted
        return granted

    @contextmanager
    def counting_requests(self) -> Iterator[None]:
        """Take each request of the block from the budget. Those that it refuses raise Deferred."""
        token = request_limit.set(self._other_requests)
        try:
            yield
        finally:
            request_limit.reset(token)


class NightBudget(Budget):
    """A budget that is refilled from the night's count in the database, which all workers and restarts share."""

    def __init__(self, limit: int, workers: int, database: Database, opening: datetime) -> None:
        super().__init__(limit, workers)
        self._left = 0
        self._limit, self._database, self._opening = limit, database, opening
        self._refilling = asyncio.Lock()
        with database.write() as connection:
            open_budget(connection, opening)

    @property
    def is_spent(self) -> bool:
        return self.has_refused

    async def take(self, wanted: int) -> int:
        async with self._refilling:
            while self._left < wanted and not self.has_refused:
                try:
                    self._left += await asyncio.to_thread(self._claim, max(wanted - self._left, self._limit // _BLOCKS))
                    break
                except StoreUnavailable:  # the writer ends the crawl if the database stays away
                    await asyncio.sleep(0.5)
            return await super().take(wanted)

    def _claim(self, wanted: int) -> int:
        with self._database.write() as connection:
            return claim_checks(connection, self._opening, wanted, self._limit)
