"""Writes the targets that links share."""

from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, or_, select

from linkhealth.domain.targets import Target
from linkhealth.store.database import chunked
from linkhealth.store.dialect import among, insert_unless_present, is_sqlite, lock_rows, prefer_indexes, reserve_ids
from linkhealth.store.read_model import ROLE_RANK
from linkhealth.store.schema import IS_CURRENT, links, targets

TargetRow = dict[str, Any]

_FROM_LINKS = ("active", "rank", "cadence_days", "capabilities_url")


def update_targets(connection: Connection, which: ColumnElement[bool], **values: object) -> int:
    """Change columns that the read model does not copy. Returns how many targets that changed."""
    ids = connection.scalars(select(targets.c.id).where(which)).all()
    lock_rows(connection, targets, ids)
    return connection.execute(targets.update().where(among(targets.c.id, ids)).values(values)).rowcount if ids else 0


def new_target_row(target: Target, is_own: Callable[[str], bool]) -> TargetRow:
    host = target.host
    return {
        "id": None,
        "key": target.key,
        "job": target.job,
        "host": host,
        "url": target.url,
        "protocol": target.protocol,
        "expectation": target.expectation,
        "layer": target.layer,
        "capabilities_url": None,
        "active": False,
        "rank": 0,
        "cadence_days": 1,
        "own": is_own(host),
    }


def add_link(row: TargetRow, rank: int, cadence_days: int, capabilities_url: str | None) -> None:
    """Give a target one more current link. Unlike `derive_targets`, this does not read the links that it has."""
    if row["active"]:
        rank, cadence_days = min(rank, row["rank"]), min(cadence_days, row["cadence_days"])
    row.update(active=True, rank=rank, cadence_days=cadence_days)
    row["capabilities_url"] = capabilities_url or row["capabilities_url"]


def write_targets(connection: Connection, rows: Sequence[TargetRow]) -> set[int]:
    """Insert the new targets, lock and update the others, and give each row its id.

    Returns the ids of those that have been checked or snoozed.
    """
    prefer_indexes(connection)
    unknown, known = {row["key"]: row for row in rows}, {}
    while True:
        for keys in chunked(list(unknown)):
            for key, target_id in connection.execute(select(*targets.c["key", "id"]).where(targets.c.key.in_(keys))):
                known[target_id] = unknown.pop(key)
        for target_id, row in zip(reserve_ids(connection, targets, len(unknown)), unknown.values(), strict=True):
            row["id"] = target_id
        # Two writers that insert in the order of the keys cannot wait for each other.
        new = list(unknown.values()) if is_sqlite(connection) else sorted(unknown.values(), key=itemgetter("key"))
        if insert_unless_present(connection, targets, new):
            return _update_known(connection, known) if known else set()


def derive_targets(connection: Connection, target_ids: Collection[int]) -> None:
    """Work out again what these locked targets take from their current links."""
    its_links = (links.c.target_id == targets.c.id, IS_CURRENT)
    least_rank = select(func.min(ROLE_RANK)).where(*its_links).scalar_subquery()
    least_cadence = select(func.min(links.c.cadence_days)).where(*its_links).scalar_subquery()
    connection.execute(
        targets.update()
        .where(among(targets.c.id, target_ids))
        .values(
            active=exists().where(*its_links),
            rank=func.coalesce(least_rank, targets.c.rank),
            cadence_days=func.coalesce(least_cadence, targets.c.cadence_days),
        )
    )


def _update_known(connection: Connection, rows: dict[int, TargetRow]) -> set[int]:
    has_state = or_(targets.c.last_checked_at.is_not(None), targets.c.snoozed_until.is_not(None))
    found = select(targets.c.id, targets.c.own, has_state, *targets.c[_FROM_LINKS]).where(among(targets.c.id, rows))
    changed, with_state = [], set()
    for target_id, own, is_checked, *stored in connection.execute(
        found.order_by(targets.c.id).with_for_update(key_share=True)
    ).all():
        row, merged = rows[target_id], dict(zip(_FROM_LINKS, stored, strict=True))
        row.update(id=target_id, own=own)  # only store.policy changes whose host it is
        if row["active"]:
            add_link(merged, row["rank"], row["cadence_days"], row["capabilities_url"])
        if list(merged.values()) != stored:
            changed.append({**merged, "target": target_id})
        if is_checked:
            with_state.add(target_id)
    if changed:
        connection.execute(targets.update().where(targets.c.id == bindparam("target")), changed)
    return with_state
