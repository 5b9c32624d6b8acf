"""Keeps decisions through harvests, in which a link that changes its URL, role, protocol or layer is a new link."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection, select

from linkhealth.domain.actions import ActionKind
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.desk.schema import DECIDES, action_links, actions
from linkhealth.store.dialect import upsert
from linkhealth.store.schema import links


@contextmanager
def passing_on_decisions(connection: Connection, record_ids: Collection[int]) -> Iterator[None]:
    """The links that these records gain within the block take over the decisions that bear on them."""
    decisions = _decisions(connection, record_ids)
    before = {link.id for link in _links(connection, decisions)}
    yield
    inherited = [
        {
            "action_id": decision.action_id,
            "link_id": link.id,
            "target_id": link.target_id,
            "new_url": decision.new_url,
            "new_layer": decision.new_layer if link.layer == decision.layer else link.layer,
        }
        for link in _links(connection, decisions)
        if link.id not in before
        for decision in decisions[link.record_id].values()
        if _bears_on(decision, link)
    ]
    if inherited:  # a link that returns may have them already
        connection.execute(upsert(connection, action_links).on_conflict_do_nothing(), inherited)


def end_retirements(connection: Connection, record_ids: Collection[int], now: datetime) -> None:
    """Of records that have been withdrawn. One that is published again starts afresh."""
    theirs = action_links.c.link_id.in_(select(links.c.id).where(links.c.record_id.in_(record_ids)))
    kind = select(actions.c.kind).where(actions.c.id == action_links.c.action_id).scalar_subquery()
    ending = (theirs, kind == ActionKind.RETIRE, action_links.c.ended_at.is_(None))
    connection.execute(action_links.update().where(*ending).values(ended_at=now))


def _bears_on(decision: AnyRow, link: AnyRow) -> bool:
    """One URL may serve many layers, and each is a distribution of its own."""
    is_other_layer = decision.layer and link.layer and decision.layer != link.layer
    return bool(decision.kind == ActionKind.RETIRE or (decision.url == link.url and not is_other_layer))


def _decisions(connection: Connection, record_ids: Collection[int]) -> dict[int, dict[object, AnyRow]]:
    """By record. A retirement is given once, however many links it covers."""
    query = select(
        *action_links.c["action_id", "link_id", "new_url", "new_layer"],
        *links.c["record_id", "url", "layer", "withdrawn_at"],
        actions.c.kind,
    ).select_from(links.join(action_links).join(actions, DECIDES))
    found: dict[int, dict[object, AnyRow]] = defaultdict(dict)
    for ids in chunked(list(record_ids)):
        for row in connection.execute(query.where(links.c.record_id.in_(ids))):
            if row.kind == ActionKind.RETIRE:
                found[row.record_id][row.action_id] = row
            elif row.withdrawn_at is None:
                found[row.record_id][row.action_id, row.link_id] = row
    return found


def _links(connection: Connection, record_ids: Collection[int]) -> list[AnyRow]:
    query = select(*links.c["id", "record_id", "target_id", "url", "layer"]).where(links.c.withdrawn_at.is_(None))
    chunks = chunked(list(record_ids))
    return [link for ids in chunks for link in connection.execute(query.where(links.c.record_id.in_(ids)))]
