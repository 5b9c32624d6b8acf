"""A link with its health, decision and record, as lists, badges, mail and exports read it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Enum, Select, bindparam, case, func, select, type_coerce

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.enums import Health, Outcome, Protocol, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.store.dialect import UtcDateTime, among, prefer_indexes
from linkhealth.store.schema import IS_CURRENT, MARKS_RECORD, links, records, sources, targets
from linkhealth.store.successors import link_successors


@dataclass(slots=True)
class LinkView:
    """A new field goes at the end, since these are the columns of links.csv in their order."""

    id: int
    source: str
    record_id: int
    record: str
    title: str
    publisher: str | None
    url: str
    role: Role
    protocol: Protocol
    layer: str | None
    format: str | None
    target_id: int
    host: str
    own: bool
    health: Health
    health_since: datetime | None
    outcome: Outcome | None
    reason: Reason | None
    http_status: int | None
    consecutive_failures: int
    last_ok_at: datetime | None
    last_checked_at: datetime | None
    cause: str | None
    check_requested: bool
    snoozed_until: datetime | None
    checked_by_hand: bool
    decision: ActionKind | None
    repair: RepairKind | None
    repair_url: str | None
    repair_layer: str | None
    withdrawn_at: datetime | None
    name: str | None
    place: str
    custodian: str | None
    contact: str | None
    landing_page: str | None
    rights: str | None
    restricted: bool  # it last worked only with the credentials in [[hosts]]
    last_counted_at: datetime | None
    cadence_days: int
    decided: bool  # a decision quiets its present failure
    evidence: str | None  # whether the last ok was fetched or listed
    successor_id: int | None  # of a withdrawn link: the link that corrects it

    def is_handled(self, now: datetime) -> bool:
        """Whether a curator has snoozed the link or decided on it. That quiets it, but does not make it work."""
        return self.decided or (self.snoozed_until is not None and self.snoozed_until > now)


@dataclass(frozen=True, slots=True)
class RecordView:
    id: int
    source: str
    record: str
    title: str
    publisher: str | None
    landing_page: str | None
    withdrawn_at: datetime | None
    marked: bool
    contact: str | None
    file: str | None  # within its source


_NOW = bindparam("now", type_=UtcDateTime)
_SUCCESSOR = select(link_successors.c.successor_id).where(link_successors.c.link_id == links.c.id)
_TABLES = links.join(targets).join(records).join(sources, sources.c.id == links.c.source_id)
_ENUMS: dict[str, type[StrEnum]] = {
    "role": Role, "protocol": Protocol, "health": Health, "outcome": Outcome, "reason": Reason, "decision": ActionKind,
    "repair": RepairKind,
}  # fmt: skip
# A name that several tables have is the link's own, except for what a withdrawn link keeps of its target.
COLUMNS: dict[str, ColumnElement[Any]] = {
    **{column.name: column for table in (sources, records, targets, links) for column in table.c},
    **{column.name: column for column in targets.c["health", "cadence_days"]},
    "source": sources.c.name,
    "record": records.c.key,
    "publisher": records.c.publisher,
    "check_requested": targets.c.requested,
    "snoozed_until": case((links.c.snoozed_until > _NOW, links.c.snoozed_until)),
    "checked_by_hand": func.coalesce(links.c.hand_checked_until > _NOW, False),
    "repair": targets.c.repair_kind,
    "repair_url": targets.c.repair_old,  # `_view` applies the repair
    "repair_layer": targets.c.repair_new,
    "successor_id": case((links.c.withdrawn_at.is_not(None), _SUCCESSOR.scalar_subquery())),
}


def select_links(*names: str) -> Select[*tuple[Any, ...]]:
    """Some COLUMNS of the links, for a reader that is too busy to read them all."""
    return select(*(COLUMNS[name].label(name) for name in names)).select_from(_TABLES)


def read_links(connection: Connection, now: datetime, *conditions: ColumnElement[bool]) -> list[LinkView]:
    """The links that meet the conditions, in no order."""
    prefer_indexes(connection)
    return [_view(LinkView(*row)) for row in connection.execute(_whole().where(*conditions), {"now": now})]


def links_by_id(connection: Connection, now: datetime, link_ids: Sequence[int]) -> list[LinkView]:
    """The links in the order given, withdrawn ones too. Excluded links are never shown."""
    found = {link.id: link for link in read_links(connection, now, among(links.c.id, link_ids), ~links.c.excluded)}
    return [found[link_id] for link_id in link_ids if link_id in found]


def links_of(
    connection: Connection, now: datetime, limit: int, *, record_id: int = 0, target_id: int = 0, after: int = 0
) -> list[LinkView]:
    """The current links of a record, or those that share a target."""
    whose = links.c.record_id == record_id if record_id else links.c.target_id == target_id
    found = select(links.c.id).where(whose, IS_CURRENT, links.c.id > after).order_by(links.c.id).limit(limit)
    return links_by_id(connection, now, connection.scalars(found).all())


def records_by_id(connection: Connection, ids: Sequence[int]) -> list[RecordView]:
    """In the order of their ids."""
    marked = select(links.c.id).where(links.c.record_id == records.c.id, MARKS_RECORD).exists()
    prefer_indexes(connection)
    rows = connection.execute(
        select(records.c.id, sources.c.name, *records.c["key", "title", "publisher", "landing_page", "withdrawn_at"])
        .add_columns(marked, *records.c["contact", "file"])
        .join_from(records, sources)
        .where(among(records.c.id, ids))
        .order_by(records.c.id)
    )
    return [RecordView(*row) for row in rows]


def record_ids(connection: Connection, key: str, source: str | None) -> Sequence[int]:
    """The ids of the records that have this key in their catalogues."""
    found = select(records.c.id).join(sources).where(records.c.key == key).order_by(records.c.id)
    return connection.scalars(found.where(sources.c.name == source) if source else found).all()


@cache
def _whole() -> Select[*tuple[Any, ...]]:
    def typed(name: str) -> ColumnElement[Any]:
        if name not in _ENUMS:
            return COLUMNS[name]
        return type_coerce(COLUMNS[name], Enum(_ENUMS[name], native_enum=False, values_callable=list))

    return select(*(typed(field.name).label(field.name) for field in fields(LinkView))).select_from(_TABLES)


def _view(link: LinkView) -> LinkView:
    if link.repair:
        repair = Repair(link.repair, link.repair_url or "", link.repair_layer or "")
        link.repair_url, link.repair_layer = repair.url(link.url), repair.layer(link.layer)
    return link
