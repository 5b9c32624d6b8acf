"""ArcGIS REST services, down to the layer. They report errors in the body, with a 200."""

import json
import re
from collections import Counter
from dataclasses import replace

from linkhealth.detect import formats, phrases
from linkhealth.domain.arcgis import split_query
from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.fingerprints import Fingerprint, Kind, digest_of
from linkhealth.domain.listed import LAYER_ONLY_LISTED
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason, reason_for_status
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes.base import PROTOCOL, Job, Probe, Results
from linkhealth.probes.results import ProbeResult, conclude, error_from_text, error_result, ok_result, require_success
from linkhealth.probes.sampling import SampleBudget, least_recently_sampled

_JSON = RequestOptions("application/json, */*;q=0.8", 10_000_000, robots_policy=RobotsPolicy.NAMING_US)
# A directory, a service of any kind, or a layer has at least one of these.
_MEMBERS = frozenset(
    """currentVersion serviceDescription description name id type layers tables services folders tasks extent
    fullExtent capabilities serviceName""".split()
)
_DEFINITION = ("type", "geometryType", "definitionExpression", "minScale", "maxScale")
_TOKEN_CODES = (401, 403, 498, 499)


async def probe_arcgis(visit: Visit, job: Job) -> Results:
    """The service's description lists its layers. A listed layer may still fail, so some are sampled too."""
    url = job[0].target.url
    if len(job) == 1 and (only := job[0].target.layer) and only.isdecimal():
        result = await _sample(visit, url, only, None, None)
        if (alone := result.verdict.fingerprint) and alone != await job[0].lookups.fingerprint():
            result = result.amended(fingerprint=await _with_namesakes(visit.branch(), url, alone))
        yield 0, result
        return
    described: dict[str, object] = {}

    async def describe() -> Notes:
        described.update(await _get_json(visit, url))
        return ()

    service = await conclude(visit, describe())
    listed, budget, evidence = _listed(described), SampleBudget(job), service.verdict.evidence
    prints = _fingerprints(described)
    for index in least_recently_sampled(job):
        layer, in_error = job[index].target.layer, job[index].layer_in_error
        if service.verdict.outcome is not Outcome.OK or not layer:
            yield index, service
        elif layer.isdecimal() and (in_error or layer not in listed):
            yield index, await _sample(visit.branch(), url, layer, listed, prints.get(layer))
        elif layer.isdecimal() and budget.take():
            result = await _sample(visit.branch(), url, layer, listed, prints.get(layer))
            budget.record(result.verdict.outcome, result.no_response)
            yield index, result
        elif _lists(listed, layer):
            yield index, ok_result((LAYER_ONLY_LISTED,), evidence).amended(fingerprint=prints.get(layer))
        elif listed:
            missing = CheckError(Reason.LAYER_MISSING, message("layer_not_in_service", layer=layer[:200]))
            yield index, error_result(missing, evidence)
        else:  # an image service, say: the name can only be the service's own
            yield index, ok_result((message("no_layers"),), evidence)


async def numbered_layers(visit: Visit, url: str) -> dict[str, Fingerprint]:
    return _fingerprints(await _get_json(visit, url))


async def _with_namesakes(visit: Visit, url: str, layer: Fingerprint) -> Fingerprint | None:
    """Only the service's description shows whether a layer has a namesake. It is read when the layer is new to us."""
    try:
        listed = (await numbered_layers(visit, url)).get(layer.name)
    except CheckError:
        return None
    return replace(layer, is_shared=not listed or listed.is_shared)


async def _sample(
    visit: Visit, url: str, layer: str, listed: set[str] | None, known: Fingerprint | None
) -> ProbeResult:
    """`listed` and `known` are what the service's description has shown, if it has been read."""
    described: dict[str, object] = {}

    async def describe() -> Notes:
        described.update(await _describe_layer(visit, url, layer, listed))
        return ()

    result = await conclude(visit, describe())
    return result.amended(
        sampled=True, fingerprint=(known or _fingerprint_alone(layer, described)) if described else None
    )


