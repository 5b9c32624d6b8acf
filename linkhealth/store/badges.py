"""Finds the badge of a record or a URL."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from linkhealth.domain.archive import archive_url
from linkhealth.domain.badges import Badge, BadgeInput, PublicHealth, combined, of_endpoint
from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health, Role
from linkhealth.domain.masking import has_secret
from linkhealth.domain.url_spelling import normal_form
from linkhealth.domain.urls import is_web_or_ftp, without_fragment, without_parameters
from linkhealth.settings import Settings
from linkhealth.settings.custodians import responsible_for
from linkhealth.store.database import AnyRow
from linkhealth.store.dialect import among
from linkhealth.store.link_view import links_by_id, select_links
from linkhealth.store.repairs import rejected_repairs
from linkhealth.store.schema import IS_CURRENT, links, records, sources
from linkhealth.store.url_index import digests_with_any_fragment, url_digest

_MOST_LINKS_OF_URL = 100  # thousands of records may give one address, and a few tell as much as all
_STATE = ("health", "own", "cadence_days", "last_ok_at", "last_checked_at", "restricted")  # as in BadgeInput
# Building a query takes longer than running it.
_SOURCES = select(*sources.c["id", "name", "has_badges"])
_LINKS = select_links(*_STATE, "id", "url", "url_digest", "host", "role", "layer", "publisher", "source")
_IS_SHOWN = IS_CURRENT & among(links.c.source_id + 0, "sources")  # the sum keeps planners off the index of sources
_OF_RECORD = _LINKS.where(records.c.key == bindparam("record"), _IS_SHOWN)
_WITH_DIGEST = select(links.c.id).where(links.c.url_digest.between(bindparam("low"), bindparam("high")), _IS_SHOWN)
_OF_URL = _LINKS.where(
    links.c.id.in_(_WITH_DIGEST.order_by(links.c.url_digest).limit(_MOST_LINKS_OF_URL).correlate(None))
)


class BadgeFinder:
    """It sees only the sources that are public, and so whatever is unknown or private is unchecked."""

    def __init__(
        self, connection: Connection, settings: Settings, now: datetime, record: str | None, source: str | None
    ) -> None:
        self._connection, self._settings, self._now, self._record = connection, settings, now, record
        self._sources: dict[tuple[str, ...], list[int]] = defaultdict(list)  # their ids, by their `strip_params`
        for row in connection.execute(_SOURCES):
            configured = settings.source(row.name)
            if (configured or row).has_badges and (not source or source == row.name):
                self._sources[configured.strip_params if configured else ()].append(row.id)

    def badge(self, url: str) -> Badge:
        """The badge of the record, of a URL, or of a URL within the record."""
        # A page has a URL as its record gives it, but it was stored without its source's `strip_params`.
        spellings: dict[str, list[int]] = defaultdict(list)
        for patterns, source_ids in self._sources.items():
            for spelling in dict.fromkeys([url, without_parameters(url, patterns)]):
                spellings[spelling] += source_ids
        rows = [row for spelling, source_ids in spellings.items() for row in self._links(spelling, source_ids)]
        if not url:
            return combined(self._badges([row for row in rows if row.role in DISTRIBUTION_ROLES]))
        is_endpoint = not self._record and len({row.layer for row in rows}) > 1
        badge = (of_endpoint if is_endpoint else combined)(self._badges(rows))
        if badge.health is not PublicHealth.BROKEN:
            return badge
        broken = [row for row in rows if row.health == Health.BROKEN and not row.own]
        if new_url := self._new_url(broken):
            return replace(badge, new_url=new_url)
        is_archivable = broken[0].role != Role.SERVICE  # the archive keeps files and pages
        return replace(badge, archive_url=archive_url(broken[0].url, badge.last_ok_at) if is_archivable else None)

    def _links(self, url: str, source_ids: list[int]) -> Sequence[AnyRow]:
        """A fragment may name a layer or a page, so links with the same one come first. Failing those, any will do."""
        execute = self._connection.execute
        of_record = execute(_OF_RECORD, {"record": self._record, "sources": source_ids}).all() if self._record else []
        if not url:
            return of_record
        digest, address = url_digest(url), without_fragment(normal_form(url))
        for low, high in ((digest, digest), digests_with_any_fragment(digest)):
            if self._record:  # the record's index is the better one
                rows = [row for row in of_record if low <= row.url_digest <= high]
            else:
                rows = list(execute(_OF_URL, {"low": low, "high": high, "sources": source_ids}))
            if same := {each for each in {row.url for row in rows} if without_fragment(normal_form(each)) == address}:
                return [row for row in rows if row.url in same]
        return []

    def _badges(self, rows: Sequence[AnyRow]) -> list[Badge]:
        """One badge for each distinct state among the rows."""
        badges = []
        for (health, *state), row in {row[: len(_STATE)]: row for row in reversed(rows)}.items():
            contact = responsible_for(self._settings, row.source, publisher=row.publisher, host=row.host).public_contact
            badge, source = BadgeInput(Health(health), *state).badge(self._now), self._settings.source(row.source)
            language = source.language if source and badge.has_result else None
            badges.append(replace(badge, public_contact=contact, language=language))
        return badges[::-1]

    def _new_url(self, rows: Sequence[AnyRow]) -> str | None:
        """The verified new address of a broken link, if its source lets the public see it."""
        allowed = [row.id for row in rows if (source := self._settings.source(row.source)) and source.public_repairs]
        for link in links_by_id(self._connection, self._now, allowed[:1]) if allowed else ():
            if (url := link.repair_url) and url != link.url and is_web_or_ftp(url) and not has_secret(url):
                return None if rejected_repairs(self._connection, [link.id]) else url
        return None
