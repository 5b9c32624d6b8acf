"""Finds the badge of a record or a URL."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, bindparam

from linkhealth.domain.badges import Badge, BadgeInput, combined, of_endpoint
from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.settings import Settings
from linkhealth.settings.custodians import responsible_for
from linkhealth.store.database import AnyRow
from linkhealth.store.link_view import select_links
from linkhealth.store.links import has_url
from linkhealth.store.schema import IS_CURRENT, links, records, sources

_MOST_LINKS_OF_URL = 100  # thousands of records may give one address, and a few tell as much as all


def badge_of(
    connection: Connection,
    settings: Settings,
    now: datetime,
    *,
    record: str | None,
    url: str | None,
    source: str | None,
    stripped: Mapping[tuple[str, ...], str],
) -> Badge:
    """The badge of a record, of a URL, or of a URL within a record. Whatever is unknown or not public is unchecked.

    `stripped` gives the URL as it is stored by the sources that have each `strip_params`.
    """
    found = _links(connection, record, url, source)
    for spelling in sorted(set(stripped.values()) - {url or ""}):
        for row in _links(connection, record, spelling, source):
            if (configured := settings.source(row.source)) and stripped.get(configured.strip_params) == spelling:
                found.append(row)
    shown = [row for row in found if (settings.source(row.source) or row).has_badges]
    if not url:
        return combined(_badges(settings, now, [row for row in shown if row.role in DISTRIBUTION_ROLES]))
    is_endpoint = not record and len({row.layer for row in shown}) > 1
    return (of_endpoint if is_endpoint else combined)(_badges(settings, now, shown))


def _links(connection: Connection, record: str | None, url: str | None, source: str | None) -> list[AnyRow]:
    query = _query(bool(record), bool(source))
    if url:  # within a record, the record's index is the better one
        query = query.where(links.c.url == url) if record else query.where(has_url(url)).limit(_MOST_LINKS_OF_URL)
    return list(connection.execute(query, {"record": record, "source": source}))


@cache  # building a query takes longer than running it
def _query(by_record: bool, by_source: bool) -> Select[*tuple[Any, ...]]:
    state = ("health", "own", "cadence_days", "last_ok_at", "last_checked_at")
    query = select_links(*state, "host", "role", "layer", "publisher", "source", "has_badges").where(IS_CURRENT)
    if by_source:
        query = query.where(sources.c.name == bindparam("source"))
    return query.where(records.c.key == bindparam("record")) if by_record else query


def _badges(settings: Settings, now: datetime, rows: Sequence[AnyRow]) -> list[Badge]:
    """One badge for each distinct state among the rows."""
    badges = []
    for (health, *state), row in {row[:5]: row for row in reversed(rows)}.items():
        contact = responsible_for(settings, row.source, publisher=row.publisher, host=row.host).public_contact
        badges.append(replace(BadgeInput(Health(health), *state).badge(now), public_contact=contact))
    return badges[::-1]
