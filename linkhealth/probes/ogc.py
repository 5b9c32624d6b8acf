"""OGC services, down to the layer and its data. One endpoint and type of service is one job."""

import random
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from linkhealth.domain import ogc
from linkhealth.domain.enums import HAS_DATA_SAMPLED, OGC_PROTOCOLS, Expectation, Outcome, Protocol
from linkhealth.domain.listed import LAYER_ONLY_LISTED
from linkhealth.domain.messages import Text, message
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind, redirect_repair
from linkhealth.domain.urls import without_query
from linkhealth.domain.verdicts import Evidence
from linkhealth.net.errors import CheckError, HostPaused
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.base import PROTOCOL, Job, Probe, Results
from linkhealth.probes.ogc_capabilities import advertising_notes, fetch_capabilities
from linkhealth.probes.ogc_document import Layer, ServiceDocument, short_name
from linkhealth.probes.ogc_samples import CAN_BE_SAMPLED, sample
from linkhealth.probes.results import ProbeInput, ProbeResult, error_result, ok_result
from linkhealth.probes.sampling import SampleBudget, least_recently_sampled

_MOST_MEMBERS_DRAWN = 20  # a larger group of layers is no tiny request


class _Tried(NamedTuple):
    error: CheckError | None
    evidence: Evidence
    gave_data: bool | None


async def probe_service(visit: Visit, job: Job) -> Results:
    first = job[0].target
    layers = [None if first.protocol is Protocol.CSW else probe_input.target.layer for probe_input in job]
    wanted = {name for layer in layers if layer for name in (_tidy(layer), *_parts(layer))}
    visit, document = await fetch_capabilities(visit, first.url, first.protocol, _given_url(job), wanted)
    if isinstance(document, CheckError):
        failed = error_result(document, visit.evidence())
        for index in range(len(job)):
            yield index, failed
        return
    service = _Service(visit, first.url, first.protocol, document, SampleBudget(job))
    for index in least_recently_sampled(job):
        layer = layers[index]
        yield index, await service.judge(layer, job[index]) if layer else service.works()


def _given_url(job: Job) -> str | None:
    """The capabilities URL that a record gives. A URL for a part of the capabilities serves only its own links."""
    given = list(dict.fromkeys(probe_input.target.capabilities_url for probe_input in job))
    return given[0] if len(given) == 1 else next((url for url in given if url and not ogc.asks_for_a_part(url)), None)


