"""Curators' notes on incidents. They go by the cause, so they are still there when the same trouble returns."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, Index, Table, Text, select

from linkhealth.store.dialect import Id, UtcDateTime, lock
from linkhealth.store.schema import metadata

incident_notes = Table(
    "incident_notes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("cause", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("written_by", Text, nullable=False),
    Column("written_at", UtcDateTime, nullable=False),
    Index("incident_notes_by_cause", "cause", "id"),
)


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    written_by: str
    written_at: datetime


def add_note(connection: Connection, cause: str, note: Note) -> None:
    """A note that repeats the latest one of the same day is not stored again."""
    lock(connection, "incident notes")
    for last in notes_on(connection, cause, 1):
        if (last.text, last.written_by, last.written_at.date()) == (note.text, note.written_by, note.written_at.date()):
            return
    values = {"text": note.text, "written_by": note.written_by, "written_at": note.written_at}
    connection.execute(incident_notes.insert().values(cause=cause, **values))


def notes_on(connection: Connection, cause: str, limit: int) -> list[Note]:
    """Newest first."""
    found = select(*incident_notes.c["text", "written_by", "written_at"]).where(incident_notes.c.cause == cause)
    return [Note(*row) for row in connection.execute(found.order_by(incident_notes.c.id.desc()).limit(limit))]
