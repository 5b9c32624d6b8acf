"""Whether each host and service worked, for each day on which its checks tell. It outlives the checks."""

from collections.abc import Iterable
from datetime import date, tzinfo
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Boolean, Column, Connection, Date, Table, Text, func, select

from linkhealth.domain.availability import host_and_service_worked
from linkhealth.domain.enums import Protocol
from linkhealth.domain.masking import mask
from linkhealth.domain.targets import Target
from linkhealth.store.checks import Check
from linkhealth.store.dialect import upsert
from linkhealth.store.schema import IS_NOT_HTTP, links, metadata, targets
from linkhealth.store.scope import Scope

_LONGEST_NAME = 300  # characters; PostgreSQL refuses to index long values
_NO_SERVICES = (Protocol.HTTP, Protocol.FTP, Protocol.OTHER)

availability = Table(
    "availability",
    metadata,
    Column("day", Date, primary_key=True),  # in the configured time zone
    Column("host", Text, primary_key=True),
    Column("service", Text, primary_key=True),  # its masked URL; empty in the row of the host itself
    Column("worked", Boolean, nullable=False),  # at any of that day's checks
)
_c = availability.c


class DaysChecked(NamedTuple):
    host: str
    service: str
    checked: int
    worked: int


def record_availability(connection: Connection, checked: Iterable[tuple[Target, Check]], zone: tzinfo) -> None:
    """Call it last in the transaction. It writes one row for each host and service, however many the checks are."""
    days: dict[tuple[date, str, str], bool] = {}
    for target, (at, verdict) in checked:
        day, host = at.astimezone(zone).date(), target.host[:_LONGEST_NAME]
        names = ("",) if target.protocol in _NO_SERVICES else ("", _service_name(target.url))
        for service, worked in zip(names, host_and_service_worked(target, verdict), strict=False):
            if host and worked is not None:
                days[day, host, service] = worked or days.get((day, host, service), False)
    if days:
        insert = upsert(connection, availability)
        insert = insert.on_conflict_do_update(
            index_elements=_c["day", "host", "service"],
            set_={"worked": True},
            where=insert.excluded.worked & ~_c.worked,
        )
        connection.execute(insert, [dict(zip(_c.keys(), (*key, days[key]), strict=True)) for key in sorted(days)])


def days_checked(connection: Connection, scope: Scope, first: date, last: date) -> list[DaysChecked]:
    """A scope chooses the hosts and services that its links use. Their days are those of all their links."""
    counted = select(_c.host, _c.service, func.count(), func.count().filter(_c.worked))
    counted = counted.where(_c.day.between(first, last)).group_by(_c.host, _c.service)
    if not scope:
        return [DaysChecked(*row) for row in connection.execute(counted)]
    theirs = (~links.c.excluded, *scope.conditions(links))
    urls = select(targets.c.url).distinct().join_from(links, targets).where(*theirs, IS_NOT_HTTP)
    services = {"", *map(_service_name, connection.scalars(urls))}
    rows = connection.execute(counted.where(_c.host.in_(select(links.c.host).where(*theirs))))
    return [DaysChecked(*row) for row in rows if row.service in services]


def first_day_checked(connection: Connection) -> date | None:
    return connection.execute(select(_c.day).order_by(_c.day).limit(1)).scalar_one_or_none()


@lru_cache(1000)
def _service_name(url: str) -> str:
    return mask(url)[:_LONGEST_NAME]
