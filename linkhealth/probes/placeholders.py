"""A URL with a placeholder is not fetched: the server could only refuse it, and might count it as a guessed key."""

from linkhealth.domain.messages import Notes
from linkhealth.domain.placeholders import has_placeholder
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError
from linkhealth.net.visit import Visit
from linkhealth.probes.base import Probe, one_by_one


async def _refuse(visit: Visit, target: Target) -> Notes:
    raise CheckError(Reason.PLACEHOLDER)


PLACEHOLDER = Probe(lambda target: has_placeholder(target.url), one_by_one(_refuse), priority=10)
