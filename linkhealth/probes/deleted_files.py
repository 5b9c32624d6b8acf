"""Tells a file that was deleted from an object store from a store that has closed. Both answer 403."""

import asyncio
from contextlib import suppress

from linkhealth.detect.object_stores import Refusal, bucket_of, refusal_in
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.lookups import Lookups

_MOST_NEIGHBOURS = 5
_RANGED = RequestOptions(limit=FIRST_BYTES, ranged=True)


class DeletedFileDetector:
    """Asks for a few healthy files of a bucket, once in a run, to learn whether the bucket is still open."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._is_open: dict[tuple[str, str], bool] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def is_deleted(self, visit: Visit, lookups: Lookups) -> bool:
        """Whether the visit met a store's bare refusal of a file that was served, as its neighbours still are."""
        response = visit.response
        if not response or refusal_in(response, response.parsed_url.query) is not Refusal.UNEXPLAINED:
            return False
        if not await lookups.was_served():
            return False
        # A portal may redirect its links to several buckets.
        key = prefix, bucket = _bucket(visit.chain[0]), _bucket(response.parsed_url)
        async with self._locks.setdefault(prefix, asyncio.Lock()):
            if key not in self._is_open:
                healthy = await lookups.healthy_under(prefix, _MOST_NEIGHBOURS + 1)
                neighbours = [url for url in healthy if url != visit.chain[0].url][:_MOST_NEIGHBOURS]
                self._is_open[key] = await self._serves_any(bucket, neighbours)
        return self._is_open[key]

    async def _serves_any(self, bucket: str, urls: list[str]) -> bool:
        for url in urls:
            with suppress(CheckError):
                response = await Visit(self._network).get(url, _RANGED, retry=False)
                if not response.reason and _bucket(response.parsed_url) == bucket:
                    return True
        return False


def _bucket(url: ParsedUrl) -> str:
    return bucket_of(url.origin, url.hostname, url.path)
