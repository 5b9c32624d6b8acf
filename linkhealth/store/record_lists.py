"""Lists of records. The totals say which blocks of ids have any that match, so that the others are never read."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, select

from linkhealth.store.counts import HAS_DISTRIBUTION, IS_MARKED, RECORDS_PER_BLOCK, record_counts
from linkhealth.store.dialect import prefer_indexes
from linkhealth.store.link_view import RecordView, records_by_id
from linkhealth.store.schema import records, source_id_of


class RecordState(StrEnum):
    MARKED = "marked"
    WITHOUT_DISTRIBUTION = "without_distribution"  # with no download or service


@dataclass(frozen=True)
class RecordPage:
    records: list[RecordView]
    next: int | None
    total: int


def list_records(
    connection: Connection, state: RecordState | None, source: str | None, after: int, limit: int
) -> RecordPage:
    """Current records, in the order in which they came."""
    c = record_counts.c
    count, conditions = {
        None: (c.records, []),
        RecordState.MARKED: (c.marked, [IS_MARKED]),
        RecordState.WITHOUT_DISTRIBUTION: (c.records - c.with_distribution, [~HAS_DISTRIBUTION]),
    }[state]
    counted = select(c.block, count).where(count > 0)
    if source:
        source_id = source_id_of(source)
        counted, conditions = counted.where(c.source_id == source_id), [*conditions, records.c.source_id == source_id]
    blocks = connection.execute(counted).all()
    matching = select(records.c.id).where(records.c.withdrawn_at.is_(None), *conditions).order_by(records.c.id)
    ids: list[int] = []
    prefer_indexes(connection)
    for block in sorted({block for block, _ in blocks if block >= after // RECORDS_PER_BLOCK}):
        within = records.c.id.between(max(block * RECORDS_PER_BLOCK, after + 1), (block + 1) * RECORDS_PER_BLOCK - 1)
        ids += connection.scalars(matching.where(within).limit(limit + 1 - len(ids)))
        if len(ids) > limit:
            break
    found = records_by_id(connection, ids[:limit])
    return RecordPage(found, ids[limit - 1] if ids[limit:] else None, sum(count for _, count in blocks))