class _Service:
    def __init__(
        self, visit: Visit, endpoint: str, protocol: Protocol, document: ServiceDocument, budget: SampleBudget
    ) -> None:
        assert visit.response
        self._visit, self._endpoint, self._protocol, self._document = visit, endpoint, protocol, document
        self._evidence = visit.evidence()
        self._notes = visit.response.notes + advertising_notes(visit, document)
        self._repair = _permanent_move(visit, endpoint)
        self._budget = budget
        self._tried: dict[str, _Tried] = {}
        self._by_short_name: dict[str, list[Layer]] = defaultdict(list)
        self._by_title: dict[str, Layer] = {}
        for layer in document.layers:
            self._by_short_name[short_name(layer.name)].append(layer)
            for title in layer.titles:
                self._by_title.setdefault(title, layer)

    def works(self, *notes: Text, evidence: Evidence | None = None, sampled: bool = False) -> ProbeResult:
        return ok_result(self._notes + notes, evidence or self._evidence, sampled=sampled, repair=self._repair)

    async def judge(self, wanted: str, probe_input: ProbeInput) -> ProbeResult:
        is_listed = bool(self._find(_tidy(wanted))) or all(map(self._find, _parts(wanted)))
        is_known = is_listed or probe_input.layer_was_found
        if is_known or probe_input.target.expectation is not Expectation.LAYER_OR_TITLE:
            result = await self._judge_all(wanted, probe_input)
            is_in_doubt = not is_known and result.verdict.reason is Reason.LAYER_MISSING
            if not (is_in_doubt and (await probe_input.lookups.guesses()).layer_may_be_title):
                if layer := self._find(_tidy(wanted)):
                    result = result.amended(fingerprint=self._document.fingerprint(layer))
                return result.amended(layer_found=is_listed or result.verdict.outcome is Outcome.OK)
        return self.works(message("layer_taken_for_title", layer=wanted[:200]))

    async def _judge_all(self, wanted: str, probe_input: ProbeInput) -> ProbeResult:
        """A link may name several layers, and the worst of them decides."""
        results, names = [], [_tidy(wanted)] if self._find(_tidy(wanted)) else _parts(wanted)
        had_every_sample = self._budget.left == self._budget.total
        if len(names) > self._budget.total:
            random.shuffle(names)  # so that each is sampled some day
        for name in names:
            layer = self._find(name)
            results.append(await (self._judge_listed(layer, probe_input) if layer else self._judge_unlisted(name)))
            if results[-1].verdict.outcome is not Outcome.OK:
                return await self._with_new_workspace(results[-1], name) if name == wanted else results[-1]
        least = min(results, key=lambda result: result.verdict.sampled, default=self.works())
        if had_every_sample and not self._budget.left:  # the link used the whole budget, so others go next
            return least.amended(sampled=True)
        return least

    def _find(self, name: str) -> Layer | None:
        """Find a layer by its name, by its title, or by its name with or without a workspace."""
        alike = self._by_short_name.get(short_name(name), [])
        full = name.replace("__", ":", 1)
        same = (layer for layer in alike if layer.name.replace("__", ":", 1) == full)
        bare = (layer for layer in alike if short_name(name) in (name, layer.name))
        return next(same, None) or next(bare, None) or self._by_title.get(name)

    async def _judge_listed(self, layer: Layer, probe_input: ProbeInput) -> ProbeResult:
        in_error = probe_input.layer_in_error
        if self._protocol not in HAS_DATA_SAMPLED or not layer.name:
            return self.works()
        needs_budget = not in_error and layer.name not in self._tried
        if needs_budget and (layer.members > _MOST_MEMBERS_DRAWN or not self._budget.take()):
            return self.works(LAYER_ONLY_LISTED)
        try:
            error, evidence, gave_data = await self._try(layer)
        except HostPaused:
            if in_error:
                raise
            return self.works(LAYER_ONLY_LISTED)
        if error is None:
            is_newly_blank = (
                gave_data is False and probe_input.layer_gave_data and "," not in (probe_input.target.layer or "")
            )
            notes = [Notice.BLANK_SAMPLE.message()] if is_newly_blank else []
            return self.works(*notes, evidence=evidence, sampled=True).amended(gave_data=bool(gave_data))
        if error.reason is Reason.LAYER_ERROR or (in_error and error.outcome is not Outcome.FAILED):
            return error_result(error, evidence, sampled=True)
        if in_error:  # only a good sample clears it
            still = CheckError(Reason.LAYER_ERROR, message("layer_still_in_error", error=error.summary))
            still.no_response = error.no_response
            return error_result(still, evidence, sampled=True)
        return self.works(message("sample_proved_nothing", error=error.summary), sampled=True)

    async def _judge_unlisted(self, name: str) -> ProbeResult:
        missing = CheckError(Reason.LAYER_MISSING, message("layer_not_in_capabilities", layer=name[:200]))
        if self._protocol not in CAN_BE_SAMPLED:
            return error_result(missing, self._evidence)
        error, evidence, _ = await self._try(replace(self._document.top, name=name))
        if error is None:
            return self.works(message("layer_unlisted_but_works"), evidence=evidence, sampled=True)
        # A server may hide from strangers the layers that need a login.
        if error.outcome is Outcome.UNDETERMINED or error.reason is Reason.NEEDS_LOGIN:
            return error_result(error, evidence)
        missing.no_response = error.no_response
        return error_result(missing, evidence)

    async def _with_new_workspace(self, result: ProbeResult, name: str) -> ProbeResult:
        """Offer the one layer of the same name in another workspace, if it works."""
        alike = self._by_short_name.get(short_name(name), [])
        if result.verdict.reason is not Reason.LAYER_MISSING or len(alike) != 1:
            return result
        if self._protocol in HAS_DATA_SAMPLED and (await self._try(alike[0])).error:
            return result
        repair = Repair(RepairKind.WORKSPACE, name, alike[0].name)
        return result.amended(repair=repair, fingerprint=self._document.fingerprint(alike[0]))

    async def _try(self, layer: Layer) -> _Tried:
        if layer.name not in self._tried:
            visit, failure, gave_data = self._visit.branch(), None, None
            try:
                gave_data = await sample(visit, self._endpoint, self._protocol, self._document, layer)
            except CheckError as error:
                failure = error.with_traceback(None)
            self._tried[layer.name] = _Tried(failure, visit.evidence(), gave_data)
            self._budget.record(*((failure.outcome, failure.no_response) if failure else (Outcome.OK, None)))
        return self._tried[layer.name]


def _tidy(layer: str) -> str:
    return " ".join(layer.split())


def _parts(layer: str) -> list[str]:
    return [_tidy(part) for part in layer.split(",") if part.strip()]


def _permanent_move(visit: Visit, endpoint: str) -> Repair | None:
    """A repair, if permanent redirects changed the endpoint's location and nothing else."""
    if not (visit.moved_permanently and visit.response):
        return None
    old, requested, arrived = without_query(endpoint), visit.chain[0], visit.response.parsed_url
    if requested.path != ParsedUrl.parse(old).path or requested.query != arrived.query:
        return None
    return redirect_repair(old, arrived.origin + arrived.path)


OGC = Probe(lambda target: target.protocol in OGC_PROTOCOLS, probe_service, priority=PROTOCOL)
