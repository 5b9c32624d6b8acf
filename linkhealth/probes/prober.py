"""Groups targets into jobs, and hands each job to the probes that take it."""

from collections.abc import Hashable
from functools import partial
from typing import Generic, TypeVar

from linkhealth.domain.targets import Target
from linkhealth.net.network import Network
from linkhealth.net.visit import Visit
from linkhealth.probes.base import Job, Probe, Results
from linkhealth.probes.guesses import with_other_readings
from linkhealth.registry import Registry

T = TypeVar("T")

PROBES = Registry(Probe, "linkhealth.probes", "linkhealth.probes")


def check_job(network: Network, job: Job) -> Results:
    """Yield a result for each target. Deferred leaves the rest unchecked."""
    return with_other_readings(partial(_run_probes, network), job)


async def _run_probes(network: Network, job: Job) -> Results:
    """Yield each target's result from the first probe that gives one."""
    pending = dict(enumerate(job))
    for probe in PROBES:
        groups: dict[Hashable, list[int]] = {}
        for index, probe_input in pending.items():
            if probe.takes(probe_input.target):
                key = probe.job_key(probe_input.target)
                groups.setdefault(index if key is None else (key,), []).append(index)
        for indexes in groups.values():
            async for position, result in probe.check(Visit(network), [job[index] for index in indexes]):
                del pending[indexes[position]]
                yield indexes[position], result
        if not pending:
            return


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
