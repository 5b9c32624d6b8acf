"""The search index: the words of each link and its record.

Indexing would slow an ingest by half, so an ingest only queues its records, and the server indexes them.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    and_,
    cast,
    column,
    false,
    func,
    literal,
    literal_column,
    select,
    table,
)

from linkhealth.domain.search_terms import search_terms, url_variants
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.store.database import Database
from linkhealth.store.dialect import Id, among, insert_many, is_sqlite, lock, prefer_indexes
from linkhealth.store.links import has_url
from linkhealth.store.schema import IS_CURRENT, links, metadata, records

FEW = 12_000  # links that can be read and sorted for one page
BATCH = 1000  # records
_MAX_QUERY_WORDS = 12
_MAX_INDEXED_WORDS = 1000
_SHORTEST_PREFIX = 3
_SAMPLE, _BY_CHANCE = 300, 3  # links

link_words = Table(  # each database has its own kind of full-text index on it
    "link_words",
    metadata,
    Column("link_id", Id, primary_key=True, autoincrement=False),
    Column("words", Text, nullable=False),
)

_SPACED = literal(" ") + link_words.c.words + " "

search_queue = Table(
    "search_queue",
    metadata,
    Column("id", Id, primary_key=True),
    Column("record_id", Id, nullable=False),
)


def queue_for_search(connection: Connection, record_ids: Iterable[int]) -> None:
    insert_many(connection, search_queue, [{"record_id": record_id} for record_id in record_ids])


def is_behind(connection: Connection, by: int = 0) -> bool:
    """Whether more than this many records wait to be indexed."""
    return connection.scalar(select(search_queue.c.id).offset(by).limit(1)) is not None


def last_queued(connection: Connection) -> int | None:
    last: int | None = connection.scalar(select(func.max(search_queue.c.id)))
    return last


def index_some(database: Database) -> bool:
    """Index one batch of the queue. Returns whether there was any."""
    with database.read() as connection:
        prefer_indexes(connection)
        queued: dict[int, int] = dict(
            connection.execute(select(search_queue).order_by(search_queue.c.id).limit(BATCH)).all()
        )
        if not queued:
            return False
        texts = select(*links.c["id", "url", "layer"], *records.c["key", "title"]).join(records)
        found = connection.execute(texts.where(among(links.c.record_id, queued.values()))).all()
    rows, terms_of_record = [], lru_cache(64)(search_terms)
    for link_id, url, layer, key, title in found:
        words = search_terms(f"{url} {layer or ''}") + terms_of_record(f"{title} {key}")
        rows.append({"link_id": link_id, "words": " ".join(dict.fromkeys(words[:_MAX_INDEXED_WORDS]))})
    with database.write() as connection:
        lock(connection, "search")
        prefer_indexes(connection)
        if connection.execute(search_queue.delete().where(among(search_queue.c.id, queued))).rowcount:
            connection.execute(link_words.delete().where(among(link_words.c.link_id, [row.id for row in found])))
            insert_many(connection, link_words, rows)
    database.yield_to_writers()
    return True


def search_condition(connection: Connection, text: str) -> tuple[ColumnElement[bool], bool]:
    """The condition on links that match a URL or some words, and whether an index leads straight to them."""
    for url in filter(is_web_or_ftp, dict.fromkeys(url_variants(text))):
        if connection.scalar(select(links.c.id).where(has_url(url), IS_CURRENT).limit(1)):
            return has_url(url), True
    return _has_words(connection, text)


def withdrawn_links(connection: Connection, text: str, limit: int) -> list[int]:
    """The ids of the first withdrawn links with this URL or these words."""
    prefer_indexes(connection)
    withdrawn = select(links.c.id).where(links.c.withdrawn_at.is_not(None), ~links.c.excluded)
    kinds = [*map(has_url, url_variants(text)), _has_words(connection, text)[0]]
    found = (connection.scalars(withdrawn.where(kind).order_by(links.c.id).limit(limit)) for kind in kinds)
    return list(dict.fromkeys(chain.from_iterable(found)))[:limit]


def _has_words(connection: Connection, text: str) -> tuple[ColumnElement[bool], bool]:
    words = search_terms(url_variants(text)[-1])[:_MAX_QUERY_WORDS]
    if not words:
        return false(), True
    # As they stand among a link's words. The last may be a prefix, which has no space after it.
    terms = [f" {word} " for word in words[:-1]] + [f" {words[-1]}" + " " * (len(words[-1]) < _SHORTEST_PREFIX)]
    # The index is slow for common words, since PostgreSQL finds all matches before it returns one. A sample shows them.
    last = connection.scalar(select(func.max(link_words.c.link_id))) or 0
    step = last // _SAMPLE | 1  # odd, as the links of records often repeat a pattern
    sample = connection.scalars(select(_SPACED).where(among(link_words.c.link_id, range(step, last, step)))).all()
    if (sum(all(term in its for term in terms) for its in sample) - _BY_CHANCE) * step <= FEW:
        rare = [term for term in terms if 5 * sum(term in its for its in sample) <= len(sample)] or terms
        others = (_SPACED.contains(term) for term in terms if term not in rare)
        matches = connection.scalars(_full_text(connection, rare).where(*others).limit(FEW + 1)).all()
        if len(matches) <= FEW:
            return among(links.c.id, matches), True
    # Not EXISTS, for which PostgreSQL would read the words of every link rather than stop when the page is full.
    has_all = select(and_(*map(_SPACED.contains, terms))).where(link_words.c.link_id == links.c.id).correlate(links)
    return func.coalesce(has_all.scalar_subquery(), False), False


def _full_text(connection: Connection, terms: Sequence[str]) -> Select[Any]:
    """The ids of the links that have these terms, by the index. Terms hold only letters and digits."""
    words = [(term.strip(), not term.endswith(" ")) for term in terms]
    if is_sqlite(connection):
        index = table("full_text", column("rowid"), column("full_text"))
        query = " ".join(f'"{word}"' + "*" * is_prefix for word, is_prefix in words)
        found = [index.c.full_text.bool_op("MATCH")(query), link_words.c.link_id == index.c.rowid]
    else:
        from sqlalchemy.dialects.postgresql import TSQUERY

        query = " & ".join(f"'{word}'" + ":*" * is_prefix for word, is_prefix in words)
        indexed: ColumnElement[Any] = literal_column("array_to_tsvector(string_to_array(link_words.words, ' '))")
        found = [indexed.bool_op("@@")(cast(query, TSQUERY))]
    return select(link_words.c.link_id).where(*found)
