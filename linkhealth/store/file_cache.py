"""The files of web folders, kept so that an unchanged one is not fetched again."""

import zlib
from collections.abc import Collection

from sqlalchemy import BigInteger, Column, ForeignKey, LargeBinary, Table, Text, select

from linkhealth.domain.cached_file import CachedFile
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


def cached_file(database: Database, source_id: int, url: str) -> CachedFile | None:
    with database.read() as connection:
        row = connection.execute(select(cached_files).filter_by(source_id=source_id, url_hash=hash64(url))).first()
    return CachedFile(row.listed_as, row.etag, row.last_modified, zlib.decompress(row.body)) if row else None


def cache_file(database: Database, source_id: int, url: str, file: CachedFile) -> None:
    row = file._asdict() | {"source_id": source_id, "url_hash": hash64(url), "body": zlib.compress(file.body)}
    with database.write() as connection:
        insert_or_update(connection, cached_files, [row])


def prune_cache(database: Database, source_id: int, kept_urls: Collection[str] = ()) -> None:
    with database.read() as connection:
        stored = set(connection.scalars(select(cached_files.c.url_hash).filter_by(source_id=source_id)))
    for hashes in chunked(list(stored - set(map(hash64, kept_urls)))):
        with database.write() as connection:
            connection.execute(
                cached_files.delete().filter_by(source_id=source_id).where(among(cached_files.c.url_hash, hashes))
            )
