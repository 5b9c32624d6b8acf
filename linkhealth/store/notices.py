"""The notices that stand on targets. `stale` depends on the record and the date, so it is not stored."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, ForeignKey, Index, Select, Table, Text, func, select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.enums import Health, Role
from linkhealth.domain.messages import Message, from_json, to_json
from linkhealth.domain.notices import Notice
from linkhealth.store.decisions import STANDS, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among
from linkhealth.store.fingerprints import fingerprints
from linkhealth.store.schema import IS_CURRENT, links, metadata, records
from linkhealth.store.successors import is_renumbered_since

Standing = dict[str, tuple[Message, datetime]]  # by kind: the notice, and since when it stands

notices = Table(
    "notices",
    metadata,
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("kind", Text, primary_key=True),  # domain.notices.Notice
    Column("detail", Text, nullable=False),  # a message, as JSON
    Column("since", UtcDateTime, nullable=False),
    Index("notices_by_kind", "kind", "target_id"),
)
_WORKS = links.c.health + "" == Health.HEALTHY  # the sum keeps planners off that index
# A link that was corrected to a layer's number after that number changed hands means the layer that has it now.
_IS_MEANT = (notices.c.kind == Notice.CHANGED) & is_renumbered_since(notices.c.since)
_IS_DISMISSED = (notices.c.kind == Notice.CHANGED) & (
    select(actions.c.id)
    .where(action_links.c.target_id == notices.c.target_id, STANDS, actions.c.kind == ActionKind.DISMISS)
    .where(actions.c.taken_at >= notices.c.since)
    .correlate(notices)
    .exists()
)


def notices_of_targets(connection: Connection, target_ids: Collection[int]) -> dict[int, Standing]:
    found: dict[int, Standing] = defaultdict(dict)
    for row in connection.execute(select(notices).where(among(notices.c.target_id, target_ids))):
        found[row.target_id][row.kind] = from_json(json.loads(row.detail)), row.since
    return found


def replace_notices(connection: Connection, changed: Mapping[int, Standing]) -> None:
    rows = [
        {"target_id": target_id, "kind": kind, "detail": json.dumps(to_json(detail)), "since": since}
        for target_id, standing in changed.items()
        for kind, (detail, since) in standing.items()
    ]
    if changed:
        connection.execute(notices.delete().where(among(notices.c.target_id, list(changed))))
    if rows:
        connection.execute(notices.insert(), rows)


def forget_former_layers(connection: Connection, target_ids: Collection[int]) -> None:
    """Where no link means the layer that had a target's number before, the present layer is the one to follow."""
    if not target_ids:
        return
    means_former = select(links.c.id).where(links.c.target_id == notices.c.target_id, IS_CURRENT, ~_IS_MEANT).exists()
    settled = notices.delete().where(among(notices.c.target_id, target_ids), notices.c.kind == Notice.CHANGED)
    ids = connection.scalars(settled.where(~means_former).returning(notices.c.target_id)).all()
    connection.execute(fingerprints.update().where(among(fingerprints.c.target_id, ids)).values(before_redirect=None))


def notices_of_links(connection: Connection, now: datetime, link_ids: Collection[int]) -> dict[int, list[Message]]:
    """By link. Only a healthy link has notices."""
    found: dict[int, list[Message]] = defaultdict(list)
    which = among(links.c.id, link_ids)
    for link_id, detail in connection.execute(
        _stored().add_columns(notices.c.detail).where(which).order_by(notices.c.kind)
    ):
        found[link_id].append(from_json(json.loads(detail)))
    for link_id, days in connection.execute(_stale(now).add_columns(records.c.update_days).where(which)):
        found[link_id].append(Notice.STALE.message(days=days))
    return found


def links_with_notice(connection: Connection, now: datetime, kind: Notice, limit: int, after: int) -> list[int]:
    return list(connection.scalars(_with(kind, now).where(links.c.id > after).order_by(links.c.id).limit(limit)))


def changed_links(connection: Connection, link_ids: Collection[int]) -> set[int]:
    """Those of these links that show the notice `changed`."""
    return set(connection.scalars(_stored().where(notices.c.kind == Notice.CHANGED, among(links.c.id, link_ids))))


def count_notices(connection: Connection, now: datetime) -> dict[Notice, int]:
    """How many links have each kind."""
    return {
        kind: connection.execute(select(func.count()).select_from(_with(kind, now).subquery())).scalar_one()
        for kind in Notice
    }


def _with(kind: Notice, now: datetime) -> Select[Any]:
    return _stale(now) if kind is Notice.STALE else _stored().where(notices.c.kind == kind)


def _stored() -> Select[Any]:
    query = select(links.c.id).join_from(notices, links, links.c.target_id == notices.c.target_id)
    return query.where(_WORKS, ~_IS_MEANT, ~_IS_DISMISSED)


def _stale(now: datetime) -> Select[Any]:
    age_in_days = (int(now.timestamp()) - fingerprints.c.modified) // 86400
    query = (
        select(links.c.id).join_from(links, records).join(fingerprints, fingerprints.c.target_id == links.c.target_id)
    )
    return query.where(_WORKS, links.c.role == Role.DOWNLOAD, age_in_days > 2 * records.c.update_days)
