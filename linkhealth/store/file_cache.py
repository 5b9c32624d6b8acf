"""The files of web folders, kept so that an unchanged one is not fetched again."""

import zlib
from collections.abc import Collection
from functools import cached_property

from sqlalchemy import BigInteger, Column, ForeignKey, LargeBinary, Table, Text, bindparam, select

from linkhealth.domain.cached_file import Cache, CachedFile
from linkhealth.store.database import Database, chunked
from linkhealth.store.dialect import Id, among, hash64, insert_or_update
from linkhealth.store.schema import metadata

cached_files = Table(
    "cached_files",
    metadata,
    Column("source_id", Id, ForeignKey("sources.id"), primary_key=True),
    Column("url_hash", BigInteger, primary_key=True),
    Column("listed_as", Text, nullable=False),
    Column("etag", Text, nullable=False),
    Column("last_modified", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),  # compressed
)
_ONE = select(cached_files).filter_by(source_id=bindparam("source"), url_hash=bindparam("hash"))
_BATCH_BYTES = 250_000  # compressed


class StoredCache(Cache):
    """One source's files. They are written in batches."""

    def __init__(self, database: Database, source_id: int) -> None:
        self._database, self._source_id = database, source_id
        self._waiting: dict[int, dict[str, object]] = {}
        self._waiting_bytes = 0

    def get(self, url: str) -> CachedFile | None:
        if (url_hash := hash64(url)) not in self._stored:
            return None
        with self._database.read() as connection:
            row = connection.execute(_ONE, {"source": self._source_id, "hash": url_hash}).first()
        return CachedFile(row.listed_as, row.etag, row.last_modified, zlib.decompress(row.body)) if row else None

    def put(self, url: str, file: CachedFile) -> None:
        url_hash, body = hash64(url), zlib.compress(file.body)
        self._waiting[url_hash] = file._asdict() | {"source_id": self._source_id, "url_hash": url_hash, "body": body}
        self._waiting_bytes += len(body)
        if self._waiting_bytes >= _BATCH_BYTES:
            self.flush()

    def keep_only(self, urls: Collection[str]) -> None:
        for hashes in chunked(list(self._stored - set(map(hash64, urls)))):
            unlisted = cached_files.c.source_id == self._source_id, among(cached_files.c.url_hash, hashes)
            with self._database.write() as connection:
                connection.execute(cached_files.delete().where(*unlisted))

    @cached_property
    def _stored(self) -> set[int]:
        with self._database.read() as connection:
            return set(connection.scalars(select(cached_files.c.url_hash).filter_by(source_id=self._source_id)))

    def flush(self) -> None:
        rows, self._waiting, self._waiting_bytes = list(self._waiting.values()), {}, 0
        if rows:
            with self._database.write() as connection:
                insert_or_update(connection, cached_files, rows)
