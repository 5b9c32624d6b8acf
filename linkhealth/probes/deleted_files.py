"""Tells a file that was deleted from an object store from a store that has closed. Both answer 403."""

from linkhealth.detect.object_stores import Refusal, bucket_of, refusal_in
from linkhealth.net.errors import CheckError
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.lookups import Lookups
from linkhealth.probes.neighbours import MOST_NEIGHBOURS, Neighbours

_RANGED = RequestOptions(limit=FIRST_BYTES, ranged=True)


async def is_deleted(visit: Visit, lookups: Lookups) -> bool:
    """Whether the visit met a store's bare refusal of a file that was served, as its neighbours still are."""
    response = visit.response
    if not response or refusal_in(response, response.parsed_url.query) is not Refusal.UNEXPLAINED:
        return False
    if not await lookups.was_served():
        return False
    # A portal may redirect its links to several buckets.
    group = prefix, bucket = _bucket(visit.chain[0]), _bucket(response.parsed_url)

    async def others() -> list[str]:
        healthy = await lookups.healthy_under(prefix, MOST_NEIGHBOURS + 1)
        return [url for url in healthy if url != visit.chain[0].url][:MOST_NEIGHBOURS]

    async def is_served(url: str) -> bool:
        try:
            answer = await Visit(visit.network).get(url, _RANGED, retry=False)
        except CheckError:
            return False
        return not answer.reason and _bucket(answer.parsed_url) == bucket

    return await visit.network.per_run(Neighbours).any_works(group, others, is_served)


def _bucket(url: ParsedUrl) -> str:
    return bucket_of(url.origin, url.hostname, url.path)
