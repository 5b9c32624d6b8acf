"""Counts that take too long for a page, and so are stored: health by facet, the incidents, and the work waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum
from itertools import product
from typing import Any

from sqlalchemy import Connection, Table, func, select

from linkhealth.domain.causes import Cause
from linkhealth.domain.enums import ROLES, Health, Role
from linkhealth.domain.reasons import Reason
from linkhealth.settings import Settings
from linkhealth.store import overview
from linkhealth.store.database import AnyRow, Database
from linkhealth.store.desk.dialect import use_one_core
from linkhealth.store.desk.filters import LinkFilter, View
from linkhealth.store.desk.listing import count_links
from linkhealth.store.desk.schema import ranked_incidents, tallies
from linkhealth.store.dialect import insert_many
from linkhealth.store.incidents import Incident, incidents
from linkhealth.store.quality import quality
from linkhealth.store.schema import IS_CURRENT, links, records, sources, targets

_MIXED = ("source", "role", "protocol")
_INCIDENT_COUNTS = ("records", "links", "targets", "broken", "repairable")


class Facet(StrEnum):
    ALL = "all"
    SOURCE = "source"
    PUBLISHER = "publisher"
    ROLE = "role"
    MIX = "mix"  # each choice among _MIXED. Two broad filters may share no link, which a list is slow to find out


@dataclass(frozen=True, slots=True)
class Tally:
    name: str
    links: dict[Health, int]

    @property
    def total(self) -> int:
        return sum(self.links.values())

    @property
    def score(self) -> float | None:
        """The share that is healthy, of the links on which there is a verdict."""
        judged = self.total - self.links[Health.UNCHECKED] - self.links[Health.UNVERIFIABLE]
        return self.links[Health.HEALTHY] / judged if judged else None


def count_health(database: Database) -> dict[str, Any]:
    """Stores the tallies, and returns the figures that go with them."""
    groups = (links.c.source_id, records.c.publisher, links.c.role, links.c.protocol, targets.c.health)
    counted = select(*groups, func.count()).select_from(links.join(records).join(targets)).where(IS_CURRENT)
    found: dict[Facet, dict[str, Counter[str]]] = {facet: defaultdict(Counter) for facet in Facet}
    with database.read() as connection:
        use_one_core(connection)
        totals = overview.totals(connection)
        rows = connection.execute(counted.group_by(*groups)).all()
        names = dict(connection.execute(select(sources.c.id, sources.c.name)).all())
    for source_id, publisher, role, protocol, health, count in rows:
        plain = {Facet.ALL: "", Facet.SOURCE: names[source_id], Facet.PUBLISHER: publisher, Facet.ROLE: role}
        mixes = product((names[source_id], None), (role, None), (protocol, None))
        for facet, name in [*plain.items(), *((Facet.MIX, _mix(mix)) for mix in mixes)]:
            if name is not None:
                found[facet][name][health] += count
    _replace(
        database,
        tallies,
        [
            {"facet": facet, "position": position, "name": name, **{health.value: counts[health] for health in Health}}
            for facet, named in found.items()
            for position, (name, counts) in enumerate(sorted(named.items(), key=lambda item: _rank(facet, *item)), 1)
        ],
    )
    return {"records": totals.records, "marked_records": totals.marked_records}


def count_quality(database: Database) -> dict[str, Any]:
    with database.read() as connection:
        use_one_core(connection)
        return {"sources": [asdict(found) for found in quality(connection)]}


def _mix(choices: Iterable[str | None]) -> str:
    return "\n".join(choice or "" for choice in choices)


def _rank(facet: Facet, name: str, counts: Counter[str]) -> tuple[object, ...]:
    if facet is Facet.ROLE:
        return (ROLES.index(Role(name)),)
    return -counts[Health.BROKEN], -counts[Health.FAILING], -counts.total(), name


def count_work(database: Database, settings: Settings, now: datetime) -> dict[str, Any]:
    """Stores the incidents, and returns how many there are, and how many links each view has."""
    with database.read() as connection:
        use_one_core(connection)
        found = incidents(connection, now)
        figures = {"incidents": len(found), "links_in_incidents": sum(incident.links for incident in found)}
        for view in View:
            figures[view] = count_links(connection, settings, now, LinkFilter(view=view))
    _replace(database, ranked_incidents, [_incident_row(*ranked) for ranked in enumerate(found, 1)])
    return figures


def tallies_of(connection: Connection, facet: Facet, limit: int | None = None, after: int = 0) -> list[Tally]:
    """Those with most broken links first. `after` is how many to pass over."""
    query = select(tallies).where(tallies.c.facet == facet, tallies.c.position > after).order_by(tallies.c.position)
    return [_tally(row) for row in connection.execute(query.limit(limit))]


def tally_of(connection: Connection, facet: Facet, name: str = "") -> Tally:
    row = connection.execute(select(tallies).where(tallies.c.facet == facet, tallies.c.name == name)).first()
    return _tally(row) if row else Tally(name, dict.fromkeys(Health, 0))


def healths_without(connection: Connection, wanted: LinkFilter) -> frozenset[Health]:
    """Those in which, by the tallies, the list has no link."""
    mix = [getattr(wanted, name) for name in _MIXED]
    found = [tally_of(connection, Facet.MIX, _mix(mix))] if any(mix) else []
    found += [tally_of(connection, Facet.PUBLISHER, wanted.publisher)] if wanted.publisher else []
    return frozenset(health for tally in found for health, count in tally.links.items() if not count)


def tallied(connection: Connection, wanted: LinkFilter) -> int | None:
    """The length of a list, if a tally has it."""
    given = wanted.model_dump(include=set(LinkFilter.model_fields) - {"health"}, exclude_none=True) or {"all": ""}
    (facet, name), *others = given.items()
    if others or facet not in list(Facet):
        return None
    tally = tally_of(connection, Facet(facet), name)
    return tally.links[wanted.health] if wanted.health else tally.total


def stored_incidents(connection: Connection, limit: int, after: int = 0) -> list[Incident]:
    query = select(ranked_incidents).where(ranked_incidents.c.position > after).order_by(ranked_incidents.c.position)
    return [_incident(row) for row in connection.execute(query.limit(limit))]


def stored_incident(connection: Connection, cause: str) -> Incident | None:
    row = connection.execute(select(ranked_incidents).where(ranked_incidents.c.cause == cause)).first()
    return _incident(row) if row else None


def _replace(database: Database, table: Table, rows: list[dict[str, Any]]) -> None:
    with database.write() as connection:
        connection.execute(table.delete())
        insert_many(connection, table, rows)


def _tally(row: AnyRow) -> Tally:
    return Tally(row.name, {health: getattr(row, health) for health in Health})


def _incident_row(position: int, incident: Incident) -> dict[str, Any]:
    kept = {name: getattr(incident, name) for name in ("reason", "role", "since", "example", *_INCIDENT_COUNTS)}
    return {"position": position, "cause": str(incident.cause), "place": incident.where, **kept}


def _incident(row: AnyRow) -> Incident:
    kept = {name: getattr(row, name) for name in ("since", "example", *_INCIDENT_COUNTS)}
    return Incident(Cause.parse(row.cause), row.place, Reason(row.reason), Role(row.role), **kept)
