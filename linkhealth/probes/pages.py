"""Web pages, and what pages and downloads have in common as plain links."""

from collections.abc import Awaitable, Callable
from functools import partial

from linkhealth.detect import formats
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import redirect_repair
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import path_of
from linkhealth.domain.verdicts import Verdict
from linkhealth.net.errors import CheckError
from linkhealth.net.visit import Visit
from linkhealth.probes.base import PLAIN_PAGE, Job, Probe, Results
from linkhealth.probes.deleted_files import is_deleted
from linkhealth.probes.fingerprints import fingerprint_of
from linkhealth.probes.lookups import Lookups
from linkhealth.probes.results import conclude, error_from_text, error_result, require_success
from linkhealth.probes.soft_404 import NOT_COMPARED, PAGE, Soft404Detector, is_shown_as_page, is_unchanged


def plain_link(check: Callable[[Visit, Target], Awaitable[Notes]]) -> Callable[[Visit, Job], Results]:
    """Adapt a check that requests the link's own URL, so that a permanent redirect is offered as a repair."""

    async def check_job(visit: Visit, job: Job) -> Results:
        [probe_input] = job
        target = probe_input.target
        result = await conclude(visit, check(visit, target))
        if error := await _error_from_history(visit, result.verdict, probe_input.lookups):
            result = error_result(error, result.verdict.evidence)
        is_ok = result.verdict.outcome is Outcome.OK
        if is_ok and visit.response:
            result = result.amended(fingerprint=fingerprint_of(visit.response))
        if (
            result.verdict.fingerprint
            and visit.moved_permanently
            and visit.response
            and target.protocol is Protocol.HTTP
        ):
            arrived = visit.response.parsed_url
            result = result.amended(repair=redirect_repair(target.url, f"{arrived}{arrived.fragment}"))
        yield 0, result

    return check_job


async def _error_from_history(visit: Visit, verdict: Verdict, lookups: Lookups) -> CheckError | None:
    """The failure that a response does not show by itself, but does beside what the link used to give."""
    if NOT_COMPARED in verdict.notes:
        last = await lookups.last_conclusive()
        if last and last.reason is Reason.SOFT_404 and is_unchanged(last.evidence.excerpt, verdict.evidence.excerpt):
            return CheckError(Reason.SOFT_404, message("still_soft_404"))
    is_refused = verdict.reason is Reason.BLOCKED
    if is_refused and await is_deleted(visit, lookups):
        return CheckError(Reason.WITHDRAWN_ACCESS, message("neighbours_are_served"))
    return None


def _is_page(target: Target) -> bool:
    return target.expectation is Expectation.PAGE and not formats.promised_extension(path_of(target.url))


def _check_page(visit: Visit, job: Job) -> Results:
    return plain_link(partial(_probe_page, job[0].lookups))(visit, job)


async def _probe_page(lookups: Lookups, visit: Visit, target: Target) -> Notes:
    response = require_success(await visit.get(target.url, PAGE))
    if response.is_bodiless:
        return ()
    if response.is_whole and not response.content:
        raise CheckError(Reason.EMPTY)
    if not response.is_html and (text := formats.error_message(response)):
        raise error_from_text(text, Reason.SOFT_404)
    if not is_shown_as_page(response):
        return ()
    return await Soft404Detector(visit, lookups).judge(response)


PAGES = Probe(_is_page, _check_page, priority=PLAIN_PAGE)
