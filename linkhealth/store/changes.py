"""The change list: what curators have decided, and the catalogue has yet to do, or to take back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, func, or_, select, tuple_

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.domain.enums import Health, Protocol, Role
from linkhealth.domain.messages import from_json
from linkhealth.domain.text import translated
from linkhealth.store.database import CHUNK, AnyRow, Database
from linkhealth.store.decisions import LATEST_DECISION, action_links, actions
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.schema import IS_CURRENT, links, records, sources, targets
from linkhealth.store.successors import link_successors
from linkhealth.store.undos import IS_BEING_RESTORED, is_undo_open
from linkhealth.store.writes import UNCONFIRMED, catalogue_writes, is_write_of, may_be_made

_LATEST = (
    select(links.c.id, LATEST_DECISION.scalar_subquery()).join_from(links, targets).where(among(links.c.id, "ids"))
)


@dataclass(frozen=True, slots=True)
class CatalogueChange:
    change: ActionKind
    source: str
    record: str
    title: str
    place: str
    url: str
    layer: str | None
    new_url: str | None
    new_layer: str | None
    health: Health
    note: str
    decided_by: str
    decided_at: datetime
    state: ChangeState
    cause: str | None
    is_undo: bool  # it takes back an applied change, so `url` is what that wrote
    file: str | None
    locator: str | None  # the resource's id, a path in the record, or a line
    role: Role
    protocol: Protocol
    raw_url: str | None  # how the record spelt the link before the change, if that differs
    written_by: str | None
    written_at: datetime | None
    applied_at: datetime | None  # of an undo: when the change that it takes back was written
    action_id: int
    link_id: int

    @property
    def cursor(self) -> str:
        return f"{self.action_id}-{self.link_id}"

    @property
    def is_to_write(self) -> bool:
        return self.state not in (ChangeState.APPLIED, ChangeState.MANUAL)


def pending_changes(connection: Connection, limit: int, after: tuple[int, int] = (0, 0)) -> list[CatalogueChange]:
    """Each link's latest decision, until a harvest shows that the link is gone. `after` is an action and a link."""
    key = action_links.c["action_id", "link_id"]
    prefer_indexes(connection)
    query = _changes().where(key[0] >= after[0], tuple_(*key) > after).order_by(*key).limit(limit)
    return [_change(row) for row in connection.execute(query)]


def all_pending_changes(database: Database) -> Iterator[list[CatalogueChange]]:
    after = (0, 0)
    while True:
        with database.read() as connection:
            found = pending_changes(connection, CHUNK, after)
        if not found:
            return
        yield found
        after = found[-1].action_id, found[-1].link_id


def still_wanted(connection: Connection, chosen: Collection[CatalogueChange]) -> list[CatalogueChange]:
    """The changes whose decisions have not been undone or replaced since they were listed."""
    prefer_indexes(connection)
    latest = dict(connection.execute(_LATEST, {"ids": [change.link_id for change in chosen]}).all())
    return [change for change in chosen if change.is_undo or latest[change.link_id] == change.action_id]


def awaiting_harvest(connection: Connection, link_ids: Collection[int]) -> set[int]:
    """Those of the links that a run has replaced, or begun to, since their catalogue's last complete harvest."""
    write, successors = catalogue_writes.c, link_successors.c
    is_harvested = func.coalesce(sources.c.completed_at > write.written_at, False)
    written = catalogue_writes.join(actions).join(links).join(sources)
    corrected = select(write.link_id).select_from(written).where(among(write.link_id, link_ids))
    restored = select(successors.successor_id).select_from(
        written.join(link_successors, successors.link_id == links.c.id)
    )
    is_begun, may_be_restored = write.state == ChangeState.PENDING, (ChangeState.APPLIED, *UNCONFIRMED)
    queries = (
        corrected.where(actions.c.undone_at.is_(None), or_(is_begun, may_be_made(catalogue_writes))),
        restored.where(among(successors.successor_id, link_ids), write.is_undo, write.state.in_(may_be_restored)),
    )
    return {link_id for query in queries for link_id in connection.scalars(query.where(~is_harvested))}


