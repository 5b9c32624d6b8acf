"""A probe's input, and how its notes or its error become a verdict."""

from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from linkhealth.detect import phrases
from linkhealth.detect.object_stores import Refusal, refusal_in
from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import Notes, Text, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Evidence, Verdict
from linkhealth.net.errors import CheckError, NoResponse
from linkhealth.net.response import Response
from linkhealth.net.visit import Visit
from linkhealth.probes.lookups import Lookups


@dataclass(frozen=True, slots=True)
class ProbeInput:
    """A target, with the little of its history that changes how it is probed."""

    target: Target
    sampled_at: datetime | None = None
    layer_in_error: bool = False
    layer_was_found: bool = False
    lookups: Lookups = field(default_factory=Lookups)
    cadence_days: int = 7
    has_turn: bool = False  # it is this layer's night to be sampled
    layer_gave_data: bool = False
    may_use_account: bool = True


class ProbeResult(NamedTuple):
    verdict: Verdict
    no_response: NoResponse | None = None  # set if the verdict rests on a request that got no response

    def amended(self, **changes: Any) -> "ProbeResult":
        """A copy with these changes to its verdict."""
        return self._replace(verdict=replace(self.verdict, **changes))


async def conclude(visit: Visit, probe: Awaitable[Notes]) -> ProbeResult:
    try:
        notes = await probe
    except CheckError as error:
        if error.reason is Reason.THROTTLED and visit.response and not visit.response.reason:  # only the body said so
            visit.network.rate_limiter(visit.response.parsed_url.host).slow_down()
        return error_result(error, visit.evidence())
    return ok_result(notes + (visit.response.notes if visit.response else ()), visit.evidence())


def ok_result(notes: Notes, evidence: Evidence, *, sampled: bool = False, repair: Repair | None = None) -> ProbeResult:
    return ProbeResult(Verdict(Outcome.OK, None, "", notes, evidence, sampled, repair))


def error_result(error: CheckError, evidence: Evidence, *, sampled: bool = False) -> ProbeResult:
    error.__traceback__ = None  # its frames hold both the error and the response, until a garbage collection
    return ProbeResult(Verdict(error.outcome, error.reason, error.detail, (), evidence, sampled), error.no_response)


def require_success(response: Response) -> Response:
    """Raise the error that the status means, unless the body tells better."""
    if not response.reason:
        return response
    refusal = refusal_in(response, response.parsed_url.query)
    if refusal is Refusal.RESTRICTED:
        raise CheckError(Reason.NEEDS_LOGIN, message("store_restricted"))
    if refusal is Refusal.EXPIRED:
        raise CheckError(Reason.WITHDRAWN_ACCESS, message("signature_expired"))
    if response.reason is Reason.SERVER_ERROR and phrases.OVERLOAD.found_in(response.text):
        raise CheckError(Reason.UNAVAILABLE, message("server_overloaded"))
    raise CheckError(response.reason)


def error_from_text(detail: Text, otherwise: Reason) -> CheckError:
    """An error document is a failure, unless it asks for a login or reports a temporary problem."""
    text = phrases.without_urls(str(detail))
    if phrases.WANTS_LOGIN.found_in(text) and not phrases.DATA_IS_LOST.found_in(text):
        return CheckError(Reason.NEEDS_LOGIN, detail)
    if otherwise is Reason.THROTTLED or phrases.TOO_FAST.found_in(text):
        return CheckError(Reason.THROTTLED, detail)
    is_temporary = phrases.BAD_MOMENT.found_in(text) or phrases.OVERLOAD.found_in(text)
    return CheckError(Reason.UNAVAILABLE if is_temporary else otherwise, detail)
