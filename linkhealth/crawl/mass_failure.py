"""Notices when most of the hosts that worked at their last visit now fail in one way, which makes the fault ours.

Some hosts may still answer then, such as those inside our network, and a web filter answers for all of them. The fault
may begin at any time, so only what is heard after a result can clear it.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import cache, lru_cache

from linkhealth.crawl.domains import registered_domain
from linkhealth.crawl.signs import FEWEST_DOMAINS, MOST_DOMAINS, Sign, Signs
from linkhealth.crawl.symptoms import (
    SILENCE,
    SINKHOLE,
    STATUSES_OF_LIFE,
    Symptom,
    is_evidence,
    names_web_filter,
    symptom_of,
    symptom_of_robots,
)
from linkhealth.domain.enums import Outcome
from linkhealth.domain.urls import host_of
from linkhealth.domain.verdicts import Exchange
from linkhealth.net.errors import CheckError, Deferred, HostPaused
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.results import ProbeResult
from linkhealth.probes.served import probe_url
from linkhealth.store.results import Result

FAILING_DOMAINS_FOR_OUTAGE = 5
_MOST_HELD = 10_000
_MOST_WITNESSES = 12
_HOLD_SECONDS = 90  # for slow hosts to show how they fare
_DOUBT_SECONDS = 10  # the same, while a host's work waits for the decision
_WITNESS_SECONDS = 15
_WITNESS = RequestOptions(limit=FIRST_BYTES, robots_policy=RobotsPolicy.NONE)


@dataclass
class _Held:
    since: float  # what is heard from then on can clear the results
    decide_at: float
    last_asked: float = 0  # when the latest result's request began
    results: list[tuple[Result, ProbeResult]] = field(default_factory=list)


class MassFailureGuard:
    """Holds each result that our network may have caused, until its host or enough others are seen to work."""

    def __init__(
        self,
        network: Network,
        worked: Collection[str],
        due: Collection[str],
        origins: Callable[[], Awaitable[list[str]]],
        keep: Callable[[Result, ProbeResult], None],
        deadline: float,
    ) -> None:
        """`worked` are the hosts that worked at their last visit, and `origins` gives some that have answered."""
        self.problem: str | None = None
        self._network, self._origins, self._keep, self._deadline = network, origins, keep, deadline
        self._is_own = lru_cache(10_000)(network.settings.is_own_host)
        # While no hosts are known to work, as on a first crawl, those that are due stand in until one shows life.
        self._is_new = len(worked) < FEWEST_DOMAINS
        self._worked, self._stand_ins = set(worked), set(due if self._is_new else ())
        self._unheard = {domain for host in due if self._should_work(host) and (domain := self._domain(host))}
        self._is_on = not self._is_new or len(self._unheard) >= FAILING_DOMAINS_FOR_OUTAGE
        self._signs = Signs()
        self._first_asked: dict[str, float] = {}  # by host, while it gives no answer
        self._alive: set[str] = set()  # hosts that our network is known to have reached
        self._cleared_at: dict[tuple[str, Symptom], float] = {}  # by host and symptom, when it was last cleared
        self._pages_at: dict[str, Symptom] = {}  # by host, what held results that were redirected to it met there
        self._held: dict[str, dict[Symptom, _Held]] = {}  # by host
        self._held_count = 0

    @property
    def hosts_held(self) -> Collection[str]:
        return self._held.keys()

    def must_wait(self, host: str) -> bool:
        return self._held_count >= _MOST_HELD and host in self._held

    async def is_credible(self, host: str) -> bool:
        """Whether the host's failures are its own. If a new kind is held, this waits for the decision on it."""
        for symptom, held in list(self._held.get(host, {}).items()):
            if (host, symptom) in self._cleared_at:
                continue
            held.decide_at = min(held.decide_at, time.monotonic() + (_DOUBT_SECONDS if self._unheard else 0))
            while symptom in self._held.get(host, ()) and not self._network.stopping:
                await asyncio.sleep(0.05)
        return not (self.problem or self._network.stopping)

    async def is_hosts_own(self, host: str, symptom: Symptom) -> bool:
        """For a request that is no link's check, and so cannot be held. Other hosts are asked at once."""
        since, its = time.monotonic(), registered_domain(host)
        others = [origin for origin in await self._origins() if self._domain(host_of(origin)) not in (None, its)]
        others.sort(key=lambda origin: (host_of(origin) not in self._worked, random.random()))
        await asyncio.gather(*map(self._ask, others[:FEWEST_DOMAINS]))
        heard = [sign.symptom for domain, sign in self._signs.latest.items() if sign.at > since and domain != its]
        return heard.count(symptom) * 2 < len(heard) if heard else bool(symptom[1])  # silence needs a witness

    def exchanged(self, host: str, exchange: Exchange) -> None:
        if exchange.status in STATUSES_OF_LIFE:
            self.is_alive(host, exchange.begun)
        elif exchange.status:  # a fault may begin after this answer
            self._first_asked.pop(host, None)
        elif self._is_on and host not in self._alive:
            self._first_asked.setdefault(host, exchange.begun)

    def is_alive(self, host: str, asked: float | None = None) -> None:
        if self._is_on:
            self._hear(host, None, True, asked)

    def add(self, result: Result, probe_result: ProbeResult, was_ok: bool) -> None:
        """`was_ok` says that no fault is known of the target, so that an ok would be no news."""
        host, verdict = result.target.host, probe_result.verdict
        if not (self._is_on and is_evidence(probe_result)):
            self._keep(result, probe_result)
            return
        symptom, is_ok = symptom_of(probe_result, result.target.expectation), verdict.outcome is Outcome.OK
        if self._is_new and (probe_result.no_response or symptom == SINKHOLE):  # the hosts may never have been public
            self._keep(result, probe_result)
            return
        last = verdict.evidence.exchanges[-1] if verdict.evidence.status else None
        cleared_at = symptom and self._cleared_at.get((host, symptom))
        if not cleared_at:
            self._hear(host, symptom, is_ok, last.begun if last else None)
            if not symptom or (is_ok and self._signs.alike[symptom] <= 1):
                self._worked.add(host)  # so that a new host shows a fault that begins later in this crawl
        # A web filter that has begun since may refuse just as the host did, so a later refusal is held again.
        is_their_own = cleared_at and (is_ok or not last or last.begun < cleared_at)
        is_routine = was_ok and is_ok and host in self._alive and self._signs.alike[symptom] <= 1
        if not symptom or is_routine or (is_their_own and not self.problem):
            self._keep(result, probe_result)
        elif not self.problem:
            now = time.monotonic()
            seconds = min(_HOLD_SECONDS, (self._deadline - now) / 2)  # no witness can be asked after the crawl's end
            first = _Held(self._first_asked.get(host, now), now + seconds)
            held = self._held.setdefault(host, {}).setdefault(symptom, first)
            held.results.append((result, probe_result))
            if last:
                held.last_asked = max(held.last_asked, last.begun)
                if host_of(last.url) != host:
                    self._pages_at[host_of(last.url)] = symptom
            self._held_count += 1

    async def settle(self, *, final: bool) -> None:
        """Pass on what has been cleared. Decide on the rest if `final`, or if it has waited long enough."""
        self._release_cleared(len(self._unheard))
        if not self._held:
            return
        doubts = [(host, symptom, held) for host, of_host in self._held.items() for symptom, held in of_host.items()]
        is_pressing = self._held_count >= _MOST_HELD or self._failing()[0] >= FAILING_DOMAINS_FOR_OUTAGE
        is_late = any(held.decide_at <= time.monotonic() for _, _, held in doubts)
        if not (final or is_late or (is_pressing and not self._unheard)):
            return
        since = max(held.since for _, _, held in doubts)
        for origins in await self._witnesses(since):
            self._release_cleared()
            if origins and any(symptom in self._held.get(host, ()) for host, symptom, _ in doubts):
                if self._network.stopping:  # so the results stay due
                    return
                await asyncio.gather(*map(self._ask, origins))
        self._release_cleared()
        self.problem = self._outage(since) if self._held else None
        if self.problem:
            self._held.clear()
        for host, symptom, _ in doubts:
            self._release(host, symptom)

    def _domain(self, host: str) -> str | None:
        """None for a host that is no evidence about our network."""
        return None if self._is_own(host) else registered_domain(host)

    def _should_work(self, host: str) -> bool:
        return host in self._worked or host in self._stand_ins

    def _hear(self, host: str, symptom: Symptom | None, is_ok: bool, asked: float | None = None) -> None:
        sign = Sign(symptom, is_ok, asked or time.monotonic())
        if (self._should_work(host) or is_ok or not symptom) and (domain := self._domain(host)):
            if self._is_new and not symptom:  # the failures of hosts that only stood in now say nothing
                self._is_new, self._stand_ins, self._unheard, self._signs = False, set(), set(), Signs()
            self._unheard.discard(domain)
            self._signs.note(domain, sign)
        if not symptom:
            self._alive.add(host)
            self._first_asked.pop(host, None)
        if host in self._held and self._signs.works(sign):
            for other, held in list(self._held[host].items()):
                if other != symptom and sign.at >= held.last_asked:
                    self._release(host, other)

    def _release_cleared(self, unheard: int = 0) -> None:
        """Release the results after which more domains have worked than have, or may yet have, their symptom."""
        signs, working = self._signs, self._signs.working() if self._held else []
        cleared_until = cache(lambda symptom: signs.cleared_until(symptom, unheard, working))
        for host, of_host in list(self._held.items()):
            for symptom in [symptom for symptom, held in of_host.items() if held.since < cleared_until(symptom)]:
                self._release(host, symptom)

    def _release(self, host: str, symptom: Symptom) -> None:
        if held := self._held.get(host, {}).pop(symptom, None):
            if not self._held[host]:
                del self._held[host]
            self._cleared_at[host, symptom] = time.monotonic()
            self._first_asked.pop(host, None)
            self._alive.add(host)
            self._signs.forget_failure(registered_domain(host), symptom)  # or a night's deaths would add up
            self._held_count -= len(held.results)
            for result in held.results:
                self._keep(*result)

    def _failing(self) -> tuple[int, Symptom]:
        """The commonest symptom of those that are held, and how many domains have it."""
        return max((self._signs.alike[symptom], symptom) for of_host in self._held.values() for symptom in of_host)

    def _outage(self, since: float) -> str | None:
        failing, symptom = self._failing()
        unlike = (sign for sign in self._signs.latest.values() if sign.symptom != symptom)
        others = [works for sign in unlike if not (works := self._signs.works(sign)) or sign.at > since]
        # A few domains often share one server and die with it, so they are enough only if their page says what it is.
        needed = FEWEST_DOMAINS if names_web_filter(symptom) and not others else FAILING_DOMAINS_FOR_OUTAGE
        if failing <= sum(others) or failing < needed:
            return None
        return (
            f"our own network seems to be at fault, as {failing:,} of {failing + len(others):,} unrelated hosts "
            f"{'' if self._is_new else 'that worked now '}{symptom[0]} "
            "(if it is not, use: linkhealth crawl --network-is-fine)"
        )

    async def _witnesses(self, since: float) -> list[list[str]]:
        """Origins to ask in turn: held ones that showed life earlier, two others, and then as many as may be needed."""
        origins = await self._origins()
        random.shuffle(origins)
        held, others, fresh = {}, {}, {domain for domain, sign in self._signs.latest.items() if sign.at > since}
        for origin in origins:
            if (host := host_of(origin)) in self._held:
                held[host] = origin
            elif self._should_work(host) and (domain := self._domain(host)) and domain not in fresh:
                others[domain] = origin
        again, rest = [held[host] for host in held.keys() & self._alive], list(others.values())
        most = max(_MOST_WITNESSES, min(2 * len(self._held), MOST_DOMAINS))
        return [again[:most], rest[:FEWEST_DOMAINS], rest[FEWEST_DOMAINS:most]]

    async def _ask(self, origin: str) -> None:
        """Ask for robots.txt, which is small and always allowed. The run's first reading of it often settles it."""
        host = host_of(origin)
        was_alive = host in self._alive
        try:
            async with asyncio.timeout(_WITNESS_SECONDS):
                await self._network.robots(ParsedUrl.parse(origin))
                if was_alive or host not in self._alive:
                    result = await probe_url(self._network, origin + "/robots.txt", _WITNESS)
                    if is_evidence(result):
                        self._hear(host, symptom_of_robots(result), result.verdict.outcome is Outcome.OK)
        except TimeoutError:
            if host not in self._alive:  # else it may only have waited for its turn
                self._hear(host, SILENCE, is_ok=False)
        except HostPaused as paused:  # a web filter's page may be too busy for us, once all hosts lead to it
            if paused.host != host and (symptom := self._pages_at.get(paused.host)):
                self._hear(host, symptom, is_ok=False)
        except (CheckError, Deferred):
            pass
