"""Counts what is wrong with the records themselves, as against their links' targets."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, and_, distinct, func, select

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Protocol
from linkhealth.store.schema import IS_CURRENT, links, records, sources

_UNTYPED = and_(~links.c.role_declared, ~links.c.protocol_declared, links.c.format.is_(None))
_NO_URL = and_(links.c.protocol == Protocol.OTHER, links.c.url.not_like("%_://%"), links.c.url.not_ilike("mailto:%"))


@dataclass(frozen=True)
class Quality:
    source: str
    records: int
    without_distribution: int  # records with no download or service link
    links: int
    untyped: int  # links with no declared role, protocol or format
    not_urls: int  # link fields that hold something else, such as a path

    @property
    def percent_typed(self) -> float:
        return 100 * (self.links - self.untyped) / self.links if self.links else 100.0


def quality(connection: Connection, names: Collection[str] | None = None) -> list[Quality]:
    """For each source that has records, by name. It reads the links once."""
    current = select(sources.c.id, sources.c.name, func.count()).join_from(records, sources)
    current = current.where(records.c.withdrawn_at.is_(None)).group_by(sources.c.id, sources.c.name)
    counts = select(
        links.c.source_id,
        func.count(distinct(links.c.record_id)).filter(links.c.role.in_(DISTRIBUTION_ROLES)),  # excluded ones too
        func.count().filter(IS_CURRENT),
        func.count().filter(IS_CURRENT, _UNTYPED),
        func.count().filter(IS_CURRENT, _NO_URL),
    )
    counts = counts.where(links.c.withdrawn_at.is_(None)).group_by(links.c.source_id)
    of_links = {source_id: numbers for source_id, *numbers in connection.execute(counts)}
    found = []
    for source_id, name, total in connection.execute(current.order_by(sources.c.name)):
        if names is None or name in names:
            served, *numbers = of_links.get(source_id, (0, 0, 0, 0))
            found.append(Quality(name, total, max(total - served, 0), *numbers))
    return found
