"""What the search for repairs reads: the lost targets, examples of moves, and what has been tried already."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Integer,
    Table,
    Text,
    func,
    or_,
    select,
    true,
)

from linkhealth.domain.enums import DOWN, IN_TROUBLE, Health, Outcome, Protocol, Role
from linkhealth.domain.fingerprints import Fingerprint, contradiction
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.domain.verification import name_of
from linkhealth.store.checks import TARGET_COLUMNS, recent_checks, target_from
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.dialect import Id, UtcDateTime, among, insert_or_update, lock_rows, prefer_indexes, upsert
from linkhealth.store.fingerprints import decode, fingerprints, undoubted
from linkhealth.store.repairs import FINDING_COLUMNS, Finding, finding_from, repairs, save_findings
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, links, metadata, records, targets, transitions
from linkhealth.store.successors import link_successors
from linkhealth.store.targets import update_targets

MOST_LOST = 30_000  # of one host in one search
_MOST_EXAMPLES = 300
_NOT_WORKING = (*DOWN, Health.UNVERIFIABLE)
_ONE_NIGHT = timedelta(hours=12)
_FIRST_OK = func.coalesce(
    select(func.min(transitions.c.changed_at))
    .where(transitions.c.target_id == targets.c.id, transitions.c.new_health == Health.HEALTHY)
    .scalar_subquery(),
    targets.c.last_checked_at,
)

repair_misses = Table(  # the candidates that are not to be tried again
    "repair_misses",
    metadata,
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("candidate", BigInteger, primary_key=True),  # a hash
)

repair_strategies = Table(
    "repair_strategies",
    metadata,
    Column("host", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in ("tried", "worked", "verified", "misses")),
    Column("tried_at", UtcDateTime, nullable=False),
)


@dataclass(slots=True, eq=False)
class LostTarget:
    id: int
    target: Target
    health: Health
    reason: Reason | None
    failing_since: datetime | None
    layer_was_found: bool
    is_new: bool  # no search has been finished for it since it last worked
    fingerprint: Fingerprint | None
    finding: Finding | None
    misses: frozenset[int]
    last_ok_at: datetime | None
    was_restricted: bool

    @property
    def is_repaired(self) -> bool:
        return bool(self.finding and self.finding.assessment.is_verified)

    @property
    def proposed_move(self) -> tuple[str, str]:
        """Its URL, and the one that its finding gives it."""
        url = self.target.url
        return url, self.finding.candidate.repair.url(url) if self.finding else url


@dataclass(slots=True)
class StrategyTally:
    """How one strategy, such as a rewrite or the site's sitemaps, has fared on a host."""

    tried_at: datetime
    tried: int = 0
    worked: int = 0
    verified: int = 0
    misses: int = 0  # since the last that was verified


def hosts_with_lost_targets(connection: Connection) -> set[str]:
    return set(
        connection.scalars(select(targets.c.host).where(targets.c.health.in_(_NOT_WORKING), IS_ACTIVE).distinct())
    )


def lost_targets(connection: Connection, host: str, ids: Collection[int] | None = None) -> list[LostTarget]:
    """The host's targets whose last check was not ok. Those that were searched for longest ago come first."""
    which = [IS_ACTIVE, targets.c.host == host, targets.c.outcome != Outcome.OK]
    return _read(connection, *which, among(targets.c.id, ids) if ids is not None else true())


def redirected_targets(connection: Connection, ids: Collection[int]) -> list[LostTarget]:
    return _read(connection, IS_ACTIVE, among(targets.c.id, ids), ~repairs.c.verified)


def repaired_targets(connection: Connection, link_ids: Collection[int]) -> dict[int, LostTarget]:
    """By link, the targets that have a verified repair. A link may be withdrawn, until an undo restores it."""
    found: dict[int, LostTarget] = {}
    for some in chunked(list(link_ids)):
        pairs = connection.execute(select(*links.c["id", "target_id"]).where(among(links.c.id, some))).all()
        read = {one.id: one for one in _read(connection, among(targets.c.id, [pair[1] for pair in pairs]))}
        found |= {link: read[target] for link, target in pairs if target in read and read[target].is_repaired}
    return found


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[LostTarget]:
    prefer_indexes(connection)
    state = targets.c[
        "health", "reason", "first_counted_at", "layer_was_found", "repairs_tried_at", "last_ok_at", "restricted"
    ]
    query = select(
        targets.c.id, *TARGET_COLUMNS, *state, *fingerprints.c["latest", "before_redirect"], *FINDING_COLUMNS
    )
    query = query.select_from(targets.outerjoin(fingerprints).outerjoin(repairs)).where(*conditions)
    query = query.order_by(targets.c.repairs_tried_at.nulls_first(), targets.c.id).limit(MOST_LOST)
    found = {row.id: _lost(row) for row in connection.execute(query)}
    for target_id, candidate in connection.execute(
        select(repair_misses).where(among(repair_misses.c.target_id, list(found)))
    ):
        found[target_id].misses |= {candidate}
    return list(found.values())


