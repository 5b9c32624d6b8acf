"""How much of a night's `max_checks` its workers have claimed."""

from datetime import UTC, datetime

from sqlalchemy import BigInteger, Column, Connection, Table, Text, func, select

from linkhealth.store.dialect import upsert
from linkhealth.store.schema import metadata, targets

check_budgets = Table(
    "check_budgets",
    metadata,
    Column("night", Text, primary_key=True),  # when its window opened, in UTC
    Column("claimed", BigInteger, nullable=False),
)


def count_checked(connection: Connection, since: datetime) -> int:
    return connection.scalar(select(func.count()).where(targets.c.last_checked_at >= since)) or 0


def open_budget(connection: Connection, opening: datetime) -> None:
    """Checks that other crawls have made since the window opened count as claimed."""
    checked = count_checked(connection, opening)
    insert = upsert(connection, check_budgets).values(night=_night(opening), claimed=checked)
    is_behind = check_budgets.c.claimed < checked
    connection.execute(
        insert.on_conflict_do_update(index_elements=["night"], set_={"claimed": checked}, where=is_behind)
    )


def claim_checks(connection: Connection, opening: datetime, wanted: int, limit: int) -> int:
    """Claim up to `wanted` checks in one statement, and return how many were granted."""
    claimed = check_budgets.c.claimed
    claim = check_budgets.update().where(check_budgets.c.night == _night(opening), claimed < limit)
    total: int | None = connection.scalar(claim.values(claimed=claimed + wanted).returning(claimed))
    if total is None:
        return 0
    if total > limit:  # the row is locked until the commit, so no other claim sees the excess
        connection.execute(check_budgets.update().where(check_budgets.c.night == _night(opening)).values(claimed=limit))
    return wanted - max(total - limit, 0)


def _night(opening: datetime) -> str:
    return opening.astimezone(UTC).isoformat()