def of_merged_records(connection: Connection, chosen: Collection[CatalogueChange]) -> list[CatalogueChange]:
    """The changes whose records may have been joined from several parts, as they have no digest."""
    prefer_indexes(connection)
    theirs = select(links.c.id).join(records).where(among(links.c.id, [change.link_id for change in chosen]))
    merged = set(connection.scalars(theirs.where(records.c.digest.is_(None))))
    return [change for change in chosen if change.link_id in merged]


@cache
def _changes() -> Select[*tuple[Any, ...]]:
    last, applied = catalogue_writes, catalogue_writes.alias()  # the last attempt at this entry; what an undo is about
    is_undo = actions.c.undone_at.is_not(None)
    is_harvested_since = func.coalesce(sources.c.completed_at > last.c.written_at, False)
    is_to_undo = and_(
        is_undo_open(action_links, actions, applied, last), last.c.state.is_distinct_from(ChangeState.APPLIED)
    )
    return (
        select(actions.c.kind, sources.c.name.label("source"), records.c.key.label("record"))
        .add_columns(*records.c["title", "file"], targets.c.health)
        .add_columns(*links.c["place", "url", "layer", "locator", "role", "protocol", "raw_url"])
        .add_columns(*action_links.c["new_url", "new_layer", "action_id", "link_id"])
        .add_columns(*actions.c["note", "taken_by", "taken_at", "undone_by", "undone_at"])
        .add_columns(*last.c["state", "cause", "written_by", "written_at"], is_harvested_since.label("is_harvested"))
        .add_columns(case((is_undo, applied.c.written_at)).label("applied_at"))
        .select_from(action_links.join(actions).join(links).join(records))
        .join(targets, targets.c.id == links.c.target_id)
        .join(sources, sources.c.id == links.c.source_id)
        .outerjoin(last, is_write_of(last, action_links, is_undo=is_undo))
        .outerjoin(applied, is_write_of(applied, action_links, is_undo=False))
        .where(func.coalesce(or_(_is_to_do(), is_to_undo), False))
    )


def _is_to_do() -> ColumnElement[bool]:
    others, covered = links.alias(), action_links.alias()
    siblings = select(others.c.id).where(others.c.record_id == links.c.record_id).limit(1)
    # A record that has lost all its links is not retired by that.
    is_bare = siblings.where(others.c.withdrawn_at.is_(None)).scalar_subquery().is_(None)
    earlier = siblings.join(covered, covered.c.link_id == others.c.id).where(
        covered.c.action_id == action_links.c.action_id,
        others.c.id < links.c.id,
        others.c.decision == ActionKind.RETIRE,
        or_(others.c.health.is_not(None), ~IS_CURRENT),
    )
    is_retirement = actions.c.kind == ActionKind.RETIRE
    stands_for_record = and_(is_retirement, or_(IS_CURRENT, is_bare), earlier.scalar_subquery().is_(None))
    is_latest = action_links.c.action_id == LATEST_DECISION.scalar_subquery()
    is_there = or_(IS_CURRENT, and_(links.c.withdrawn_at.is_not(None), IS_BEING_RESTORED))
    return and_(is_latest, or_(and_(~is_retirement, is_there), stands_for_record))


def _change(row: AnyRow) -> CatalogueChange:
    old, new = (row.url, row.layer), (row.new_url, row.new_layer)
    state, cause = ChangeState(row.state or ChangeState.PENDING), row.cause
    if not row.new_url:
        state = ChangeState.MANUAL
    elif state is ChangeState.APPLIED and row.is_harvested:  # the old value is back, as after a restore
        state, cause = ChangeState.PENDING, None
    (url, layer), (new_url, new_layer) = (new, old) if row.undone_at else (old, new)
    as_stored: dict[str, Any] = {field.name: getattr(row, field.name, None) for field in fields(CatalogueChange)}
    values: dict[str, Any] = {"url": url, "layer": layer, "new_url": new_url, "new_layer": new_layer}
    values |= {"change": ActionKind(row.kind), "health": Health(row.health)}
    values |= {"role": Role(row.role), "protocol": Protocol(row.protocol)}
    values |= {"decided_by": row.undone_by or row.taken_by, "decided_at": row.undone_at or row.taken_at}
    values |= {"state": state, "cause": cause and translated(from_json(cause)), "is_undo": bool(row.undone_at)}
    return CatalogueChange(**as_stored | values)
