"""The figures of a period. The fields of these classes are the keys of the report's JSON."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from statistics import median
from typing import Any

from sqlalchemy import Connection

from linkhealth.domain.causes import Cause, CauseKind
from linkhealth.domain.downtime import Ending
from linkhealth.domain.period import Period
from linkhealth.settings import Settings
from linkhealth.store import shares
from linkhealth.store.availability import days_checked, first_day_checked
from linkhealth.store.custodians import custodians_of_shared_targets
from linkhealth.store.database import AnyRow
from linkhealth.store.downtimes import LinkDowntime, Told, downtimes_between
from linkhealth.store.scope import EVERYTHING, Scope, source_names

DEFAULT_LIMIT = 25
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Share:
    """Of the downloads and services that have a verdict, those that work."""

    working: int
    judged: int
    share: float | None

    @classmethod
    def of(cls, working: int, judged: int) -> "Share":
        return cls(working, judged, working / judged if judged else None)


@dataclass(frozen=True)
class PeriodIncident:
    """Downtimes with one cause that overlap in time, as they stood at the period's end."""

    kind: CauseKind
    subject: str
    links: int
    began_at: datetime
    ended_at: datetime | None
    days: float
    still_open: int  # of its links
    endings: dict[str, int]  # how the others ended
    told: list[str]  # custodians


@dataclass(frozen=True)
class Figures:
    working_at_start: Share
    working_at_end: Share
    broke: int
    recovered: int  # with those that were corrected
    corrected: int
    removed: int
    median_days_to_repair: float | None
    still_broken: int
    still_open: int  # failing or broken links
    incidents: int
    longest_incidents: list[PeriodIncident]
    open_incident_count: int
    open_incidents: list[PeriodIncident]


@dataclass(frozen=True)
class GroupFigures(Figures):
    name: str | None


@dataclass(frozen=True)
class Availability:
    name: str
    days_checked: int
    days_worked: int
    share: float


@dataclass(frozen=True)
class PeriodReport(Figures):
    first_day: date
    last_day: date
    timezone: str
    made_at: datetime
    source: str | None
    publisher: str | None
    history_known_from: date | None
    availability_known_from: date | None
    working_by_day: dict[date, Share]
    broke_by_day: dict[date, int]
    by_source: list[GroupFigures]
    by_publisher: list[GroupFigures]
    hosts: list[Availability]
    services: list[Availability]

    @property
    def is_empty(self) -> bool:
        """Whether nothing had been checked by the period's end."""
        return self.history_known_from is None or self.history_known_from > self.last_day


def build_period_report(
    connection: Connection,
    settings: Settings,
    now: datetime,
    period: Period,
    scope: Scope = EVERYTHING,
    limit: int = DEFAULT_LIMIT,
) -> PeriodReport:
    """Each list of incidents has at most `limit`. The other lists are whole, and the worst come first in them."""
    zone = settings.calendar.zone
    start, end = period.start(zone), period.end(zone)
    counter = _Counter(start, end, now, limit, Told(connection), custodians_of_shared_targets(connection, settings))
    whole = _Group(
        shares.shares_before(connection, scope, start),
        shares.shares_before(connection, scope, end),
        downtimes_between(connection, scope, start, end),
    )
    figures, names = counter.figures(whole), source_names(connection)
    working = _working_by_day(
        figures.working_at_start, shares.changes_between(connection, scope, start, end), period, now, zone
    )
    broke = Counter(each.broken_at.astimezone(zone).date() for each in whole.downtimes if each.broken_at)
    checked = sorted(
        days_checked(connection, scope, period.first, period.last), key=lambda c: (c.worked / c.checked, c)
    )
    first_verdict_at = shares.first_verdict_at(connection)
    return PeriodReport(
        **vars(figures),
        first_day=period.first,
        last_day=period.last,
        timezone=settings.timezone,
        made_at=now,
        source=scope.source,
        publisher=scope.publisher,
        history_known_from=first_verdict_at.astimezone(zone).date() if first_verdict_at else None,
        availability_known_from=first_day_checked(connection),
        working_by_day=working,
        broke_by_day={day: broke[day] for day in working},
        by_source=counter.by(whole, lambda row: names[row.source_id]),
        by_publisher=counter.by(whole, lambda row: row.publisher),
        hosts=[Availability(host, days, up, up / days) for host, service, days, up in checked if not service],
        services=[Availability(service, days, up, up / days) for _, service, days, up in checked if service],
    )


