"""What one check says of its host and of its service, as against its link."""

from linkhealth.domain.causes import CauseKind, cause_of
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import WITHOUT_ANSWER, Reason
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Verdict

_HOST_FAULTS = WITHOUT_ANSWER | {Reason.SERVER_ERROR, Reason.UNAVAILABLE, Reason.TLS}


def host_and_service_worked(target: Target, verdict: Verdict) -> tuple[bool | None, bool | None]:
    """None means that the check does not tell.

    Failed links are checked more often than working ones, so one lost file or layer must not count as an outage.
    """
    if verdict.outcome is Outcome.OK or verdict.reason is Reason.LAYER_MISSING:
        return True, True
    if verdict.outcome is Outcome.UNVERIFIABLE or verdict.reason is None:
        return None, None
    if verdict.reason in _HOST_FAULTS:
        return False, False
    return None, False if cause_of(target, verdict.reason).kind is CauseKind.SERVICE else None
