"""The ways of finding candidates for one host's lost links, cheapest first."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from linkhealth.crawl import repair_clues
from linkhealth.crawl.repair_clues import Clues
from linkhealth.crawl.repair_runner import FEW, MANY, SEVERAL, StrategyRunner
from linkhealth.crawl.repair_verifier import AT_ONCE, jobs_of
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.detect.formats import promised_extension
from linkhealth.domain.enums import Expectation, Protocol
from linkhealth.domain.fingerprints import Kind
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind, repair_between, respellings
from linkhealth.domain.rewrites import Rewrite, learn, origin_of, prefix_rewrite
from linkhealth.domain.urls import host_of, path_of
from linkhealth.domain.verification import Candidate, Voucher, is_other_edition
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.visit import Visit
from linkhealth.store import repair_search as store
from linkhealth.store.moves import standing_moves
from linkhealth.store.repair_search import LostTarget

_MOST_REWRITES = 12  # learnt ones that are tried in one search
_MOST_CONSIDERED = 100  # each is matched against every lost link
_MOST_EXAMPLES = 100
_BAD_LAYER = (Reason.LAYER_MISSING, Reason.LAYER_ERROR)
# The host answers, and has no such thing.
_GONE = (Reason.NOT_FOUND, Reason.SOFT_404, Reason.WRONG_CONTENT, Reason.WITHDRAWN_ACCESS, Reason.CLIENT_ERROR)


class Strategies:
    def __init__(
        self, network: Network, writer: CrawlWriter, host: str, runner: StrategyRunner, lost: list[LostTarget]
    ) -> None:
        self._network, self._writer, self._host, self._runner, self._lost = network, writer, host, runner, lost
        self._rewrites_tried: set[Rewrite] = set()

    async def run(self) -> None:
        if not self._lost:
            return
        corrections = await self._writer.read(store.corrections, self._host)
        self._runner.evidence |= corrections | await self._writer.read(store.evidence_of_findings, self._host)
        if self._open():
            redirects = await self._writer.read(store.redirects, self._host)
            await self._try_learnt(redirects, corrections)
            await self._try_respellings()
            await self._try_site()
            await self._try_learnt(redirects, corrections)  # with the repairs that have just been found
            await self._try_layer_titles()
        await self._runner.withdraw_refuted(self._lost)

    def _open(self, *reasons: Reason) -> list[LostTarget]:
        return [lost for lost in self._lost if not lost.is_repaired and (not reasons or lost.reason in reasons)]

    async def try_moves(self, targets: list[LostTarget]) -> None:
        """A curator's move is tried at once, on every link that does not work, whatever the reason."""
        for move in await self._writer.read(standing_moves) if targets else ():
            repair = Repair(RepairKind.MOVE, move.old_prefix, move.new_prefix)
            candidates = [Candidate(repair, (repair.old, repair.new), Voucher.CURATOR)]
            fitting = [lost for lost in targets if lost.target.url.startswith(repair.old)]
            await self._runner.try_clues(move.strategy, dict.fromkeys(fitting, candidates), MANY)

    async def _try_learnt(self, redirects: list[tuple[str, str]], corrections: Iterable[tuple[str, str]]) -> None:
        if not self._open():
            return
        repaired = [lost for lost in self._lost if lost.is_repaired]
        found = [lost.proposed_move for lost in repaired[:: len(repaired) // _MOST_EXAMPLES + 1]]
        vouching = [*redirects, *corrections]
        witnesses = {pair for pair in vouching if not is_other_edition(*pair)}
        for rewrite, examples in (await asyncio.to_thread(learn, [*vouching, *found]))[:_MOST_CONSIDERED]:
            if len(self._rewrites_tried) >= _MOST_REWRITES:
                return
            voucher = Voucher.NEIGHBOURS if len({old for old, _ in examples & witnesses}) >= 2 else Voucher.NOBODY
            if rewrite not in self._rewrites_tried and await self._try_rewrite(rewrite, self._open(), voucher):
                self._rewrites_tried.add(rewrite)

    async def _try_rewrite(
        self, rewrite: Rewrite, targets: list[LostTarget], voucher: Voucher = Voucher.NOBODY, patience: int = SEVERAL
    ) -> bool:
        label, clues = rewrite.label, {}
        name = f"rewrite {label} {voucher.name}"
        if not self._runner.allowance(name, targets, patience):
            return False
        await asyncio.sleep(0)  # many rewrites of many links must not hold up other hosts
        for lost in targets:
            if url := rewrite.apply(lost.target.url):
                clues[lost] = [Candidate(repair_between(RepairKind.REWRITE, lost.target.url, url), label, voucher)]
        return await self._runner.try_clues(name, clues, patience) is not None

    async def _try_respellings(self) -> None:
        by_kind: dict[RepairKind, Clues] = defaultdict(lambda: defaultdict(list))
        for lost in self._open():
            for repair in respellings(lost.target.url):
                if _could_help(repair, lost):
                    by_kind[repair.kind][lost].append(Candidate(repair, (repair.old, repair.new)))
        for kind, clues in by_kind.items():  # addresses without a scheme share no host, so one says nothing of the next
            await self._runner.try_clues(kind, clues, len(clues) if kind is RepairKind.SCHEME else FEW)

    async def _try_site(self) -> None:
        """Search the sites that answer: the old one, and any to which it now redirects."""
        for origin in _commonest(origin_of(lost.target.url) for lost in self._open(*_GONE, Reason.SERVICE_ERROR)):
            here = partial(self._open_at, origin)
            elsewhere = await self._redirects_to(origin, here())
            for other in elsewhere:
                await self._try_rewrite(prefix_rewrite(origin + "/", other + "/"), here())
            await self._try_rewrite(prefix_rewrite(origin + "/", origin + "/", "lower"), here(), patience=FEW)
            plain = [lost for lost in here() if lost.target.protocol in (Protocol.HTTP, Protocol.FTP)]
            files = [lost for lost in plain if not _is_page(lost)]
            await self._runner.read_and_try(
                f"listings {origin}", files, partial(repair_clues.from_listings, self._network)
            )
            sitemaps = partial(repair_clues.from_sitemaps, self._network, [*elsewhere, origin])
            await self._runner.read_and_try(f"sitemaps {origin}", [lost for lost in plain if _is_page(lost)], sitemaps)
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
        new = [lost for lost in self._open() if lost.is_new and not _is_page(lost)]
        files = {lost.id: lost for lost in new if lost.target.expectation is Expectation.DOWNLOAD}
        having_pages = await self._writer.read(store.targets_with_pages, list(files))
        seen: dict[str, list[str]] = {}

        async def propose(lost: LostTarget) -> list[Candidate]:
            if len(seen) > AT_ONCE * FEW:
                seen.clear()
            pages = await self._writer.read(store.pages_of_records, lost.id, 2)
            return await repair_clues.from_pages(self._network, lost, pages, seen)

        await self._runner.run("pages of records", [files[each] for each in having_pages], propose, SEVERAL)

    async def _try_layer_titles(self) -> None:
        for layers in jobs_of([lost for lost in self._open(Reason.LAYER_MISSING) if lost.fingerprint]):
            name = f"layers {layers[0].target.url} {layers[0].target.protocol}"
            await self._runner.read_and_try(name, layers, partial(repair_clues.from_layer_titles, self._network))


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
