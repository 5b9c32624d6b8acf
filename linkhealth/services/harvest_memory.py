"""Gives a harvest what the store remembers of its source."""

import time
from collections.abc import Collection

from linkhealth.domain.cached_file import CachedFile
from linkhealth.services.context import Context
from linkhealth.sources.memory import HarvestMemory
from linkhealth.store import file_cache, leases, origins

_LEASES_FRESH_SECONDS = 5


class StoredMemory(HarvestMemory):
    def __init__(self, context: Context, source_id: int) -> None:
        self._database, self._source_id = context.database, source_id
        self._clock = context.clock
        self._crawled: set[str] = set()
        self._crawled_until = 0.0

    def cached_file(self, url: str) -> CachedFile | None:
        return file_cache.cached_file(self._database, self._source_id, url)

    def cache_file(self, url: str, file: CachedFile) -> None:
        file_cache.cache_file(self._database, self._source_id, url, file)

    def keep_only(self, urls: Collection[str]) -> None:
        file_cache.prune_cache(self._database, self._source_id, urls)

    def read_robots(self, origin: str, scheme_port: str, text: str) -> None:
        if "user-agent" in text.lower():
            with self._database.write() as connection:
                origins.note_answers(connection, [origins.Answered(origin, scheme_port, text)], self._clock())

    def is_being_crawled(self, host: str) -> bool:
        if time.monotonic() > self._crawled_until:
            with self._database.read() as connection:
                crawls = leases.live_crawls(connection)
                self._crawled = {name for crawl in crawls for name in leases.held(connection, crawl[0])}
            self._crawled_until = time.monotonic() + _LEASES_FRESH_SECONDS
        return host in self._crawled
