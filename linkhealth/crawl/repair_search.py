"""The search for repairs, which follows a host's checks. It tries the cheapest strategies first."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from linkhealth.crawl import repair_clues
from linkhealth.crawl.repair_clues import Clues
from linkhealth.crawl.repair_strategies import FEW, WEEK, StrategyRunner
from linkhealth.crawl.repair_verifier import AT_ONCE, Verifier, batches
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.detect.formats import promised_extension
from linkhealth.domain.enums import IN_TROUBLE, OGC_PROTOCOLS, Expectation, Outcome, Protocol
from linkhealth.domain.fingerprints import Kind
from linkhealth.domain.look_alikes import with_look_alikes
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind, repair_between, respellings
from linkhealth.domain.rewrites import Rewrite, learn, origin_of, prefix_rewrite
from linkhealth.domain.urls import host_of, path_of
from linkhealth.domain.verification import UNTESTED, Candidate, Voucher, is_other_edition
from linkhealth.errors import StoreError
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.visit import Visit
from linkhealth.store import repair_search as store
from linkhealth.store.moves import standing_moves
from linkhealth.store.queue import Selection
from linkhealth.store.repair_search import LostTarget
from linkhealth.store.results import Result

_SEVERAL = 5  # misses before a strategy with some evidence behind it gives up
_MOST_REWRITES = 12  # learnt ones that are tried in one search
_MOST_CONSIDERED = 100  # each is matched against every lost link
_MOST_EXAMPLES = 100
_BAD_ADDRESS = (Reason.UNSUPPORTED_SCHEME, Reason.MALFORMED_URL)
_BAD_LAYER = (Reason.LAYER_MISSING, Reason.LAYER_ERROR)
# The host answers, and has no such thing.
_GONE = (Reason.NOT_FOUND, Reason.SOFT_404, Reason.WRONG_CONTENT, Reason.WITHDRAWN_ACCESS, Reason.CLIENT_ERROR)

log = logging.getLogger(__name__)


class RepairSearch:
    """Decides, for one crawl, which hosts are searched."""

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
            await _HostSearch(self._network, self._writer, self._selection, host, runner).run(noted, self._is_narrow)
        except Deferred:
            pass
        except (StoreError, MemoryError):
            raise
        except Exception:
            log.exception("A bug has ended the search for repairs on %s. Please report this.", host)
        await runner.save()


class _HostSearch:
    def __init__(
        self, network: Network, writer: CrawlWriter, selection: Selection, host: str, runner: StrategyRunner
    ) -> None:
        self._network, self._writer, self._host, self._runner = network, writer, host, runner
        self._now, self._is_requested = selection.clock(), selection.requested
        self._lost: list[LostTarget] = []
        self._rewrites_tried: set[Rewrite] = set()

    async def run(self, noted: set[int], only_noted: bool) -> None:
        if noted:
            await self._test_redirects(noted)
        every = await self._writer.read(store.lost_targets, self._host, noted if only_noted else None)
        if not every:
            return
        await self._mark_look_alikes(every)
        self._lost = [lost for lost in every if self._has_lasted(lost)]
        await self._recheck(every)
        await self._try_moves(every)
        if self._open():
            examples = [*await self._writer.read(store.redirects, self._host)]
            examples += await self._writer.read(store.corrections, self._host)
            await self._try_learnt(examples)
            await self._try_respellings()
            await self._try_site()
            await self._try_learnt(examples)  # with the repairs that have just been found
            await self._try_capabilities()
        await self._runner.save()
        if ids := [lost.id for lost in self._lost if lost.is_new or len(every) == store.MOST_LOST]:
            await self._writer.write(store.note_searched, ids, self._now)

    async def _mark_look_alikes(self, targets: list[LostTarget]) -> None:
        known = [(lost, old) for lost in targets if (old := lost.fingerprint) and old.kind is not Kind.LAYER]
        if known:
            working = await self._writer.read(store.working_beside, self._host, [lost for lost, _ in known])
            marked = await asyncio.to_thread(with_look_alikes, working | {lost.target.url: old for lost, old in known})
            for lost, old in known:
                lost.fingerprint = marked.get(lost.target.url, old)

    def _has_lasted(self, lost: LostTarget) -> bool:
        """Most first failures pass by themselves, so they cost a host no more requests."""
        if lost.reason in _BAD_ADDRESS or lost.health in IN_TROUBLE:
            return True
        day = self._network.settings.calendar.day
        has_failed = lost.reason and lost.reason.outcome is Outcome.FAILED and lost.failing_since
        return bool(has_failed and (self._is_requested or day(has_failed) < day(self._now)))

    def _open(self, *reasons: Reason) -> list[LostTarget]:
        return [lost for lost in self._lost if not lost.is_repaired and (not reasons or lost.reason in reasons)]

    async def _test_redirects(self, ids: set[int]) -> None:
        for link in await self._writer.read(store.redirected_targets, ids):
            if (finding := link.finding) and finding.assessment == UNTESTED:
                candidate = replace(finding.candidate, voucher=Voucher.REDIRECT)
                assessment = await self._runner.verifier.with_made_up_name(link, candidate, UNTESTED)
                self._runner.keep(link, replace(finding, assessment=assessment))
        await self._runner.save()

    async def _recheck(self, targets: list[LostTarget]) -> None:
        due = [
            lost
            for lost in targets
            if lost.finding and (self._is_requested or self._now - lost.finding.worked_at > WEEK)
        ]
        for n, batch in enumerate(batches(due), 1):
            findings = await self._runner.verifier.recheck(batch)
            for lost in batch:
                if lost.id in findings:
                    self._runner.keep(lost, findings[lost.id])
                    lost.is_new |= not lost.finding
            if n % 25 == 0:
                await self._runner.save()

    async def _try_moves(self, targets: list[LostTarget]) -> None:
        """A curator's move is tried at once, on every link that does not work, whatever the reason."""
        for move in await self._writer.read(standing_moves):
            repair = Repair(RepairKind.MOVE, move.old_prefix, move.new_prefix)
            candidates = [Candidate(repair, (repair.old, repair.new), Voucher.CURATOR)]
            fitting = [lost for lost in targets if lost.target.url.startswith(repair.old)]
            await self._try(move.strategy, dict.fromkeys(fitting, candidates), 2 * _SEVERAL)

    async def _try_learnt(self, vouching: list[tuple[str, str]]) -> None:
        if not self._open():
            return
        repaired = [(lost.target.url, lost.finding) for lost in self._lost if lost.is_repaired]
        found = [
            (url, one.candidate.repair.url(url)) for url, one in repaired[:: len(repaired) // _MOST_EXAMPLES + 1] if one
        ]
        witnesses = {pair for pair in vouching if not is_other_edition(*pair)}
        for rewrite, examples in (await asyncio.to_thread(learn, [*vouching, *found]))[:_MOST_CONSIDERED]:
            if len(self._rewrites_tried) >= _MOST_REWRITES:
                return
            is_vouched = len({old for old, _ in examples & witnesses}) >= 2
            voucher = Voucher.NEIGHBOURS if is_vouched else Voucher.NOBODY
            if rewrite not in self._rewrites_tried and await self._try_rewrite(
                rewrite, self._open(), voucher, _SEVERAL
            ):
                self._rewrites_tried.add(rewrite)

    async def _try_rewrite(self, rewrite: Rewrite, targets: list[LostTarget], voucher: Voucher, patience: int) -> bool:
        label, clues = rewrite.label, {}
        name = f"rewrite {label} {voucher.name}"
        if not self._runner.allowance(name, targets, patience):
            return False
        await asyncio.sleep(0)  # many rewrites of many links must not hold up other hosts
        for lost in targets:
            if url := rewrite.apply(lost.target.url):
                clues[lost] = [Candidate(repair_between(RepairKind.REWRITE, lost.target.url, url), label, voucher)]
        return await self._try(name, clues, patience) is not None

    async def _try_respellings(self) -> None:
        by_kind: dict[RepairKind, Clues] = defaultdict(lambda: defaultdict(list))
        for lost in self._open():
            for repair in respellings(lost.target.url):
                if _could_help(repair, lost):
                    by_kind[repair.kind][lost].append(Candidate(repair, (repair.old, repair.new)))
        for kind, clues in by_kind.items():  # addresses without a scheme share no host, so one says nothing of the next
            await self._try(kind, clues, len(clues) if kind is RepairKind.SCHEME else FEW)

    async def _try_site(self) -> None:
        """Search the sites that answer: the old one, and any to which it now redirects."""
        for origin in _commonest(origin_of(lost.target.url) for lost in self._open(*_GONE, Reason.SERVICE_ERROR)):
            here = partial(self._open_at, origin)
            elsewhere = await self._redirects_to(origin, here())
            for other in elsewhere:
                await self._try_rewrite(prefix_rewrite(origin + "/", other + "/"), here(), Voucher.NOBODY, _SEVERAL)
            await self._try_rewrite(prefix_rewrite(origin + "/", origin + "/", "lower"), here(), Voucher.NOBODY, FEW)
            plain = [lost for lost in here() if lost.target.protocol in (Protocol.HTTP, Protocol.FTP)]
            files = [lost for lost in plain if not _is_page(lost)]
            await self._read(f"listings {origin}", files, partial(repair_clues.from_listings, self._network))
            sitemaps = partial(repair_clues.from_sitemaps, self._network, [*elsewhere, origin])
            await self._read(f"sitemaps {origin}", [lost for lost in plain if _is_page(lost)], sitemaps)
        await self._try_records_pages()

    def _open_at(self, origin: str) -> list[LostTarget]:
        return [lost for lost in self._open(*_GONE, Reason.SERVICE_ERROR) if lost.target.url.startswith(origin + "/")]

    async def _redirects_to(self, origin: str, targets: list[LostTarget]) -> list[str]:
        sample = [lost.id for lost in targets[:: len(targets) // 20 + 1]]
        ends = await self._writer.read(store.final_urls, sample)
        if origin.startswith("http") and self._runner.may_read(f"root {origin}", targets):
            self._runner.note_read(f"root {origin}", False)
            visit = Visit(self._network)
            with suppress(CheckError):
                await visit.get(origin + "/", RequestOptions(limit=FIRST_BYTES), retry=False)
            ends += [str(url) for url in visit.chain[-1:]]
        return _commonest(origin_of(url) for url in ends if host_of(url) != self._host)

    async def _try_records_pages(self) -> None:
        files = [lost for lost in self._open() if lost.target.expectation is Expectation.DOWNLOAD and lost.is_new]
        files = await self._having_pages([lost for lost in files if not _is_page(lost)])
        seen: dict[str, list[str]] = {}

        async def propose(lost: LostTarget) -> list[Candidate]:
            if len(seen) > AT_ONCE * FEW:
                seen.clear()
            pages = await self._writer.read(store.pages_of_records, lost.id, 2)
            return await repair_clues.from_pages(self._network, lost, pages, seen)

        await self._runner.run("pages of records", files, propose, _SEVERAL)

    async def _having_pages(self, files: list[LostTarget]) -> list[LostTarget]:
        ids = await self._writer.read(store.targets_with_pages, [lost.id for lost in files]) if files else set()
        return [lost for lost in files if lost.id in ids]

    async def _try_capabilities(self) -> None:
        services = defaultdict(list)
        for lost in self._open(Reason.LAYER_MISSING):
            if lost.target.protocol in OGC_PROTOCOLS and lost.fingerprint:
                services[lost.target.url, lost.target.protocol].append(lost)
        for service, layers in services.items():
            await self._read(
                "layers {} {}".format(*service), layers, partial(repair_clues.from_capabilities, self._network)
            )

    async def _read(
        self, name: str, targets: list[LostTarget], read: Callable[[Sequence[LostTarget]], Awaitable[Clues]]
    ) -> None:
        if self._runner.may_read(name, targets):
            clues = await read(targets)
            self._runner.restart(name)
            verified = await self._try(name, clues, 2 * _SEVERAL)
            self._runner.note_read(name, bool(verified))

    async def _try(self, name: str, clues: Clues, patience: int) -> int | None:
        """Returns how many repairs were verified, or None if there was nothing to try."""
        is_untried = partial(self._runner.is_untried, name)
        targets = [
            lost
            for lost, found in clues.items()
            if not lost.is_repaired and any(is_untried(lost, one) for one in found)
        ]
        if not (targets and self._runner.allowance(name, targets, patience)):
            return None

        async def propose(lost: LostTarget) -> list[Candidate]:
            return clues[lost]

        return await self._runner.run(name, targets, propose, patience)


def _could_help(repair: Repair, lost: LostTarget) -> bool:
    if lost.reason in _BAD_LAYER:  # the same service, spelt otherwise, lacks it too
        return False
    if repair.kind is RepairKind.HTTPS and origin_of(lost.target.url).rpartition(":")[2].isdecimal():
        return lost.reason in (Reason.CONNECTION, Reason.CLIENT_ERROR, Reason.BAD_RESPONSE)  # else the port speaks http
    return True


def _is_page(lost: LostTarget) -> bool:
    if lost.fingerprint:
        return lost.fingerprint.kind is Kind.PAGE
    return lost.target.expectation is Expectation.PAGE and not promised_extension(path_of(lost.target.url))


def _commonest(origins: Iterable[str]) -> list[str]:
    return [origin for origin, _ in Counter(filter(None, origins)).most_common(2)]
