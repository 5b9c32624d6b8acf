"""What has been harvested and what has run, for those who have no access to the scheduler."""

from dataclasses import dataclass
from datetime import datetime

from linkhealth.domain.masking import mask
from linkhealth.services.context import Context
from linkhealth.store import stats, status
from linkhealth.store.runs import RunKind
from linkhealth.store.status import PastRun


@dataclass(frozen=True, slots=True)
class SourceDetails:
    name: str
    location: str
    is_configured: bool
    harvested_at: datetime | None
    completed_at: datetime | None  # the last harvest that is known to have missed nothing
    problem: str | None
    custodian: str | None
    records: int
    links: int


def sources(context: Context) -> list[SourceDetails]:
    """The sources that are stored or configured, those with a problem first."""
    with context.database.read() as connection:
        stored = {state.name: state for state in status.source_states(connection)}
        counts = {each.source: (each.records, each.links) for each in stats.quality(connection)}
    configured = {source.name: source for source in context.settings.sources}
    found = []
    for name in stored.keys() | configured.keys():
        state, source = stored.get(name) or status.SourceState(name), configured.get(name)
        harvest = state.harvested_at, state.completed_at, state.problem
        location, custodian = (mask(source.location), source.custodian) if source else (state.location, None)
        found.append(SourceDetails(name, location, bool(source), *harvest, custodian, *counts.get(name, (0, 0))))
    return sorted(found, key=lambda source: (not source.problem, source.name))


def runs(context: Context, kind: RunKind | None, limit: int, before: int) -> list[PastRun]:
    with context.database.read() as connection:
        return status.recent_runs(connection, kind, limit, before)
