"""How decisions pass to the links that a harvest brings.

A link that changes its URL, role, protocol or layer in a harvest is a new link.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Select, and_, or_, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import manual
from linkhealth.domain.enums import Protocol
from linkhealth.store.custodian_changes import pass_on_requests
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.decisions import BRIEF_ABSENCE, DECIDES, STANDS, action_links, actions
from linkhealth.store.dialect import upsert
from linkhealth.store.schema import links, sources
from linkhealth.store.writes import catalogue_writes, is_write_of, may_be_made, record_writes


@contextmanager
def inheriting_decisions(connection: Connection, record_ids: Collection[int]) -> Iterator[None]:
    """The links that these records gain within the block take over the decisions that bear on them."""
    decisions, interrupted = _decisions(connection, record_ids), _lately_ended(connection, record_ids)
    before = {link.id for link in _links(connection, decisions)}
    yield
    after = _links(connection, decisions)
    addresses = {(link.record_id, link.url, link.layer) for link in after}
    written = {row.link_id: row for some in decisions.values() for row in some.values() if row.is_written}
    # What has the old address of a link that is now at its new one is another link.
    moved = {row.link_id for row in written.values() if (row.record_id, row.new_url, row.new_layer) in addresses}
    heirs = [
        (decision, link)
        for link in after
        if link.id not in before
        for decision in decisions[link.record_id].values()
        if decision.kind == ActionKind.RETIRE or (decision.link_id not in moved and _bears_on(decision, link))
    ]
    inherited = {
        (decision.action_id, link.id): {
            "target_id": link.target_id,
            "new_url": decision.new_url,
            "new_layer": decision.new_layer if link.layer == decision.layer else link.layer,
        }
        for decision, link in heirs
    }
    heirs = [(decision, link) for decision, link in heirs if not decision.undone_at]
    pass_on_requests(connection, {(decision.action_id, decision.link_id): link.id for decision, link in heirs})
    returned = {link.id for link in _links(connection, {row.record_id for row in interrupted})}
    for row in interrupted:
        if row.link_id in returned:
            inherited[row.action_id, row.link_id] = {"target_id": row.target_id, "new_url": None, "new_layer": None}
    # A link that returns may have them already, ended when it left.
    if rows := [{"action_id": action, "link_id": link, **values} for (action, link), values in inherited.items()]:
        insert = upsert(connection, action_links)
        connection.execute(insert.on_conflict_do_update(action_links.primary_key, set_={"ended_at": None}), rows)
    for decision, link in heirs:
        if decision.new_url and (write := written.get(decision.link_id)):  # it may be that link, or another
            unsure = {(decision.action_id, link.id, False): manual("edit_unsure")}
            record_writes(connection, unsure, write.written_by, write.written_at)


def _lately_ended(connection: Connection, record_ids: Collection[int]) -> list[AnyRow]:
    """The removals and retirements that seemed done when their links left, which harvests have missed only briefly."""
    step = action_links.c
    query = select(*step["action_id", "link_id", "target_id", "ended_at"], links.c.record_id, sources.c.completed_at)
    tables = links.join(action_links).join(actions, STANDS).join(sources, sources.c.id == links.c.source_id)
    has_ended = actions.c.kind.in_((ActionKind.REMOVE, ActionKind.RETIRE)), step.ended_at == links.c.withdrawn_at
    rows = _of_records(connection, query.select_from(tables).where(*has_ended), record_ids)
    return [row for row in rows if row.completed_at and row.completed_at - row.ended_at < BRIEF_ABSENCE]


def _bears_on(decision: AnyRow, link: AnyRow) -> bool:
    """One URL may serve many layers, and both WMS and WFS. Each is a distribution of its own."""
    is_other_layer = decision.layer and link.layer and decision.layer != link.layer
    is_other_service = len({decision.protocol, link.protocol} - {Protocol.HTTP}) > 1
    return bool(decision.url == link.url and not is_other_layer and not is_other_service)


def _decisions(connection: Connection, record_ids: Collection[int]) -> dict[int, dict[object, AnyRow]]:
    """Each record's standing decisions, and the new addresses that were undone, so that those stay rejected.

    A retirement is given once, however many links it covers.
    """
    is_undone = actions.c.undone_at.is_not(None)
    bears = or_(DECIDES, and_(is_undone, action_links.c.new_url.is_not(None)))
    tables = links.join(action_links).join(actions, and_(actions.c.id == action_links.c.action_id, bears))
    query = select(
        *action_links.c["action_id", "link_id", "new_url", "new_layer"],
        *links.c["record_id", "url", "protocol", "layer", "withdrawn_at"],
        *catalogue_writes.c["written_by", "written_at"],
        *actions.c["kind", "undone_at"],
        and_(~is_undone, may_be_made(catalogue_writes)).label("is_written"),
    ).select_from(tables.outerjoin(catalogue_writes, is_write_of(catalogue_writes, action_links, is_undo=False)))
    found: dict[int, dict[object, AnyRow]] = defaultdict(dict)
    for row in _of_records(connection, query, record_ids):
        if row.kind == ActionKind.RETIRE:
            found[row.record_id][row.action_id] = row
        elif row.withdrawn_at is None:
            found[row.record_id][row.action_id, row.link_id] = row
    return found


def _links(connection: Connection, record_ids: Collection[int]) -> list[AnyRow]:
    query = select(*links.c["id", "record_id", "target_id", "url", "protocol", "layer"])
    return _of_records(connection, query.where(links.c.withdrawn_at.is_(None)), record_ids)


def _of_records(connection: Connection, query: Select[*tuple[Any, ...]], record_ids: Collection[int]) -> list[AnyRow]:
    chunks = chunked(list(record_ids))
    return [row for ids in chunks for row in connection.execute(query.where(links.c.record_id.in_(ids)))]
