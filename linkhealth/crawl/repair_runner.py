"""Runs strategies for finding repairs on one host: on a few links first, and on the rest only if that works."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from linkhealth.crawl.repair_clues import Clues
from linkhealth.crawl.repair_verifier import AT_ONCE, Attempt, Verifier, jobs_of
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.calendar import Clock
from linkhealth.domain.enums import Outcome
from linkhealth.domain.repairs import RepairKind, is_lasting
from linkhealth.domain.urls import path_of
from linkhealth.domain.verification import REFUTED, Candidate, Voucher, refuted
from linkhealth.net.errors import Deferred
from linkhealth.net.network import Network
from linkhealth.net.request_limit import is_over_limit
from linkhealth.store.dialect import hash64
from linkhealth.store.repair_search import LostTarget, StrategyTally, save_progress
from linkhealth.store.repairs import Finding

WEEK = timedelta(days=6, hours=12)  # a night's crawl does not always start at the same time
FEW, SEVERAL, MANY = 3, 5, 10  # misses before a strategy gives up, by how much evidence is behind it
_AFTER_A_HIT = 20  # misses in a row that end a strategy which has worked tonight
_MOST_SUGGESTIONS = 200  # of one strategy in one search
_MANY_LOSSES = 10
_SAVE_EVERY = 200
_MONTH = timedelta(days=30)

Propose = Callable[[LostTarget], Awaitable[list[Candidate]]]


class StrategyRunner:
    def __init__(
        self,
        network: Network,
        verifier: Verifier,
        writer: CrawlWriter,
        clock: Clock,
        host: str,
        tallies: dict[int, StrategyTally],
        afresh: bool,
    ) -> None:
        """With `afresh`, as when someone has asked for a check, earlier failures hold nothing back."""
        self.verifier = verifier
        self.evidence: dict[tuple[str, str], str] = {}  # by old and new URL, the code of what comparing them has shown
        self._network, self._writer, self._clock, self._host = network, writer, clock, host
        self._tallies, self._afresh = tallies, afresh
        self._findings: dict[int, Finding | None] = {}
        self._misses: list[tuple[int, int]] = []
        self._changed: dict[int, StrategyTally] = {}

    def allowance(self, name: str, targets: Iterable[LostTarget], patience: int) -> int:
        """How many misses a strategy may have tonight. Once it has given up, only a new loss earns it one more."""
        tally = self._tallies.get(hash64(name))
        if not tally or self._afresh or self._clock() - tally.tried_at > _MONTH:
            return patience
        return max(patience - tally.misses, int(any(lost.is_new for lost in targets)))

    def may_read(self, name: str, targets: Sequence[LostTarget]) -> bool:
        """Whether to read a site for clues: for new losses, or else monthly.

        While the site gives no clues, new losses wait up to a week, unless they are many, as when a folder has moved.
        """
        tally = self._tallies.get(hash64(name))
        if not (targets and tally):
            return bool(targets)
        if self._afresh and self._clock() - tally.tried_at > timedelta(hours=1):
            return True
        if sum(lost.is_new for lost in targets) >= (_MANY_LOSSES if tally.misses else 1):
            return True
        then = tally.tried_at - timedelta(days=1)
        was_passed_over = any(lost.failing_since and lost.failing_since > then for lost in targets)
        return self._clock() - tally.tried_at > (WEEK if was_passed_over else _MONTH)

    def note_read(self, name: str, has_helped: bool) -> None:
        self._tally(name).misses = int(not has_helped)

    def _is_untried(self, name: str, lost: LostTarget, candidate: Candidate) -> bool:
        return self._afresh or not lost.misses or _miss_key(name, lost, candidate) not in lost.misses

    async def read_and_try(
        self, name: str, targets: list[LostTarget], read: Callable[[Sequence[LostTarget]], Awaitable[Clues]]
    ) -> None:
        if self.may_read(name, targets):
            clues = await read(targets)
            self._tally(name).misses = 0
            self.note_read(name, bool(await self.try_clues(name, clues, MANY)))

    async def try_clues(self, name: str, clues: Clues, patience: int) -> int | None:
        """Returns how many repairs were verified, or None if there was nothing to try."""
        targets = [
            lost
            for lost, found in clues.items()
            if not lost.is_repaired and any(self._is_untried(name, lost, one) for one in found)
        ]
        if not (targets and self.allowance(name, targets, patience)):
            return None

        async def propose(lost: LostTarget) -> list[Candidate]:
            return clues[lost]

        return await self.run(name, targets, propose, patience)

    async def run(self, name: str, targets: Sequence[LostTarget], propose: Propose, patience: int) -> int:
        """Returns how many repairs it has verified, for targets that had none."""
        try:
            await self._try_in_turns(name, targets, propose, patience)
        finally:
            await self.withdraw_refuted(targets)
        return sum(lost.is_repaired for lost in targets)

    async def withdraw_refuted(self, targets: Sequence[LostTarget]) -> None:
        """Any file may be the one to show that a rewrite leads to an edition, even after the others were verified."""
        repaired = [(lost, lost.finding) for lost in targets if lost.finding and lost.is_repaired]
        doubted = await asyncio.to_thread(refuted, self.evidence) if repaired else set()
        for lost, finding in repaired:
            if finding.candidate.repair.kind is not RepairKind.MOVE and lost.proposed_move in doubted:
                self.keep(lost, replace(finding, assessment=REFUTED))
                self._note_miss("", lost, finding.candidate)

    async def _try_in_turns(self, name: str, targets: Sequence[LostTarget], propose: Propose, patience: int) -> None:
        """The layers of one service count as one try."""
        left, verified, suggested = self.allowance(name, targets, patience), 0, 0
        waiting = deque(jobs_of(sorted(targets, key=_sampling_order)))
        while waiting and left > 0 and suggested < _MOST_SUGGESTIONS:
            turn = [waiting.popleft() for _ in range(min(AT_ONCE if verified else 1, len(waiting)))]
            await self._try(name, [lost for job in turn for lost in job], propose)
            tally, was_verified = self._tally(name), verified
            for job in turn:
                if found := sum(lost.is_repaired for lost in job):
                    verified, left, tally.misses = verified + found, _AFTER_A_HIT, 0
                elif any(lost.finding and lost.id in self._findings for lost in job):
                    suggested += 1
                else:
                    left, tally.misses = left - 1, tally.misses + 1
            if verified and not was_verified:  # links move together, so the hit's neighbours go next
                steps = set(turn[0][0].target.url.split("/"))
                waiting = deque(sorted(waiting, key=lambda job: -len(steps.intersection(job[0].target.url.split("/")))))
            if len(self._findings) + len(self._misses) >= _SAVE_EVERY:
                await self.save()

    async def _try(self, name: str, targets: list[LostTarget], propose: Propose) -> None:
        """Try each target's candidates in turn, until one is verified."""
        untried = {
            lost: [
                candidate
                for candidate in await propose(lost)
                if self._is_untried(name, lost, candidate) and is_lasting(candidate.repair.url(lost.target.url))
            ]
            for lost in targets
        }
        while proposals := [(lost, rest.pop(0)) for lost, rest in untried.items() if rest and not lost.is_repaired]:
            attempts = await self.verifier.attempt(proposals)
            must_stop = self._network.stopping or is_over_limit()
            for (lost, candidate), attempt in zip(proposals, attempts, strict=True):
                if attempt.is_final or not must_stop:
                    self._note(name, lost, candidate, attempt)
            if must_stop:
                raise Deferred("the run is ending, or has reached max_checks")

    def _note(self, name: str, lost: LostTarget, candidate: Candidate, attempt: Attempt) -> None:
        tally, finding = self._tally(name), attempt.finding
        if finding and (finding.assessment.is_verified or not lost.finding or candidate.voucher is not Voucher.NOBODY):
            self.keep(lost, finding)
        if finding:
            self.evidence[lost.target.url, candidate.repair.url(lost.target.url)] = finding.assessment.evidence.code
        tally.tried += 1
        tally.worked += attempt.outcome is Outcome.OK
        tally.verified += lost.is_repaired
        if attempt.is_final and not lost.is_repaired:
            self._note_miss(name, lost, candidate)

    def _note_miss(self, name: str, lost: LostTarget, candidate: Candidate) -> None:
        key = _miss_key(name, lost, candidate)
        lost.misses |= {key}
        self._misses.append((lost.id, key))

    def keep(self, lost: LostTarget, finding: Finding | None) -> None:
        lost.finding = self._findings[lost.id] = finding

    async def save(self) -> None:
        pending = self._findings, self._misses, self._changed
        self._findings, self._misses, self._changed = {}, [], {}
        if any(pending):
            await self._writer.write(save_progress, self._host, *pending, self._clock())

    def _tally(self, name: str) -> StrategyTally:
        key = hash64(name)
        tally = self._changed[key] = self._tallies.setdefault(key, StrategyTally(self._clock()))
        tally.tried_at = self._clock()
        return tally


def _sampling_order(lost: LostTarget) -> tuple[bool, bool, int]:
    """New losses first, and those that can be verified; otherwise scattered, so that no one folder decides."""
    return not lost.is_new, not (lost.fingerprint and lost.fingerprint.identifies), hash64(path_of(lost.target.url))


def _miss_key(name: str, lost: LostTarget, candidate: Candidate) -> int:
    """A candidate is worth another try once someone vouches for it, or a curator gives it again."""
    repair, move = candidate.repair, name if candidate.voucher is Voucher.CURATOR else ""
    return hash64(f"{repair.url(lost.target.url)} {repair.layer(lost.target.layer)} {candidate.voucher.name} {move}")
