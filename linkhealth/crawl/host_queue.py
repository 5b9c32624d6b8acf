"""The order in which one host's jobs are done."""

import random
from collections.abc import AsyncIterator

from linkhealth.crawl.writer import CrawlWriter, requests_in
from linkhealth.domain.host_trouble import Samples
from linkhealth.store import queue
from linkhealth.store.queue import DueTarget, Selection

CONFIRMING_SAMPLE = 3
_FIRST_PAGE, _LARGEST_PAGE = 32, 256  # most hosts have few links, and a thousand queues are open at once


class HostQueue:
    """A job is one target, or all the due layers of one service."""

    def __init__(self, writer: CrawlWriter, selection: Selection, host: str) -> None:
        self.has_requests = False  # set from outside: someone is waiting for a check
        self._writer, self._selection, self._host = writer, selection, host
        self._services: set[bytes] = set()
        self._out_of_turn: set[int] = set()
        self.in_progress: set[int] = set()  # being checked, or checked and not yet stored

    async def sample(self) -> list[list[DueTarget]]:
        """A few targets at random, so that the same dead ones do not stand for the host every day."""
        page = await self._writer.read(queue.next_page, self._selection, self._host, None, _LARGEST_PAGE)
        chosen = random.sample(page, min(len(page), CONFIRMING_SAMPLE))
        self._out_of_turn.update(due.id for due in chosen)
        return _by_job(chosen)

    async def folder_samples(self, origin: str) -> Samples:
        return await self._writer.read(queue.folder_samples, self._host, origin)

    async def out_of_turn(self, target_id: int) -> list[DueTarget]:
        """A job for this target, due or not, which `jobs` then leaves out."""
        self._out_of_turn.add(target_id)
        return await self._writer.read(queue.one_target, target_id)

    async def jobs(self) -> AsyncIterator[list[DueTarget]]:
        after, size = None, _FIRST_PAGE
        while True:
            page = await self._writer.read(queue.next_page, self._selection, self._host, after, size)
            for due in page:
                for job in await self.requests():
                    yield job
                if due.job in self._services or due.id in self._out_of_turn:
                    continue
                if due.job is None:
                    yield [due]
                    continue
                self._services.add(due.job)
                layers = await self._writer.read(queue.whole_job, self._selection, due.job)
                if layers := [layer for layer in layers if layer.id not in self._out_of_turn]:
                    yield layers
            if len(page) < size:
                return
            after, size = page[-1].place, min(size * 2, _LARGEST_PAGE)

    async def requests(self) -> list[list[DueTarget]]:
        if not self.has_requests:
            return []
        self.has_requests = False
        page = await self._writer.read(queue.next_page, requests_in(self._selection), self._host, None, _LARGEST_PAGE)
        wanted = [due for due in page if due.id not in self.in_progress]
        self._out_of_turn.update(due.id for due in wanted)
        return _by_job(wanted)


def _by_job(targets: list[DueTarget]) -> list[list[DueTarget]]:
    jobs: dict[object, list[DueTarget]] = {}
    for due in targets:
        jobs.setdefault(due.job or due.id, []).append(due)
    return list(jobs.values())
