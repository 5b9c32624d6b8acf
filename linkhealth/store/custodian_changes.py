"""The changes that only a custodian can make, as the record is harvested from elsewhere or the file was uploaded."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, ForeignKey, Table, Text, and_, or_, select, true, tuple_

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.changes import FOR_CUSTODIANS, ChangeState
from linkhealth.domain.enums import Health
from linkhealth.domain.messages import from_json
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.decisions import LATEST_DECISION, STANDS, action_links, actions
from linkhealth.store.dialect import Id, among, upsert
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.repairs import DECISIONS_WITH_REPAIRS, is_verified
from linkhealth.store.schema import IS_CURRENT, links, metadata, targets
from linkhealth.store.writes import catalogue_writes, is_write_of

custodian_requests = Table(  # the changes that a custodian may take to be wanted, until they hear of another
    "custodian_requests",
    metadata,
    Column("address", Text, primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), primary_key=True),
    Column("action_id", Id, ForeignKey("actions.id"), primary_key=True),
    # The Message-ID of a request or retraction that may not have arrived. It is empty for a request that has.
    Column("unconfirmed_in", Text, primary_key=True),
)
_DECISION = select(*action_links.c["link_id", "action_id", "new_url", "new_layer"])
_IS_LATEST = action_links.c.action_id == LATEST_DECISION.scalar_subquery()


class CustodianChange(NamedTuple):
    link: LinkView  # with the address and layer that were decided on as its repair
    action_id: int
    is_retracted: bool  # its decision was undone or replaced, or its repair lapsed
    is_news: bool  # to this custodian


def custodian_changes(
    connection: Connection,
    now: datetime,
    custodian_of: Callable[[LinkView], str | None],
    link_ids: Collection[int] | None = None,
) -> defaultdict[str, list[CustodianChange]]:
    """By email address: the changes that stand for that custodian's links, and the retractions that they are owed.

    Changes are compared by their new address and layer, so a decision that is undone and taken again is no news.
    """
    chosen = true() if link_ids is None else among(action_links.c.link_id, link_ids)
    standing, requests = _standing(connection, chosen), _requests(connection, chosen)
    wanted = _still_wanted(connection, chosen)
    unwanted = {  # a retraction names each address once
        (address, link_id, _destination(row)): row
        for (address, link_id), rows in requests.items()
        for row in rows
        if (link_id, _destination(row)) not in wanted
    }
    ids = sorted({*standing, *(row.link_id for row in unwanted.values())})
    views = {link.id: link for link in links_by_id(connection, now, ids)}
    changes: defaultdict[str, list[CustodianChange]] = defaultdict(list)
    for link in views.values():
        if (row := standing.get(link.id)) and (address := custodian_of(link)):
            asked = requests.pop((address, link.id), [])  # the change takes their place, so they need no retraction
            is_known = len(asked) == 1 and asked[0].is_certain and _destination(asked[0]) == _destination(row)
            changes[address].append(_change(link, row, is_retracted=False, is_news=not is_known))
    for (address, link_id, _), row in unwanted.items():
        if (address, link_id) in requests and link_id in views:
            changes[address].append(_change(views[link_id], row, is_retracted=True, is_news=True))
    return changes


def _standing(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, AnyRow]:
    """By link, the decisions that `apply` has left to a custodian."""
    tables = catalogue_writes.join(links).join(targets)
    tables = tables.join(action_links, is_write_of(catalogue_writes, action_links, is_undo=False))
    query = _DECISION.add_columns(catalogue_writes.c.cause).select_from(tables)
    rows = connection.execute(
        query.where(chosen, catalogue_writes.c.state == ChangeState.MANUAL, IS_CURRENT, _IS_LATEST)
    )
    return {row.link_id: row for row in rows if from_json(row.cause) in FOR_CUSTODIANS}


def _requests(connection: Connection, chosen: ColumnElement[bool]) -> dict[tuple[str, int], list[AnyRow]]:
    """By email address and link. A request that was carried out does not stand in for a later one of its kind."""
    request, decided = custodian_requests.c, action_links.c
    is_certain = and_(request.unconfirmed_in == "", decided.ended_at.is_(None))
    query = _DECISION.add_columns(request.address, is_certain.label("is_certain")).order_by(*request)
    query = query.where(chosen, request.link_id == decided.link_id, request.action_id == decided.action_id)
    found = defaultdict(list)
    for row in connection.execute(query):
        found[row.address, row.link_id].append(row)
    return found


def _still_wanted(connection: Connection, chosen: ColumnElement[bool]) -> set[tuple[int, object]]:
    """The links and destinations of the decisions that are not undone or replaced, and have not lapsed."""
    decided = action_links.c
    is_in_force = or_(_IS_LATEST, decided.ended_at == links.c.withdrawn_at)  # or was, until its link left
    # A repair stops standing at its link's first failure, which may pass. So its retraction waits for more.
    is_over = or_(decided.ended_at.is_not(None), targets.c.health == Health.BROKEN)
    may_have_lapsed = and_(IS_CURRENT, actions.c.kind == ActionKind.REPAIR, is_over)
    flags = is_in_force.label("is_in_force"), may_have_lapsed.label("may_have_lapsed")
    query = DECISIONS_WITH_REPAIRS.add_columns(*flags).where(chosen, STANDS, actions.c.kind.in_(DECISIONS))
    query = query.where(decided.link_id.in_(select(custodian_requests.c.link_id)))
    wanted: set[tuple[int, object]] = set()
    settled = set()  # the links whose earlier decisions are replaced
    for row in connection.execute(query.order_by(decided.action_id.desc())):
        if row.link_id not in settled and (row.is_in_force or not row.may_have_lapsed or is_verified(row)):
            wanted.add((row.link_id, _destination(row)))
        if row.is_in_force:
            settled.add(row.link_id)
    return wanted


def _destination(row: AnyRow) -> tuple[str | None, str | None]:
    return row.new_url, row.new_layer


def _change(link: LinkView, row: AnyRow, *, is_retracted: bool, is_news: bool) -> CustodianChange:
    shown = replace(link, repair=None, repair_url=row.new_url, repair_layer=row.new_layer)
    return CustodianChange(shown, row.action_id, is_retracted, is_news)


def add_requests(connection: Connection, address: str, changes: Sequence[CustodianChange], message_id: str) -> None:
    """With a Message-ID, they count as unconfirmed until `note_told_of_changes` or `forget_unconfirmed`."""
    same = {"address": address, "unconfirmed_in": message_id}
    if rows := [{"link_id": each.link.id, "action_id": each.action_id, **same} for each in changes]:
        connection.execute(upsert(connection, custodian_requests).on_conflict_do_nothing(), rows)


def pass_on_requests(connection: Connection, heirs: Mapping[tuple[int, int], int]) -> None:
    """A link in a new role is a new link. Its change is still for its custodian to make, and is no news to them.

    `heirs` is keyed by action and old link.
    """
    request, write = custodian_requests.c, catalogue_writes.c
    for keys in chunked(list(heirs)):
        manual = tuple_(write.action_id, write.link_id).in_(keys), ~write.is_undo, write.state == ChangeState.MANUAL
        writes = connection.execute(select(catalogue_writes).where(*manual))
        left = [row for row in writes if from_json(row.cause) in FOR_CUSTODIANS]
        theirs = custodian_requests.delete().where(tuple_(request.action_id, request.link_id).in_(keys))
        removed = connection.execute(theirs.returning(custodian_requests)).all()
        for table, old in ((catalogue_writes, left), (custodian_requests, removed)):
            if rows := [row._asdict() | {"link_id": heirs[row.action_id, row.link_id]} for row in old]:
                connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)


def forget_unconfirmed(connection: Connection, address: str, message_id: str) -> None:
    request = custodian_requests.c
    connection.execute(
        custodian_requests.delete().where(request.address == address, request.unconfirmed_in == message_id)
    )


def note_told_of_changes(connection: Connection, address: str, changes: Sequence[CustodianChange]) -> None:
    request, link_ids = custodian_requests.c, [each.link.id for each in changes]
    connection.execute(custodian_requests.delete().where(request.address == address, among(request.link_id, link_ids)))
    add_requests(connection, address, [each for each in changes if not each.is_retracted], "")
