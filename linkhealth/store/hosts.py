"""What is remembered of each host: its pause, whether it worked at its last visit, and any lasting trouble."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import JSON, Column, Connection, Integer, Table, Text, func, select

from linkhealth.domain.enums import Outcome
from linkhealth.domain.host_trouble import HostTrouble
from linkhealth.domain.reasons import Reason
from linkhealth.store.dialect import UtcDateTime, upsert
from linkhealth.store.results import Result
from linkhealth.store.schema import metadata

hosts = Table(
    "hosts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("paused_until", UtcDateTime),
    Column("checked_day", Integer),  # the last day of domain.calendar on which a link was checked
    Column("ok_day", Integer),  # the last on which one was ok, or got the host's own "not found"
    Column("trouble", JSON(none_as_null=True)),  # domain.host_trouble.HostTrouble
)


def update_hosts(
    connection: Connection,
    day: int,
    results: Iterable[Result],
    pauses: Mapping[str, datetime],
    troubles: Mapping[str, HostTrouble | None],
) -> None:
    """Only a host's holder stores its results and its trouble, while any crawl may be asked for a pause."""
    checked: dict[str, bool] = {}
    for result in results:
        host, verdict = result.target.host, result.check.verdict
        checked[host] = checked.get(host) or verdict.outcome is Outcome.OK or verdict.reason is Reason.NOT_FOUND
    rows = [
        {
            "name": name,
            "paused_until": pauses.get(name),
            "checked_day": day if name in checked else None,
            "ok_day": day if checked.get(name) else None,
        }
        for name in sorted({*checked, *pauses, *troubles})  # in one order, so that two crawls cannot deadlock
    ]
    if rows:
        insert = upsert(connection, hosts)
        newer = {name: func.coalesce(insert.excluded[name], hosts.c[name]) for name in rows[0] if name != "name"}
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=newer), rows)
    for name, trouble in troubles.items():
        update = hosts.update().where(hosts.c.name == name).values(trouble=trouble and asdict(trouble))
        # A crawl of one source or one link does not sample, and must not start the count of nights again.
        is_new = trouble and trouble.nights == 1 and not trouble.unserved
        connection.execute(update.where(hosts.c.trouble.is_(None)) if is_new else update)


def paused_hosts(connection: Connection, now: datetime) -> set[str]:
    return set(connection.scalars(select(hosts.c.name).where(hosts.c.paused_until > now)))


def worked_at_last_visit(connection: Connection) -> set[str]:
    return set(connection.scalars(select(hosts.c.name).where(hosts.c.ok_day >= hosts.c.checked_day)))


def troubled_hosts(connection: Connection, only: str | None = None) -> dict[str, HostTrouble]:
    query = select(*hosts.c["name", "trouble"]).where(hosts.c.trouble.is_not(None))
    rows = connection.execute(query if only is None else query.where(hosts.c.name == only))
    return {name: HostTrouble(**trouble) for name, trouble in rows}
