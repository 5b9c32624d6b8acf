"""What has been written to catalogues: the last attempt at each change, and the health marks on CKAN's resources."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    FromClause,
    Index,
    Table,
    Text,
    and_,
    bindparam,
    func,
    or_,
    select,
)

from linkhealth.domain.changes import ChangeState, EditResult, Fingerprints
from linkhealth.domain.enums import Health
from linkhealth.domain.messages import to_json
from linkhealth.store.decisions import action_links
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_or_update
from linkhealth.store.schema import links, metadata, records, source_id_of, sources, targets

catalogue_writes = Table(
    "catalogue_writes",
    metadata,
    Column("action_id", Id, ForeignKey("actions.id"), primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True),
    Column("is_undo", Boolean, primary_key=True),
    Column("state", Text, nullable=False),  # domain.changes.ChangeState
    Column("cause", JSON(none_as_null=True)),  # a message
    Column("written_by", Text, nullable=False),
    Column("written_at", UtcDateTime, nullable=False),
    Column("links_before", Text),  # these three are domain.changes.Fingerprints, and NULL until a write is sent
    Column("links_after", Text),
    Column("is_reversible", Boolean),
    Index("catalogue_writes_by_result", "links_after"),
)

resource_marks = Table(
    "resource_marks",
    metadata,
    Column("record_id", Id, ForeignKey("records.id"), primary_key=True),
    Column("resource", Text, primary_key=True),  # its id in the catalogue
    Column("last_ok", Text, nullable=False),  # as written: a date, or "" if the link never worked
)

# A run may crash after a write that is still pending, and the answer to one that failed may have been lost.
UNCONFIRMED = (ChangeState.PENDING, ChangeState.FAILED)

WriteKey = tuple[int, int, bool]  # an action, a link, and whether the write undoes the change
Marks = dict[str, str | None]  # by resource id: the last good date to mark it with, or None to remove the mark


@dataclass(frozen=True, slots=True)
class Applied:
    """How much of an action has been written to the catalogue, and by whom last."""

    links: int
    by: str
    at: datetime
    is_undo: bool


def is_write_of(write: FromClause, step: FromClause, *, is_undo: ColumnElement[bool] | bool) -> ColumnElement[bool]:
    """Joins catalogue_writes to action_links, or their aliases."""
    return and_(write.c.action_id == step.c.action_id, write.c.link_id == step.c.link_id, write.c.is_undo == is_undo)


IS_APPLIED = (  # for a row of action_links
    select(catalogue_writes.c.link_id)
    .where(is_write_of(catalogue_writes, action_links, is_undo=False), catalogue_writes.c.state == ChangeState.APPLIED)
    .correlate(action_links)
    .exists()
)


def may_be_made(write: FromClause) -> ColumnElement[bool]:
    return or_(write.c.state == ChangeState.APPLIED, write.c.links_after.is_not(None))


def fingerprints(connection: Connection, link_ids: Collection[int]) -> dict[tuple[int, int], Fingerprints]:
    """Those of the writes that were sent for these links, by action and link."""
    write = catalogue_writes.c
    query = select(*write["action_id", "link_id", "links_before", "links_after", "is_reversible"])
    rows = connection.execute(query.where(among(write.link_id, link_ids), write.links_after.is_not(None)))
    return {(row.action_id, row.link_id): Fingerprints(*row[2:]) for row in rows}


def record_fingerprints(connection: Connection, sent: Mapping[tuple[int, int], Fingerprints | None]) -> None:
    """A write that puts an address just where an earlier one did takes that one's place, so only it can be undone."""
    write, update = catalogue_writes.c, catalogue_writes.update()
    if results := [{"result": each.after} for each in sent.values() if each]:
        connection.execute(update.where(write.links_after == bindparam("result")).values(is_reversible=False), results)
    rows = [
        {"action": action_id, "link": link_id, "links_before": each and each.before, "links_after": each and each.after}
        | {"is_reversible": each and each.is_reversible}
        for (action_id, link_id), each in sent.items()
    ]
    its_write = write.action_id == bindparam("action"), write.link_id == bindparam("link"), ~write.is_undo
    connection.execute(update.where(*its_write), rows)


def record_writes(connection: Connection, results: Mapping[WriteKey, EditResult], who: str, now: datetime) -> None:
    rows = [
        {"action_id": action_id, "link_id": link_id, "is_undo": is_undo, "state": result.state}
        | {"cause": result.cause and to_json(result.cause), "written_by": who, "written_at": now}
        for (action_id, link_id, is_undo), result in sorted(results.items())
    ]
    insert_or_update(connection, catalogue_writes, rows)


def applied_by_action(connection: Connection, action_ids: Collection[int]) -> dict[int, list[Applied]]:
    action_id, is_undo, who = group = catalogue_writes.c["action_id", "is_undo", "written_by"]
    last = func.max(catalogue_writes.c.written_at)
    query = select(action_id, func.count(), who, last, is_undo).group_by(*group).order_by(last)
    found: dict[int, list[Applied]] = {}
    applied = catalogue_writes.c.state == ChangeState.APPLIED
    for row in connection.execute(query.where(among(action_id, action_ids), applied)):
        found.setdefault(row[0], []).append(Applied(*row[1:]))
    return found


def outdated_marks(connection: Connection, source: str) -> dict[tuple[int, str], Marks]:
    """The marks to set or remove, by their record's id and key."""
    in_source, is_resource = records.c.source_id == source_id_of(source), links.c.place == "resources/url"
    broken = select(links.c.id, records.c.id, records.c.key, links.c.locator, targets.c.last_ok_at)
    broken = broken.select_from(links.join(records).join(targets)).where(in_source, links.c.health == Health.BROKEN)
    corrected = _corrected_since_harvest(connection, source)
    wanted = {
        (record_id, key, resource): last_ok.date().isoformat() if last_ok else ""
        for link_id, record_id, key, resource, last_ok in connection.execute(broken.where(is_resource))
        if link_id not in corrected
    }
    marked = select(records.c.id, records.c.key, *resource_marks.c["resource", "last_ok"])
    marked = marked.join_from(resource_marks, records).where(in_source, records.c.withdrawn_at.is_(None))
    written = {(record_id, key, resource): last_ok for record_id, key, resource, last_ok in connection.execute(marked)}
    outdated: dict[tuple[int, str], Marks] = {}
    for place in written | wanted:
        if wanted.get(place) != written.get(place):
            outdated.setdefault(place[:2], {})[place[2]] = wanted.get(place)
    return outdated


def _corrected_since_harvest(connection: Connection, source: str) -> set[int]:
    """The links that a run has replaced since the last complete harvest, and no undo has restored."""
    write = catalogue_writes.c
    tables = catalogue_writes.join(links).join(sources, sources.c.id == links.c.source_id + 0)  # writes are far fewer
    is_harvested = func.coalesce(sources.c.completed_at > write.written_at, False)
    query = select(write.link_id, write.is_undo).select_from(tables)
    query = query.where(sources.c.name == source, write.state == ChangeState.APPLIED, ~is_harvested)
    last = dict(connection.execute(query.order_by(write.written_at, write.is_undo.desc())).all())  # undos come first
    return {link_id for link_id, is_undo in last.items() if not is_undo}


def record_marks(connection: Connection, record_id: int, marks: Marks) -> None:
    theirs = resource_marks.c.record_id == record_id, resource_marks.c.resource.in_(marks)
    connection.execute(resource_marks.delete().where(*theirs))
    for resource, last_ok in marks.items():
        if last_ok is not None:
            connection.execute(resource_marks.insert().values(record_id=record_id, resource=resource, last_ok=last_ok))
