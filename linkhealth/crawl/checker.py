"""Checks the jobs of one host after another, at each host's pace."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from linkhealth.crawl.host_queue import HostQueue, Jobs, by_job, each
from linkhealth.crawl.listed_files import ListedFiles
from linkhealth.crawl.lookups import StoredLookups
from linkhealth.crawl.mass_failure import MassFailureGuard
from linkhealth.crawl.rechecks import Batch, Rechecks
from linkhealth.crawl.troubled_hosts import CheckJob, TroubledHost
from linkhealth.crawl.widening import NOT_BROKEN, Widening
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.calendar import Clock
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.groups import Group
from linkhealth.domain.host_trouble import ROOT, HostTrouble
from linkhealth.domain.masking import mask
from linkhealth.errors import StoreError
from linkhealth.net.errors import CheckError, Deferred, HostBusy, HostPaused, LocalNetworkError
from linkhealth.net.freshness import start_afresh
from linkhealth.net.network import LONGEST_WAIT_SECONDS, Network, overdue_at, postponable_for
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.prober import JobGatherer, check_job
from linkhealth.probes.results import ProbeInput, ProbeResult
from linkhealth.store.checks import Check
from linkhealth.store.queue import DueTarget
from linkhealth.store.results import Result

# Jobs that wait to retry, or for another host, leave their own host free. These limit how many run at once.
_WAITING_JOBS_PER_HOST = 4
_MOST_JOBS_OF_ONE_HOST = 1000
_MOST_JOBS = 4000
_MOST_POSTPONED = 10_000  # of one host; more stay due

log = logging.getLogger(__name__)


class Checker:
    def __init__(
        self,
        network: Network,
        writer: CrawlWriter,
        clock: Clock,
        deadline: float,
        guard: MassFailureGuard,
        rechecks: Rechecks,
        room: Callable[[str], Awaitable[None]],
    ) -> None:
        self.local_network_error: str | None = None
        self._network, self._writer, self._clock, self._guard = network, writer, clock, guard
        self._deadline, self._rechecks, self._room = deadline, rechecks, room
        self._jobs = 0  # under way, on all hosts
        self._listeners: dict[str, tuple[Widening, ListedFiles]] = {}  # by host

    async def confirm_host(self, host: str, queue: HostQueue) -> None:
        if await self._run(host, queue, each(await queue.sample()), self._check):
            await self._run_all(host, queue, queue.jobs())

    async def check_host(self, host: str, queue: HostQueue, trouble: HostTrouble | None) -> None:
        network, today = self._network, self._today()
        troubled = trouble and TroubledHost(trouble, today)
        if troubled and await troubled.sample(network, host, queue, self._check):
            self._writer.set_trouble(host, trouble)
            jobs = queue.jobs(wanted=partial(self._gets_result, host, troubled))  # the rest must not use up max_checks
            await self._run_all(host, queue, self._sharing_outcomes(host, queue, troubled, jobs))
            if troubled.shares_outcomes and queue.goes_by_cadence:  # the links that are not due share them too
                for folder in troubled.trouble.unserved.keys() - {ROOT}:
                    members = await queue.unchecked(Group(troubled.trouble.origin + folder), NOT_BROKEN)
                    async for _ in self._sharing_outcomes(host, queue, troubled, queue.jobs_for(members)):
                        pass
            elif troubled.needs_own_checks:
                with network.origins.sampling(troubled.trouble.origin, reuse_robots=False):
                    await self._run_all(host, queue, queue.jobs(wanted=troubled.covers))
            return
        with ExitStack() as stack:
            if troubled:
                self._writer.set_trouble(host, None)
                sampled = troubled.trouble.origin
                # A root that fails while the links are served cannot tell a run of dead links from a dead server.
                if troubled.root_has_failed and network.origins[sampled].last_served:
                    stack.enter_context(network.origins.sampling(sampled, reuse_robots=False))
            await (self._check_due(host, queue) if queue.goes_by_cadence else self._run_all(host, queue, queue.jobs()))
        if not trouble and (origin := network.origins.stopped_at.get(host)):
            origin = await queue.linked_origin(origin)
            self._writer.set_trouble(host, HostTrouble(origin, host in network.paused_hosts, today))

    async def recheck(self, host: str, queue: HostQueue, batches: list[Batch]) -> None:
        """Check a target of each batch again. If it fares otherwise now, so may the rest. Run it as a task."""
        unasked = {(due := random.choice(batch.targets)).id: (due, batch) for batch in batches}
        rest: list[DueTarget] = []

        async def check_again(job: Sequence[DueTarget]) -> list[ProbeResult]:
            (due, batch), again = unasked.pop(job[0].id), None
            with self._leaving_due(job):
                with suppress(HostPaused):
                    [(_, again)] = [found async for found in check_job(self._network, [self._probe_input(due)])]
                if not self._rechecks.settle(batch, due, again) and again:
                    self._report_check(due, again)
                    rest.extend(other for other in batch.targets if other is not due)
            return [again] if again else []

        start_afresh()
        await self._run(host, queue, each([[due] for due, _ in unasked.values()]), check_again)
        if not self._network.stopping:  # so it was the host that allowed no more requests
            for due, batch in unasked.values():
                self._rechecks.settle(batch, due, None)
        await self._run_all(host, queue, each(by_job(rest)))

    def _gets_result(self, host: str, troubled: TroubledHost, due: DueTarget) -> bool:
        return troubled.shares_outcomes if troubled.covers(due) else host not in self._network.paused_hosts

    async def _check_due(self, host: str, queue: HostQueue) -> None:
        run = partial(self._run_all, host, queue)
        widening = Widening(self._network, queue, run, partial(self._guard.is_credible, host))
        listed = ListedFiles(self._network, self._writer, self._clock, host, queue)
        self._listeners[host] = widening, listed
        try:
            with queue.budget.counting_requests():
                has_listings = await listed.read(partial(self._is_out_of_time, host))
            if has_listings:
                await widening.run(listed.to_fetch())
                await widening.run(listed.vouch(self._report, run))
            await widening.run(queue.jobs_by_role())
            await listed.save_refusals(partial(self._guard.is_credible, host))
        finally:
            del self._listeners[host]

    async def _sharing_outcomes(self, host: str, queue: HostQueue, troubled: TroubledHost, jobs: Jobs) -> Jobs:
        """The jobs outside the folders that are not served. Those inside get their folder's outcome, or stay due."""
        async for job in jobs:
            if self._network.stopping:
                return
            if troubled.covers(job[0]):
                await self._room(host)
                for due in job:
                    if shared := troubled.shared_result(due):
                        queue.in_progress.add(due.id)
                        self._report(due, shared)
            elif host not in self._network.paused_hosts:
                yield job

    async def _run_all(self, host: str, queue: HostQueue, jobs: Jobs) -> None:
        """Links that redirect to a busy host go last, so that they do not keep the others waiting."""
        postponed: list[list[DueTarget]] = []
        await self._run(host, queue, _gathered(jobs), partial(self._check, postponed=postponed))
        await self._run(host, queue, each(postponed), self._check)

    async def _run(self, host: str, queue: HostQueue, jobs: Jobs, check: CheckJob) -> bool:
        """Start a job whenever nobody is waiting for the host. Returns whether any target was ok."""
        rate_limiter = self._network.rate_limiter(host)
        assured = self._network.settings.host_concurrency(host) + _WAITING_JOBS_PER_HOST
        job_ended, own_jobs, any_ok = asyncio.Event(), 0, False

        async def do(job: Sequence[DueTarget]) -> None:
            nonlocal any_ok, own_jobs
            own_jobs, self._jobs = own_jobs + 1, self._jobs + 1
            try:
                results = await check(job)
                any_ok |= any(result.verdict.outcome is Outcome.OK for result in results)
            finally:
                own_jobs, self._jobs = own_jobs - 1, self._jobs - 1
                job_ended.set()

        async with asyncio.TaskGroup() as under_way:
            async for job in jobs:
                while own_jobs >= assured and (own_jobs >= _MOST_JOBS_OF_ONE_HOST or self._jobs >= _MOST_JOBS):
                    job_ended.clear()
                    await job_ended.wait()
                await self._room(host)
                if self._network.stopping or host in self._network.paused_hosts:
                    break
                if self._is_out_of_time(host):
                    break
                queue.in_progress.update(due.id for due in job)
                if host:
                    with suppress(CheckError):  # the probe will get the same error
                        await self._network.robots(ParsedUrl.parse(job[0].target.url))
                under_way.create_task(do(job))
                await asyncio.sleep(0)  # lets the job join the rate limiter's queue
                await rate_limiter.wait_for_queue()
        return any_ok

    def _is_out_of_time(self, host: str) -> bool:
        """Whether the host's next turn is past the crawl's end, so that the crawl need not wait for it."""
        return self._network.rate_limiter(host).seconds_to_wait > max(
            self._deadline - time.monotonic(), LONGEST_WAIT_SECONDS
        )

    async def _check(
        self, job: Sequence[DueTarget], postponed: list[list[DueTarget]] | None = None
    ) -> list[ProbeResult]:
        results: dict[int, ProbeResult] = {}
        postponable_for.set(None if postponed is None else job[0].target.host)
        overdue = overdue_at.set(self._origin_if_overdue(job[0]))
        with self._leaving_due(job):
            try:
                async for index, result in check_job(self._network, [self._probe_input(due) for due in job]):
                    results[index] = result
                    self._report_check(job[index], result)
            except HostBusy:
                if postponed is not None and len(postponed) < _MOST_POSTPONED:
                    postponed.append([due for index, due in enumerate(job) if index not in results])
            finally:
                overdue_at.reset(overdue)  # a troubled host's samples run in the task that later searches for repairs
        return list(results.values())

    def _today(self) -> int:
        return self._network.settings.calendar.day(self._clock())

    def _origin_if_overdue(self, due: DueTarget) -> str | None:
        """A target that was not ok counts as overdue, since each night's check brings it nearer to being reported."""
        if due.reason or due.place[0] < self._today():
            with suppress(CheckError):
                return ParsedUrl.parse(due.target.url).origin
        return None

    def _probe_input(self, due: DueTarget) -> ProbeInput:
        return ProbeInput(
            due.target,
            due.sampled_at,
            due.layer_in_error,
            due.layer_was_found,
            cadence_days=due.cadence_days,
            has_turn=due.health == Health.HEALTHY and due.reason is None and due.place[0] <= self._today(),
            layer_gave_data=due.layer_gave_data,
            lookups=StoredLookups(self._writer, due),
        )

    def _report_check(self, due: DueTarget, result: ProbeResult) -> None:
        self._rechecks.note(due, result)
        self._report(due, result)

    def _report(self, due: DueTarget, result: ProbeResult) -> None:
        self._guard.add(Result(due.id, due.target, Check(self._clock(), result.verdict)), result, not due.reason)
        for listener in self._listeners.get(due.target.host, ()):
            listener.note(due, result)

    @contextmanager
    def _leaving_due(self, job: Sequence[DueTarget]) -> Iterator[None]:
        """An error that is not the link's fault must neither count against it nor end the crawl."""
        try:
            yield
        except LocalNetworkError as fault:
            self.local_network_error = self.local_network_error or str(fault)
        except Deferred:
            pass
        except (StoreError, MemoryError):
            raise
        except Exception:
            log.exception("A bug in the probe of %s has left it due. Please report this.", mask(job[0].target.url))


async def _gathered(jobs: Jobs) -> Jobs:
    """The queue groups the layers of a service. This also groups the single links that a probe checks together."""
    gatherer: JobGatherer[DueTarget] = JobGatherer()
    async for job in jobs:
        due = job[0]
        if ready := job if len(job) > 1 or due.job or due.requested else gatherer.add(due.target, due):
            yield ready
    for job in gatherer.rest():
        yield job
