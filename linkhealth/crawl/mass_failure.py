"""Notices when most of the hosts that worked at their last visit now fail in one way, which makes the fault ours.

Some hosts may still answer then, such as those inside our network, and a web filter answers for all of them.
"""

import asyncio
import random
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from linkhealth.crawl.domains import registered_domain
from linkhealth.domain.enums import Expectation, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import host_of
from linkhealth.net.errors import Deferred
from linkhealth.net.network import Network
from linkhealth.probes.pages import probe_root
from linkhealth.probes.results import ProbeResult
from linkhealth.probes.soft_404 import PAGE
from linkhealth.store.results import Result

FAILING_DOMAINS_FOR_OUTAGE = 5
_WORKING_DOMAINS_FOR_ALL_CLEAR = 50
_MOST_HELD = 10_000
_FULL_WAIT_SECONDS = 90  # for slow hosts to show how they fare, once no more results can be held
_DOUBT_SECONDS = 10
_WITNESS_SECONDS = 15
_WORD = re.compile(r"(?<!\S)[^\W\d]+(?=[.,:;!]?(?:\s|$))")  # not the URL or the number that a notice may quote
_WORDS_COMPARED = 10

Symptom = tuple[str, str]  # what every request meets, in words for the operator; and what tells one page from another


class MassFailureGuard:
    """Holds the results of hosts that have shown no sign of life, for as long as they could be such a majority."""

    def __init__(
        self,
        network: Network,
        worked: Collection[str],
        witnesses: Callable[[], Awaitable[list[str]]],
        keep: Callable[[Result, ProbeResult], None],
    ) -> None:
        """`worked` are the hosts of this crawl, other than our own, that worked at their last visit.

        `witnesses` gives origins of such hosts, whether they are due or not.
        """
        self.problem: str | None = None
        self._network, self._witnesses, self._keep = network, witnesses, keep
        enough = len(worked) >= FAILING_DOMAINS_FOR_OUTAGE
        self._domains = {host: registered_domain(host) for host in worked} if enough else {}
        self._unheard = set(self._domains.values())
        self._total = len(self._unheard)
        self._working: set[str] = set()  # domains
        self._failing: dict[Symptom, set[str]] = defaultdict(set)  # domains
        self._alive: set[str] = set()  # hosts
        self._statuses: dict[str, int] = {}
        self._held: dict[str, list[tuple[Result, ProbeResult]]] = defaultdict(list)
        self._held_count = 0
        self._full_since: float | None = None
        self._is_clear = self._total < FAILING_DOMAINS_FOR_OUTAGE

    @property
    def hosts_held(self) -> Collection[str]:
        return self._held.keys()

    def must_wait(self, host: str) -> bool:
        return self._full_since is not None and host in self._held

    async def is_credible(self, host: str) -> bool:
        """Whether the host's failures seem to be its own. If they are held, other hosts get a moment to be heard."""
        for _ in range(_DOUBT_SECONDS * 10):
            if host not in self._held or not self._unheard:
                break
            await asyncio.sleep(0.1)
        looks_like_outage = host in self._held and _is_outage(self._most_failing()[0], self._total - len(self._unheard))
        return not (self.problem or looks_like_outage)

    def responded(self, host: str, status: int) -> None:
        """A host that gives different statuses does not meet every request in one way."""
        if not self._is_clear and self._statuses.setdefault(host, status) != status:
            self.is_alive(host)

    def is_alive(self, host: str) -> None:
        if self._is_clear or host in self._alive:
            return
        self._alive.add(host)
        self._release(host)
        if domain := self._domains.get(host):
            self._unheard.discard(domain)
            self._working.add(domain)

    def add(self, result: Result, probe_result: ProbeResult) -> None:
        host = result.target.host
        is_moot = self._is_clear or host in self._alive
        if is_moot or not (symptom := _symptom(probe_result, result.target.expectation)):
            if result.check.verdict.evidence.status:
                self.is_alive(host)
            self._keep(result, probe_result)
        elif not self.problem:
            self._held[host].append((result, probe_result))
            self._held_count += 1
            if self._held_count >= _MOST_HELD:
                self._full_since = self._full_since or time.monotonic()
            if domain := self._domains.get(host):
                self._unheard.discard(domain)
                self._failing[symptom].add(domain)

    async def settle(self, *, final: bool) -> None:
        """Pass on what is held once no majority is possible. If `final`, go by the hosts that have been heard."""
        if self._is_clear or self.problem:
            return
        failing, symptom = self._most_failing()
        is_possible = _is_outage(failing + len(self._unheard), self._total)
        self._is_clear = not is_possible or len(self._working) >= _WORKING_DOMAINS_FOR_ALL_CLEAR
        if self._full_since:
            final |= not self._unheard or time.monotonic() > self._full_since + _FULL_WAIT_SECONDS
        if not (self._is_clear or final):
            return
        heard = self._total - len(self._unheard)
        if not self._is_clear and self._held and failing * 2 > heard:
            most = min(2 * max(failing, FAILING_DOMAINS_FOR_OUTAGE), _WORKING_DOMAINS_FOR_ALL_CLEAR)
            alike = await self._ask_witnesses(symptom, most)
            failing, heard = failing + sum(alike), heard + len(alike)
            self._is_clear = failing * 2 <= heard or alike.count(False) >= _WORKING_DOMAINS_FOR_ALL_CLEAR
        if not self._is_clear and _is_outage(failing, heard):
            self.problem = (
                f"our own network seems to be at fault, as {failing:,} of {heard:,} unrelated hosts that worked "
                f"now {symptom[0]} (if it is not, use: linkhealth crawl --network-is-fine)"
            )
            self._held.clear()
        for host in list(self._held):
            self._release(host)
        self._full_since = None

    async def _ask_witnesses(self, symptom: Symptom, most: int) -> list[bool]:
        """Whether each of some other domains has the symptom, as the few that this crawl heard may be unlike them."""
        heard, origins = set(self._domains.values()) - self._unheard, await self._witnesses()
        random.shuffle(origins)
        by_domain = {registered_domain(host_of(origin)): origin for origin in origins}
        alike: list[bool] = []

        async def ask(origin: str) -> None:
            with suppress(Deferred, TimeoutError):
                async with asyncio.timeout(_WITNESS_SECONDS):
                    result = await probe_root(self._network, origin, PAGE)
                if (found := _symptom(result, Expectation.PAGE)) or result.verdict.evidence.status:
                    alike.append(found == symptom)

        await asyncio.gather(*map(ask, [origin for domain, origin in by_domain.items() if domain not in heard][:most]))
        return alike

    def _most_failing(self) -> tuple[int, Symptom]:
        counts = ((len(domains - self._working), symptom) for symptom, domains in self._failing.items())
        return max(counts, default=(0, ("", "")))

    def _release(self, host: str) -> None:
        for held in self._held.pop(host, ()):
            self._held_count -= 1
            self._keep(*held)


def _is_outage(failing: int, of: int) -> bool:
    return failing >= FAILING_DOMAINS_FOR_OUTAGE and failing * 2 > of


def _symptom(probe_result: ProbeResult, expectation: Expectation) -> Symptom | None:
    """How the result would look alike on every host if our network had caused it; None if it cannot have."""
    verdict = probe_result.verdict
    if probe_result.no_response:
        return "have no name" if verdict.reason is Reason.DNS else "give no answer", ""
    if verdict.reason in (Reason.TLS, Reason.TLS_CHAIN):
        return "have certificates that we cannot trust", ""
    is_data = verdict.outcome is Outcome.OK and expectation is not Expectation.PAGE and not verdict.notes
    if is_data or verdict.reason is Reason.NOT_FOUND or not verdict.evidence.status:
        return None
    words = _WORD.findall(verdict.evidence.excerpt)[:_WORDS_COMPARED]
    return "answer with one same page", " ".join([str(verdict.evidence.status), *words])
