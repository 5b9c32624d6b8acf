"""Keeps the words of each link and its record. The server does it, so that ingestion need not."""

from collections.abc import Callable
from functools import lru_cache

from sqlalchemy import func, select

from linkhealth.domain.search_terms import search_terms
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.desk.dialect import follow_indexes
from linkhealth.store.desk.schema import link_words
from linkhealth.store.dialect import insert_many
from linkhealth.store.schema import links, records


def index_words(database: Database, is_stopping: Callable[[], bool]) -> bool:
    """Take in new links and changed titles. Returns whether it got to the end."""
    stale = (
        select(*links.c["id", "url", "layer"], *records.c["key", "title"])
        .select_from(links.join(records).outerjoin(link_words, link_words.c.link_id == links.c.id))
        .where(link_words.c.title.is_distinct_from(records.c.title))
    )
    words_of_record = lru_cache(64)(search_terms)
    with database.read() as connection:
        last = connection.scalar(select(func.max(links.c.id))) or 0
    for first in range(1, last + 1, CHUNK):
        if is_stopping():
            return False
        with database.read() as connection:
            follow_indexes(connection)
            found = connection.execute(stale.where(links.c.id.between(first, first + CHUNK - 1))).all()
        rows = []
        for link_id, url, layer, key, title in found:
            words = search_terms(f"{url} {layer or ''}") + words_of_record(f"{title} {key}")
            rows.append({"link_id": link_id, "title": title, "words": " ".join(dict.fromkeys(words[:1000]))})
        if rows:
            with database.write() as connection:
                follow_indexes(connection)
                connection.execute(link_words.delete().where(link_words.c.link_id.in_([row.id for row in found])))
                insert_many(connection, link_words, rows)
            database.yield_to_writers()
    return True