def _lost(row: AnyRow) -> LostTarget:
    return LostTarget(
        row.id,
        target_from(row),
        Health(row.health),
        row.reason and Reason(row.reason),
        row.first_counted_at,
        row.layer_was_found,
        row.repairs_tried_at is None,
        undoubted(row.before_redirect, row.latest),
        finding_from(row),
        frozenset(),
        row.last_ok_at,
        row.restricted,
    )


def working_beside(connection: Connection, host: str, lost: Collection[LostTarget]) -> dict[str, Fingerprint]:
    """By URL, the files and pages that resemble a lost one and worked while it did, so are not its new address.

    They count though they have since failed, moved or left the catalogue.
    """
    prefer_indexes(connection)
    ids = [one.id for one in lost]
    first_ok = dict(connection.execute(select(targets.c.id, _FIRST_OK).where(among(targets.c.id, ids))).all())
    periods: dict[object, tuple[datetime, datetime]] = {}
    for one in lost:
        if one.fingerprint and (until := one.last_ok_at or one.failing_since):
            for key in [*_marks(one.fingerprint), name_of(one.target.url)]:
                start, end = periods.get(key, (until, until))
                periods[key] = min(start, first_ok[one.id]), max(end, until)
    withdrawn = select(func.max(links.c.withdrawn_at)).where(links.c.target_id == targets.c.id, ~IS_ACTIVE)
    query = select(targets.c.id, targets.c.url, _FIRST_OK, withdrawn.scalar_subquery(), fingerprints.c.latest)
    query = query.join_from(targets, fingerprints).where(targets.c.host == host, targets.c.job.is_(None))
    beside, former = {}, _former_targets(connection, ids)
    for target_id, url, since, withdrawn_at, latest in connection.execute(query.execution_options(yield_per=2000)):
        if (found := decode(latest)) and not (withdrawn_at and target_id in former):
            keys = [name_of(url)] if found.rounded_size else _marks(found)
            theirs = (periods[key] for key in keys if key in periods)
            if any(since <= end + _ONE_NIGHT and (withdrawn_at or start) >= start for start, end in theirs):
                beside[url] = found
    return beside


def _former_targets(connection: Connection, target_ids: Collection[int]) -> set[int]:
    """Those whose links were corrected to these."""
    new = links.alias()
    query = select(links.c.target_id).join(link_successors, link_successors.c.link_id == links.c.id)
    query = query.join(new, new.c.id == link_successors.c.successor_id)
    return set(connection.scalars(query.where(among(new.c.target_id, target_ids))))


def _marks(fingerprint: Fingerprint) -> list[object]:
    return [mark for mark in (fingerprint.size or fingerprint.digest, fingerprint.title) if mark]


def redirects(connection: Connection, host: str) -> list[tuple[str, str]]:
    """The old and new URLs of some of the host's verified permanent redirects, of each rewrite."""
    query = select(targets.c.url, *FINDING_COLUMNS).join_from(targets, repairs).where(targets.c.host == host)
    by_rewrite = defaultdict(list)
    for row in connection.execute(query.where(targets.c.repair_kind == "redirect").limit(MOST_LOST)):
        if finding := finding_from(row):
            by_rewrite[finding.candidate.rewrite].append((row.url, finding.candidate.repair.url(row.url)))
    largest_first = sorted(by_rewrite.values(), key=len, reverse=True)
    return [pair for pairs in largest_first for pair in pairs[:5]][:_MOST_EXAMPLES]


def evidence_of_findings(connection: Connection, host: str) -> dict[tuple[str, str], str]:
    """By old and new URL, the code of the evidence for each of the host's repairs and suggestions."""
    query = select(targets.c.url, *FINDING_COLUMNS).join_from(targets, repairs).where(targets.c.host == host)
    return {
        (row.url, finding.candidate.repair.url(row.url)): finding.assessment.evidence.code
        for row in connection.execute(query.where(IS_ACTIVE).execution_options(yield_per=2000))
        if (finding := finding_from(row))
    }


