"""The queries behind `probes.lookups`."""

from sqlalchemy import Connection, select

from linkhealth.domain.enums import Expectation, Health, Outcome, Protocol, Role
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.reasons import Reason
from linkhealth.domain.records import Link
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.checks import TARGET_COLUMNS, check_from, target_from
from linkhealth.store.fingerprints import decode, fingerprints
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, checks, links, targets

_TYPING = ("layer", "name", "format", "place", "protocol_declared", "layer_may_be_title")


def links_of(connection: Connection, target_id: int) -> list[Link]:
    """The target's current links, with only the fields that say how each was typed."""
    query = select(*links.c["url", "role", "protocol", *_TYPING]).where(links.c.target_id == target_id, IS_CURRENT)
    return [
        Link(row.url, Role(row.role), Protocol(row.protocol), **{name: getattr(row, name) for name in _TYPING})
        for row in connection.execute(query.distinct())
    ]


def was_served(connection: Connection, target_id: int) -> bool:
    return connection.scalar(select(targets.c.last_fetched_at).where(targets.c.id == target_id)) is not None


def was_restricted(connection: Connection, target_id: int) -> bool:
    return bool(connection.scalar(select(targets.c.restricted).where(targets.c.id == target_id)))


def last_verdict(connection: Connection, target_id: int, *outcomes: Outcome) -> Verdict | None:
    query = select(checks).where(checks.c.target_id == target_id, checks.c.outcome.in_(outcomes))
    row = connection.execute(query.order_by(checks.c.id.desc()).limit(1)).first()
    return check_from(row).verdict if row else None


def has_failed_with(connection: Connection, target_id: int, reason: Reason) -> bool:
    query = select(checks.c.id).where(checks.c.target_id == target_id, checks.c.reason == reason)
    return connection.scalar(query.limit(1)) is not None


def fingerprint(connection: Connection, target_id: int) -> Fingerprint | None:
    return decode(connection.scalar(select(fingerprints.c.latest).where(fingerprints.c.target_id == target_id)))


def healthy_under(connection: Connection, host: str, prefix: str, limit: int) -> list[str]:
    """The most recently served come first."""
    query = select(targets.c.url).where(
        IS_ACTIVE,
        targets.c.host == host,
        targets.c.health == Health.HEALTHY,
        targets.c.expectation.in_((Expectation.DOWNLOAD, Expectation.PICTURE)),
        targets.c.url.startswith(prefix, autoescape=True),
    )
    return list(connection.scalars(query.order_by(targets.c.last_ok_at.desc()).limit(limit)))


def other_restricted(connection: Connection, target_id: int, host: str, limit: int) -> list[Target]:
    """The most recently served come first, whatever their health: an expired account leaves none of them healthy."""
    query = select(*TARGET_COLUMNS).where(
        IS_ACTIVE, targets.c.host == host, targets.c.restricted, targets.c.id != target_id
    )
    latest = query.order_by(targets.c.last_ok_at.desc().nulls_last()).limit(limit)
    return [target_from(row) for row in connection.execute(latest)]
