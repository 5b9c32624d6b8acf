"""Whether an ok rests on a request for the thing itself, or only on its server's list of files or layers."""

from enum import StrEnum

from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import declare_messages, message
from linkhealth.domain.verdicts import Verdict

LEAST_LINKS = 20  # for each page of a listing; with fewer, reading it every night would save little

declare_messages(file_only_listed="The file is listed, and unchanged; it was not fetched this time.")
FILE_ONLY_LISTED = message("file_only_listed")
LAYER_ONLY_LISTED = message("layer_only_listed")


class OkEvidence(StrEnum):
    FETCHED = "fetched"
    LISTED = "listed"


def ok_evidence(verdict: Verdict) -> OkEvidence | None:
    if verdict.outcome is not Outcome.OK:
        return None
    is_listed = any(getattr(note, "code", "") in _ONLY_LISTED for note in verdict.notes)
    return OkEvidence.LISTED if is_listed else OkEvidence.FETCHED


_ONLY_LISTED = (FILE_ONLY_LISTED.code, LAYER_ONLY_LISTED.code, "sample_proved_nothing")
