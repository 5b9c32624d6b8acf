"""What curators can see, on the pages and through the API."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from pydantic import Field

from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.search_terms import search_terms
from linkhealth.errors import NotFoundError
from linkhealth.locale import gettext
from linkhealth.services.context import Context
from linkhealth.store import (
    activity,
    changes,
    check_requests,
    conflicts,
    history,
    incident_notes,
    link_lists,
    link_view,
    proposals,
    record_lists,
    scope,
    search,
    stats,
    status,
)
from linkhealth.store import incidents as stored_incidents
from linkhealth.store.activity import CoveredLink, PastAction
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.check_requests import WaitingChecks
from linkhealth.store.checks import Check, recent_checks
from linkhealth.store.dialect import begin_snapshot
from linkhealth.store.filters import LinkFilter, QueryText
from linkhealth.store.incident_notes import Note
from linkhealth.store.incidents import Incident
from linkhealth.store.link_lists import LinkPage, Sort
from linkhealth.store.link_view import LinkView, RecordView
from linkhealth.store.proposals import Proposal
from linkhealth.store.record_lists import RecordPage, RecordState
from linkhealth.store.stats import Quality, Tally
from linkhealth.store.trend import trend_since

PAGE_SIZE = 50
TREND_DAYS = 90
_WORST_PUBLISHERS = 8
_INDEXED_AT_ONCE = 100  # records; a search leaves more than these to the background


class LinkQuery(LinkFilter):
    sort: Sort = Field(default=Sort.ROLE, description="The order within each health. The worst health comes first.")
    after: QueryText | None = Field(default=None, description="The `next` of the page before.")
    limit: int = Field(default=PAGE_SIZE, ge=1, le=500)


@dataclass(frozen=True)
class Overview:
    counted_at: datetime
    records: int
    marked_records: int
    links: Tally
    sources: list[Tally]
    roles: list[Tally]
    worst_publishers: list[Tally]
    record_quality: list[Quality]
    waiting: dict[str, int]  # incidents, proposals, and the links of each view
    trend: dict[date, dict[Health, int]]
    is_crawling: bool
    status: status.Status


@dataclass(frozen=True)
class LinkDetails:
    link: LinkView
    checks: list[Check]  # newest first
    changes_of_health: list[history.Transition]
    actions: list[PastAction]
    proposals: list[Proposal]
    same_target: list[LinkView]
    first_failed_at: datetime | None  # since it last worked
    waiting: WaitingChecks | None


@dataclass(frozen=True)
class IncidentDetails:
    incident: Incident
    last_ok_at: datetime | None
    notes: list[Note]
    waiting: WaitingChecks | None


@dataclass(frozen=True)
class Withdrawn:
    links: list[LinkView]
    records: list[RecordView]


def seen(context: Context) -> str:
    """How far things have come. An action that carries it passes over the links that change afterwards."""
    with context.database.read() as connection:
        return str(conflicts.latest(connection))


def overview(context: Context, is_crawling: bool) -> Overview:
    now, waiting = context.clock(), work_waiting(context)
    with context.database.read() as connection:
        return Overview(
            now,
            *stats.record_totals(connection),
            stats.health_totals(connection),
            stats.source_tallies(connection),
            stats.role_tallies(connection),
            stats.publisher_tallies(connection, _WORST_PUBLISHERS),
            stats.quality(connection),
            waiting | {"proposals": proposals.count_proposals(connection)},
            trend_since(connection, context.local_date() - timedelta(days=TREND_DAYS - 1)),
            is_crawling,
            status.status(connection, context.settings, now),
        )


def work_waiting(context: Context) -> dict[str, int]:
    now = context.clock()
    with context.database.read() as connection:
        count, their_links = stored_incidents.incident_totals(connection, now)
        views = stats.view_totals(connection, context.settings, now)
    return {"incidents": count, "links_in_incidents": their_links, **views}


def publishers(context: Context, limit: int, offset: int) -> list[Tally]:
    with context.database.read() as connection:
        return stats.publisher_tallies(connection, limit, offset)


def source_names(context: Context) -> list[str]:
    with context.database.read() as connection:
        return list(scope.source_names(connection).values())


def incidents(context: Context, limit: int, offset: int = 0) -> list[Incident]:
    with context.database.read() as connection:
        return stored_incidents.incidents(connection, context.clock(), limit, offset)


def incident_details(context: Context, cause: str) -> IncidentDetails | None:
    now = context.clock()
    with context.database.read() as connection:
        begin_snapshot(connection)
        for incident in stored_incidents.incidents(connection, now, 1, cause=cause):
            return IncidentDetails(
                incident,
                stored_incidents.last_success(connection, cause),
                incident_notes.notes_on(connection, cause, PAGE_SIZE),
                check_requests.waiting_checks(connection, now, incident.host, cause=cause),
            )
    return None


def publishers_like(context: Context, text: str) -> list[str]:
    """The publisher of this very name; or else those with these words, however they are spelt; or else with part."""
    with context.database.read() as connection:
        if stats.publisher_tally(connection, text).total:
            return [text]
        names = stats.publisher_names(connection)
    wanted = _plain(text)
    like = [name for name in names if wanted and wanted in _plain(name)]
    return [name for name in like if _plain(name) == wanted] or like


@lru_cache(100_000)
def _plain(name: str) -> str:
    return " ".join(search_terms(name))


def with_whole_publisher(context: Context, query: LinkQuery) -> LinkQuery:
    like = publishers_like(context, query.publisher) if query.publisher else []
    return query.model_copy(update={"publisher": like[0]}) if len(like) == 1 else query


def withdrawn(context: Context, text: str) -> Withdrawn:
    """The first links and records that match a search, of those that have left the catalogue."""
    with context.database.read() as connection:
        found = link_view.links_by_id(connection, context.clock(), search.withdrawn_links(connection, text, PAGE_SIZE))
        ids = [*link_view.record_ids(connection, text, None), *(link.record_id for link in found)]
        theirs = link_view.records_by_id(connection, ids)
    return Withdrawn(found, [record for record in theirs if record.withdrawn_at])


def records(context: Context, state: RecordState | None, source: str | None, after: int, limit: int) -> RecordPage:
    with context.database.read() as connection:
        return record_lists.list_records(connection, state, source, after, limit)


def action(context: Context, action_id: int, limit: int, after: int) -> tuple[PastAction, list[CoveredLink]]:
    now = context.clock()
    with context.database.read() as connection:
        if (found := activity.one_action(connection, now, action_id)) is None:
            raise NotFoundError(gettext("There is no such action."))
        return found, activity.covered_links(connection, now, action_id, limit, after)


def links(context: Context, query: LinkQuery) -> LinkPage:
    query = with_whole_publisher(context, query)
    if query.q and not search_is_behind(context, by=_INDEXED_AT_ONCE):
        search.index_some(context.database)
    with context.database.read() as connection:
        paging = query.model_dump(include={"sort", "after", "limit"})
        return link_lists.list_links(connection, context.settings, context.clock(), query, **paging)


def all_links(context: Context, query: LinkQuery) -> Iterator[list[LinkView]]:
    """Every link that matches, in chunks. A search first waits for its index, so that nothing is missing."""
    while query.q and search.index_some(context.database):
        pass
    query = with_whole_publisher(context, query)
    return link_lists.all_links(context.database, context.settings, context.clock(), query, query.sort)


def search_is_behind(context: Context, by: int = 0) -> bool:
    with context.database.read() as connection:
        return search.is_behind(connection, by)


def link_details(context: Context, link_id: int, checks: int) -> LinkDetails:
    now = context.clock()
    with context.database.read() as connection:
        begin_snapshot(connection)  # or a check that ends meanwhile would neither wait nor have a result
        link = next(iter(link_view.links_by_id(connection, now, [link_id])), None)
        if link is None:
            raise NotFoundError(gettext("There is no such link."))
        return LinkDetails(
            link,
            recent_checks(connection, link.target_id, checks),
            history.changes_of_health(connection, link.target_id, PAGE_SIZE),
            activity.actions_on(connection, now, link.id, link.target_id, PAGE_SIZE),
            proposals.open_proposals(connection, PAGE_SIZE, link_id=link.id),
            link_view.links_of(connection, now, PAGE_SIZE + 1, target_id=link.target_id),
            stored_incidents.first_failure(connection, link.target_id),
            check_requests.waiting_checks(connection, now, link.host, target_id=link.target_id),
        )


def recent_outcomes(context: Context, target_id: int) -> list[tuple[datetime, Outcome, str | None]]:
    with context.database.read() as connection:
        return history.outcomes_since(connection, target_id, context.clock() - timedelta(days=TREND_DAYS))


def record(context: Context, record_id: int, limit: int, after: int) -> tuple[RecordView, list[LinkView]]:
    with context.database.read() as connection:
        if (found := next(iter(link_view.records_by_id(connection, [record_id])), None)) is None:
            raise NotFoundError(gettext("There is no such record."))
        return found, link_view.links_of(connection, context.clock(), limit, record_id=record_id, after=after)


def record_ids(context: Context, key: str, source: str | None) -> list[int]:
    with context.database.read() as connection:
        return list(link_view.record_ids(connection, key, source))


def recent_actions(context: Context, limit: int, before: int) -> list[PastAction]:
    with context.database.read() as connection:
        return activity.recent_actions(connection, context.clock(), limit, before)


def pending_changes(context: Context, limit: int, after: tuple[int, int]) -> list[CatalogueChange]:
    with context.database.read() as connection:
        return changes.pending_changes(connection, limit, after)


def all_pending_changes(context: Context) -> Iterator[list[CatalogueChange]]:
    return changes.all_pending_changes(context.database)


def open_proposals(context: Context, limit: int, after: int = 0) -> list[Proposal]:
    with context.database.read() as connection:
        return proposals.open_proposals(connection, limit, after=after)
