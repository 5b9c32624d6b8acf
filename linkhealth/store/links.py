"""Writes links."""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, Update, and_, bindparam, case

from linkhealth.domain.enums import ROLES
from linkhealth.domain.records import Link
from linkhealth.domain.targets import Target
from linkhealth.store.dialect import insert_many
from linkhealth.store.policy import Policy
from linkhealth.store.read_model import initial_state
from linkhealth.store.schema import links
from linkhealth.store.targets import TargetRow, add_link, new_target_row
from linkhealth.store.url_index import url_digest

LINK_FIELDS = tuple(field.name for field in fields(Link))
link_values = attrgetter(*LINK_FIELDS)


class LinkBatch:
    """Links to write together, with the targets that they share. Filling it needs no transaction."""

    def __init__(self, source_id: int, policy: Policy) -> None:
        self._source_id, self._policy = source_id, policy
        self._targets: dict[Target, TargetRow] = {}
        self._links: list[tuple[int | None, dict[str, Any], TargetRow, dict[str, Any]]] = []

    def add(self, link: Link, record: dict[str, Any], link_id: int | None = None) -> None:
        """`record` is its record's row, which may get its id later. A link that is stored already has `link_id`."""
        target, policy, rank = link.target, self._policy, ROLES.index(link.role)
        row = self._targets.get(target) or self._targets.setdefault(target, new_target_row(target, policy.is_own))
        excluded, cadence_days = policy.excludes(link.url, row["host"]), policy.cadence_days(link.url, link.role)
        if not excluded:
            add_link(row, rank, cadence_days, target.capabilities_url)
        values = dict(zip(LINK_FIELDS, link_values(link), strict=True))
        values.update(
            source_id=self._source_id, url_digest=url_digest(link.url), excluded=excluded, cadence_days=cadence_days
        )
        values.update(initial_state(not excluded, rank, row["host"], row["own"], record["publisher"]))
        self._links.append((link_id, record, row, values))

    @property
    def targets(self) -> Sequence[TargetRow]:
        return list(self._targets.values())

    def records_of(self, target_ids: set[int]) -> set[int]:
        return {record["id"] for _, record, row, _ in self._links if row["id"] in target_ids} if target_ids else set()

    def write(self, connection: Connection, version: int) -> None:
        """Add the new links, and rewrite changed or returning ones. Their records and targets must have ids."""
        new, changed = [], []
        for link_id, record, row, values in self._links:
            values.update(record_id=record["id"], target_id=row["id"], own=row["own"])
            if link_id is None:
                values["since_version"] = version
                new.append(values)
            else:
                changed.append(values | {"link": link_id})
        insert_many(connection, links, new)
        if changed:
            connection.execute(rewriting(links, version).where(links.c.id == bindparam("link")), changed)


def rewriting(table: Table, version: int) -> Update:
    """An update of records or links that makes them current, and notes the source's version in those that return."""
    since = case((table.c.withdrawn_at.is_(None), table.c.since_version), else_=version)
    return table.update().values(withdrawn_at=None, since_version=since)


def has_url(url: str) -> ColumnElement[bool]:
    """Finds the links with this URL, by an index."""
    return and_(links.c.url_digest == url_digest(url), links.c.url == url)
