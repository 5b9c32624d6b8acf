"""Gives a harvest what the store remembers of its source."""

from collections.abc import Collection

from linkhealth.domain.cached_file import CachedFile
from linkhealth.services.context import Context
from linkhealth.sources.memory import HarvestMemory
from linkhealth.store import file_cache


class StoredMemory(HarvestMemory):
    def __init__(self, context: Context, source_id: int) -> None:
        self._database, self._source_id = context.database, source_id

    def cached_file(self, url: str) -> CachedFile | None:
        return file_cache.cached_file(self._database, self._source_id, url)

    def cache_file(self, url: str, file: CachedFile) -> None:
        file_cache.cache_file(self._database, self._source_id, url, file)

    def keep_only(self, urls: Collection[str]) -> None:
        file_cache.prune_cache(self._database, self._source_id, urls)
