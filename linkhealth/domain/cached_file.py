"""A file from a web folder, as a harvest keeps it for the next."""

from collections.abc import Collection
from typing import NamedTuple


class CachedFile(NamedTuple):
    listed_as: str  # its date, size and checksum in the listing; empty if those cannot show a change
    etag: str
    last_modified: str
    body: bytes


class Cache:
    """The files that a harvest keeps for the next. This one keeps nothing; an ingest's uses the store."""

    def get(self, url: str) -> CachedFile | None:
        return None

    def put(self, url: str, file: CachedFile) -> None:
        """Keep a file for the next harvest."""

    def flush(self) -> None:
        """Store the files that `put` has held back."""

    def keep_only(self, urls: Collection[str]) -> None:
        """Forget the files that the source no longer lists."""
