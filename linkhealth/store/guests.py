"""Processes that send to a host without holding its lease, such as a harvest. The host's holder makes room for them."""

from collections import Counter

from sqlalchemy import Column, Connection, Double, Table, Text, select

from linkhealth.store.dialect import database_time, upsert
from linkhealth.store.schema import metadata

_STAY_SECONDS = 30  # after a guest's last word, so that one that dies is soon forgotten

host_guests = Table(
    "host_guests",
    metadata,
    Column("host", Text, primary_key=True),
    Column("guest", Text, primary_key=True),
    Column("until", Double, nullable=False),  # in seconds of the database's clock
)


def announce(connection: Connection, host: str, guest: str) -> None:
    until = database_time(connection) + _STAY_SECONDS
    insert = upsert(connection, host_guests).values(host=host, guest=guest, until=until)
    connection.execute(insert.on_conflict_do_update(index_elements=["host", "guest"], set_={"until": until}))


def leave(connection: Connection, guest: str) -> None:
    long_gone = host_guests.c.until < database_time(connection) - _STAY_SECONDS
    connection.execute(host_guests.delete().where((host_guests.c.guest == guest) | long_gone))


def guests_by_host(connection: Connection) -> Counter[str]:
    return Counter(
        connection.scalars(select(host_guests.c.host).where(host_guests.c.until > database_time(connection)))
    )
