"""Writes links, and the targets that they share."""

import re
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from hashlib import blake2b
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, and_, bindparam, func, select

from linkhealth.domain.enums import ROLES, Protocol
from linkhealth.domain.records import Link
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import host_of
from linkhealth.store.database import chunked
from linkhealth.store.dialect import insert_many
from linkhealth.store.policy import Policy
from linkhealth.store.schema import links, targets

LINK_FIELDS = tuple(field.name for field in fields(Link))
link_values = attrgetter(*LINK_FIELDS)

_ORIGIN = re.compile(r"\w+://[\w.:-]+/")
_host_of_origin = lru_cache(4096)(host_of)


class PlacedLink(NamedTuple):
    id: int | None  # None if it is new
    record_id: int
    link: Link


def has_url(url: str) -> ColumnElement[bool]:
    """Finds links by an index."""
    return and_(links.c.url_hash == _url_hash(url), links.c.url == url)


def next_id(connection: Connection, table: Table) -> int:
    """Numbering rows ourselves saves reading their ids back. It is safe, as there is one writer at a time."""
    return (connection.scalar(select(func.max(table.c.id))) or 0) + 1


def write_links(connection: Connection, source_id: int, policy: Policy, placed: Sequence[PlacedLink]) -> None:
    """Add new links, and rewrite changed or returning ones."""
    wanted: dict[Target, dict[str, Any]] = {}
    rows = []
    for link_id, record_id, link in placed:
        target = link.target
        row = wanted.get(target) or wanted.setdefault(target, _target_row(target, policy))
        excluded, cadence_days = policy.excludes(link.url, row["host"]), policy.cadence_days(link.url)
        if not excluded:
            _widen(row, ROLES.index(link.role), cadence_days, target.capabilities_url)
        values = dict(zip(LINK_FIELDS, link_values(link), strict=True))
        values.update(source_id=source_id, record_id=record_id, url_hash=_url_hash(link.url))
        values.update(excluded=excluded, cadence_days=cadence_days)
        rows.append((link_id, row, values))
    _write_targets(connection, list(wanted.values()))

    new: list[dict[str, Any]] = []
    changed = []
    first_id = next_id(connection, links)
    for link_id, row, values in rows:
        values["target_id"] = row["id"]
        if link_id is None:
            values["id"] = first_id + len(new)
            new.append(values)
        else:
            changed.append({**values, "link": link_id, "withdrawn_at": None})
    insert_many(connection, links, new)
    if changed:
        connection.execute(links.update().where(links.c.id == bindparam("link")), changed)


def _url_hash(url: str) -> int:
    return int.from_bytes(blake2b(url.encode(), digest_size=8).digest(), signed=True)


def _host(target: Target) -> str:
    """Parsing a URL is slow, and most share their start with many others."""
    start = _ORIGIN.match(target.url)
    return _host_of_origin(start[0]) if start and target.protocol is not Protocol.OTHER else target.host


def _target_row(target: Target, policy: Policy) -> dict[str, Any]:
    host = _host(target)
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
        "own": policy.is_own(host),
    }


def _widen(row: dict[str, Any], rank: int, cadence_days: int, capabilities_url: str | None) -> None:
    """Take in one more current link. Unlike `derive_targets`, this does not grow with the links already there."""
    if row["active"]:
        rank, cadence_days = min(rank, row["rank"]), min(cadence_days, row["cadence_days"])
    row.update(active=True, rank=rank, cadence_days=cadence_days)
    row["capabilities_url"] = capabilities_url or row["capabilities_url"]


def _write_targets(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Gives each row its id."""
    unknown = {row["key"]: row for row in rows}
    shared = ("active", "rank", "cadence_days", "capabilities_url", "own")
    changed = []
    for keys in chunked(list(unknown)):
        found = select(targets.c.key, targets.c.id, *targets.c[shared]).where(targets.c.key.in_(keys))
        for key, target_id, *stored in connection.execute(found):
            row = unknown.pop(key)
            row["id"] = target_id
            merged = dict(zip(shared, stored, strict=True), own=row["own"])
            if row["active"]:
                _widen(merged, row["rank"], row["cadence_days"], row["capabilities_url"])
            if list(merged.values()) != stored:
                changed.append({**merged, "target": target_id})
    for target_id, row in enumerate(unknown.values(), next_id(connection, targets)):
        row["id"] = target_id
    insert_many(connection, targets, list(unknown.values()))
    if changed:
        connection.execute(targets.update().where(targets.c.id == bindparam("target")), changed)
