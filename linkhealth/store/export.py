"""The export: a row for each current link."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.dialect import iso_text, prefer_indexes
from linkhealth.store.fingerprints import fingerprints, moment
from linkhealth.store.link_view import COLUMNS, select_links
from linkhealth.store.notices import notices_of_links
from linkhealth.store.schema import IS_CURRENT, MARKS_RECORD, links, records
from linkhealth.store.scope import Scope

# A new column goes at the end, since spreadsheets and scripts read a CSV by position.
EXPORT_COLUMNS = (
    "source record title url role protocol layer format health outcome reason http_status consecutive_failures "
    "last_ok_at last_checked_at publisher name place record_marked rights restricted evidence "
    "repair_url repair_layer notices size modified_at"
).split()
_INSTANTS = ("last_ok_at", "last_checked_at")
_STORED = [name for name in EXPORT_COLUMNS if name in COLUMNS and name not in _INSTANTS]


def export_rows(database: Database, scope: Scope, now: datetime) -> Iterator[tuple[Any, ...]]:
    """Each current link, as EXPORT_COLUMNS, with times as text. A slow reader holds no transaction open."""
    after = 0
    while True:
        with database.read() as connection:
            ids = select(records.c.id).where(records.c.id > after).order_by(records.c.id).limit(CHUNK).subquery()
            if (last := connection.scalar(select(func.max(ids.c.id)))) is None:
                return
            columns = _columns(connection, scope, now, after + 1, last)
        yield from zip(*(columns[name] for name in EXPORT_COLUMNS), strict=True)
        after = last


def _columns(connection: Connection, scope: Scope, now: datetime, first: int, last: int) -> dict[str, Sequence[Any]]:
    """The links of these records, column by column. That is much quicker than working on each row."""
    prefer_indexes(connection)
    theirs = links.c.record_id.between(first, last)
    query = select_links(*_STORED, "id", "record_id", "repair").outerjoin(fingerprints)
    query = query.add_columns(*(iso_text(connection, COLUMNS[name]).label(name) for name in _INSTANTS))
    query = query.add_columns(*fingerprints.c["size", "modified"]).order_by(links.c.record_id, links.c.id)
    query = query.where(theirs, records.c.id.between(first, last), IS_CURRENT, *scope.conditions(links))
    result = connection.execute(query)
    rows = result.cursor.fetchall()  # the driver's own, as wrapping each row takes a sixth of the time
    found: dict[str, Any] = defaultdict(list, zip(result.keys(), zip(*rows, strict=True), strict=False))
    marked = set(connection.scalars(select(links.c.record_id).where(theirs, MARKS_RECORD)))
    notices = notices_of_links(connection, now, found["id"])
    kinds = {link_id: " ".join(notice.code for notice in some) for link_id, some in notices.items()}
    found["record_marked"] = [record_id in marked for record_id in found["record_id"]]
    found["restricted"] = list(map(bool, found["restricted"]))
    found["notices"] = list(map(kinds.get, found["id"]))
    found["modified_at"] = [at and at.isoformat() for at in map(moment, found["modified"])]
    urls = found["repair_url"] = list(found["repair_url"])
    layers = found["repair_layer"] = list(found["repair_layer"])
    for n, kind in enumerate(found["repair"]):
        if kind:
            repair = Repair(RepairKind(kind), urls[n], layers[n])
            urls[n], layers[n] = repair.url(found["url"][n]), repair.layer(found["layer"][n])
    return found
