"""Takes in one harvest of one source. It adds as it goes, and withdraws only at a complete end."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from linkhealth.domain.records import Record
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.store.database import CHUNK, Database, chunked
from linkhealth.store.decisions import end_retirements, passing_on_decisions
from linkhealth.store.dialect import insert_many
from linkhealth.store.links import LINK_FIELDS, PlacedLink, link_values, next_id, write_links
from linkhealth.store.policy import derive_targets
from linkhealth.store.schema import links, records, sources
from linkhealth.store.sources import identifier_prefix, register_source

_IDENTITY = slice(0, 4)  # of a link's values: url, role, protocol and layer


class PendingRecord(NamedTuple):
    """A record that is built only if its digest shows that it has changed."""

    key: str
    digest: bytes
    size: int  # about how many links it has
    build: Callable[[], Record]


@dataclass
class IngestCounts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    withdrawn: int = 0

    @property
    def records(self) -> int:
        return self.added + self.changed + self.unchanged


class _Ids:
    """A set of row ids at one bit each, so that memory stays flat however many records there are."""

    def __init__(self) -> None:
        self._blocks: dict[int, int] = defaultdict(int)

    def add(self, row_id: int) -> None:
        self._blocks[row_id // 512] |= 1 << row_id % 512

    def __contains__(self, row_id: int) -> bool:
        return bool(self._blocks.get(row_id // 512, 0) >> row_id % 512 & 1)


class CatalogueWriter:
    """A key that comes twice in one harvest is one record, with the links of both."""

    def __init__(self, database: Database, settings: Settings, source: Source) -> None:
        self._database = database
        self.source_id, self._policy = register_source(database, settings, source)
        self._prefix = identifier_prefix(source.name)
        self.counts = IngestCounts()
        self._waiting: list[PendingRecord] = []
        self._waiting_size = self._total_size = 0
        self._seen = _Ids()
        self._unread = _Ids()  # records whose document was recognised, and so not read
        self._gone_links: dict[int, set[int]] = {}  # by record

    def recognises(self, digest: bytes) -> bool:
        """If a stored record came, alone, from a document with this digest, count it as harvested."""
        record_id = self._stored_digests.get(digest)
        if record_id is None or record_id in self._seen:
            return False
        self._seen.add(record_id)
        self._unread.add(record_id)
        self.counts.unchanged += 1
        return True

    def add(self, pending: PendingRecord) -> None:
        self._waiting.append(pending)
        self._waiting_size += pending.size + 1
        self._total_size += pending.size + 1
        # Each commit rewrites pages all over the indexes of hashes, so batches grow as those do.
        if self._waiting_size >= min(max(self._total_size // 10, 2 * CHUNK), 8 * CHUNK):
            self.flush()

    def flush(self) -> None:
        batch: dict[str, list[PendingRecord]] = defaultdict(list)
        for pending in self._waiting:
            batch[pending.key].append(pending)
        self._waiting, self._waiting_size = [], 0
        if batch:
            with self._database.write() as connection:
                self._write(connection, batch)
            self._database.yield_to_writers()

    def missing_records(self) -> list[int]:
        """The current records that this harvest has not brought."""
        self.flush()
        with self._database.read() as connection:
            current = connection.scalars(self._current(records.c.id).execution_options(yield_per=CHUNK))
            return [record_id for record_id in current if record_id not in self._seen]

    def withdraw(self, missing_records: Sequence[int], now: datetime) -> None:
        """End a complete harvest: mark these records, and the links that left the others, as withdrawn."""
        for ids in chunked(missing_records):
            with self._database.write() as connection:
                connection.execute(records.update().where(records.c.id.in_(ids)).values(withdrawn_at=now, digest=None))
                _withdraw_links(connection, links.c.record_id.in_(ids), now)
                end_retirements(connection, ids, now)
            self._database.yield_to_writers()
        self.counts.withdrawn = len(missing_records)
        gone = [link for record, ids in self._gone_links.items() if record not in self._unread for link in ids]
        for ids in chunked(gone):
            with self._database.write() as connection:
                _withdraw_links(connection, links.c.id.in_(ids), now)
            self._database.yield_to_writers()

    def close(self, now: datetime, problem: str | None) -> None:
        self.flush()
        values = {"harvested_at": now, "problem": problem} | ({} if problem else {"completed_at": now})
        with self._database.write() as connection:
            connection.execute(sources.update().where(sources.c.id == self.source_id).values(values))

    def _current(self, *columns: Any) -> Any:
        return select(*columns).where(records.c.source_id == self.source_id, records.c.withdrawn_at.is_(None))

    @cached_property
    def _stored_digests(self) -> dict[bytes, int]:
        with self._database.read() as connection:
            rows = connection.execute(self._current(records.c.digest, records.c.id).execution_options(yield_per=CHUNK))
            return {digest: record_id for digest, record_id in rows if digest}

    def _write(self, connection: Connection, batch: dict[str, list[PendingRecord]]) -> None:
        identifiers = [self._prefix + key for key in batch]
        found = select(*records.c["key", "id", "digest"]).where(records.c.identifier.in_(identifiers))
        stored = {row.key: row for row in connection.execute(found)}
        new: list[dict[str, Any]] = []
        placed: list[PlacedLink] = []
        differing: dict[int, tuple[Record, bytes | None]] = {}
        first_id = next_id(connection, records)
        for key, parts in batch.items():
            digest = parts[0].digest if len(parts) == 1 else None
            if (row := stored.get(key)) is None:
                record, record_id = _merged(parts), first_id + len(new)
                names = {"id": record_id, "source_id": self.source_id, "key": key, "identifier": self._prefix + key}
                new.append(names | _values(record, digest))
                placed += [PlacedLink(None, record_id, link) for link in record.links]
                self._seen.add(record_id)
                self.counts.added += 1
            elif digest and digest == row.digest and row.id not in self._seen:
                self._seen.add(row.id)
                self.counts.unchanged += 1
            else:
                differing[row.id] = _merged(parts), digest
        insert_many(connection, records, new)
        if differing:
            placed += self._reconcile(connection, differing)
        with passing_on_decisions(connection, differing):
            write_links(connection, self.source_id, self._policy, placed)

    def _reconcile(self, connection: Connection, differing: dict[int, tuple[Record, bytes | None]]) -> list[PlacedLink]:
        """Update records that may have changed, and return the links that must be written."""
        before: dict[int, dict[object, tuple[int, bool, object]]] = defaultdict(dict)
        query = select(*links.c["record_id", "id", "withdrawn_at", *LINK_FIELDS]).where(
            links.c.record_id.in_(differing)
        )
        for record_id, link_id, withdrawn_at, *values in connection.execute(query):
            before[record_id][tuple(values[_IDENTITY])] = link_id, withdrawn_at is None, tuple(values)
        placed: list[PlacedLink] = []
        rewritten, extended = [], []
        for record_id, (record, digest) in differing.items():
            again = record_id in self._seen
            current = {link_id for link_id, is_current, _ in before[record_id].values() if is_current}
            gone = self._gone_links.pop(record_id, set()) if again else current
            written = len(placed)
            for link in record.links:
                link_id, is_current, stored = before[record_id].get(link_values(link)[_IDENTITY], (None, False, None))
                if not is_current or (stored != link_values(link) and not again):
                    placed.append(PlacedLink(link_id, record_id, link))
                gone.discard(link_id)
            if gone:
                self._gone_links[record_id] = gone
            if again:
                extended.append(record_id)
                continue
            self._seen.add(record_id)
            # Until its gone links are withdrawn, the record must not pass for unchanged.
            rewritten.append({"record": record_id, "withdrawn_at": None, **_values(record, None if gone else digest)})
            self.counts.changed += bool(gone) or len(placed) > written
            self.counts.unchanged += not gone and len(placed) == written
        if rewritten:
            connection.execute(records.update().where(records.c.id == bindparam("record")), rewritten)
        if extended:
            connection.execute(records.update().where(records.c.id.in_(extended)).values(digest=None))
        return placed


def _merged(parts: Sequence[PendingRecord]) -> Record:
    first, *others = [part.build() for part in parts]
    if not others:
        return first
    distinct = {link_values(link)[_IDENTITY]: link for record in [*others[::-1], first] for link in record.links}
    return Record(first.key, first.title, tuple(distinct.values()), first.publisher, first.contact, first.landing_page)


def _values(record: Record, digest: bytes | None) -> dict[str, object]:
    return {
        "title": record.title,
        "publisher": record.publisher,
        "contact": record.contact,
        "landing_page": record.landing_page,
        "digest": digest,
    }


def _withdraw_links(connection: Connection, which: Any, now: datetime) -> None:
    withdrawn = links.update().where(which, links.c.withdrawn_at.is_(None)).values(withdrawn_at=now)
    for target_ids in chunked(sorted(set(connection.scalars(withdrawn.returning(links.c.target_id))))):
        derive_targets(connection, target_ids)
