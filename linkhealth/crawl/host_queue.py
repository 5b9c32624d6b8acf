"""The order in which one host's jobs are done."""

import random
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import suppress

from linkhealth.crawl.budget import Budget
from linkhealth.crawl.writer import CrawlWriter, requests_in
from linkhealth.domain.enums import Health
from linkhealth.domain.groups import Group
from linkhealth.domain.host_trouble import Samples
from linkhealth.net.errors import CheckError
from linkhealth.net.url import ParsedUrl
from linkhealth.store import queue
from linkhealth.store.database import chunked
from linkhealth.store.queue import DueTarget, QueuePart, Selection

Jobs = AsyncIterator[list[DueTarget]]

CONFIRMING_SAMPLE = 3
_FIRST_PAGE, _LARGEST_PAGE = 32, 256  # most hosts have few links, and a thousand queues are open at once


class HostQueue:
    """Hands out as many targets as the budget grants. A job is one target, or all the due layers of one service."""

    def __init__(self, writer: CrawlWriter, selection: Selection, host: str, budget: Budget) -> None:
        self.budget = budget
        self.has_requests = False  # set from outside: someone is waiting for a check
        self._writer, self._selection, self._host = writer, selection, host
        self._services: set[bytes] = set()
        self._out_of_turn: set[int] = set()
        self.in_progress: set[int] = set()  # being checked, or checked and not yet stored

    @property
    def goes_by_cadence(self) -> bool:
        """Whether the crawl checks what is due. Any other kind fetches each of its targets, and no others."""
        return self._selection.due_by is not None and self._selection.ids is None

    async def sample(self) -> list[list[DueTarget]]:
        """A few targets at random, so that the same dead ones do not stand for the host every day."""
        page = await self._writer.read(queue.next_page, self._selection, self._host, None, _LARGEST_PAGE)
        chosen = random.sample(page, await self.budget.take(min(len(page), CONFIRMING_SAMPLE)))
        self._out_of_turn.update(due.id for due in chosen)
        return by_job(chosen)

    async def folder_samples(self, origin: str) -> Samples:
        return await self._writer.read(queue.folder_samples, self._host, origin)

    async def linked_origin(self, origin: str) -> str:
        """This origin if any link names it. Otherwise the links redirect to it, as from http, and theirs is given."""
        if not (await self.folder_samples(origin)).by_folder:
            for due in await self._writer.read(queue.next_page, self._selection, self._host, None, 1):
                with suppress(CheckError):
                    return ParsedUrl.parse(due.target.url).origin
        return origin

    async def out_of_turn(self, target_ids: Sequence[int]) -> list[DueTarget]:
        """These targets, due or not, which `jobs` then leaves out."""
        granted = target_ids[: await self.budget.take(len(target_ids))]
        self._out_of_turn.update(granted)
        return await self._writer.read(queue.by_ids, granted) if granted else []

    async def unchecked(self, group: Group, healths: Collection[Health]) -> list[int]:
        """The group's members that this crawl has not yet taken up."""
        busy = set(self.in_progress)  # they may be stored while the query runs
        members = await self._writer.read(queue.members_of, self._selection, self._host, group, healths)
        return [member for member in members if member not in busy and not self._is_taken(member)]

    async def jobs_for(self, target_ids: Sequence[int], make_due: bool = False) -> Jobs:
        """Jobs out of turn. With `make_due`, a crawl that ends too soon leaves them to the next."""
        target_ids = [target_id for target_id in target_ids if not self._is_taken(target_id)]
        if make_due and (today := self._selection.due_by) is not None:
            for some in chunked(target_ids):
                await self._writer.write(queue.bring_forward, some, today)
        layers = []
        for start in range(0, len(target_ids), _LARGEST_PAGE):
            for due in await self.out_of_turn(target_ids[start : start + _LARGEST_PAGE]):
                if due.job:
                    layers.append(due)
                else:
                    yield [due]
        for job in by_job(layers):
            yield job

    async def jobs(self, part: QueuePart | None = None, wanted: Callable[[DueTarget], bool] | None = None) -> Jobs:
        async for job in self._due_jobs(part, wanted or (lambda _: True)):
            if not (granted := await self.budget.take(len(job))):
                return
            yield job[:granted]

    async def _due_jobs(self, part: QueuePart | None, wanted: Callable[[DueTarget], bool]) -> Jobs:
        after, size = None, _FIRST_PAGE
        while True:
            busy = set(self.in_progress)  # they may be stored while the page is read
            page = await self._writer.read(queue.next_page, self._selection, self._host, after, size, part)
            for due in page:
                for job in await self._requests():
                    yield job
                if due.job in self._services or due.id in busy or self._is_taken(due.id):
                    continue
                if due.job is None:
                    if wanted(due):
                        yield [due]
                    continue
                self._services.add(due.job)
                layers = await self._writer.read(queue.whole_job, self._selection, due.job)
                if layers := [layer for layer in layers if not self._is_taken(layer.id) and wanted(layer)]:
                    yield layers
            if len(page) < size:
                return
            after, size = page[-1].place, min(size * 2, _LARGEST_PAGE)

    async def jobs_by_role(self) -> Jobs:
        """Downloads and services first, so that a host that does not fit its night stretches the other roles."""
        for part in (QueuePart.DISTRIBUTIONS, QueuePart.OTHER_ROLES):
            async for job in self.jobs(part):
                yield job

    def _is_taken(self, target_id: int) -> bool:
        return target_id in self._out_of_turn or target_id in self.in_progress

    async def _requests(self) -> list[list[DueTarget]]:
        if not self.has_requests:
            return []
        self.has_requests = False
        page = await self._writer.read(queue.next_page, requests_in(self._selection), self._host, None, _LARGEST_PAGE)
        wanted = [due for due in page if due.id not in self.in_progress]
        self._out_of_turn.update(due.id for due in wanted)
        return by_job(wanted)


def by_job(targets: list[DueTarget]) -> list[list[DueTarget]]:
    jobs: dict[object, list[DueTarget]] = {}
    for due in targets:
        jobs.setdefault(due.job or due.id, []).append(due)
    return list(jobs.values())


async def each(jobs: list[list[DueTarget]]) -> Jobs:
    for job in jobs:
        yield job
