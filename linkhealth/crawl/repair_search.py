"""When and for which links repairs are sought, and the upkeep of those that are known."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime

from linkhealth.crawl.repair_runner import WEEK, StrategyRunner
from linkhealth.crawl.repair_strategies import Strategies
from linkhealth.crawl.repair_verifier import Verifier, batches
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.enums import IN_TROUBLE, Outcome
from linkhealth.domain.fingerprints import Kind
from linkhealth.domain.look_alikes import with_look_alikes
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verification import UNTESTED, Voucher
from linkhealth.errors import StoreError
from linkhealth.net.errors import Deferred
from linkhealth.net.network import Network
from linkhealth.store import repair_search as store
from linkhealth.store.queue import Selection
from linkhealth.store.repair_search import LostTarget
from linkhealth.store.results import Result

_BAD_ADDRESS = (Reason.UNSUPPORTED_SCHEME, Reason.MALFORMED_URL)

log = logging.getLogger(__name__)


class RepairSearch:
    """One crawl's search, which follows each host's checks."""

    def __init__(
        self, network: Network, writer: CrawlWriter, selection: Selection, verifier: Callable[[], Verifier]
    ) -> None:
        self._network, self._writer, self._selection, self._verifier = network, writer, selection, verifier
        self._checked: set[str] = set()  # hosts with a result that the guards against our own outages have passed
        self._is_narrow = selection.requested or selection.ids is not None or selection.source_id is not None
        self._noted: dict[str, set[int]] = defaultdict(set)  # by host, targets that need the search tonight
        self._hosts: set[str] | None = None  # that had lost targets before
        self._reading = asyncio.Lock()

    def note(self, result: Result) -> None:
        verdict = result.check.verdict
        self._checked.add(result.target.host)
        if verdict.repair or verdict.reason in _BAD_ADDRESS or (self._is_narrow and verdict.reason):
            self._noted[result.target.host].add(result.target_id)

    async def search(self, host: str, store_results: Callable[[], Awaitable[None]]) -> None:
        async with self._reading:
            if self._hosts is None:
                self._hosts = set() if self._is_narrow else await self._writer.read(store.hosts_with_lost_targets)
        noted = self._noted.pop(host, set())
        if self._network.stopping or host not in self._checked or not (noted or host in self._hosts):
            return
        await asyncio.shield(store_results())
        tallies = await self._writer.read(store.tallies, host)
        clock, is_requested = self._selection.clock, self._selection.requested
        runner = StrategyRunner(
            self._network, self._verifier(), self._writer, clock, host, tallies, afresh=is_requested
        )
        try:
            await self._search(host, runner, noted)
        except Deferred:
            pass
        except (StoreError, MemoryError):
            raise
        except Exception:
            log.exception("A bug has ended the search for repairs on %s. Please report this.", host)
        await runner.save()

    async def _search(self, host: str, runner: StrategyRunner, noted: set[int]) -> None:
        now = self._selection.clock()
        if noted:
            await self._test_redirects(runner, noted)
        every = await self._writer.read(store.lost_targets, host, noted if self._is_narrow else None)
        await self._mark_look_alikes(host, every)
        await self._recheck(runner, every)
        lasting = [lost for lost in every if self._has_lasted(lost, now)]
        strategies = Strategies(self._network, self._writer, host, runner, lasting)
        await strategies.try_moves(every)
        await runner.save()  # the other strategies read the stored findings
        await strategies.run()
        await runner.save()
        if ids := [lost.id for lost in lasting if lost.is_new or len(every) == store.MOST_LOST]:
            await self._writer.write(store.note_searched, ids, now)

    async def _mark_look_alikes(self, host: str, targets: list[LostTarget]) -> None:
        known = [(lost, old) for lost in targets if (old := lost.fingerprint) and old.kind is not Kind.LAYER]
        if known:
            working = await self._writer.read(store.working_beside, host, [lost for lost, _ in known])
            marked = await asyncio.to_thread(with_look_alikes, working | {lost.target.url: old for lost, old in known})
            for lost, old in known:
                lost.fingerprint = marked.get(lost.target.url, old)

    def _has_lasted(self, lost: LostTarget, now: datetime) -> bool:
        """Most first failures pass by themselves, so they cost a host no more requests."""
        if lost.reason in _BAD_ADDRESS or lost.health in IN_TROUBLE:
            return True
        day = self._network.settings.calendar.day
        has_failed = lost.reason and lost.reason.outcome is Outcome.FAILED and lost.failing_since
        return bool(has_failed and (self._selection.requested or day(has_failed) < day(now)))

    async def _test_redirects(self, runner: StrategyRunner, ids: set[int]) -> None:
        for link in await self._writer.read(store.redirected_targets, ids):
            if (finding := link.finding) and finding.assessment == UNTESTED:
                candidate = replace(finding.candidate, voucher=Voucher.REDIRECT)
                assessment = await runner.verifier.with_made_up_name(link, candidate, UNTESTED)
                runner.keep(link, replace(finding, assessment=assessment))
        await runner.save()

    async def _recheck(self, runner: StrategyRunner, targets: list[LostTarget]) -> None:
        since = self._selection.clock() - WEEK
        due = [
            lost for lost in targets if lost.finding and (self._selection.requested or lost.finding.worked_at < since)
        ]
        for n, batch in enumerate(batches(due), 1):
            findings = await runner.verifier.recheck(batch)
            for lost in batch:
                if lost.id in findings:
                    runner.keep(lost, findings[lost.id])
                    lost.is_new |= not lost.finding
            if n % 25 == 0:
                await runner.save()
