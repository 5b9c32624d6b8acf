"""One crawl: it leases hosts, has them checked side by side, and stops at its limits."""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache, partial

from linkhealth.crawl.checker import Checker
from linkhealth.crawl.domains import made_up_neighbours, registered_domain
from linkhealth.crawl.host_queue import HostQueue
from linkhealth.crawl.mass_failure import MassFailureGuard
from linkhealth.crawl.options import CrawlOptions
from linkhealth.crawl.outages import OutageGuard
from linkhealth.crawl.rechecks import Batch, Rechecks
from linkhealth.crawl.repair_search import RepairSearch
from linkhealth.crawl.repair_verifier import Verifier
from linkhealth.crawl.scope import CrawlSummary
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.verdicts import Exchange
from linkhealth.logs import RequestLog
from linkhealth.net.network import Network
from linkhealth.net.observer import Observer
from linkhealth.net.ssrf import literal_ip
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.results import ProbeResult
from linkhealth.settings import Settings
from linkhealth.store import origins
from linkhealth.store.hosts import troubled_hosts
from linkhealth.store.results import Result

GRACE_SECONDS = 5  # for requests in flight, once a crawl stops
_SYNC_SECONDS = 0.5
_TICK_SECONDS = 0.1
_STAGGER_SECONDS = 0.001  # a thousand hosts started at once would delay each other's first requests


