"""Gives a harvest what the store remembers of its source."""

from linkhealth.services.context import Context
from linkhealth.store.file_cache import StoredCache


class StoredMemory(StoredCache):
    def __init__(self, context: Context, source_id: int) -> None:
        super().__init__(context.database, source_id)
