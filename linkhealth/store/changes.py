"""The change list: what curators have decided, and the catalogue has yet to do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, and_, func, or_, select, tuple_

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.enums import Health
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.decisions import DECIDES, LATEST_DECISION, action_links, actions
from linkhealth.store.dialect import prefer_indexes
from linkhealth.store.schema import IS_CURRENT, links, records, sources, targets


@dataclass(frozen=True, slots=True)
class CatalogueChange:
    change: ActionKind
    source: str
    record: str
    title: str
    place: str
    url: str
    layer: str | None
    new_url: str | None
    new_layer: str | None
    health: Health
    note: str
    decided_by: str
    decided_at: datetime
    action_id: int
    link_id: int

    @property
    def cursor(self) -> str:
        return f"{self.action_id}-{self.link_id}"


def pending_changes(connection: Connection, limit: int, after: tuple[int, int] = (0, 0)) -> list[CatalogueChange]:
    """Each link's latest decision, until a harvest shows that the link is gone. `after` is an action and a link."""
    is_latest = action_links.c.action_id == LATEST_DECISION.scalar_subquery()
    others = links.alias()
    a_link_left = select(others.c.id).where(others.c.record_id == links.c.record_id, others.c.withdrawn_at.is_(None))
    # A record that has lost all its links is not retired by that.
    is_bare = and_(actions.c.kind == ActionKind.RETIRE, a_link_left.limit(1).scalar_subquery().is_(None))
    key = action_links.c["action_id", "link_id"]
    prefer_indexes(connection)
    rows = connection.execute(
        select(actions.c.kind, sources.c.name, *records.c["key", "title"], *links.c["place", "url", "layer"])
        .add_columns(*action_links.c["new_url", "new_layer"], targets.c.health)
        .add_columns(*actions.c["note", "taken_by", "taken_at"], *key)
        .select_from(action_links.join(actions, DECIDES).join(links).join(records))
        .join(targets, targets.c.id == links.c.target_id)
        .join(sources, sources.c.id == links.c.source_id)
        .where(tuple_(*key) > after, func.coalesce(and_(or_(IS_CURRENT, is_bare), is_latest), False))
        .order_by(*key)
        .limit(limit)
    )
    return [replace(CatalogueChange(*row), change=ActionKind(row.kind), health=Health(row.health)) for row in rows]


def all_pending_changes(database: Database) -> Iterator[list[CatalogueChange]]:
    after = (0, 0)
    while True:
        with database.read() as connection:
            found = pending_changes(connection, CHUNK, after)
        if not found:
            return
        yield found
        after = found[-1].action_id, found[-1].link_id
