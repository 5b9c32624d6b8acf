"""ArcGIS REST services, down to the layer. They report errors in the body, with a 200."""

import re
from collections.abc import AsyncIterator, Sequence

from linkhealth.detect import formats
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason, reason_for_status
from linkhealth.domain.targets import split_query
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes.results import (
    ONLY_LISTED,
    SAMPLES_PER_RUN,
    Notes,
    ProbeInput,
    ProbeResult,
    conclude,
    error_from_text,
    error_result,
    least_recently_sampled,
    ok_result,
    require_success,
)

_JSON = RequestOptions("application/json, */*;q=0.8", 10_000_000, robots_policy=RobotsPolicy.NAMING_US)
# A directory, a service of any kind, or a layer has at least one of these.
_MEMBERS = frozenset(
    """currentVersion serviceDescription description name id type layers tables services folders tasks extent
    fullExtent capabilities serviceName""".split()
)
_TOKEN_CODES = (401, 403, 498, 499)


async def probe_arcgis(visit: Visit, job: Sequence[ProbeInput]) -> AsyncIterator[tuple[int, ProbeResult]]:
    """The service's description lists its layers. A listed one may still be in error, so some are asked for too."""
    url = job[0].target.url
    if len(job) == 1 and (only := job[0].target.layer) and only.isdecimal():
        yield 0, await _sample(visit, url, only, None)
        return
    described: dict[str, object] = {}

    async def describe() -> Notes:
        described.update(await _get_json(visit, url))
        return ()

    service = await conclude(visit, describe())
    listed, samples_left, evidence = _listed(described), SAMPLES_PER_RUN, service.verdict.evidence
    for index in least_recently_sampled(job):
        layer, in_error = job[index].target.layer, job[index].layer_in_error
        if service.verdict.outcome is not Outcome.OK or not layer:
            yield index, service
        elif layer.isdecimal() and (in_error or layer not in listed):
            yield index, await _sample(visit.branch(), url, layer, listed)
        elif layer.isdecimal() and samples_left:
            result = await _sample(visit.branch(), url, layer, listed)
            is_struggling = result.no_response or result.verdict.outcome is Outcome.UNDETERMINED
            samples_left = samples_left // 2 if is_struggling else samples_left - 1
            yield index, result
        elif _lists(listed, layer):
            yield index, ok_result((ONLY_LISTED,), evidence)
        elif listed:
            missing = CheckError(Reason.LAYER_MISSING, f"The service does not list “{layer[:200]}”.")
            yield index, error_result(missing, evidence)
        else:  # an image service, say: the name can only be the service's own
            yield index, ok_result(("The service works. It lists no layers.",), evidence)


async def _sample(visit: Visit, url: str, layer: str, listed: set[str] | None) -> ProbeResult:
    result = await conclude(visit, _probe_layer(visit, url, layer, listed))
    return result.amended(sampled=True)


async def _probe_layer(visit: Visit, url: str, layer: str, listed: set[str] | None) -> Notes:
    try:
        await _get_json(visit, url, f"/{layer}")
    except CheckError as error:
        if error.outcome is not Outcome.FAILED or error.no_response:
            raise
        # The error is the same for a lost layer as for a lost service, so the service must say which.
        try:
            is_listed = layer in (_listed(await _get_json(visit.branch(), url)) if listed is None else listed)
        except CheckError:
            if "layer" not in error.detail.lower():
                raise error from None
            is_listed = False
        raise CheckError(Reason.LAYER_ERROR if is_listed else Reason.LAYER_MISSING, error.detail) from None
    return ()


async def _get_json(visit: Visit, url: str, below: str = "") -> dict[str, object]:
    base, query = split_query(url)
    response = await visit.get(f"{base}{below}?{query and query + '&'}f=json", _JSON)
    document = formats.json_object(response)
    if document and isinstance(error := document.get("error"), dict):
        message = f"{error.get('code')} {error.get('message', '')}"[:200]
        code = int(message[:3]) if re.match(r"[0-9]{3} ", message) else 400
        if code in _TOKEN_CODES:
            raise CheckError(Reason.NEEDS_LOGIN, message)
        moment = reason_for_status(code)
        raise error_from_text(
            message, moment if moment and moment.outcome is Outcome.UNDETERMINED else Reason.SERVICE_ERROR
        )
    require_success(response)
    if not response.is_whole and response.content.lstrip().startswith(b"{"):
        raise CheckError(Reason.TOO_LARGE, "Its description is larger than 10 MB.")
    if not document or _MEMBERS.isdisjoint(document) or formats.is_json_error(document):
        raise error_from_text("" if response.is_html else response.text[:200], Reason.SERVICE_ERROR)
    return document


def _lists(listed: set[str], layer: str) -> bool:
    return layer.casefold() in listed or all(part.strip() in listed for part in layer.casefold().split(","))


def _listed(service: dict[str, object]) -> set[str]:
    """The ids and names of its layers and tables."""
    groups = [group for group in (service.get("layers"), service.get("tables")) if isinstance(group, list)]
    entries = [entry for group in groups for entry in group if isinstance(entry, dict)]
    return {str(entry[key]).casefold() for entry in entries for key in ("id", "name") if key in entry}