async def _describe_layer(visit: Visit, url: str, layer: str, listed: set[str] | None) -> dict[str, object]:
    try:
        return await _get_json(visit, url, f"/{layer}")
    except CheckError as error:
        if error.outcome is not Outcome.FAILED or error.no_response:
            raise
        # The error is the same for a lost layer as for a lost service, so the service must say which.
        try:
            is_listed = layer in (_listed(await _get_json(visit.branch(), url)) if listed is None else listed)
        except CheckError:
            if "layer" not in str(error.detail).lower():
                raise error from None
            is_listed = False
        raise CheckError(Reason.LAYER_ERROR if is_listed else Reason.LAYER_MISSING, error.detail) from None


async def _get_json(visit: Visit, url: str, below: str = "") -> dict[str, object]:
    base, query = split_query(url)
    response = await visit.get(f"{base}{below}?{query and query + '&'}f=json", _JSON)
    document = formats.json_object(response)
    if document and isinstance(error := document.get("error"), dict):
        raise _error(error)
    require_success(response)
    if not response.is_whole and response.content.lstrip().startswith(b"{"):
        raise CheckError(Reason.TOO_LARGE, message("description_too_large"))
    if not document or _MEMBERS.isdisjoint(document) or formats.is_json_error(document):
        raise error_from_text("" if response.is_html else response.text[:200], Reason.SERVICE_ERROR)
    return document


def _error(error: dict[str, object]) -> CheckError:
    """ArcGIS uses a few codes for many things, so its words count first."""
    details = error.get("details")
    parts = [error.get("code"), error.get("message"), *(details if isinstance(details, list) else ())]
    text = " ".join(dict.fromkeys(str(part) for part in parts if part))[:500]
    if phrases.SUBSCRIPTION_ENDED.found_in(f"{error.get('messageCode')} {text}"):
        return CheckError(Reason.SERVICE_ERROR, text)
    code = int(text[:3]) if re.match(r"[0-9]{3}\b", text) else 400
    if code in _TOKEN_CODES:
        return CheckError(Reason.NEEDS_LOGIN, text)
    moment = reason_for_status(code)
    return error_from_text(text, moment if moment and moment.outcome is Outcome.UNDETERMINED else Reason.SERVICE_ERROR)


def _lists(listed: set[str], layer: str) -> bool:
    return layer.casefold() in listed or all(part.strip() in listed for part in layer.casefold().split(","))


def _listed(service: dict[str, object]) -> set[str]:
    """The ids and names of a service's layers and tables."""
    entries = _objects(service, "layers", "tables")
    return {str(entry[key]).casefold() for entry in entries for key in ("id", "name") if key in entry}


def _fingerprints(service: dict[str, object]) -> dict[str, Fingerprint]:
    """By the layers' ids."""
    entries = {str(entry.get("id")): entry for entry in _objects(service, "layers", "tables")}
    titles = {key: _title(entry, entries.get(str(entry.get("parentLayerId", -1)))) for key, entry in entries.items()}
    counts = Counter(titles.values())
    return {
        key: Fingerprint(Kind.LAYER, is_shared=counts[title] > 1, title=title, name=key)
        for key, title in titles.items()
        if key.isdecimal()
    }


def _fingerprint_alone(number: str, layer: dict[str, object]) -> Fingerprint:
    """The definition tells the layer from a namesake that the service has gained since its description was read."""
    definition = [*map(layer.get, _DEFINITION), *(field.get("name") for field in _objects(layer, "fields"))]
    title = _title(layer, layer.get("parentLayer"))
    return Fingerprint(Kind.LAYER, digest_of(json.dumps(definition).encode()), title=title, name=number)


def _title(layer: dict[str, object], group: object) -> str:
    """With its group's name, as a group for each year may repeat the same layers."""
    names = [group.get("name") if isinstance(group, dict) else "", layer.get("name")]
    return " / ".join(str(name) for name in names if name)[:300] if names[1] else ""


def _objects(document: dict[str, object], *members: str) -> list[dict[str, object]]:
    lists = [found for found in map(document.get, members) if isinstance(found, list)]
    return [entry for found in lists for entry in found if isinstance(entry, dict)]


ARCGIS = Probe(lambda target: target.protocol is Protocol.ARCGIS, probe_arcgis, priority=PROTOCOL)
