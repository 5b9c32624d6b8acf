"""Groups targets into jobs, and hands each job to the probes that take it."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.cors import CorsCheck
from linkhealth.net.credentials import HostAccount
from linkhealth.net.network import Network
from linkhealth.net.visit import Visit
from linkhealth.probes.accounts import with_account
from linkhealth.probes.base import PLAIN_PAGE, Job, Probe, Results
from linkhealth.probes.follow_ups import follow_up
from linkhealth.probes.guesses import with_other_readings
from linkhealth.probes.results import ProbeInput, ProbeResult
from linkhealth.registry import Registry

T = TypeVar("T")

PROBES = Registry(Probe, "linkhealth.probes", "linkhealth.probes")
_READ_BY_SCRIPT = (Protocol.WFS, Protocol.WMTS, Protocol.OGCAPI, Protocol.ARCGIS)


def check_job(network: Network, job: Job) -> Results:
    """Yield a result for each target. Deferred leaves the rest unchecked."""

    def check(account: HostAccount | None, job: Job) -> Results:
        return with_other_readings(partial(_run_probes, network, account), job)

    return with_account(network, check, job)


async def _run_probes(network: Network, account: HostAccount | None, job: Job) -> Results:
    """Yield each target's result from the first probe that gives one."""
    pending = dict(enumerate(job))
    for probe in PROBES:
        groups: dict[Hashable, list[int]] = {}
        for index, probe_input in pending.items():
            if probe.takes(probe_input.target):
                key = probe.job_key(probe_input.target)
                groups.setdefault(index if key is None else (key,), []).append(index)
        for indexes in groups.values():
            visit = Visit(network, account)
            if job[indexes[0]].target.protocol in _READ_BY_SCRIPT:
                visit.cors = CorsCheck(network.settings.server.public_url)
            async for position, result in probe.check(visit, [job[index] for index in indexes]):
                probe_input = pending.pop(indexes[position])
                if probe.priority <= PLAIN_PAGE:
                    result = await _behind_shell(visit, probe_input, result) or await follow_up(
                        visit, probe_input, result
                    )
                if visit.cors and not visit.cors.is_allowed and result.verdict.outcome is Outcome.OK:
                    result = result.amended(notes=(*result.verdict.notes, Notice.NO_CORS.message()))
                yield indexes[position], result
        if not pending:
            return


async def _behind_shell(visit: Visit, probe_input: ProbeInput, result: ProbeResult) -> ProbeResult | None:
    """A DOI or a short link may lead to a platform's script shell, which that platform's probe can see behind."""
    if result.verdict.reason is not Reason.NEEDS_BROWSER or len(visit.chain) < 2:
        return None
    fragment = next((url.fragment for url in reversed(visit.chain) if url.fragment), "")  # it outlives redirects
    arrived = replace(probe_input.target, url=visit.chain[-1].url + fragment)
    for probe in PROBES:
        if probe.priority >= 0 and probe.takes(arrived):
            async for _, found in probe.check(visit.branch(), [replace(probe_input, target=arrived)]):
                return found
    return None


class JobGatherer(Generic[T]):
    """Holds back items whose targets can share a request, until their job is full."""

    def __init__(self) -> None:
        self._open: dict[Hashable, list[T]] = {}

    def add(self, target: Target, item: T) -> list[T]:
        """Returns a job that is ready to be checked, or an empty list."""
        probe = next(probe for probe in PROBES if probe.takes(target))
        if (job_key := probe.job_key(target)) is None:
            return [item]
        key = probe, target.host, job_key
        job = self._open.setdefault(key, [])
        job.append(item)
        return self._open.pop(key) if len(job) >= probe.max_job_size and job_key != target.job else []

    def rest(self) -> list[list[T]]:
        """The jobs that are not full."""
        return list(self._open.values())
