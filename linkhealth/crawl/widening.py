"""Follows one link's news through its group, so that links that die or return together are seen on one night."""

import random
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from enum import Enum, auto

from linkhealth.crawl.host_queue import HostQueue, Jobs
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.groups import FEW, Group, groups_of, is_loss
from linkhealth.net.network import Network
from linkhealth.probes.results import ProbeResult
from linkhealth.store.queue import DueTarget

NOT_BROKEN = tuple(health for health in Health if health is not Health.BROKEN)


class _News(Enum):
    LOSS = auto()
    RETURN = auto()
    SILENCE = auto()


class Widening:
    """One night's widening on one host. Each group is tried at most once."""

    def __init__(
        self,
        network: Network,
        queue: HostQueue,
        run: Callable[[Jobs], Awaitable[None]],
        is_credible: Callable[[], Awaitable[bool]],
    ) -> None:
        """`is_credible` says whether the host's failures are its own, and not likely to be our network's."""
        self._network, self._queue, self._run, self._is_credible = network, queue, run, is_credible
        self._pending: deque[tuple[_News, list[Group]]] = deque()
        self._noted: set[tuple[_News, Group]] = set()
        self._shares_news: dict[tuple[_News, Group], bool] = {}
        self._sample: dict[int, _News | None] = {}

    def note(self, due: DueTarget, result: ProbeResult) -> None:
        news = _news(due, result)
        if due.id in self._sample:
            self._sample[due.id] = news
        if news and due.target.host:
            groups = groups_of(due.target.url, due.target.layer, due.job)[-1 if news is _News.SILENCE else 0 :]
            if (news, groups[0]) not in self._noted:
                self._noted.add((news, groups[0]))
                self._pending.append((news, groups))

    async def run(self, jobs: Jobs) -> None:
        """Run the jobs, and follow up their news ahead of those that have not begun."""
        await self._run(self._between(jobs))
        await self._follow_up()

    async def _between(self, jobs: Jobs) -> AsyncIterator[list[DueTarget]]:
        async for job in jobs:
            self._queue.in_progress.update(due.id for due in job)
            if job:
                yield job
            await self._follow_up()

    async def _follow_up(self) -> None:
        while self._pending and not self._network.stopping:
            news, groups = self._pending.popleft()
            if news is not _News.RETURN and not await self._is_credible():
                self._pending.clear()
                return
            for group in groups:
                if (news, group) not in self._shares_news:
                    self._shares_news[news, group] = await self._widen(news, group, group == groups[0])
                if not self._shares_news[news, group]:
                    break

    async def _widen(self, news: _News, group: Group, is_narrowest: bool) -> bool:
        """Check the rest of the group if a few show that it shares the news. Returns whether to try the one above."""
        healths = {_News.LOSS: (Health.HEALTHY,), _News.RETURN: (Health.BROKEN,), _News.SILENCE: NOT_BROKEN}[news]
        if not (members := await self._queue.unchecked(group, healths)):
            return True
        if news is _News.SILENCE:  # the network then fails the origin's links without a request
            if not await self._network.origins.is_silent(group.prefix):
                return False
        elif news is _News.LOSS or not is_narrowest:
            self._sample = dict.fromkeys(random.sample(members, min(len(members), FEW)))
            await self._run(self._queue.jobs_for(list(self._sample)))
            if sum(found is news for found in self._sample.values()) * 2 <= len(self._sample):
                return False
        await self._run(self._queue.jobs_for(members, make_due=news is not _News.SILENCE))
        return True


def _news(due: DueTarget, result: ProbeResult) -> _News | None:
    if result.no_response:
        return _News.SILENCE
    if due.health == Health.HEALTHY and is_loss(result.verdict):
        return _News.LOSS
    return _News.RETURN if due.health == Health.BROKEN and result.verdict.outcome is Outcome.OK else None
