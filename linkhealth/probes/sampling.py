"""Limits how many of a service's layers are asked for their data in one run."""

from datetime import UTC, datetime

from linkhealth.domain.cadence import LEAST_SAMPLES, nightly_samples
from linkhealth.domain.enums import Outcome
from linkhealth.net.errors import NoResponse
from linkhealth.probes.base import Job

_NEVER = datetime.min.replace(tzinfo=UTC)


class SampleBudget:
    def __init__(self, job: Job = ()) -> None:
        """Enough for the layers whose night it is, or for one night's share of a service that is checked whole."""
        share = nightly_samples(len(job), min((layer.cadence_days for layer in job), default=1))
        self.total = self.left = max(share, sum(layer.has_turn for layer in job))
        self._refusals = 0  # in a row

    def take(self) -> bool:
        """Spend one sample, if any is left."""
        if not self.left:
            return False
        self.left -= 1
        return True

    def record(self, outcome: Outcome, no_response: NoResponse | None) -> None:
        """Note how a sample ended. A server that struggles, or refuses them all, is spared most of the rest."""
        self._refusals = self._refusals + 1 if outcome is Outcome.UNVERIFIABLE else 0
        if no_response or outcome is Outcome.UNDETERMINED or self._refusals >= LEAST_SAMPLES:
            self.left //= 2


def least_recently_sampled(job: Job) -> list[int]:
    """The job's indexes, in the order in which its layers should be sampled."""

    def turn(index: int) -> tuple[bool, datetime, str]:
        layer = job[index].target.layer or ""
        name = layer.zfill(9) if layer.isdecimal() else layer  # ArcGIS numbers them
        return not job[index].has_turn, job[index].sampled_at or _NEVER, name

    return sorted(range(len(job)), key=turn)
