"""Compares a batch of harvested records with the stored ones, and writes the difference."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from linkhealth.domain.records import Record
from linkhealth.store.database import AnyRow
from linkhealth.store.dialect import among, insert_many, lock_rows, prefer_indexes, reserve_ids
from linkhealth.store.inheritance import inheriting_decisions
from linkhealth.store.links import LINK_FIELDS, LinkBatch, link_values, rewriting
from linkhealth.store.policy import Policy
from linkhealth.store.read_model import updating
from linkhealth.store.schema import links, records, targets
from linkhealth.store.search import queue_for_search
from linkhealth.store.targets import write_targets

_IDENTITY = slice(0, 4)  # of a link's values: url, role, protocol and layer
_CONTENT = slice(0, LINK_FIELDS.index("raw_url"))  # a link that has only moved within its record has not changed

# By identity: its id, whether it is current, its target's key, and its values.
_StoredLinks = dict[object, tuple[int, bool, bytes, tuple[Any, ...]]]


class PendingRecord(NamedTuple):
    """A record that is built only if its digest shows that it has changed."""

    key: str
    digest: bytes
    size: int  # about how many links it has
    build: Callable[[], Record]


Batch = dict[str, list[PendingRecord]]  # by key


@dataclass
class IngestCounts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    withdrawn: int = 0

    @property
    def records(self) -> int:
        return self.added + self.changed + self.unchanged


@dataclass
class Changes:
    """What one batch of records changes."""

    links: LinkBatch
    counts: IngestCounts = field(default_factory=IngestCounts)
    new: list[dict[str, Any]] = field(default_factory=list)  # rows of records
    rewritten: list[dict[str, Any]] = field(default_factory=list)
    extended: list[int] = field(default_factory=list)  # records that came earlier in this harvest too
    unchanged: list[int] = field(default_factory=list)
    stale: set[int] = field(default_factory=set)  # stored records whose read model or search words change
    gone_links: dict[int, set[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """Compares batches with a source's records, given what earlier batches of the same harvest brought."""

    source_id: int
    policy: Policy
    prefix: str  # of its records' identifiers
    seen: Container[int]
    gone_links: Mapping[int, set[int]]  # by record

    def changes(self, connection: Connection, batch: Batch) -> Changes:
        prefer_indexes(connection)
        identifiers = [self.prefix + key for key in batch]
        found = select(*records.c["key", "id", "digest", "title", "publisher", "withdrawn_at"])
        stored = {row.key: row for row in connection.execute(found.where(records.c.identifier.in_(identifiers)))}
        changes, differing = Changes(LinkBatch(self.source_id, self.policy)), []
        for key, parts in batch.items():
            digest = parts[0].digest if len(parts) == 1 else None
            if (row := stored.get(key)) is None:
                record = _merged(parts)
                names = {"id": None, "source_id": self.source_id, "key": key, "identifier": self.prefix + key}
                changes.new.append(names | _values(record, digest))
                for link in record.links:
                    changes.links.add(link, changes.new[-1])
            elif digest and digest == row.digest and row.id not in self.seen:
                changes.unchanged.append(row.id)
            else:
                differing.append((row, _merged(parts), digest))
        changes.counts = IngestCounts(added=len(changes.new), unchanged=len(changes.unchanged))
        stored_links = _stored_links(connection, [row.id for row, _, _ in differing])
        for row, record, digest in differing:
            self._compare_links(changes, row, record, digest, stored_links[row.id])
        return changes

    def _compare_links(
        self, changes: Changes, row: AnyRow, record: Record, digest: bytes | None, before: _StoredLinks
    ) -> None:
        again = row.id in self.seen
        current = {link_id for link_id, is_current, *_ in before.values() if is_current}
        gone = changes.gone_links[row.id] = set(self.gone_links.get(row.id, ())) if again else current
        is_changed = False
        for link in record.links:
            values = link_values(link)
            link_id, is_current, target_key, stored = before.get(values[_IDENTITY], (0, False, b"", ()))
            # A link never changes its target. It is withdrawn instead, and a new link takes over its decisions.
            if stored and target_key != link.target.key:
                link_id, is_current = 0, False
            if not is_current or (stored != values and link_id in gone):
                changes.links.add(link, {"id": row.id, "publisher": record.publisher}, link_id or None)
                changes.stale.add(row.id)
                is_changed |= not is_current or stored[_CONTENT] != values[_CONTENT]
            gone.discard(link_id)
        if again:
            changes.extended.append(row.id)
            return
        if row.withdrawn_at or (row.title, row.publisher) != (record.title, record.publisher):
            changes.stale.add(row.id)
        # Until its gone links are withdrawn, the record must not pass for unchanged.
        changes.rewritten.append({"record": row.id, **_values(record, None if gone else digest)})
        changes.counts.changed += is_changed or bool(gone)
        changes.counts.unchanged += not (is_changed or gone)


def write_changes(connection: Connection, changes: Changes, version: int) -> None:
    for record_id, row in zip(reserve_ids(connection, records, len(changes.new)), changes.new, strict=True):
        row.update(id=record_id, since_version=version)
    stale = changes.stale | changes.links.records_of(write_targets(connection, changes.links.targets))
    new_ids = [row["id"] for row in changes.new if row["id"] not in stale]
    lock_rows(connection, records, [*changes.stale, *changes.extended, *(row["record"] for row in changes.rewritten)])
    with updating(connection, stale, new_ids=new_ids):
        insert_many(connection, records, changes.new)
        if changes.rewritten:
            connection.execute(
                rewriting(records, version).where(records.c.id == bindparam("record")), changes.rewritten
            )
        if changes.extended:
            connection.execute(records.update().where(among(records.c.id, changes.extended)).values(digest=None))
        with inheriting_decisions(connection, changes.stale):
            changes.links.write(connection, version)
        queue_for_search(connection, [*stale, *new_ids])


def _stored_links(connection: Connection, record_ids: Sequence[int]) -> dict[int, _StoredLinks]:
    found: dict[int, _StoredLinks] = defaultdict(dict)
    query = select(targets.c.key, *links.c["record_id", "id", "withdrawn_at", *LINK_FIELDS]).join_from(links, targets)
    query = query.where(among(links.c.record_id, record_ids))
    query = query.order_by(links.c.withdrawn_at.nulls_last())  # of two with one identity, the current one wins
    for key, record_id, link_id, withdrawn_at, *values in connection.execute(query) if record_ids else ():
        found[record_id][tuple(values[_IDENTITY])] = link_id, withdrawn_at is None, key, tuple(values)
    return found


def _merged(parts: Sequence[PendingRecord]) -> Record:
    first, *others = [part.build() for part in parts]
    if not others:
        return first
    distinct = {link_values(link)[_IDENTITY]: link for record in [*others[::-1], first] for link in record.links}
    return replace(first, links=tuple(distinct.values()))


def _values(record: Record, digest: bytes | None) -> dict[str, object]:
    return {
        "title": record.title,
        "publisher": record.publisher,
        "contact": record.contact,
        "landing_page": record.landing_page,
        "rights": record.rights,
        "update_days": record.update_days,
        "file": record.file,
        "digest": digest,
    }
