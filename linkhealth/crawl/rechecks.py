"""Keeps a short outage of our own from counting against links.

The guards pass a result once our network is seen to work, which does not show that it worked at the time. So a result
that changes a link, and that our network could have caused, waits for one check of its kind to be made again.
"""

import asyncio
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from linkhealth.crawl.symptoms import Symptom, is_evidence, symptom_of
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import host_of
from linkhealth.net.errors import NoResponse
from linkhealth.probes.results import ProbeResult
from linkhealth.store.queue import DueTarget
from linkhealth.store.results import Result

_GATHER_SECONDS = 30  # so that a busy host's many failures of one kind cost few requests
_MOST_GATHERED = 5000
_HOSTS_OWN = (Reason.NOT_FOUND, Reason.LAYER_MISSING)  # even with a 200, as the host's own list says so


class _Kind(NamedTuple):
    ended_at: str  # the host that the redirects led to
    reason: Reason | None
    symptom: Symptom


@dataclass
class Batch:
    """Results of one kind, which one of them stands for."""

    kind: _Kind
    targets: list[DueTarget] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


@dataclass
class _Gathered:
    """One host's batches, which are checked again together."""

    ask_at: float
    batches: dict[_Kind, Batch] = field(default_factory=dict)
    count: int = 0  # of results


class Rechecks:
    def __init__(self, keep: Callable[[Result], None], deadline: float, *, is_on: bool) -> None:
        self.under_way: dict[asyncio.Task[None], str] = {}  # each with its host
        self._keep, self._deadline, self._is_on = keep, deadline, is_on
        self._doubts: dict[int, tuple[_Kind, DueTarget]] = {}  # by target, while the guards have the result
        self._reasons: dict[int, list[Reason | None]] = {}  # by target, those that it has yet to give a second time
        self._gathered: dict[str, _Gathered] = {}  # by host
        self._confirmed: set[NoResponse] = set()  # a dead host's other links share such a ping

    @property
    def hosts_held(self) -> set[str]:
        return {*self._gathered, *self.under_way.values()}

    def is_full(self, host: str) -> bool:
        return host in self._gathered and self._gathered[host].count >= _MOST_GATHERED

    def note(self, due: DueTarget, result: ProbeResult) -> None:
        """Call this with each check's result, before the guards have it."""
        reason = result.verdict.reason
        is_known = reason in (due.reason, *self._reasons.get(due.id, ())) or result.no_response in self._confirmed
        if self._is_on and not is_known and (kind := _kind(due, result)):
            self._doubts[due.id] = kind, due
            self._reasons.setdefault(due.id, []).append(reason)

    def add(self, result: Result) -> None:
        """Take a result that the guards have passed."""
        if result.target_id not in self._doubts:
            self._accept(result)
            return
        (kind, due), now = self._doubts.pop(result.target_id), time.monotonic()
        host, seconds = due.target.host, min(_GATHER_SECONDS, (self._deadline - now) / 4)
        gathered = self._gathered.setdefault(host, _Gathered(now + seconds))
        batch = gathered.batches.setdefault(kind, Batch(kind))
        batch.targets.append(due)
        batch.results.append(result)
        gathered.count += 1
        if due.requested or self.is_full(host):
            gathered.ask_at = now

    def start(
        self, working: Collection[str], most_hosts: int, begin: Callable[[str, list[Batch]], asyncio.Task[None]]
    ) -> None:
        """Begin each host's batches: at once if the host is idle, as it will then add no more to them."""
        busy = {*working, *self.under_way.values()}
        for host, gathered in list(self._gathered.items()):
            if gathered.ask_at <= time.monotonic() if host in busy else len(busy) < most_hosts:
                busy.add(host)
                task = begin(host, list(self._gathered.pop(host).batches.values()))
                self.under_way[task] = host
                task.add_done_callback(self.under_way.pop)

    def settle(self, batch: Batch, due: DueTarget, again: ProbeResult | None) -> bool:
        """Keep the batch if its target has fared the same again, or may not be asked. Returns whether it is kept."""
        if again and _kind(due, again) != batch.kind:
            return False
        if again and again.no_response:
            self._confirmed.add(again.no_response)
        for result in batch.results:
            self._accept(result)
        return True

    def drop(self, hosts: Collection[str]) -> None:
        """Leave these hosts' links due."""
        for host in hosts:
            self._gathered.pop(host, None)
        for task, host in self.under_way.items():
            if host in hosts:
                task.cancel()

    def _accept(self, result: Result) -> None:
        self._reasons.pop(result.target_id, None)
        self._keep(result)


def _kind(due: DueTarget, result: ProbeResult) -> _Kind | None:
    """None if our network cannot have caused the result, or if the host asks for patience, which changes no link."""
    verdict = result.verdict
    if not is_evidence(result) or verdict.outcome is Outcome.UNDETERMINED or verdict.reason in _HOSTS_OWN:
        return None
    if not (symptom := symptom_of(result, due.target.expectation)):
        return None
    if due.job:  # each layer's error has words of its own, and each check again would fetch the capabilities
        symptom = symptom[0], str(verdict.evidence.status)
    ended_at = result.no_response.host if result.no_response else host_of(verdict.evidence.exchanges[-1].url)
    return _Kind(ended_at, verdict.reason, symptom)
