"""A guess is no evidence: a target whose protocol or layer was inferred is read in other ways before it fails."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote

from linkhealth.domain.enums import OGC_PROTOCOLS, Expectation, Outcome, Protocol
from linkhealth.domain.messages import Message, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.probes.base import Job, Results
from linkhealth.probes.results import ProbeInput, ProbeResult

_WRONG_PROTOCOL = (Reason.SERVICE_ERROR, Reason.CLIENT_ERROR, Reason.LAYER_MISSING)

_Reading = tuple[Target, Message]  # with the note that says how the link was read


async def with_other_readings(check: Callable[[Job], Results], job: Job) -> Results:
    """Check a job. Targets that need another reading try it together, so that they still share their requests."""
    failed: dict[int, ProbeResult] = {}
    readings: dict[int, list[_Reading]] = {}
    async for index, result in check(job):
        if others := await _other_readings(job[index], result.verdict.reason):
            failed[index], readings[index] = result, others
        elif result.verdict.outcome is Outcome.OK and _is_whole_service(job[index].target):
            yield index, result.amended(layer_found=True)
        else:
            yield index, result
    while failed:
        turn = [(index, *readings[index].pop(0)) for index in failed]
        async for position, result in check([replace(job[index], target=target) for index, target, _ in turn]):
            (index, target, note), verdict = turn[position], result.verdict
            result = result.amended(layer_found=False, repair=None)  # neither is about the stored target
            if verdict.outcome is Outcome.OK:
                failed[index], readings[index] = result.amended(notes=(note, *verdict.notes)), []
            elif verdict.outcome is Outcome.UNDETERMINED or result.no_response or verdict.reason is Reason.LAYER_ERROR:
                failed[index], readings[index] = result, []
            elif _says_more(verdict.reason, target, failed[index].verdict.reason):
                failed[index] = result
            if not readings[index]:
                yield index, failed.pop(index)


async def _other_readings(probe_input: ProbeInput, reason: Reason | None) -> list[_Reading]:
    target = probe_input.target
    if probe_input.layer_was_found:  # the guess has proved right
        return []
    if target.protocol is Protocol.OGCAPI and reason is Reason.NOT_FOUND:
        if not (await probe_input.lookups.guesses()).layer_may_be_title or "/collections/" not in target.url:
            return []
        path, mark, query = target.url.partition("?")
        api, _, name = path.rpartition("/collections/")
        return [(replace(target, url=api + mark + query), message("layer_taken_for_title", layer=unquote(name)[:200]))]
    if target.expectation not in (Expectation.SERVICE, Expectation.LAYER_OR_TITLE) or reason not in _WRONG_PROTOCOL:
        return []
    return [_read_as(target, protocol) for protocol in (await probe_input.lookups.guesses()).other_protocols]


def _read_as(target: Target, protocol: Protocol) -> _Reading:
    note = message("other_protocol", guessed=target.protocol.upper(), found=protocol.upper())
    if protocol is Protocol.HTTP:
        return Target(target.url, protocol, Expectation.DOWNLOAD), note
    return replace(target, protocol=protocol, capabilities_url=None), note


def _is_whole_service(target: Target) -> bool:
    """The layers of a service report for themselves whether they were found."""
    return target.expectation is Expectation.SERVICE and not target.layer


def _says_more(reason: Reason | None, target: Target, earlier: Reason | None) -> bool:
    """Whether a reading has found a service of its type, where no earlier one did."""
    is_service = reason in (Reason.LAYER_MISSING, Reason.NEEDS_LOGIN, Reason.TOO_LARGE)
    return is_service and target.protocol in OGC_PROTOCOLS and earlier is not Reason.LAYER_MISSING
