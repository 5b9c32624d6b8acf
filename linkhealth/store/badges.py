"""Finds the badge of a record or a URL."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, bindparam, select

from linkhealth.domain.archive import archive_url
from linkhealth.domain.badges import Badge, BadgeInput, PublicHealth, combined, of_endpoint
from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health, Role
from linkhealth.domain.masking import has_secret
from linkhealth.domain.url_spelling import normal_form
from linkhealth.domain.urls import is_web_or_ftp, without_fragment
from linkhealth.settings import Settings
from linkhealth.settings.custodians import responsible_for
from linkhealth.store.database import AnyRow
from linkhealth.store.link_view import links_by_id, select_links
from linkhealth.store.schema import IS_CURRENT, links, records, source_id_of
from linkhealth.store.url_index import digests_with_any_fragment, url_digest

_MOST_LINKS_OF_URL = 100  # thousands of records may give one address, and a few tell as much as all
_STATE = ("health", "own", "cadence_days", "last_ok_at", "last_checked_at", "restricted")  # as in BadgeInput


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
    badge = (of_endpoint if is_endpoint else combined)(_badges(settings, now, shown))
    if badge.health is not PublicHealth.BROKEN:
        return badge
    broken = [row for row in shown if row.health == Health.BROKEN and not row.own]
    if new_url := _new_url(connection, settings, now, broken):
        return replace(badge, new_url=new_url)
    is_archivable = broken[0].role != Role.SERVICE  # the archive keeps files and pages
    return replace(badge, archive_url=archive_url(broken[0].url, badge.last_ok_at) if is_archivable else None)


def _links(connection: Connection, record: str | None, url: str | None, source: str | None) -> list[AnyRow]:
    """A fragment may name a layer or a page, so links with the same one come first. Failing those, any will do."""
    query, values = _query(bool(record), bool(source)), {"record": record, "source": source}
    if not url:
        return list(connection.execute(query, values))
    digest, address = url_digest(url), without_fragment(normal_form(url))
    for low, high in ((digest, digest), digests_with_any_fragment(digest)):
        if record:  # the record's index is the better one
            rows = [row for row in connection.execute(query, values) if low <= row.url_digest <= high]
        else:
            rows = list(connection.execute(query, {**values, "low": low, "high": high}))
        same = {each for each in {row.url for row in rows} if without_fragment(normal_form(each)) == address}
        if same:
            return [row for row in rows if row.url in same]
    return []


@cache  # building a query takes longer than running it
def _query(by_record: bool, by_source: bool) -> Select[*tuple[Any, ...]]:
    about = ("id", "url", "url_digest", "host", "role", "layer", "publisher", "source", "has_badges")
    query, conditions = select_links(*_STATE, *about), [IS_CURRENT]
    if by_source:  # the sum keeps planners off the index of sources, whose links are many
        conditions.append(links.c.source_id + 0 == source_id_of(bindparam("source")))
    if by_record:
        return query.where(records.c.key == bindparam("record"), *conditions)
    found = select(links.c.id).where(links.c.url_digest.between(bindparam("low"), bindparam("high")), *conditions)
    return query.where(links.c.id.in_(found.order_by(links.c.url_digest).limit(_MOST_LINKS_OF_URL).correlate(None)))


def _badges(settings: Settings, now: datetime, rows: Sequence[AnyRow]) -> list[Badge]:
    """One badge for each distinct state among the rows."""
    badges = []
    for (health, *state), row in {row[: len(_STATE)]: row for row in reversed(rows)}.items():
        contact = responsible_for(settings, row.source, publisher=row.publisher, host=row.host).public_contact
        badge, source = BadgeInput(Health(health), *state).badge(now), settings.source(row.source)
        if badge.has_result:
            badge = replace(badge, language=source.language if source else None)
        badges.append(replace(badge, public_contact=contact))
    return badges[::-1]


def _new_url(connection: Connection, settings: Settings, now: datetime, rows: Sequence[AnyRow]) -> str | None:
    """The verified new address of a broken link, if its source lets the public see it."""
    allowed = [row.id for row in rows if (source := settings.source(row.source)) and source.public_repairs]
    for link in links_by_id(connection, now, allowed[:1]) if allowed else ():
        if (url := link.repair_url) and url != link.url and is_web_or_ftp(url) and not has_secret(url):
            return url
    return None
