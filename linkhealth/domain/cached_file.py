"""A file from a web folder, as a harvest keeps it for the next."""

from typing import NamedTuple


class CachedFile(NamedTuple):
    listed_as: str  # its date, size and checksum in the listing; empty if those cannot show a change
    etag: str
    last_modified: str
    body: bytes
