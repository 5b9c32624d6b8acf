"""The part of the catalogue that a report or an export is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, distinct, func, select

from linkhealth.domain.enums import Health
from linkhealth.errors import NotFoundError
from linkhealth.locale import gettext
from linkhealth.store.counts import is_awake
from linkhealth.store.database import AnyRow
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

    def incidents(self, connection: Connection, now: datetime) -> Sequence[AnyRow]:
        """Rows of a cause, one of its reasons, and its records and links in the scope. Most records come first."""
        of_records = func.count(distinct(links.c.record_id))
        counted = select(links.c.incident, func.min(links.c.reason), of_records, func.count())
        counted = counted.where(links.c.incident.is_not(None), is_awake(links, now), *self.conditions(links))
        return connection.execute(
            counted.group_by(links.c.incident).order_by(of_records.desc(), links.c.incident)
        ).all()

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
