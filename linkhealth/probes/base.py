"""What a probe is.

To add a probe, create a `Probe` at the top level of a new module in this package. Another package names such a module
in the entry point group `linkhealth.probes`. Probes are chosen when a link is checked, so a new one changes no stored
target, and takes over the history of the links that it matches.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass

from linkhealth.domain.messages import Notes
from linkhealth.domain.targets import Target
from linkhealth.net.visit import Visit
from linkhealth.probes.results import ProbeInput, ProbeResult, conclude

# Priorities. A probe for a platform keeps the default of 0, and so is tried before all of these.
PROTOCOL, URL_PATTERN, PLAIN_PAGE, PLAIN_DOWNLOAD = -10, -20, -30, -40

Job = Sequence[ProbeInput]  # targets that can share requests
Results = AsyncIterator[tuple[int, ProbeResult]]  # each result with the index of its target in the job


@dataclass(frozen=True)
class Probe:
    # Whether to try this probe on a target. It is called for every link, so it must be quick.
    takes: Callable[[Target], bool]
    # Judges a job. A target that gets no result, as when a platform's API is absent, goes to the next probe.
    check: Callable[[Visit, Job], Results]
    # Targets of one host with equal keys form one job. A target whose key is None is a job by itself.
    job_key: Callable[[Target], Hashable] = lambda target: target.job
    max_job_size: int = 100  # applies to the jobs that `job_key` gathers, not to the layers of one service
    priority: int = 0  # the highest is tried first


class NotApplicable(Exception):
    """Raised by a `one_by_one` check to leave its target to the next probe."""


def one_by_one(check: Callable[[Visit, Target], Awaitable[Notes]]) -> Callable[[Visit, Job], Results]:
    """Adapt a check of one target, which returns notes if the target works and raises a CheckError if not."""

    async def check_job(visit: Visit, job: Job) -> Results:
        for index, probe_input in enumerate(job):
            branch = visit.branch()
            try:
                yield index, await conclude(branch, check(branch, probe_input.target))
            except NotApplicable:
                continue

    return check_job
