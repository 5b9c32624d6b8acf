"""Each link's downtimes, open and closed, which are kept for good. Those that share a cause make an incident.

They are brought up to date after each run, with the times of the transitions, so a crawl does not wait for them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, Index, Table, Text, bindparam, case, or_, select

from linkhealth.domain.actions import DECISIONS
from linkhealth.domain.causes import cause_of
from linkhealth.domain.downtime import Downtime, Ending, downtimes_of
from linkhealth.domain.enums import IN_TROUBLE
from linkhealth.store.checks import TARGET_COLUMNS, target_from
from linkhealth.store.database import AnyRow, Database, chunked
from linkhealth.store.decisions import BRIEF_ABSENCE, STANDS, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_many, lock, prefer_indexes
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import links, metadata, targets, transitions
from linkhealth.store.scope import Scope
from linkhealth.store.successors import link_successors

downtimes = Table(
    "downtimes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("link_id", Id, ForeignKey("links.id"), nullable=False),
    Column("target_id", Id, ForeignKey("targets.id"), nullable=False),
    Column("source_id", Id, ForeignKey("sources.id"), nullable=False),
    Column("publisher", Text),
    Column("cause", Text, nullable=False),  # domain.causes.Cause
    Column("began_at", UtcDateTime, nullable=False),
    Column("broken_at", UtcDateTime),
    Column("ended_at", UtcDateTime),
    Column("ending", Text),  # domain.downtime.Ending
    Column("told", Text),  # once it has ended: the custodians who had been told, with spaces between
    Column("health_since", UtcDateTime),  # the link's, when the row was written; any other value means news
    Index("downtimes_by_target", "target_id", "link_id"),
    Index("downtimes_by_end", "ended_at"),
)
_c = downtimes.c
_IS_OPEN = _c.ended_at.is_(None)
_predecessors = links.alias()
_WAS_CORRECTED = or_(  # releases that recorded no successors leave only the curator's last decision
    select(link_successors.c.link_id).where(link_successors.c.link_id == links.c.id).exists(),
    select(case((action_links.c.ended_at.is_(None), action_links.c.new_url)))
    .where(action_links.c.link_id == links.c.id, STANDS, actions.c.kind.in_(DECISIONS))
    .order_by(action_links.c.action_id.desc())
    .limit(1)
    .scalar_subquery()
    .is_not(None),
)
_KNOWN_AT = {"broken_at": "broken_at", "ended_at": "ended_at", "ending": "ended_at"}


class LinkDowntime(NamedTuple):
    link_id: int
    target_id: int
    source_id: int
    publisher: str | None
    cause: str
    began_at: datetime
    broken_at: datetime | None
    ended_at: datetime | None
    ending: str | None
    told: str | None
    url: str  # the target's


def update_downtimes(database: Database, now: datetime) -> None:
    """Open, advance and close the downtimes of the links whose health has changed."""
    is_news = or_(links.c.health.is_(None), links.c.health_since != _c.health_since)
    changed = select(_c.target_id).join_from(downtimes, links).where(_IS_OPEN, is_news)
    its_own = select(_c.id).where(_c.target_id == links.c.target_id, _c.link_id == links.c.id, _c.ending.is_(None))
    new = select(links.c.target_id).where(links.c.health.in_(IN_TROUBLE), ~its_own.exists())
    for query, step in ((changed, _advance), (new, _open)):  # in this order, as a downtime may pass to a successor
        with database.read() as connection:
            target_ids = sorted(set(connection.scalars(query)))
        for ids in chunked(target_ids):
            with database.write() as connection:
                lock(connection, "downtimes")
                prefer_indexes(connection)
                rows = list(step(_Batch(connection, ids), now))
                insert_many(connection, downtimes, [row for row in rows if "downtime" not in row])
                if rewritten := [row for row in rows if "downtime" in row]:
                    connection.execute(downtimes.update().where(_c.id == bindparam("downtime")), rewritten)
            database.yield_to_writers()


def backfill_downtimes(connection: Connection) -> None:
    """Work out the downtimes from the transitions, for a database that has none yet."""
    if not connection.scalar(select(_c.id).limit(1)):
        troubled = select(transitions.c.target_id).distinct().where(transitions.c.new_health.in_(IN_TROUBLE))
        for ids in chunked(connection.scalars(troubled).all()):
            batch = _Batch(connection, ids)
            rows = [
                batch.row(link, downtime, link.withdrawn_at)
                for link in batch.links
                if not link.excluded
                for downtime in batch.history(link, until=link.withdrawn_at)
            ]
            insert_many(connection, downtimes, rows)


def downtimes_between(connection: Connection, scope: Scope, start: datetime, end: datetime) -> list[LinkDowntime]:
    """The downtimes that overlap the period, as they stood at its end, in the order in which they began."""
    by_then = {name: case((_c[at] < end, _c[name])) for name, at in _KNOWN_AT.items()}
    columns = {**_c, **by_then, "url": targets.c.url}
    query = select(*(columns[name] for name in LinkDowntime._fields)).join_from(downtimes, targets)
    query = query.where(or_(_IS_OPEN, _c.ended_at >= start), _c.began_at < end, *scope.conditions(downtimes))
    return list(map(LinkDowntime._make, connection.execute(query.order_by(_c.began_at, _c.id))))


class Told:
    """The custodians who have been told of each target's failure, and not yet of its recovery."""

    def __init__(self, connection: Connection, target_ids: Sequence[int] | None = None) -> None:
        query = select(*custodian_notices.c["target_id", "address", "told_at"]).where(~custodian_notices.c.recovered)
        if target_ids is not None:
            query = query.where(among(custodian_notices.c.target_id, target_ids))
        self._times: dict[int, dict[str, datetime]] = defaultdict(dict)
        for target_id, address, told_at in connection.execute(query):
            self._times[target_id][address] = told_at

    def since(self, target_id: int, began_at: datetime) -> list[str]:
        """Mail from before a downtime began was about an earlier one."""
        return sorted(address for address, at in self._times.get(target_id, {}).items() if at >= began_at)


class _Batch:
    """What is stored about some targets and their links."""

    def __init__(self, connection: Connection, target_ids: Sequence[int]) -> None:
        theirs = among(links.c.target_id, target_ids)
        of_link = links.c[
            "id", "target_id", "source_id", "publisher", "health", "health_since", "withdrawn_at", "excluded"
        ]
        found = select(*of_link, *TARGET_COLUMNS, _WAS_CORRECTED.label("corrected")).join_from(links, targets)
        self.links = connection.execute(found.where(theirs)).all()
        self.stored = connection.execute(select(downtimes).where(among(_c.target_id, target_ids))).all()
        self.open = {row.link_id: row for row in self.stored if not row.ending}
        # A correction has ended nothing if the new address has not worked since.
        in_vain = select(links.c.id.label("successor_id"), *_c["id", "began_at", "broken_at"]).where(
            theirs,
            targets.c.id == links.c.target_id,
            link_successors.c.successor_id == links.c.id,
            _predecessors.c.id == link_successors.c.link_id,
            _c.target_id == _predecessors.c.target_id,
            _c.link_id == _predecessors.c.id,
            _c.ending == Ending.CORRECTED,
            or_(targets.c.last_ok_at.is_(None), targets.c.last_ok_at < _c.ended_at),
        )
        self.inherited = {row.successor_id: row for row in connection.execute(in_vain.order_by(_c.id))}
        self._told = Told(connection, target_ids)
        self._transitions: dict[int, list[Any]] = defaultdict(list)
        changes = select(*transitions.c["target_id", "changed_at", "new_health", "reason"]).order_by(transitions.c.id)
        for target_id, *change in connection.execute(changes.where(among(transitions.c.target_id, target_ids))):
            self._transitions[target_id].append(change)

    def history(self, link: AnyRow, until: datetime | None = None) -> list[Downtime]:
        return downtimes_of(each for each in self._transitions[link.target_id] if not until or each[0] <= until)

    def row(
        self, link: AnyRow, downtime: Downtime, left_at: datetime | None = None, continues: AnyRow | None = None
    ) -> dict[str, Any]:
        """`left_at` is when the link left the catalogue, if it has. A row that `continues` a stored one replaces it."""
        began_at, broken_at = downtime.began_at, downtime.broken_at
        if continues:
            began_at = continues.began_at
            broken_at = continues.broken_at or (broken_at and max(broken_at, began_at))
        ending, ended_at = None, downtime.ended_at or left_at
        if ended_at:
            ended_at = max(ended_at, broken_at or began_at)
            ending = Ending.RECOVERED if downtime.ended_at else Ending.CORRECTED if link.corrected else Ending.REMOVED
        return {
            "link_id": link.id,
            "target_id": link.target_id,
            "source_id": link.source_id,
            "publisher": link.publisher,
            "cause": str(cause_of(target_from(link), downtime.reason)),
            "began_at": began_at,
            "broken_at": broken_at,
            "ended_at": ended_at,
            "ending": ending and ending.value,
            "told": ending and " ".join(self._told.since(link.target_id, began_at)),
            "health_since": link.health_since,
        } | ({"downtime": continues.id} if continues else {})


def _advance(batch: _Batch, now: datetime) -> Iterator[dict[str, Any]]:
    """The rows of the links that have an open downtime. A link may have recovered and failed again."""
    for link in batch.links:
        if before := batch.open.get(link.id):
            *earlier, latest = batch.history(link)
            since = [each for each in earlier if each.ended_at and each.ended_at > before.began_at] + [latest]
            for n, downtime in enumerate(since):
                yield batch.row(
                    link, downtime, None if link.health else link.withdrawn_at or now, None if n else before
                )


def _open(batch: _Batch, now: datetime) -> Iterator[dict[str, Any]]:
    """The rows of the links that are in trouble and have no open downtime."""
    known = {row.target_id: row for row in sorted(batch.stored, key=lambda row: (not row.ended_at, row.ended_at))}
    left = {row.link_id: row for row in sorted(batch.stored, key=lambda row: row.id) if row.ending == Ending.REMOVED}
    for link in batch.links:
        if link.health in IN_TROUBLE and link.id not in batch.open:
            for downtime in batch.history(link)[-1:]:
                other, before = known.get(link.target_id), batch.inherited.get(link.id)
                if (own := left.get(link.id)) and own.ended_at >= max(downtime.began_at, now - BRIEF_ABSENCE):
                    before = own  # its removal was none, so the same downtime goes on
                elif other and (not other.ended_at or other.ended_at > downtime.began_at):
                    # The link has joined a target that was failing already, so its own downtime begins now.
                    downtime.began_at, downtime.broken_at = now, downtime.broken_at and now
                yield batch.row(link, downtime, continues=before)
