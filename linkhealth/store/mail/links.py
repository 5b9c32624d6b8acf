"""The links that mail is about, read in bulk."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from linkhealth.domain.enums import DISTRIBUTION_ROLES, IN_TROUBLE, Health, Outcome, Role
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.checks import check_from
from linkhealth.store.database import chunked
from linkhealth.store.desk.schema import IS_DECIDED, is_checked_by_hand, is_unhandled
from linkhealth.store.mail.schema import custodian_notices
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, checks, links, records, sources, targets


class LinkState(NamedTuple):
    """A current link, with its record and the standing of its target."""

    source: str
    record: str
    title: str
    publisher: str | None
    contact: str | None
    landing_page: str | None
    id: int
    record_id: int
    target_id: int
    url: str
    role: str
    layer: str | None
    custodian: str | None
    host: str
    own: bool
    health: str
    outcome: str | None
    reason: str | None
    cause: str | None
    last_ok_at: datetime | None
    last_checked_at: datetime | None
    last_counted_at: datetime | None
    snoozed_until: datetime | None
    requested: bool
    repair_kind: str | None
    repair_old: str
    repair_new: str
    decided: bool

    @property
    def repair(self) -> Repair | None:
        return Repair(RepairKind(self.repair_kind), self.repair_old, self.repair_new) if self.repair_kind else None

    def is_handled(self, now: datetime) -> bool:
        """A curator has snoozed it or decided on it. That quiets it, but does not make it work."""
        return self.decided or (self.snoozed_until is not None and self.snoozed_until > now)


_STATES = (
    select(
        sources.c.name,
        *records.c["key", "title", "publisher", "contact", "landing_page"],
        *links.c["id", "record_id", "target_id", "url", "role", "layer", "custodian"],
        *targets.c[LinkState._fields[LinkState._fields.index("host") : -1]],
        IS_DECIDED,
    )
    .select_from(targets.join(links).join(records).join(sources, sources.c.id == links.c.source_id))
    .where(IS_CURRENT)
)
_IS_FOR_CUSTODIANS = (links.c.role.in_(DISTRIBUTION_ROLES), ~targets.c.own)


def curators_links(connection: Connection, now: datetime) -> list[LinkState]:
    """The failing, broken and unverifiable links that no curator has dealt with. Thumbnails never alert."""
    wanted = (IS_ACTIVE, links.c.role != Role.THUMBNAIL, is_unhandled(now))
    unverifiable = (targets.c.health == Health.UNVERIFIABLE, ~is_checked_by_hand(now))
    return _read(connection, targets.c.health.in_(IN_TROUBLE), *wanted) + _read(connection, *unverifiable, *wanted)


def custodians_links(connection: Connection) -> list[LinkState]:
    """The downloads and services that are broken, or that were when a custodian last heard of them."""
    broken = _read(connection, targets.c.health == Health.BROKEN, IS_ACTIVE, *_IS_FOR_CUSTODIANS)
    told = targets.c.id.in_(select(custodian_notices.c.target_id))
    no_longer = _read(connection, told, targets.c.health != Health.BROKEN, *_IS_FOR_CUSTODIANS)
    return list({link.id: link for link in broken + no_longer}.values())  # one may recover between the two queries


def links_of_targets(connection: Connection, target_ids: Iterable[int]) -> list[LinkState]:
    """Their downloads and services, whoever answers for them."""
    chunks = chunked(sorted(target_ids))
    return [link for ids in chunks for link in _read(connection, targets.c.id.in_(ids), *_IS_FOR_CUSTODIANS)]


def links_by_id(connection: Connection, link_ids: Iterable[int]) -> list[LinkState]:
    return [link for ids in chunked(sorted(link_ids)) for link in _read(connection, links.c.id.in_(ids))]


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


def bring_forward(connection: Connection, target_ids: Sequence[int], day: int) -> None:
    """Make these targets due by that day."""
    for ids in chunked(target_ids):
        connection.execute(targets.update().where(targets.c.id.in_(ids), targets.c.due_day > day).values(due_day=day))


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[LinkState]:
    return list(map(LinkState._make, connection.execute(_STATES.where(*conditions))))
