"""Reads a target's past: its outcomes, its changes of health and its last fault."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.checks import check_from
from linkhealth.store.database import chunked
from linkhealth.store.schema import checks, targets, transitions


@dataclass(frozen=True, slots=True)
class Transition:
    changed_at: datetime
    old_health: Health
    new_health: Health
    reason: Reason | None


def outcomes_since(
    connection: Connection, target_id: int, first: datetime
) -> list[tuple[datetime, Outcome, str | None]]:
    """The times, outcomes and reasons of the target's checks, oldest first."""
    found = select(*checks.c["checked_at", "outcome", "reason"]).where(checks.c.target_id == target_id)
    rows = connection.execute(found.order_by(checks.c.id.desc()).limit(1000)).all()
    return [(at, Outcome(outcome), reason) for at, outcome, reason in reversed(rows) if at >= first]


def changes_of_health(connection: Connection, target_id: int, limit: int) -> list[Transition]:
    """The target's transitions, newest first."""
    found = select(*transitions.c["changed_at", "old_health", "new_health", "reason"])
    found = found.where(transitions.c.target_id == target_id).order_by(transitions.c.id.desc()).limit(limit)
    return [
        Transition(at, Health(old), Health(new), reason and Reason(reason))
        for at, old, new, reason in connection.execute(found)
    ]


def last_faults(connection: Connection, target_ids: Iterable[int]) -> dict[int, Verdict]:
    """Each target's last verdict that was not ok, unless it has been pruned."""
    found = {}
    # From the end of each one's history, which is read no further than need be.
    faults = select(checks.c.id).where(checks.c.target_id == targets.c.id, checks.c.outcome != Outcome.OK)
    last = faults.order_by(checks.c.target_id.desc(), checks.c.id.desc()).limit(1).correlate(targets).scalar_subquery()
    for ids in chunked(sorted(set(target_ids))):
        wanted = connection.scalars(select(last).where(targets.c.id.in_(ids))).all()
        for row in connection.execute(select(checks).where(checks.c.id.in_(list(filter(None, wanted))))):
            found[row.target_id] = check_from(row).verdict
    return found