@dataclass
class _Group:
    """What is known of the whole scope, or of one source or publisher."""

    at_start: list[AnyRow] = field(default_factory=list)
    at_end: list[AnyRow] = field(default_factory=list)
    downtimes: list[LinkDowntime] = field(default_factory=list)


@dataclass(frozen=True)
class _Counter:
    start: datetime
    end: datetime
    now: datetime
    limit: int
    told: Told
    custodians: dict[int, str | None]  # mail is noted by target, so these links' own must be picked out

    def by(self, whole: _Group, name_of: Callable[[Any], str | None]) -> list[GroupFigures]:
        groups: dict[str | None, _Group] = defaultdict(_Group)
        for part, rows in vars(whole).items():
            for row in rows:
                getattr(groups[name_of(row)], part).append(row)
        found = [GroupFigures(**vars(self.figures(group)), name=name) for name, group in groups.items()]
        found = [each for each in found if each.working_at_start.judged or each.working_at_end.judged or each.incidents]
        return sorted(found, key=lambda each: (-each.still_broken, -each.broke, each.name or ""))

    def figures(self, group: _Group) -> Figures:
        broken = [each for each in group.downtimes if each.broken_at]
        repaired = [each for each in broken if each.ending in (Ending.RECOVERED, Ending.CORRECTED)]
        repair_days = [(each.ended_at - each.began_at) / _DAY for each in repaired if each.ended_at]
        incidents = sorted(self._incidents(group.downtimes), key=lambda each: (-each.days, -each.links, each.subject))
        still_open = sorted((each for each in incidents if each.still_open), key=lambda each: -each.still_open)
        return Figures(
            working_at_start=_share(group.at_start),
            working_at_end=_share(group.at_end),
            broke=len({each.link_id for each in broken if each.broken_at and each.broken_at >= self.start}),
            recovered=len({each.link_id for each in repaired}),
            corrected=len({each.link_id for each in repaired if each.ending == Ending.CORRECTED}),
            removed=len({each.link_id for each in broken if each.ending == Ending.REMOVED}),
            median_days_to_repair=round(median(repair_days), 1) if repair_days else None,
            still_broken=sum(not each.ending for each in broken),
            still_open=sum(each.still_open for each in incidents),
            incidents=len(incidents),
            longest_incidents=incidents[: self.limit],
            open_incident_count=len(still_open),
            open_incidents=still_open[: self.limit],
        )

    def _incidents(self, downtimes: Sequence[LinkDowntime]) -> Iterator[PeriodIncident]:
        """The downtimes are in the order in which they began."""
        running: dict[str, tuple[list[LinkDowntime], datetime]] = {}
        for each in downtimes:
            members, until = running.get(each.cause) or ([], each.began_at)
            if each.began_at > until:
                yield self._incident(members, until)
                members = []
            members.append(each)
            running[each.cause] = members, max(until, each.ended_at or self.end)
        yield from (self._incident(*each) for each in running.values())

    def _incident(self, members: list[LinkDowntime], until: datetime) -> PeriodIncident:
        cause, began_at = Cause.parse(members[0].cause), members[0].began_at
        endings: dict[str, int] = {}
        told: set[str] = set()
        for each in members:
            of_target = self.told.since(each.target_id, each.began_at) if each.told is None else each.told.split()
            told.update(address for address in of_target if self.custodians.get(each.link_id, address) == address)
            if each.ending:
                endings[each.ending] = endings.get(each.ending, 0) + 1
        still_open = len(members) - sum(endings.values())
        days = ((min(until, max(self.now, began_at)) if still_open else until) - began_at) / _DAY
        links = len({each.link_id for each in members})
        ended_at = None if still_open else until
        subject = cause.where([each.url for each in members])
        return PeriodIncident(
            cause.kind, subject, links, began_at, ended_at, round(days, 1), still_open, endings, sorted(told)
        )


def _share(rows: Sequence[AnyRow]) -> Share:
    return Share.of(sum(row.working for row in rows), sum(row.judged for row in rows))


def _working_by_day(
    at_start: Share, changes: Sequence[AnyRow], period: Period, now: datetime, zone: tzinfo
) -> dict[date, Share]:
    """The share at the end of each day, but for the days that are still to come."""
    by_day = defaultdict(list)
    for change in changes:
        by_day[change.changed_at.astimezone(zone).date()].append(change)
    found, share, latest = {}, at_start, max([now.astimezone(zone).date(), *by_day])
    for day in period.days():
        if day <= latest:
            difference = _share(by_day[day])
            share = found[day] = Share.of(share.working + difference.working, share.judged + difference.judged)
    return found
