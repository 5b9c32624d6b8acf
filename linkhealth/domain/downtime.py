"""A downtime is the time from a link's first failure until it works again or leaves the catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from linkhealth.domain.enums import IN_TROUBLE, Health
from linkhealth.domain.reasons import Reason


class Ending(StrEnum):
    RECOVERED = "recovered"
    CORRECTED = "corrected"  # its record has another address in its place
    REMOVED = "removed"  # withdrawn or excluded


@dataclass(slots=True)
class Downtime:
    began_at: datetime
    reason: Reason  # of its latest change for the worse
    broken_at: datetime | None = None
    ended_at: datetime | None = None


def downtimes_of(transitions: Iterable[tuple[datetime, str, str | None]]) -> list[Downtime]:
    """The downtimes in a target's changes of health. One that was never worse than suspect is left out.

    Only a good check ends a downtime. An unverifiable period does not.
    """
    found: list[Downtime] = []
    began_at = current = None
    for at, health, reason in transitions:
        if health == Health.HEALTHY:
            if current:
                current.ended_at = at
            began_at = current = None
        elif health != Health.UNVERIFIABLE:
            began_at = began_at or at
            if health in IN_TROUBLE and reason:
                if not current:
                    found.append(current := Downtime(began_at, Reason(reason)))
                current.reason = Reason(reason)
                current.broken_at = current.broken_at or (at if health == Health.BROKEN else None)
    return found
