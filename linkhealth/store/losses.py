"""What a harvest would withdraw, measured before anything is withdrawn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, case, func, select

from linkhealth.domain.enums import Protocol
from linkhealth.store.database import Database, chunked
from linkhealth.store.decisions import DECIDES, action_links
from linkhealth.store.dialect import among
from linkhealth.store.schema import links, records
from linkhealth.store.successors import renamed_records
from linkhealth.store.undos import links_to_take_out

_IS_ADDRESS = links.c.protocol != Protocol.OTHER  # "n/a" in place of a URL does not make up for the URL
_OWN_FILE = func.coalesce(links.c.file, records.c.file)


class LostLink(NamedTuple):
    file: str | None  # its record's
    key: str  # likewise
    url: str  # as the record spelled it
    is_address: bool
    new_url: str | None  # that a curator has decided on, or that an undo restores
    locator: str | None
    own_file: str | None  # that it was last read from
    is_new: bool


@dataclass
class Turnover:
    before: int = 0
    added: int = 0
    gone: int = 0

    @property
    def after(self) -> int:
        return self.before + self.added - self.gone

    def __add__(self, other: "Turnover") -> "Turnover":
        return Turnover(self.before + other.before, self.added + other.added, self.gone + other.gone)

    def lose(self, was_new: bool) -> None:
        """One that came while withdrawals were held, and has gone again, is a loss like any other."""
        self.gone += 1
        if was_new:
            self.before, self.added = self.before + 1, self.added - 1


@dataclass(frozen=True)
class Losses:
    """The current records that a harvest has not brought, and the links that have left those that it has."""

    database: Database
    source_id: int
    baseline: int  # what has come since this version of the source is new
    record_ids: Sequence[int]
    link_ids: Sequence[int]

    def __bool__(self) -> bool:
        return bool(self.record_ids or self.link_ids)

    def lost_links(self) -> Iterator[LostLink]:
        query = select(records.c.file, records.c.key, func.coalesce(links.c.raw_url, links.c.url), _IS_ADDRESS)
        decided = select(action_links.c.new_url).where(action_links.c.link_id == links.c.id, DECIDES)
        query = query.add_columns(decided.order_by(action_links.c.action_id.desc()).limit(1).scalar_subquery())
        query = query.add_columns(links.c.locator, _OWN_FILE, self._is_new(links), links.c.id)
        query = query.join_from(links, records, links.c.record_id == records.c.id).where(links.c.withdrawn_at.is_(None))
        for column, all_ids in (links.c.record_id, self.record_ids), (links.c.id, self.link_ids):
            for ids in chunked(all_ids):
                with self.database.read() as connection:
                    rows = connection.execute(query.where(among(column, ids))).all()
                    restored = links_to_take_out(connection, [row.id for row in rows])
                for row in rows:
                    link = LostLink._make(row[:-1])
                    yield link._replace(new_url=link.new_url or restored.get(row.id))

    def records_by_file(self) -> dict[str | None, Turnover]:
        is_new = self._is_new(records)
        query = select(records.c.file, func.count(), func.count(case((is_new, 1))))
        query = query.where(records.c.source_id == self.source_id, records.c.withdrawn_at.is_(None))
        with self.database.read() as connection:
            rows = connection.execute(query.group_by(records.c.file))
            tallies = defaultdict(Turnover, {file: Turnover(total - added, added) for file, total, added in rows})
            for ids in chunked(self.record_ids):
                gone = among(records.c.id, set(ids) - renamed_records(connection, ids))
                for file, was_new in connection.execute(select(records.c.file, is_new).where(gone)):
                    tallies[file].lose(was_new)
        return tallies

    def links_by_files(self) -> dict[tuple[str | None, str | None], Turnover]:
        """By their record's file and their own, which differ where a record is spread over several."""
        query = select(records.c.file, _OWN_FILE, func.count(), func.count(case((self._is_new(links), 1))))
        query = query.join_from(records, links, links.c.record_id == records.c.id)
        query = query.where(records.c.source_id == self.source_id, links.c.withdrawn_at.is_(None), _IS_ADDRESS)
        tallies: dict[tuple[str | None, str | None], Turnover] = defaultdict(Turnover)
        with self.database.read() as connection:
            for file, own_file, total, added in connection.execute(query.group_by(records.c.file, _OWN_FILE)):
                tallies[file, own_file] = Turnover(total - added, added)
        for link in self.lost_links():
            if link.is_address:
                tallies[link.file, link.own_file].lose(link.is_new)
        return tallies

    def _is_new(self, table: Table) -> ColumnElement[bool]:
        return table.c.since_version >= self.baseline
