"""Samples a host that stopped an earlier crawl, so that one that never serves anything is still reported."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from linkhealth.crawl.host_queue import HostQueue
from linkhealth.domain.enums import Outcome
from linkhealth.domain.host_trouble import NIGHTS_BEFORE_SHARING, NOT_SERVED, ROOT, HostTrouble, folder_at_depth
from linkhealth.domain.messages import message
from linkhealth.net.errors import Deferred
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.probes.results import ProbeResult
from linkhealth.probes.served import probe_url
from linkhealth.store.queue import DueTarget

CheckJob = Callable[[Sequence[DueTarget]], Awaitable[list[ProbeResult]]]


class TroubledHost:
    """One night's visit to an origin in trouble."""

    def __init__(self, trouble: HostTrouble, today: int) -> None:
        self.trouble = trouble
        self._today = today
        self._depth = self._folders = 0
        self._failures: dict[str, ProbeResult] = {}  # tonight's, by folder

    async def sample(self, network: Network, host: str, queue: HostQueue, check: CheckJob) -> bool:
        """Try the root and a few links of each folder. Returns False if the root works or every folder is served."""
        trouble = self.trouble
        self._depth, samples = await queue.folder_samples(trouble.origin)
        self._folders = len(samples)
        trouble.unserved = {name: day for name, day in trouble.unserved.items() if name == ROOT or name in samples}
        # A host that asks for a pause allows one request a night, so the longest untried goes first.
        order = sorted([ROOT, *samples], key=lambda folder: trouble.unserved.get(folder, 0))
        with network.origins.sampling(trouble.origin, reuse_robots=trouble.asks_for_pauses), suppress(Deferred):
            for folder in order:
                if network.stopping or host in network.paused_hosts:
                    break
                if folder == ROOT:
                    if await self._root_works(network):
                        return False
                    continue
                for target_id in samples[folder]:
                    if host in network.paused_hosts or not (job := await queue.out_of_turn([target_id])):
                        break
                    if any(self._note(folder, result) for result in await check(job)):
                        break
            else:
                return bool(trouble.unserved.keys() - {ROOT}) or host in network.paused_hosts
        return True

    def covers(self, due: DueTarget) -> bool:
        """Whether the target is in a folder that has had no good answer, and so is not requested tonight."""
        is_here = due.target.url.startswith(self.trouble.origin + "/")
        return is_here and not due.requested and folder_at_depth(due.target.url, self._depth) in self.trouble.unserved

    @property
    def shares_outcomes(self) -> bool:
        return bool(self._failures) and self.trouble.is_conclusive(self._folders)

    @property
    def root_has_failed(self) -> bool:
        return ROOT in self._failures

    @property
    def needs_own_checks(self) -> bool:
        """Whether the covered targets have waited long enough, while too few folders fail for them to share."""
        return self.trouble.nights >= NIGHTS_BEFORE_SHARING and not self.trouble.is_conclusive(self._folders)

    def shared_result(self, due: DueTarget) -> ProbeResult | None:
        """The outcome that a covered target shares, or None while it is too early to say."""
        if not self.shares_outcomes:
            return None
        failure = self._failures.get(folder_at_depth(due.target.url, self._depth)) or next(
            iter(self._failures.values())
        )
        detail = message("host_serves_nothing", origin=self.trouble.origin, nights=self.trouble.nights)
        return failure.amended(detail=detail, sampled=False, layer_found=False, repair=None)

    async def _root_works(self, network: Network) -> bool:
        result = await probe_url(network, self.trouble.origin + "/", RequestOptions(limit=FIRST_BYTES))
        if result.verdict.reason in NOT_SERVED:
            self._failures[ROOT] = result
        works = result.verdict.outcome is Outcome.OK  # a root that is missing or barred leaves it to the folders
        self.trouble.note(ROOT, works, self._today)
        return works

    def _note(self, folder: str, result: ProbeResult) -> bool:
        """Returns whether the result is a good answer, which even a 404 is."""
        is_served = result.verdict.reason not in NOT_SERVED
        self.trouble.note(folder, is_served, self._today)
        if is_served:
            self._failures.pop(folder, None)
        else:
            self._failures[folder] = result
        return is_served
