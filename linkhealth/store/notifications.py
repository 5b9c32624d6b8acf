"""What each recipient has been told, and who wants no mail."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import JSON, Boolean, Column, Connection, ForeignKey, Integer, Table, Text, false, select

from linkhealth.store.database import chunked
from linkhealth.store.dialect import Id, UtcDateTime, insert_or_update, upsert
from linkhealth.store.outbox import Channel
from linkhealth.store.schema import metadata

custodian_notices = Table(
    "custodian_notices",
    metadata,
    Column("address", Text, primary_key=True),
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("last_ok_at", UtcDateTime),  # the target's, at the time: any other value means that it has worked since
    Column("told_at", UtcDateTime, nullable=False),  # the last time
    Column("reminders", Integer, nullable=False),
    Column("recovered", Boolean, nullable=False, server_default=false()),  # and the custodian has been told so
)

incident_messages = Table(  # what a curator has written to a custodian, until it is sent
    "incident_messages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("address", Text, nullable=False),
    Column("link_ids", JSON, nullable=False),
    Column("text", Text, nullable=False),
    Column("written_by", Text, nullable=False),
)

curator_notices = Table(
    "curator_notices",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("event", Text, primary_key=True),
    Column("episode", Text, nullable=False),  # the event is news again when this changes
)

unsubscribed = Table(
    "unsubscribed",
    metadata,
    Column("address", Text, primary_key=True),
    Column("unsubscribed_at", UtcDateTime, nullable=False),
    Column("unsubscribed_by", Text),  # a curator; null for the custodian
)


class Notification(NamedTuple):
    """A custodian knows that a target is broken."""

    last_ok_at: datetime | None
    told_at: datetime
    reminders: int


class IncidentMessage(NamedTuple):
    id: int
    link_ids: list[int]
    text: str
    written_by: str


class Unsubscribed(NamedTuple):
    at: datetime
    by: str | None  # a curator, if it was not the custodian


def told_custodians(connection: Connection) -> defaultdict[str, dict[int, Notification]]:
    """The targets that custodians last heard of as broken, by email address and then by target."""
    query = select(*custodian_notices.c["address", "target_id", *Notification._fields])
    told: defaultdict[str, dict[int, Notification]] = defaultdict(dict)
    for to, target_id, *notice in connection.execute(query.where(~custodian_notices.c.recovered)):
        told[to][target_id] = Notification(*notice)
    return told


def note_told_custodian(connection: Connection, address: str, notices: Mapping[int, Notification | None]) -> None:
    """A target whose notification is None has recovered."""
    theirs, target_id = custodian_notices.c.address == address, custodian_notices.c.target_id
    rows = [{"address": address, "target_id": key, **notice._asdict()} for key, notice in notices.items() if notice]
    for ids in chunked([key for key, notice in notices.items() if not notice]):
        connection.execute(custodian_notices.update().where(theirs, target_id.in_(ids)).values(recovered=True))
    insert_or_update(connection, custodian_notices, [row | {"recovered": False} for row in rows])


def add_incident_message(connection: Connection, address: str, link_ids: list[int], text: str, who: str) -> None:
    connection.execute(incident_messages.insert().values(address=address, link_ids=link_ids, text=text, written_by=who))


def unsent_incident_messages(connection: Connection) -> defaultdict[str, list[IncidentMessage]]:
    """Each custodian's, oldest first."""
    query = select(*incident_messages.c["address", *IncidentMessage._fields]).order_by(incident_messages.c.id)
    messages: defaultdict[str, list[IncidentMessage]] = defaultdict(list)
    for address, *message in connection.execute(query):
        messages[address].append(IncidentMessage(*message))
    return messages


def delete_incident_messages(connection: Connection, ids: Sequence[int]) -> None:
    for some in chunked(ids):
        connection.execute(incident_messages.delete().where(incident_messages.c.id.in_(some)))


def told_curators(connection: Connection, channel: Channel) -> dict[str, str]:
    """The episode of each event."""
    query = select(curator_notices.c.event, curator_notices.c.episode).where(curator_notices.c.channel == channel)
    return dict(connection.execute(query).all())


def note_told_curators(connection: Connection, channel: Channel, episodes: Mapping[str, str]) -> None:
    rows = [{"channel": channel.value, "event": event, "episode": episode} for event, episode in episodes.items()]
    insert_or_update(connection, curator_notices, rows)


def who_unsubscribed(connection: Connection, addresses: Sequence[str] | None = None) -> dict[str, Unsubscribed]:
    """Those who want no mail, newest first."""
    query = select(unsubscribed).order_by(unsubscribed.c.unsubscribed_at.desc())
    if addresses is not None:
        query = query.where(unsubscribed.c.address.in_(addresses))
    return {address: Unsubscribed(at, by) for address, at, by in connection.execute(query)}


def unsubscribe(connection: Connection, address: str, now: datetime, curator: str | None = None) -> None:
    insert = upsert(connection, unsubscribed).values(address=address, unsubscribed_at=now, unsubscribed_by=curator)
    connection.execute(insert.on_conflict_do_nothing())


def resubscribe(connection: Connection, address: str) -> None:
    connection.execute(unsubscribed.delete().where(unsubscribed.c.address == address))