class Crawler(Observer):
    def __init__(
        self, settings: Settings, writer: CrawlWriter, options: CrawlOptions, request_log: RequestLog | None
    ) -> None:
        self._writer, self._options, self._request_log = writer, options, request_log
        self._summary = CrawlSummary()
        self._network = Network(settings, self)
        self._network.resolver.is_trusted = options.network_is_fine
        self._is_own = lru_cache(options.hosts_at_once * 2)(settings.is_own_host)
        self._rechecks = Rechecks(self._keep, options.deadline, is_on=not options.network_is_fine)
        self._outage_guard = OutageGuard(self._rechecks.add, self._is_own, options.worked)
        worked, due = ((), ()) if options.network_is_fine else (options.worked, options.counts)
        self._mass_failures = MassFailureGuard(
            self._network, worked, due, partial(self._canaries, None), self._found, options.deadline
        )
        clock, guards = options.selection.clock, (self._mass_failures, self._rechecks)
        self._checker = Checker(self._network, writer, clock, options.deadline, *guards, self._room)
        verifier = partial(Verifier, self._network, clock, self._mass_failures.is_hosts_own)
        self._repairs = RepairSearch(self._network, writer, options.selection, verifier)
        self._unsearched: set[str] = set()  # hosts whose search for repairs waits for the guards to pass their results
        self._waiting = deque(options.starting_order())
        self._share_until = time.monotonic() + settings.schedule.takeover_seconds
        self._held_by_others: list[str] = []
        self._queues: dict[str, HostQueue] = {}  # of the hosts that we hold
        self._working: dict[str, asyncio.Task[None]] = {}
        self._crawlers = 1
        self._guests: Counter[str] = Counter()
        self._stored: list[Result] = []
        self._syncing = asyncio.Lock()
        self._host_done = asyncio.Event()

    @property
    def has_lost_network(self) -> bool:
        return bool(self._outage_guard.network_is_down or self._mass_failures.problem)

    async def run(self) -> CrawlSummary:
        self._writer.retry_until = math.inf
        async with self._network:
            await self._sync()
            try:
                async with asyncio.TaskGroup() as tasks:
                    syncer = tasks.create_task(self._sync_periodically())
                    await self._work(tasks)
                    await self._wind_down()
                    async with self._syncing:
                        syncer.cancel()
            except BaseExceptionGroup as errors:
                raise _first(errors) from None
            await self._sync(is_last=True)
        self._summary.problem = (
            self._mass_failures.problem or self._outage_guard.problem or self._checker.local_network_error
        )
        return self._summary

    async def _work(self, tasks: asyncio.TaskGroup) -> None:
        settling: asyncio.Task[None] | None = None
        total = sum(self._options.counts.values())
        while self._has_work() and not self._must_stop():
            self._start_rechecks(tasks)
            self._start_searches(tasks)
            await self._start_hosts(tasks)
            # An idle crawl decides on all held results, since another crawl may be waiting for their hosts.
            is_idle = not (self._working or self._waiting or self._rechecks.under_way)
            deciding = tasks.create_task(self._mass_failures.settle(final=is_idle))
            while not (await asyncio.wait([deciding], timeout=_TICK_SECONDS))[0]:
                if self._must_stop():  # silent witnesses may take most of a minute
                    deciding.cancel()
            if (not settling or settling.done()) and (self._outage_guard.wants_canaries() or is_idle):
                settling = tasks.create_task(self._outage_guard.settle(self._network, self._canaries, final=is_idle))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._host_done.wait(), _TICK_SECONDS)
            self._host_done.clear()
            self._options.progress("Checking links", self._summary.checked, max(total, self._summary.checked))
        if settling and not self._network.stopping:
            await settling
        elif settling:
            settling.cancel()

    def _has_work(self) -> bool:
        return bool(self._waiting or self._held_by_others or self._working or self._unsearched or self._hosts_held())

    def _must_stop(self) -> bool:
        if self._options.stop.is_set():
            self._summary.was_interrupted = True
        elif time.monotonic() >= self._options.deadline:
            self._summary.stopped_by = self._options.deadline_name
        elif not self.has_lost_network:
            return False
        self._network.stopping = True
        return True

    async def _start_hosts(self, tasks: asyncio.TaskGroup) -> None:
        if self._options.budget.is_spent and (self._waiting or self._held_by_others):
            self._options.budget.has_refused = True
            self._waiting.clear()
            self._held_by_others.clear()
        busy = {*self._working, *self._rechecks.under_way.values()}
        room = min(self._hosts_at_once() - len(busy), len(self._waiting))
        wanted = [host for _ in range(room) if (host := self._waiting.popleft()) not in self._network.paused_hosts]
        claimed = await self._writer.claim(wanted) if wanted else {}
        self._held_by_others += [host for host in wanted if host not in claimed]
        for n, host in enumerate(host for host in wanted if host in claimed):
            self._queues[host] = HostQueue(self._writer, self._options.selection, host, self._options.budget)
            self._network.rate_limiter(host).pause(max(claimed[host], n * _STAGGER_SECONDS))
            self._working[host] = tasks.create_task(self._work_on(host, self._check_host))

    def _start_rechecks(self, tasks: asyncio.TaskGroup) -> None:
        most = self._options.hosts_at_once
        self._rechecks.start(self._working, most, lambda host, batches: tasks.create_task(self._recheck(host, batches)))

    def _start_searches(self, tasks: asyncio.TaskGroup) -> None:
        for host in self._unsearched - self._hosts_held() - self._working.keys() if self._unsearched else ():
            self._unsearched.remove(host)
            self._working[host] = tasks.create_task(self._work_on(host, self._search))

    def _hosts_held(self) -> set[str]:
        return {*self._outage_guard.hosts_held, *self._mass_failures.hosts_held, *self._rechecks.hosts_held}

    def _hosts_at_once(self) -> int:
        """At first a crawl takes only its share of the hosts, so that workers that start later find some free."""
        sharers = self._options.workers if time.monotonic() < self._share_until else 1
        return min(self._options.hosts_at_once, math.ceil(len(self._options.counts) / sharers))

    async def _check_host(self, host: str) -> None:
        if self._options.selection.troubled_since:
            await self._checker.confirm_host(host, self._queues[host])
            return
        trouble = self._options.troubles.get(host)
        stored = await self._writer.read(troubled_hosts, host) if self._options.workers > 1 else {}
        if stored.get(host, trouble) != trouble:  # another worker has had tonight's turn, and has backed off
            return
        await self._checker.check_host(host, self._queues[host], trouble)
        if host in self._hosts_held():
            self._unsearched.add(host)
        else:
            await self._search(host)

    async def _recheck(self, host: str, batches: list[Batch]) -> None:
        if queue := self._queues.get(host):
            await self._checker.recheck(host, queue, batches)
            await self._network.hang_up_idle(host)

    async def _search(self, host: str) -> None:
        with self._options.budget.counting_requests():
            await self._repairs.search(host, self._sync)

    async def _work_on(self, host: str, work: Callable[[str], Awaitable[None]]) -> None:
        try:
            await work(host)
            await self._network.hang_up_idle(host)
        finally:
            del self._working[host]
            if self._waiting or not self._working:
                self._host_done.set()

    async def _room(self, host: str) -> None:
        """Hold a host's work back while too many results are waiting, to be judged or to be stored."""
        while not self._network.stopping and (
            self._mass_failures.must_wait(host) or self._outage_guard.is_full or self._rechecks.is_full(host)
        ):
            await asyncio.sleep(_TICK_SECONDS)
        await self._writer.room()

    async def _wind_down(self) -> None:
        if self._network.stopping:
            self._writer.retry_until = time.monotonic() + 2 * GRACE_SECONDS
        if working := [*self._working.values(), *self._rechecks.under_way]:
            await asyncio.wait(working, timeout=GRACE_SECONDS)
            for task in working:
                task.cancel()
            await asyncio.wait(working)
        if self._options.budget.has_refused:
            self._summary.stopped_by = self._summary.stopped_by or "max_checks"
        await self._mass_failures.settle(final=True)
        if not self.has_lost_network:
            with suppress(TimeoutError):  # what is still held then stays due
                async with asyncio.timeout(GRACE_SECONDS if self._network.stopping else None):
                    await self._outage_guard.settle(self._network, self._canaries, final=True)

    async def _sync_periodically(self) -> None:
        while True:
            await asyncio.sleep(_SYNC_SECONDS)
            await self._sync()
            await self._network.hang_up_idle()

    async def _sync(self, *, is_last: bool = False) -> None:
        async with self._syncing:
            self._outage_guard.release_cleared()
            in_use = set() if is_last else {*self._working, *self._unsearched, *self._hosts_held()}
            for host in self._queues.keys() - in_use:
                seconds_to_wait = self._network.rate_limiter(host).seconds_to_wait
                self._writer.release(host, seconds_to_wait, self._mass_failures.problem or self._outage_guard.problem)
                del self._queues[host]
            stored, self._stored = self._stored, []
            news = await self._writer.sync(self._options.selection)
        for result in stored:
            if queue := self._queues.get(result.target.host):
                queue.in_progress.discard(result.target_id)
        lost = in_use - news.held  # we were out of touch, and another crawl took them
        for host in lost & self._working.keys():
            self._working[host].cancel()
        self._unsearched -= lost
        self._rechecks.drop(lost)
        for host in news.requested & self._queues.keys():
            self._queues[host].has_requests = True
        self._crawlers = max(news.crawlers, 1)
        self._network.paused_hosts |= news.paused
        self._guests = news.guests
        others, self._held_by_others = self._held_by_others, []
        self._waiting.extend(host for host in others if host in news.requested or not self._options.selection.requested)

    def _found(self, result: Result, probe_result: ProbeResult) -> None:
        if probe_result.no_response and not self._options.network_is_fine:
            self._outage_guard.hold(probe_result.no_response, result)
        else:
            self._rechecks.add(result)

    def _keep(self, result: Result) -> None:
        self._writer.add(result)
        self._repairs.note(result)
        self._stored.append(result)
        self._summary.outcomes[result.check.verdict.outcome] += 1

    async def _canaries(self, scheme_port: str | None) -> list[str]:
        await asyncio.shield(self._sync())  # so that this run's answers count too
        return await self._writer.read(origins.recent_origins, scheme_port)

    # The methods of Observer, which the network calls.

    def answered(self, address: ParsedUrl, begun: float) -> None:
        self._outage_guard.answered(address, begun)
        self._writer.answered(address)

    def exchanged(self, address: ParsedUrl, exchange: Exchange) -> None:
        self._summary.requests += 1
        self._mass_failures.exchanged(address.host, exchange)
        if self._request_log:
            self._request_log.add(address.host, exchange)

    def read_robots(self, address: ParsedUrl, text: str) -> None:
        self._writer.answered(address, text)
        if "user-agent" in text.lower():  # no web filter's notice says that
            self._mass_failures.is_alive(address.host)

    async def last_robots(self, address: ParsedUrl) -> str:
        return await self._writer.read(origins.last_robots, address.origin)

    async def control_names(self, failing: str) -> list[str]:
        urls = map(ParsedUrl.parse, await self._writer.read(origins.recent_origins, None))
        names = [url.hostname for url in urls if not (literal_ip(url.hostname) or self._is_own(url.host))]
        return names if len({*map(registered_domain, [failing, *names])}) > 1 else made_up_neighbours(failing)

    async def may_send(self, host: str) -> bool:
        return await self._writer.leases_are_safe()  # a sync ends the work on any host that was taken over

    def paused(self, host: str, seconds: float) -> None:
        self._writer.pause(host, seconds)

    def sharers(self, host: str) -> int:
        return (1 if host in self._queues else self._crawlers) + self._guests[host]


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors
