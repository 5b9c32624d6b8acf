"""A curator's word that a site has moved. The crawl verifies it link by link."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, Table, Text, and_, func, select

from linkhealth.domain.enums import Outcome
from linkhealth.domain.repairs import RepairKind
from linkhealth.domain.urls import host_of
from linkhealth.store.dialect import Id, UtcDateTime, hash64
from linkhealth.store.repair_search import tallies
from linkhealth.store.repairs import repairs, rewrite_key, save_findings
from linkhealth.store.schema import IS_ACTIVE, metadata, targets
from linkhealth.store.targets import update_targets

moves = Table(
    "moves",
    metadata,
    Column("id", Id, primary_key=True),
    Column("old_prefix", Text, nullable=False),
    Column("new_prefix", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("undone_by", Text),
    Column("undone_at", UtcDateTime),
)


@dataclass(slots=True)
class Move:
    id: int
    old_prefix: str
    new_prefix: str
    created_by: str
    created_at: datetime
    undone_by: str | None
    undone_at: datetime | None
    # How it went, in targets.
    tried: int = 0
    worked: int = 0
    verified: int = 0

    @property
    def strategy(self) -> str:
        """The name under which the search counts its tries."""
        return f"move {self.id}"


def add_move(connection: Connection, old_prefix: str, new_prefix: str, host: str, who: str, now: datetime) -> int:
    """Note that a site has moved. Returns how many targets the next crawl may try at the new address."""
    connection.execute(
        moves.insert().values(old_prefix=old_prefix, new_prefix=new_prefix, created_by=who, created_at=now)
    )
    affected = (
        targets.c.host == host,
        IS_ACTIVE,
        targets.c.outcome != Outcome.OK,
        func.substr(targets.c.url, 1, len(old_prefix)) == old_prefix,
    )
    return update_targets(connection, and_(*affected), repairs_tried_at=None, due_day=0)


def undo_move(connection: Connection, move_id: int, who: str, now: datetime) -> Move | None:
    """The move is no longer tried, and what it found is no longer offered."""
    this = moves.c.id == move_id
    undoing = moves.update().where(this, moves.c.undone_at.is_(None)).values(undone_by=who, undone_at=now)
    was_standing = connection.execute(undoing).rowcount
    if (row := connection.execute(select(moves).where(this)).first()) is None:
        return None
    its = repairs.c.kind == RepairKind.MOVE, repairs.c.rewrite_key == rewrite_key((row.old_prefix, row.new_prefix))
    if was_standing and (ids := connection.scalars(select(repairs.c.target_id).where(*its)).all()):
        save_findings(connection, dict.fromkeys(ids), now)
    return Move(*row)


def standing_moves(connection: Connection) -> list[Move]:
    """Newest first."""
    rows = connection.execute(select(moves).where(moves.c.undone_at.is_(None)).order_by(moves.c.id.desc()))
    return [Move(*row) for row in rows]


def recent_moves(connection: Connection, limit: int | None) -> list[Move]:
    """Newest first, each with how it went."""
    found = [Move(*row) for row in connection.execute(select(moves).order_by(moves.c.id.desc()).limit(limit))]
    for move in found:
        if tally := tallies(connection, host_of(move.old_prefix)).get(hash64(move.strategy)):
            move.tried, move.worked, move.verified = tally.tried, tally.worked, tally.verified
    return found
