"""The forms that curators have sent lately, each with its outcome, so that one sent twice is acted on once."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON, Column, Connection, Table, Text, select

from linkhealth.store.dialect import UtcDateTime, lock, upsert
from linkhealth.store.schema import metadata

_KEPT = timedelta(days=1)

submissions = Table(
    "submissions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("sent_at", UtcDateTime, nullable=False),
    Column("outcome", JSON(none_as_null=True)),  # null while the form is being acted on
)


def claim(connection: Connection, digest: str, now: datetime) -> bool:
    """Whether the form is new, and so the caller's to act on."""
    lock(connection, "submissions")
    connection.execute(submissions.delete().where(submissions.c.sent_at < now - _KEPT))
    new = upsert(connection, submissions).values(digest=digest, sent_at=now).on_conflict_do_nothing()
    return connection.scalar(new.returning(submissions.c.digest)) is not None


def outcome_of(connection: Connection, digest: str) -> Any:
    return connection.scalar(select(submissions.c.outcome).where(submissions.c.digest == digest))


def finish(connection: Connection, digest: str, outcome: object) -> None:
    """With no outcome the form is forgotten, and may be sent again."""
    change = submissions.delete() if outcome is None else submissions.update().values(outcome=outcome)
    connection.execute(change.where(submissions.c.digest == digest))
