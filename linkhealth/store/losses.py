"""What a harvest would withdraw, measured before anything is withdrawn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import case, func, select

from linkhealth.domain.enums import Protocol
from linkhealth.store.database import Database, chunked
from linkhealth.store.decisions import DECIDES, action_links
from linkhealth.store.dialect import among
from linkhealth.store.schema import links, records
from linkhealth.store.successors import renamed_records

_IS_ADDRESS = links.c.protocol != Protocol.OTHER  # "n/a" in place of a URL does not make up for the URL


class LastIds(NamedTuple):
    """The highest ids when a harvest began. Rows above them are new."""

    record: int
    link: int


class LostLink(NamedTuple):
    file: str | None
    key: str  # its record's
    url: str  # as the record spelled it
    is_address: bool
    new_url: str | None  # that a curator has decided on
    locator: str | None


@dataclass
class Turnover:
    before: int = 0
    added: int = 0
    gone: int = 0

    @property
    def after(self) -> int:
        return self.before + self.added - self.gone


@dataclass(frozen=True)
class Losses:
    """The current records that a harvest has not brought, and the links that have left those that it has."""

    database: Database
    source_id: int
    last_ids: LastIds
    record_ids: Sequence[int]
    link_ids: Sequence[int]

    def __bool__(self) -> bool:
        return bool(self.record_ids or self.link_ids)

    def lost_links(self) -> Iterator[LostLink]:
        query = select(records.c.file, records.c.key, func.coalesce(links.c.raw_url, links.c.url), _IS_ADDRESS)
        decided = select(action_links.c.new_url).where(action_links.c.link_id == links.c.id, DECIDES)
        query = query.add_columns(decided.order_by(action_links.c.action_id.desc()).limit(1).scalar_subquery())
        query = query.add_columns(links.c.locator)
        query = query.join_from(links, records, links.c.record_id == records.c.id).where(links.c.withdrawn_at.is_(None))
        for column, all_ids in (links.c.record_id, self.record_ids), (links.c.id, self.link_ids):
            for ids in chunked(all_ids):
                with self.database.read() as connection:
                    rows = connection.execute(query.where(among(column, ids))).all()
                yield from map(LostLink._make, rows)

    def records_by_file(self) -> dict[str | None, Turnover]:
        query = select(records.c.file, func.count(), func.count(case((records.c.id > self.last_ids.record, 1))))
        query = query.where(records.c.source_id == self.source_id, records.c.withdrawn_at.is_(None))
        with self.database.read() as connection:
            rows = connection.execute(query.group_by(records.c.file))
            tallies = {file: Turnover(total - added, added) for file, total, added in rows}
            for ids in chunked(self.record_ids):
                gone = set(ids) - renamed_records(connection, ids)
                for file in connection.scalars(select(records.c.file).where(among(records.c.id, gone))):
                    tallies.setdefault(file, Turnover()).gone += 1
        return tallies

    def links_by_file(self) -> dict[str | None, Turnover]:
        query = select(records.c.file, func.count(), func.count(case((links.c.id > self.last_ids.link, 1))))
        query = query.join_from(records, links, links.c.record_id == records.c.id)
        query = query.where(records.c.source_id == self.source_id, links.c.withdrawn_at.is_(None), _IS_ADDRESS)
        with self.database.read() as connection:
            rows = connection.execute(query.group_by(records.c.file))
            tallies = defaultdict(Turnover, {file: Turnover(total - added, added) for file, total, added in rows})
        for link in self.lost_links():
            tallies[link.file].gone += link.is_address
        return tallies


def last_ids(database: Database) -> LastIds:
    with database.read() as connection:
        return LastIds(*(connection.scalar(select(func.max(table.c.id))) or 0 for table in (records, links)))
