"""Holds a crawl, or all the crawls of a night, to `max_checks`."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from datetime import datetime

from linkhealth.crawl.host_queue import HostQueue, Jobs
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.errors import StoreUnavailable
from linkhealth.store.budget import claim_checks, open_budget
from linkhealth.store.database import Database
from linkhealth.store.queue import DueTarget, QueuePart, Selection

_BLOCKS = 1000  # a night's budget is claimed in this many parts, so a worker that dies takes little of it along


class Budget:
    """The checks that one crawl may still make."""

    def __init__(self, limit: int | None) -> None:
        self._left = sys.maxsize if limit is None else limit
        self.has_refused = False

    @property
    def is_spent(self) -> bool:
        return not self._left

    async def take(self, wanted: int) -> int:
        granted = min(wanted, self._left)
        self._left -= granted
        self.has_refused |= granted < wanted
        return granted


class NightBudget(Budget):
    """A budget that is refilled from the night's count in the database, which all workers and restarts share."""

    def __init__(self, limit: int, database: Database, opening: datetime) -> None:
        super().__init__(0)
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


class BudgetedQueue(HostQueue):
    """A host's queue that hands out only as many targets as the budget grants."""

    def __init__(self, writer: CrawlWriter, selection: Selection, host: str, budget: Budget) -> None:
        super().__init__(writer, selection, host)
        self._budget = budget

    async def sample(self) -> list[list[DueTarget]]:
        return [job[:granted] for job in await super().sample() if (granted := await self._budget.take(len(job)))]

    async def out_of_turn(self, target_ids: Sequence[int]) -> list[DueTarget]:
        granted = await self._budget.take(len(target_ids))
        return await super().out_of_turn(target_ids[:granted]) if granted else []

    async def jobs(self, part: QueuePart | None = None, wanted: Callable[[DueTarget], bool] | None = None) -> Jobs:
        async for job in super().jobs(part, wanted):
            if not (granted := await self._budget.take(len(job))):
                return
            yield job[:granted]
