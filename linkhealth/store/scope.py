"""The part of the catalogue that a report or an export is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, distinct, func, select

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import Health
from linkhealth.domain.reasons import Reason
from linkhealth.errors import NotFoundError
from linkhealth.locale import gettext
from linkhealth.store.counts import is_awake
from linkhealth.store.schema import (
    IS_CURRENT,
    LONGEST_INDEXED,
    MARKS_RECORD,
    links,
    records,
    source_id_of,
    sources,
    targets,
)


class IncidentPart(NamedTuple):
    """An incident's links in one scope. Its fields are those of `store.incidents.Incident`."""

    cause: Cause
    where: str
    reason: Reason
    records: int
    links: int


@dataclass(frozen=True, slots=True)
class Scope:
    source: str | None = None
    publisher: str | None = None

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self.source or self.publisher)

    def conditions(self, table: Table) -> list[ColumnElement[bool]]:
        """For any table that has `source_id` and `publisher`."""
        found = []
        if self.source:
            found.append(table.c.source_id == source_id_of(self.source))
        if self.publisher:
            found.append(table.c.publisher == self.publisher[:LONGEST_INDEXED])
        return found

    def of_targets(self) -> list[ColumnElement[bool]]:
        """For `targets`: those that have a current link in the scope."""
        theirs = select(links.c.target_id).where(IS_CURRENT, *self.conditions(links)).correlate(None)
        return [targets.c.id.in_(theirs)] if self else []

    def totals(self, connection: Connection) -> tuple[int, int, int]:
        """How many records have links in the scope, how many of those are marked, and how many the links are."""
        of_records = func.count(distinct(links.c.record_id))
        counted = select(of_records, of_records.filter(MARKS_RECORD), func.count())
        in_all, marked, their_links = connection.execute(counted.where(IS_CURRENT, *self.conditions(links))).one()
        return in_all, marked, their_links

    def health(self, connection: Connection) -> dict[Health, int]:
        counted = select(links.c.health, func.count()).where(links.c.health.is_not(None), *self.conditions(links))
        return dict.fromkeys(Health, 0) | {
            Health(h): n for h, n in connection.execute(counted.group_by(links.c.health))
        }

    def incidents(self, connection: Connection, now: datetime) -> list[IncidentPart]:
        """Those that affect most records come first."""
        theirs = links.c.incident.is_not(None), is_awake(links, now), *self.conditions(links)
        of_records, url = func.count(distinct(links.c.record_id)), links.c.target_url
        counted = select(links.c.incident, func.min(url), func.max(url), of_records, func.count()).where(*theirs)
        rows = connection.execute(
            counted.group_by(links.c.incident).order_by(of_records.desc(), links.c.incident)
        ).all()
        by_reason = select(*links.c["incident", "reason"]).where(*theirs).group_by(*links.c["incident", "reason"])
        rarest_first = connection.execute(by_reason.order_by(func.count(), links.c.reason))
        commonest = {name: Reason(reason) for name, reason in rarest_first}
        return [
            IncidentPart(cause := Cause.parse(name), cause.where([first, last]), commonest[name], *counts)
            for name, first, last, *counts in rows
            if name in commonest  # or else it has just ended
        ]

    def check(self, connection: Connection) -> None:
        """Refuse a misspelt name, which would otherwise give a report in which nothing is wrong."""
        names = source_names(connection).values()
        if self.source and self.source not in names:
            raise NotFoundError(
                gettext(
                    "There is no source called %(name)s. The sources are: %(names)s.",
                    name=self.source,
                    names=", ".join(names) or gettext("none"),
                )
            )
        if self.publisher and not any(
            connection.scalar(select(table.c.id).where(table.c.publisher == self.publisher).limit(1))
            for table in (links, records)
        ):
            raise NotFoundError(
                gettext("No record has the publisher %(name)s. Write the name as the records do.", name=self.publisher)
            )


EVERYTHING = Scope()


def source_names(connection: Connection) -> dict[int, str]:
    """By id, in the order of the names."""
    return dict(connection.execute(select(sources.c.id, sources.c.name).order_by(sources.c.name)).all())
