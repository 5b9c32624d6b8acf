"""The export's columns on repairs, notices and files."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from linkhealth.store.checks import repair_from
from linkhealth.store.dialect import among
from linkhealth.store.fingerprints import fingerprints, moment
from linkhealth.store.notices import notices_of_links
from linkhealth.store.schema import links, targets

FINDINGS = ("repair_url", "repair_layer", "notices", "size", "modified_at")


def exported_findings(connection: Connection, now: datetime, link_ids: Collection[int]) -> dict[int, tuple[Any, ...]]:
    """FINDINGS, by link."""
    notices = notices_of_links(connection, now, link_ids)
    query = select(*links.c["id", "url", "layer"], *targets.c["repair_kind", "repair_old", "repair_new"])
    query = query.add_columns(*fingerprints.c["size", "modified"]).select_from(
        links.join(targets).outerjoin(fingerprints)
    )
    found = {}
    for row in connection.execute(query.where(among(links.c.id, link_ids))):
        repair = repair_from(row)
        becomes = (repair.url(row.url), repair.layer(row.layer)) if repair else (None, None)
        kinds = " ".join(notice.code for notice in notices.get(row.id, ())) or None
        found[row.id] = (*becomes, kinds, row.size, moment(row.modified))
    return found
