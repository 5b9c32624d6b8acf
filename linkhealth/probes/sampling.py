"""Limits how many of a service's layers are asked for their data in one run."""

from datetime import UTC, datetime

from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import message
from linkhealth.net.errors import NoResponse
from linkhealth.probes.base import Job
from linkhealth.probes.results import SAMPLES_PER_RUN

ONLY_LISTED = message("layer_only_listed")
_NEVER = datetime.min.replace(tzinfo=UTC)


class SampleBudget:
    def __init__(self) -> None:
        self.total = self.left = SAMPLES_PER_RUN

    def take(self) -> bool:
        """Spend one sample, if any is left."""
        if not self.left:
            return False
        self.left -= 1
        return True

    def record(self, outcome: Outcome, no_response: NoResponse | None) -> None:
        """Note how a sample ended. A struggling server is spared most of the remaining samples."""
        if no_response or outcome is Outcome.UNDETERMINED:
            self.left //= 2


def least_recently_sampled(job: Job) -> list[int]:
    """The job's indexes, in the order in which its layers should be sampled."""

    def turn(index: int) -> tuple[datetime, str]:
        layer = job[index].target.layer or ""
        return job[index].sampled_at or _NEVER, layer.zfill(9) if layer.isdecimal() else layer  # ArcGIS numbers them

    return sorted(range(len(job)), key=turn)
