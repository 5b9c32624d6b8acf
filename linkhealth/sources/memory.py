"""The files that a harvest keeps for the next."""

from collections.abc import Collection

from linkhealth.domain.cached_file import CachedFile


class HarvestMemory:
    """The default memory keeps nothing. An ingest's memory uses the store."""

    def cached_file(self, url: str) -> CachedFile | None:
        return None

    def cache_file(self, url: str, file: CachedFile) -> None:
        """Keep a file for the next harvest."""

    def keep_only(self, urls: Collection[str]) -> None:
        """Forget the cached files that the source no longer lists."""
