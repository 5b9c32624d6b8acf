"""Tells when derived data is stale, and works it out again.

Each part is stored with a stamp of what it was made from. Stamps are cheap to read, and change whichever process
wrote, so no writer needs to know of the desk.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Table, func, select

from linkhealth.settings import Settings
from linkhealth.store.database import Database
from linkhealth.store.desk.filters import Absent, LinkFilter
from linkhealth.store.desk.schema import actions, summaries
from linkhealth.store.desk.tallies import count_health, count_quality, count_work, healths_without
from linkhealth.store.dialect import upsert
from linkhealth.store.schema import checks, links, sources, transitions
from linkhealth.store.search import index_words

_EDITS = "edits"


class Part(StrEnum):
    HEALTH = "health"
    WORK = "work"
    QUALITY = "quality"
    WORDS = "words"


@dataclass(frozen=True, slots=True)
class Summary:
    figures: dict[str, Any]
    made_at: datetime | None
    is_fresh: bool


def summary(connection: Connection, settings: Settings, now: datetime, part: Part) -> Summary:
    row = connection.execute(select(summaries).where(summaries.c.name == part)).first()
    if row is None:
        return Summary({}, None, False)
    return Summary(row.figures, row.made_at, row.stamp == _stamp(connection, settings, now, part))


def refresh(
    database: Database, settings: Settings, now: datetime, part: Part, is_stopping: Callable[[], bool] = lambda: False
) -> None:
    """Does nothing if the part is fresh."""
    with database.read() as connection:
        stamp = _stamp(connection, settings, now, part)  # first, so that what changes meanwhile leaves it stale
        if stamp == _stored_stamp(connection, part):
            return
    match part:
        case Part.HEALTH:
            figures = count_health(database)
        case Part.WORK:
            figures = count_work(database, settings, now)
        case Part.QUALITY:
            figures = count_quality(database)
        case Part.WORDS:
            figures = {}
            if not index_words(database, is_stopping):
                return
    _store(database, part, stamp, now, figures)


def known_absent(connection: Connection, wanted: LinkFilter) -> Absent | None:
    """What a list need not look through. The tallies tell that during a crawl too, but not after a harvest."""
    stamp = _stored_stamp(connection, Part.HEALTH)  # first: the tallies are stored before it, so they are no older
    if not stamp or not (healths := healths_without(connection, wanted)):
        return None
    catalogue, last_transition, _ = stamp.split()
    return Absent(healths, int(last_transition)) if catalogue == _catalogue_mark(connection) else None


def note_edit(database: Database, now: datetime) -> None:
    """For a change to records that is no harvest, and so leaves no other trace."""
    _store(database, _EDITS, secrets.token_hex(8), now, {})


def size(connection: Connection) -> int:
    """About how many links there are."""
    return _last(connection, links)


def _stamp(connection: Connection, settings: Settings, now: datetime, part: Part) -> str:
    rest: list[object] = [f"{now:%F}"]  # a harvest that is killed may leave no other mark
    if part is Part.WORK:  # snoozes run out by the clock
        steps = func.count(actions.c.id) + func.count(actions.c.undone_at)
        rest += [
            now.hour,
            settings.health.decide_after_days,
            _last(connection, checks),
            connection.scalar(select(steps)),
        ]
    last_transition = _last(connection, transitions) if part is Part.HEALTH else 0
    return f"{_catalogue_mark(connection)} {last_transition} {_digest(rest)}"


def _catalogue_mark(connection: Connection) -> str:
    harvests = connection.execute(select(*sources.c["policy", "harvested_at"]).order_by(sources.c.id)).all()
    return _digest([size(connection), harvests, _stored_stamp(connection, _EDITS)])


def _stored_stamp(connection: Connection, name: str) -> str | None:
    stamp: str | None = connection.scalar(select(summaries.c.stamp).where(summaries.c.name == name))
    return stamp


def _last(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(table.c.id))) or 0


def _digest(marks: list[object]) -> str:
    return blake2b(repr(marks).encode(), digest_size=12).hexdigest()


def _store(database: Database, name: str, stamp: str, now: datetime, figures: dict[str, Any]) -> None:
    values = {"stamp": stamp, "made_at": now, "figures": figures}
    with database.write() as connection:
        insert = upsert(connection, summaries).values(name=name, **values)
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
