"""Stores one harvest of one source. Records are added as they come, and withdrawn only after a complete harvest."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, case, func, select

from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.store.database import CHUNK, Database, chunked
from linkhealth.store.decisions import end_retirements
from linkhealth.store.dialect import among, lock_rows, prefer_indexes
from linkhealth.store.losses import Losses
from linkhealth.store.read_model import updating
from linkhealth.store.record_changes import Batch, Changes, Comparison, IngestCounts, PendingRecord, write_changes
from linkhealth.store.schema import links, records, sources, targets
from linkhealth.store.sources import identifier_prefix, register_source
from linkhealth.store.successors import record_successors
from linkhealth.store.targets import derive_targets


class _Ids:
    """A set of row ids at one bit each, so that memory stays flat however many records there are."""

    def __init__(self) -> None:
        self._blocks: dict[int, int] = defaultdict(int)

    def add(self, row_id: int) -> None:
        self._blocks[row_id // 512] |= 1 << row_id % 512

    def __contains__(self, row_id: object) -> bool:
        return isinstance(row_id, int) and bool(self._blocks.get(row_id // 512, 0) >> row_id % 512 & 1)


class _Writing(NamedTuple):
    """A batch that the worker thread is writing."""

    batch: Batch
    changes: Changes
    succeeded: Future[bool]


class CatalogueWriter:
    """A key that comes twice in one harvest is one record, with the links of both.

    A worker thread writes each full batch while the caller reads the next. It runs `_write` and nothing else, so all
    other state belongs to the caller's thread. Leaving the `with` block waits for it.
    """

    def __init__(self, database: Database, settings: Settings, source: Source) -> None:
        self._database = database
        self.source_id, self._policy = register_source(database, settings, source)
        self.counts = IngestCounts()
        self.links_corrected = 0  # those that have left for a successor, which `withdraw` does not count
        self._waiting: list[PendingRecord] = []
        self._waiting_size = self._total_size = 0
        self._seen = _Ids()
        self._unread = _Ids()  # records whose document was recognised, and so not read
        self._gone_links: dict[int, set[int]] = {}  # by record
        self._comparison = Comparison(
            self.source_id, self._policy, identifier_prefix(source.name), self._seen, self._gone_links
        )
        with database.read() as connection:
            self._last_old_link = connection.scalar(select(func.max(links.c.id))) or 0
            baseline = select(func.coalesce(sources.c.held_at_version, sources.c.version)).filter_by(id=self.source_id)
            self._baseline: int = connection.execute(baseline).scalar_one()
        self._worker = ThreadPoolExecutor(1, "ingest")
        self._writing: _Writing | None = None
        self._unsettled: set[int] = set()  # the stored records of the batch that is being written
        self._is_mostly_new = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.shutdown()

    def recognises(self, digest: bytes) -> bool:
        """If a stored record came, alone, from a document with this digest, count it as harvested."""
        record_id = self._stored_digests.get(digest)
        if record_id is None or record_id in self._seen or record_id in self._unsettled:
            return False
        self._seen.add(record_id)
        self._unread.add(record_id)
        self.counts.unchanged += 1
        return True

    def add(self, pending: PendingRecord) -> None:
        if self._is_mostly_new:  # it will probably have to be typed, which can be done while the worker writes
            record = pending.build()
            pending = PendingRecord(pending.key, pending.digest, pending.size, lambda: record)
        self._waiting.append(pending)
        self._waiting_size += pending.size + 1
        self._total_size += pending.size + 1
        # Each commit rewrites pages all over the indexes of hashes, so batches grow as those do.
        if self._waiting_size >= min(max(self._total_size // 10, 2 * CHUNK), 8 * CHUNK):
            self._start_writing(self._take_batch())

    def flush(self) -> None:
        self._settle()
        self._write_now(self._take_batch())

    def losses(self) -> Losses:
        """What would be withdrawn if the harvest ended here."""
        self.flush()
        with self._database.read() as connection:
            current = connection.scalars(self._current(records.c.id).execution_options(yield_per=CHUNK))
            missing = [record_id for record_id in current if record_id not in self._seen]
        return Losses(self._database, self.source_id, self._baseline, missing, self._left_links())

    def withdraw(self, missing_records: Sequence[int], now: datetime) -> int:
        """End a complete harvest: withdraw these records, and the links that left the others. Counts the links."""
        self.flush()
        withdrawn = sum(self._withdraw(among(links.c.record_id, ids), ids, now) for ids in chunked(missing_records))
        self.counts.withdrawn = len(missing_records)
        return withdrawn + sum(self._withdraw(among(links.c.id, ids), (), now) for ids in chunked(self._left_links()))

    def begin(self) -> None:
        """Start a harvest. If it is killed or held, what it has brought still counts as new at the next."""
        self._update_source(held_at_version=self._baseline)

    def close(self, now: datetime, problem: str | None, is_held: bool = False) -> None:
        self.flush()
        completed = {} if problem else {"completed_at": now}
        self._update_source(
            harvested_at=now, problem=problem, held_at_version=self._baseline if is_held else None, **completed
        )

    def _update_source(self, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(sources.update().where(sources.c.id == self.source_id).values(values))

    def _left_links(self) -> list[int]:
        return [link for record, ids in self._gone_links.items() if record not in self._unread for link in ids]

    def _take_batch(self) -> Batch:
        batch: Batch = defaultdict(list)
        for pending in self._waiting:
            batch[pending.key].append(pending)
        self._waiting, self._waiting_size = [], 0
        return batch

    def _start_writing(self, batch: Batch) -> None:
        self._settle()  # a batch is compared with all that came before it
        version, changes = self._compared(batch)
        self._is_mostly_new = len(changes.unchanged) < len(batch) / 2
        self._unsettled = {*changes.unchanged, *changes.gone_links}
        self._writing = _Writing(batch, changes, self._worker.submit(self._write, changes, version))

    def _settle(self) -> None:
        """Wait for the batch that is being written, and raise any error that it met."""
        if writing := self._writing:
            self._writing, self._unsettled = None, set()
            if writing.succeeded.result():
                self._note(writing.changes)
            else:
                self._write_now(writing.batch)

    def _write_now(self, batch: Batch) -> None:
        while batch:  # again if another ingest got in between the comparison and the transaction
            version, changes = self._compared(batch)
            if self._write(changes, version):
                self._note(changes)
                return

    def _compared(self, batch: Batch) -> tuple[int, Changes]:
        with self._database.read() as connection:
            return self._version(connection), self._comparison.changes(connection, batch)

    def _current(self, *columns: Any) -> Any:
        return select(*columns).where(records.c.source_id == self.source_id, records.c.withdrawn_at.is_(None))

    @cached_property
    def _stored_digests(self) -> dict[bytes, int]:
        with self._database.read() as connection:
            rows = connection.execute(self._current(records.c.digest, records.c.id).execution_options(yield_per=CHUNK))
            return {digest: record_id for digest, record_id in rows if digest}

    def _version(self, connection: Connection) -> int:
        return int(connection.execute(select(sources.c.version).where(sources.c.id == self.source_id)).scalar_one())

    def _advance_version(self, connection: Connection, version: int | None = None) -> bool:
        """Lock the source for this transaction. Returns False if it has been written to since that version."""
        advance = sources.update().where(sources.c.id == self.source_id).values(version=sources.c.version + 1)
        # If the settings have changed since this harvest began, the next command puts its links right.
        advance = advance.values(policy=case((sources.c.policy == self._policy.digest, sources.c.policy), else_=""))
        return bool(connection.execute(advance if version is None else advance.filter_by(version=version)).rowcount)

    def _write(self, changes: Changes, version: int) -> bool:
        """Returns False, and writes nothing, if the source has changed since it was compared."""
        if changes.new or changes.rewritten or changes.extended:
            with self._database.write() as connection:
                if not self._advance_version(connection, version):
                    return False
                write_changes(connection, changes, version)
            self._database.yield_to_writers()
        return True

    def _note(self, changes: Changes) -> None:
        """Count a batch that has been written."""
        written = [row["id"] for row in changes.new] + [row["record"] for row in changes.rewritten]
        for record_id in written + changes.unchanged:
            self._seen.add(record_id)
        for record_id, gone in changes.gone_links.items():
            if gone or record_id in self._gone_links:
                self._gone_links[record_id] = gone
        self.counts.added += changes.counts.added
        self.counts.changed += changes.counts.changed
        self.counts.unchanged += changes.counts.unchanged

    def _withdraw(self, which_links: ColumnElement[bool], record_ids: Sequence[int], now: datetime) -> int:
        current = which_links, links.c.withdrawn_at.is_(None)
        with self._database.write() as connection:
            self._advance_version(connection)
            prefer_indexes(connection)
            rows = connection.execute(select(*links.c["id", "record_id", "target_id"]).where(*current)).all()
            target_ids = {row.target_id for row in rows}
            lock_rows(connection, targets, target_ids)
            with updating(connection, {*record_ids, *(row.record_id for row in rows)}):
                withdrawn = records.update().where(among(records.c.id, record_ids))
                connection.execute(withdrawn.values(withdrawn_at=now, digest=None))
                connection.execute(links.update().where(*current).values(withdrawn_at=now))
                derive_targets(connection, target_ids)
                end_retirements(connection, record_ids, now)
                corrected = record_successors(connection, [row.id for row in rows], self._last_old_link, now)
        self._database.yield_to_writers()
        self.links_corrected += corrected
        return len(rows) - corrected
