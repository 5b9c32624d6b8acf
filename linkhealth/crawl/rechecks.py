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
from linkhealth.net.freshness import fresh_since
from linkhealth.probes.results import ProbeResult
from linkhealth.store.queue import DueTarget
from linkhealth.store.results import Result

_GATHER_SECONDS = 30  # so that a busy host's many failures of one kind cost few requests
_MOST_GATHERED = 5000
_HOSTS_OWN = (Reason.NOT_FOUND, Reason.LAYER_MISSING)  # even with a 200, as the host's own list says so


class _Kind(NamedTuple):
    host: str
    ended_at: str  # the host that the redirects led to
    reason: Reason | None
    symptom: Symptom


@dataclass
class Batch:
    """Results of one kind, which one of them stands for."""

    kind: _Kind
    ask_at: float
    targets: list[DueTarget] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


class Rechecks:
    def __init__(self, keep: Callable[[Result], None], deadline: float, *, is_on: bool) -> None:
        self.under_way: dict[str, asyncio.Task[None]] = {}  # by host
        self._keep, self._deadline, self._is_on = keep, deadline, is_on
        self._doubts: dict[int, tuple[_Kind, DueTarget]] = {}  # by target, while the guards have the result
        self._reasons: dict[int, list[Reason | None]] = {}  # by target, those that it has yet to give a second time
        self._batches: dict[str, dict[_Kind, Batch]] = {}  # by host, the oldest first
        self._confirmed: set[NoResponse] = set()  # a dead host's other links share such a ping

    @property
    def hosts_held(self) -> set[str]:
        return {*self._batches, *self.under_way}

    def must_wait(self, host: str) -> bool:
        return self._is_full(host) and not fresh_since.get()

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
        first = Batch(kind, now + min(_GATHER_SECONDS, (self._deadline - now) / 4))
        batch = self._batches.setdefault(kind.host, {}).setdefault(kind, first)
        batch.targets.append(due)
        batch.results.append(result)

    def start(self, busy: Collection[str], room: int, begin: Callable[[Batch], asyncio.Task[None]]) -> None:
        """Begin each host's oldest batch. A `busy` host may yet add to it. There is `room` for so many other hosts."""
        self.under_way = {host: task for host, task in self.under_way.items() if not task.done()}
        room -= sum(host not in busy for host in self.under_way)
        for host in self._batches.keys() - self.under_way.keys():
            batch = next(iter(self._batches[host].values()))
            room -= host not in busy
            if (batch.ask_at <= time.monotonic() or self._is_full(host)) if host in busy else room >= 0:
                del self._batches[host][batch.kind]
                if not self._batches[host]:
                    del self._batches[host]
                self.under_way[host] = begin(batch)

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
            self._batches.pop(host, None)
            if host in self.under_way:
                self.under_way[host].cancel()

    def _accept(self, result: Result) -> None:
        self._reasons.pop(result.target_id, None)
        self._keep(result)

    def _is_full(self, host: str) -> bool:
        return sum(len(batch.results) for batch in self._batches.get(host, {}).values()) >= _MOST_GATHERED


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
    return _Kind(due.target.host, ended_at, verdict.reason, symptom)