def corrections(connection: Connection, host: str) -> dict[tuple[str, str], str]:
    """For each of the host's lately corrected URLs with its replacement, the code of how their files differ, if so."""
    new_link, new = links.alias(), targets.alias()
    gave = [select(fingerprints.c.latest).filter_by(target_id=one.c.id).scalar_subquery() for one in (targets, new)]
    query = select(targets.c.url, new.c.url, *gave).select_from(link_successors)
    query = query.join(links, links.c.id == link_successors.c.link_id).join(targets, targets.c.id == links.c.target_id)
    query = query.join(new_link, new_link.c.id == link_successors.c.successor_id)
    query = query.join(new, new.c.id == new_link.c.target_id).where(targets.c.host == host, new.c.url != targets.c.url)
    query = query.where(new.c.health.not_in(IN_TROUBLE)).order_by(link_successors.c.corrected_at.desc())
    found = {}
    for old, url, *files in connection.execute(query.limit(_MOST_EXAMPLES)):
        differs = contradiction(*(decode(file) or Fingerprint() for file in files))
        found[old, url] = differs.code if differs else ""
    return found


def final_urls(connection: Connection, target_ids: Collection[int]) -> list[str]:
    """The URLs at which these targets' last checks ended."""
    last = [check.verdict.evidence for target_id in target_ids for check in recent_checks(connection, target_id, 1)]
    return [evidence.exchanges[-1].url for evidence in last if evidence.exchanges]


def targets_with_pages(connection: Connection, target_ids: Collection[int]) -> set[int]:
    """Those whose records have a landing page or a link to documentation."""
    prefer_indexes(connection)
    other = links.alias()
    has_link = select(other.c.id).where(other.c.record_id == records.c.id, other.c.role == Role.DOCUMENTATION).exists()
    query = select(links.c.target_id).join(records).where(among(links.c.target_id, target_ids), IS_CURRENT)
    return set(connection.scalars(query.where(or_(records.c.landing_page.is_not(None), has_link))))


def pages_of_records(connection: Connection, target_id: int, limit: int) -> list[str]:
    """The pages that work in the records of a target's links."""
    prefer_indexes(connection)
    theirs = connection.execute(
        select(*records.c["id", "landing_page"])
        .join(links)
        .where(links.c.target_id == target_id, IS_CURRENT)
        .limit(limit)
    ).all()
    query = select(targets.c.url).join(links).where(among(links.c.record_id, [row.id for row in theirs]), IS_CURRENT)
    query = query.where(links.c.role == Role.DOCUMENTATION, targets.c.protocol == Protocol.HTTP)
    query = query.where(or_(targets.c.outcome == Outcome.OK, targets.c.outcome.is_(None)), targets.c.id != target_id)
    pages = [*connection.scalars(query.order_by(targets.c.rank, links.c.id).limit(limit))]
    return list(dict.fromkeys([*pages, *(row.landing_page for row in theirs if row.landing_page)]))[:limit]


def tallies(connection: Connection, host: str) -> dict[int, StrategyTally]:
    columns = repair_strategies.c["key", "tried_at", "tried", "worked", "verified", "misses"]
    return {
        row.key: StrategyTally(*row[1:])
        for row in connection.execute(select(*columns).where(repair_strategies.c.host == host))
    }


def save_progress(
    connection: Connection,
    host: str,
    findings: Mapping[int, Finding | None],
    misses: Collection[tuple[int, int]],
    changed: Mapping[int, StrategyTally],
    now: datetime,
) -> None:
    lock_rows(connection, targets, {*findings, *(target_id for target_id, _ in misses)})
    if rows := [{"target_id": target_id, "candidate": candidate} for target_id, candidate in misses]:
        connection.execute(upsert(connection, repair_misses).on_conflict_do_nothing(), rows)
    tried = [{"host": host, "key": key, **asdict(tally)} for key, tally in changed.items()]
    insert_or_update(connection, repair_strategies, tried)
    if findings:
        save_findings(connection, findings, now)


def note_searched(connection: Connection, ids: Collection[int], now: datetime) -> None:
    update_targets(connection, among(targets.c.id, ids), repairs_tried_at=now)


def forget_search(connection: Connection, ids: Collection[int]) -> None:
    """Let the search start afresh for these targets."""
    if ids:
        update_targets(connection, among(targets.c.id, ids), repairs_tried_at=None)
        connection.execute(repair_misses.delete().where(among(repair_misses.c.target_id, ids)))
