"""The export: a row for each current link."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select

from linkhealth.store.checks import repair_from
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.dialect import among
from linkhealth.store.fingerprints import fingerprints, moment
from linkhealth.store.link_view import select_links
from linkhealth.store.notices import notices_of_links
from linkhealth.store.schema import IS_CURRENT, MARKS_RECORD, links, records, targets
from linkhealth.store.scope import EVERYTHING, Scope

_FINDINGS = ("repair_url", "repair_layer", "notices", "size", "modified_at")
# A new column goes at the end, since spreadsheets and scripts read a CSV by position.
_FIRST = (
    "source record title url role protocol layer format health outcome reason http_status consecutive_failures "
    "last_ok_at last_checked_at publisher name place"
).split()
_LATER = ("rights", "restricted", "evidence")
EXPORT_COLUMNS = (*_FIRST, "record_marked", *_LATER, *_FINDINGS)


def export_rows(
    database: Database, scope: Scope = EVERYTHING, now: datetime | None = None
) -> Iterator[tuple[Any, ...]]:
    """Each current link, as EXPORT_COLUMNS. It reads in chunks, so a slow reader holds no transaction open."""
    after = 0
    while True:
        with database.read() as connection:
            ids = select(records.c.id).where(records.c.id > after).order_by(records.c.id).limit(CHUNK).subquery()
            last = connection.scalar(select(func.max(ids.c.id)))
            if last is None:
                return
            rows = connection.execute(
                select_links(*_FIRST, *_LATER, "id", "record_id")
                .add_columns(MARKS_RECORD.label("marks"))
                .where(links.c.record_id.between(after + 1, last), records.c.id.between(after + 1, last), IS_CURRENT)
                .where(*scope.conditions(links))
                .order_by(links.c.record_id, links.c.id)
            ).all()
            findings = _findings(connection, now or datetime.now(UTC), [row[-3] for row in rows])
        marked = {row[-2] for row in rows if row[-1]}
        for row in rows:
            yield (*row[: len(_FIRST)], row[-2] in marked, *row[len(_FIRST) : -3], *findings[row[-3]])
        after = last


def _findings(connection: Connection, now: datetime, link_ids: Collection[int]) -> dict[int, tuple[Any, ...]]:
    """_FINDINGS, by link."""
    notices = notices_of_links(connection, now, link_ids)
    query = select(*links.c["id", "url", "layer"], *targets.c["repair_kind", "repair_old", "repair_new"])
    query = query.add_columns(*fingerprints.c["size", "modified"]).select_from(
        links.join(targets).outerjoin(fingerprints)
    )
    found = {}
    for row in connection.execute(query.where(among(links.c.id, link_ids))).all():
        link_id, url, layer, repair_kind, _, _, size, modified = row  # far quicker than by name
        repair = repair_from(row) if repair_kind else None
        becomes = (repair.url(url), repair.layer(layer)) if repair else (None, None)
        kinds = " ".join(notice.code for notice in notices[link_id]) if link_id in notices else None
        found[link_id] = (*becomes, kinds, size, moment(modified))
    return found
