"""What one check says of its host and of its service, as against its link."""

from linkhealth.domain.causes import CauseKind, cause_of
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Verdict

_HOST_FAULTS = (CauseKind.HOST, CauseKind.SERVER, CauseKind.CERTIFICATE)


def host_and_service_worked(target: Target, verdict: Verdict) -> tuple[bool | None, bool | None]:
    """None means that the check does not tell.

    Failed links are checked more often than working ones, so one lost file or layer must not count as an outage.
    """
    if verdict.outcome is Outcome.OK or verdict.reason is Reason.LAYER_MISSING:
        return True, True
    if verdict.outcome is Outcome.UNVERIFIABLE or verdict.reason is None:
        return None, None
    kind = cause_of(target, verdict.reason).kind
    if kind in _HOST_FAULTS:
        return False, False
    return None, False if kind is CauseKind.SERVICE else None
