"""Sends each job to its protocol's probe."""

from collections.abc import AsyncIterator, Sequence

from linkhealth.detect import formats
from linkhealth.domain.enums import OGC_PROTOCOLS, Expectation, Outcome, Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import redirect_repair
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.arcgis import probe_arcgis
from linkhealth.probes.downloads import probe_download
from linkhealth.probes.ogc import probe_service
from linkhealth.probes.pages import NOT_COMPARED, Pages
from linkhealth.probes.results import Notes, ProbeInput, ProbeResult, conclude, error_result
from linkhealth.probes.simple_services import is_opendap, probe_atom, probe_ogcapi, probe_opendap, probe_tiles

_SIMPLE_SERVICES = {Protocol.OGCAPI: probe_ogcapi, Protocol.ATOM: probe_atom, Protocol.TILES: probe_tiles}


class Prober:
    """Lives for one run."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._pages = Pages(network)

    def check(self, job: Sequence[ProbeInput]) -> AsyncIterator[tuple[int, ProbeResult]]:
        """A job is one target, or all of one service. Yields indexes with findings; Deferred leaves the rest open."""
        visit, target = Visit(self._network), job[0].target
        if target.protocol in OGC_PROTOCOLS:
            return probe_service(visit, job)
        return probe_arcgis(visit, job) if target.protocol is Protocol.ARCGIS else self._alone(visit, job[0])

    async def _alone(self, visit: Visit, probe_input: ProbeInput) -> AsyncIterator[tuple[int, ProbeResult]]:
        target = probe_input.target
        result = await conclude(visit, self._probe(visit, target))
        if probe_input.last_reason == Reason.SOFT_404 and NOT_COMPARED in result.verdict.notes:  # so it proves nothing
            result = error_result(CheckError(Reason.UNAVAILABLE, NOT_COMPARED), result.verdict.evidence)
        was_asked_itself = target.protocol is Protocol.HTTP and not is_opendap(target.url)
        moved = visit.moved_permanently and result.verdict.outcome is Outcome.OK and was_asked_itself
        if moved and visit.response:
            repair = redirect_repair(target.url, str(visit.response.parsed_url) + visit.response.parsed_url.fragment)
            result = result.amended(repair=repair)
        yield 0, result

    async def _probe(self, visit: Visit, target: Target) -> Notes:
        if target.protocol is Protocol.OTHER:
            raise CheckError(Reason.UNSUPPORTED_SCHEME)
        if target.protocol in _SIMPLE_SERVICES:
            return await _SIMPLE_SERVICES[target.protocol](visit, target.url)
        if is_opendap(target.url):
            return await probe_opendap(visit, target.url)
        if target.expectation is Expectation.PAGE and not formats.promised_extension(ParsedUrl.parse(target.url).path):
            return await self._pages.probe(visit, target.url)
        return await probe_download(visit, target.url, self._pages, target.expectation is Expectation.PICTURE)
