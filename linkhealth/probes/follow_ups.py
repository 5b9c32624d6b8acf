"""Takes a plain check further, where its response or the link's record shows what the URL alone did not."""

from linkhealth.detect import formats, phrases
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError
from linkhealth.net.response import Response
from linkhealth.net.visit import Visit
from linkhealth.probes import iiif, listed_files
from linkhealth.probes.base import NotApplicable
from linkhealth.probes.results import ProbeInput, ProbeResult, conclude, error_result
from linkhealth.probes.sparql import has_query, probe_sparql
from linkhealth.probes.zarr import ZARR, probe_zarr

# What a store or an endpoint may answer for its bare URL, while it works.
_NOT_FOR_BROWSERS = (Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SERVER_ERROR, Reason.BLOCKED, Reason.EMPTY)


async def follow_up(visit: Visit, probe_input: ProbeInput, result: ProbeResult) -> ProbeResult:
    """`visit` has just made the plain check that gave `result`."""
    response, verdict = visit.response, result.verdict
    if not response or probe_input.target.protocol is not Protocol.HTTP:
        return result
    try:
        if verdict.outcome is Outcome.OK:
            await _judge_document(visit, probe_input, response)
        elif verdict.reason in _NOT_FOR_BROWSERS and probe_input.target.expectation is Expectation.DOWNLOAD:
            return await _as_service(visit, probe_input, response) or result
    except CheckError as error:
        return error_result(error, verdict.evidence)
    return result


async def _judge_document(visit: Visit, probe_input: ProbeInput, response: Response) -> None:
    path = response.parsed_url.path
    is_json = not response.is_html and response.content.lstrip().startswith(b"{")
    if is_json and listed_files.is_index_map(response):
        await listed_files.require_any(visit, response, listed_files.of_index_map)
    elif (is_json or iiif.is_named_like_iiif(path)) and iiif.may_be_faulty(response):
        iiif.judge(response, path, "iiif" in (await probe_input.lookups.guesses()).declared)


async def _as_service(visit: Visit, probe_input: ProbeInput, response: Response) -> ProbeResult | None:
    target = probe_input.target
    if formats.promised_extension(response.parsed_url.path):
        return None
    declared, branch = (await probe_input.lookups.guesses()).declared, visit.branch()
    try:
        if "zarr" in declared and not ZARR.takes(target):
            return await conclude(branch, probe_zarr(branch, target))
        if _may_be_sparql(target, response, declared):
            return await conclude(branch, probe_sparql(branch, target))
    except NotApplicable:
        pass
    if _takes_only_post(response):
        raise CheckError(Reason.POST_ONLY)
    return None


def _may_be_sparql(target: Target, response: Response, declared: str) -> bool:
    asks_for_query = response.status_code == 400 and phrases.WANTS_SPARQL.found_in(response.text[:4000])
    return not has_query(target) and ("sparql" in declared or asks_for_query)


def _takes_only_post(response: Response) -> bool:
    if response.status_code == 405:  # a server should say what it allows, but many do not
        return "POST" in response.headers.get("allow", "POST").upper()
    return response.status_code in (400, 415, 500) and phrases.WANTS_POST.found_in(response.text[:4000])
