"""Curators' actions as they bear on each link, and how decisions pass to the links that a harvest brings.

A link that changes its URL, role, protocol or layer in a harvest is a new link.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, ForeignKey, Index, Integer, Select, Table, Text, and_, func, or_, select

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.enums import Health
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.dialect import Id, UtcDateTime, upsert
from linkhealth.store.schema import links, metadata, sources, targets, transitions

BRIEF_ABSENCE = timedelta(days=7)  # a link that is back so soon was left out by mistake, as from a list cut short

actions = Table(  # one step of a curator, which is undone as one
    "actions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),  # domain.actions.ActionKind
    Column("subject", Text, nullable=False),  # a link's URL or an incident, in words
    Column("link_count", Integer, nullable=False),
    Column("note", Text, nullable=False),
    Column("until", UtcDateTime),  # when a snooze or a check by hand runs out
    Column("taken_by", Text, nullable=False),
    Column("taken_at", UtcDateTime, nullable=False),
    Column("undone_by", Text),
    Column("undone_at", UtcDateTime),
)

action_links = Table(
    "action_links",
    metadata,
    Column("action_id", Id, ForeignKey("actions.id"), primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("new_url", Text),
    Column("new_layer", Text),
    Column("ended_at", UtcDateTime),  # when a harvest showed that it was carried out, or its repair lapsed
    Index("action_links_by_link", "link_id", "action_id"),
    Index("action_links_by_target", "target_id", "action_id"),
)

STANDS = and_(action_links.c.action_id == actions.c.id, actions.c.undone_at.is_(None))
DECIDES = and_(STANDS, actions.c.kind.in_(DECISIONS), action_links.c.ended_at.is_(None))

# The expressions below are for a link that is joined to its target.
_STOPPED_WORKING_SINCE = and_(
    targets.c.health != Health.HEALTHY,
    targets.c.health_since > actions.c.taken_at,  # follows from the next, and spares most links that look-up
    select(transitions.c.id)
    .where(transitions.c.target_id == targets.c.id, transitions.c.old_health == Health.HEALTHY)
    .where(transitions.c.changed_at > actions.c.taken_at)
    .limit(1)
    .correlate(targets, actions)
    .scalar_subquery()
    .is_not(None),
)
_ITS_DECISIONS = select(action_links.c.action_id).where(action_links.c.link_id == links.c.id, DECIDES)
# A decision does not quiet a failure that began after it.
# Not EXISTS: just after a large step, PostgreSQL thinks that there are few decisions, and reads them all for each link.
IS_DECIDED = (
    _ITS_DECISIONS.where(~_STOPPED_WORKING_SINCE).limit(1).correlate(links, targets).scalar_subquery().is_not(None)
)
# What the catalogue is asked to do. After such a failure, only a redirect that is still verified vouches for a repair.
LATEST_DECISION = (
    _ITS_DECISIONS.where(
        or_(actions.c.kind != ActionKind.REPAIR, targets.c.repair_kind == "redirect", ~_STOPPED_WORKING_SINCE)
    )
    .order_by(action_links.c.action_id.desc())
    .limit(1)
    .correlate(links, targets)
)
HAND_CHECKED_UNTIL = (  # a check by hand counts only if the target was unverifiable then, and has been since
    select(func.max(actions.c.until))
    .where(action_links.c.target_id == targets.c.id, STANDS, actions.c.kind == ActionKind.HAND_CHECK)
    .where(actions.c.taken_at >= targets.c.health_since)
    .correlate(targets)
    .scalar_subquery()
)


@contextmanager
def inheriting_decisions(connection: Connection, record_ids: Collection[int]) -> Iterator[None]:
    """The links that these records gain within the block take over the decisions that bear on them."""
    decisions, interrupted = _decisions(connection, record_ids), _lately_ended(connection, record_ids)
    before = {link.id for link in _links(connection, decisions)}
    yield
    inherited = {
        (decision.action_id, link.id): {
            "target_id": link.target_id,
            "new_url": decision.new_url,
            "new_layer": decision.new_layer if link.layer == decision.layer else link.layer,
        }
        for link in _links(connection, decisions)
        if link.id not in before
        for decision in decisions[link.record_id].values()
        if _bears_on(decision, link)
    }
    returned = {link.id for link in _links(connection, {row.record_id for row in interrupted})}
    for row in interrupted:
        if row.link_id in returned:
            inherited[row.action_id, row.link_id] = {"target_id": row.target_id, "new_url": None, "new_layer": None}
    # A link that returns may have them already, ended when it left.
    if rows := [{"action_id": action, "link_id": link, **values} for (action, link), values in inherited.items()]:
        insert = upsert(connection, action_links)
        connection.execute(insert.on_conflict_do_update(action_links.primary_key, set_={"ended_at": None}), rows)


def _lately_ended(connection: Connection, record_ids: Collection[int]) -> list[AnyRow]:
    """The removals and retirements that seemed done when their links left, which harvests have missed only briefly."""
    step = action_links.c
    query = select(*step["action_id", "link_id", "target_id", "ended_at"], links.c.record_id, sources.c.completed_at)
    tables = links.join(action_links).join(actions, STANDS).join(sources, sources.c.id == links.c.source_id)
    has_ended = actions.c.kind.in_((ActionKind.REMOVE, ActionKind.RETIRE)), step.ended_at == links.c.withdrawn_at
    rows = _of_records(connection, query.select_from(tables).where(*has_ended), record_ids)
    return [row for row in rows if row.completed_at and row.completed_at - row.ended_at < BRIEF_ABSENCE]


def end_retirements(connection: Connection, record_ids: Collection[int], now: datetime) -> None:
    """End the retirements of withdrawn records, so that a record that is published again much later starts afresh."""
    theirs = action_links.c.link_id.in_(select(links.c.id).where(links.c.record_id.in_(record_ids)))
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    ending = (theirs, kind == ActionKind.RETIRE, action_links.c.ended_at.is_(None))
    connection.execute(action_links.update().where(*ending).values(ended_at=now))


def _bears_on(decision: AnyRow, link: AnyRow) -> bool:
    """One URL may serve many layers, and each is a distribution of its own."""
    is_other_layer = decision.layer and link.layer and decision.layer != link.layer
    return bool(decision.kind == ActionKind.RETIRE or (decision.url == link.url and not is_other_layer))


def _decisions(connection: Connection, record_ids: Collection[int]) -> dict[int, dict[object, AnyRow]]:
    """The standing decisions of each record. A retirement is given once, however many links it covers."""
    query = select(
        *action_links.c["action_id", "link_id", "new_url", "new_layer"],
        *links.c["record_id", "url", "layer", "withdrawn_at"],
        actions.c.kind,
    ).select_from(links.join(action_links).join(actions, DECIDES))
    found: dict[int, dict[object, AnyRow]] = defaultdict(dict)
    for row in _of_records(connection, query, record_ids):
        if row.kind == ActionKind.RETIRE:
            found[row.record_id][row.action_id] = row
        elif row.withdrawn_at is None:
            found[row.record_id][row.action_id, row.link_id] = row
    return found


def _links(connection: Connection, record_ids: Collection[int]) -> list[AnyRow]:
    query = select(*links.c["id", "record_id", "target_id", "url", "layer"]).where(links.c.withdrawn_at.is_(None))
    return _of_records(connection, query, record_ids)


def _of_records(connection: Connection, query: Select[*tuple[Any, ...]], record_ids: Collection[int]) -> list[AnyRow]:
    chunks = chunked(list(record_ids))
    return [row for ids in chunks for row in connection.execute(query.where(links.c.record_id.in_(ids)))]
