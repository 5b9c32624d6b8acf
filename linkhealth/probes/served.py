"""Asks whether a URL is served at all, whatever it holds. That tells how a host fares, and judges no link."""

from linkhealth.domain.messages import Notes
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions
from linkhealth.net.visit import Visit
from linkhealth.probes.results import ProbeResult, conclude, require_success


async def probe_url(network: Network, url: str, options: RequestOptions) -> ProbeResult:
    visit = Visit(network)

    async def get() -> Notes:
        require_success(await visit.get(url, options, retry=False))
        return ()

    return await conclude(visit, get())
