"""What is asked of a probe, and how its end becomes a verdict."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from linkhealth.detect import phrases
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Evidence, Verdict
from linkhealth.net.errors import CheckError, NoResponse
from linkhealth.net.messages import Answer
from linkhealth.net.visit import Visit

SAMPLES_PER_RUN = 20  # of one service's listed layers
ONLY_LISTED = "The layer is listed; its data was not tried this time."
_NEVER = datetime.min.replace(tzinfo=UTC)

Notes = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ProbeInput:
    """A target, with the little of its history that changes how it is probed."""

    target: Target
    sampled_at: datetime | None = None
    layer_in_error: bool = False
    layer_was_found: bool = False
    last_reason: Reason | None = None


class ProbeResult(NamedTuple):
    verdict: Verdict
    no_response: NoResponse | None = None  # if it rests on a request that got no answer

    def amended(self, **changes: Any) -> "ProbeResult":
        """With these changes to its verdict."""
        return self._replace(verdict=replace(self.verdict, **changes))


def longest_untried_first(job: Sequence[ProbeInput]) -> list[int]:
    return sorted(range(len(job)), key=lambda index: job[index].sampled_at or _NEVER)


async def conclude(visit: Visit, probe: Awaitable[Notes]) -> ProbeResult:
    try:
        notes = await probe
    except CheckError as check_error:
        if check_error.reason is Reason.THROTTLED and visit.answer and not visit.answer.reason:  # only its body said so
            visit.network.rate_limiter(visit.answer.address.host).slow_down()
        return error_result(check_error, visit.evidence())
    return ok_result(notes + (visit.answer.notes if visit.answer else ()), visit.evidence())


def ok_result(notes: Notes, evidence: Evidence, *, sampled: bool = False, repair: Repair | None = None) -> ProbeResult:
    return ProbeResult(Verdict(Outcome.OK, None, "", notes, evidence, sampled, repair))


def error_result(check_error: CheckError, evidence: Evidence, *, sampled: bool = False) -> ProbeResult:
    return ProbeResult(
        Verdict(check_error.outcome, check_error.reason, check_error.detail, (), evidence, sampled),
        check_error.no_response,
    )


def insist_on_success(answer: Answer) -> Answer:
    if answer.reason:
        raise CheckError(answer.reason)
    return answer


def complaint(message: str, otherwise: Reason) -> CheckError:
    """An error document is a failure, unless it asks for a login or tells of a bad moment."""
    if phrases.WANTS_LOGIN.found_in(message) and not phrases.DATA_IS_LOST.found_in(message):
        return CheckError(Reason.NEEDS_LOGIN, message)
    if otherwise is Reason.THROTTLED or phrases.TOO_FAST.found_in(message):
        return CheckError(Reason.THROTTLED, message)
    return CheckError(Reason.UNAVAILABLE if phrases.BAD_MOMENT.found_in(message) else otherwise, message)
