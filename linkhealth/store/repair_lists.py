"""The desk's lists of verified repairs, grouped by rewrite, and of suggestions."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, and_, func, select

from linkhealth.domain.messages import from_json
from linkhealth.domain.repairs import RepairKind
from linkhealth.domain.text import translated
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import among
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.repairs import FINDING_COLUMNS, finding_from, repairs
from linkhealth.store.schema import IS_CURRENT, links

_EXAMPLES = 3
_WITH_LINKS = repairs.join(links, links.c.target_id == repairs.c.target_id)
_IS_WAITING = and_(IS_CURRENT, ~links.c.decided)  # snoozed or not


@dataclass(frozen=True, slots=True)
class Offer:
    """A link's verified repair, or its suggestion."""

    link: LinkView
    verified: bool
    kind: RepairKind
    url: str
    layer: str | None
    evidence: str  # why it is the same thing, or else what differs
    worked_at: datetime


@dataclass(frozen=True, slots=True)
class RepairGroup:
    key: str  # a number, which is too large for JavaScript's
    old: str
    new: str  # empty if each link was found by itself
    links: int
    evidence: dict[str, int]  # how many links each sentence is about
    worked_at: datetime  # when the repair that was tried longest ago last worked
    examples: list[Offer]


def groups(connection: Connection, now: datetime, limit: int, offset: int) -> list[RepairGroup]:
    """The largest first."""
    waiting = select(repairs.c.rewrite_key).select_from(_WITH_LINKS).where(repairs.c.verified, _IS_WAITING)
    firsts = [func.min(column) for column in repairs.c["rewrite_old", "rewrite_new", "worked_at"]]
    query = waiting.add_columns(*firsts, func.count()).group_by(repairs.c.rewrite_key)
    rows = connection.execute(
        query.order_by(func.count().desc(), repairs.c.rewrite_key).limit(limit).offset(offset)
    ).all()
    evidence: dict[int, Counter[str]] = {row[0]: Counter() for row in rows}
    query = waiting.add_columns(repairs.c.evidence, func.count()).where(repairs.c.rewrite_key.in_(evidence))
    for key, stored, count in connection.execute(query.group_by(*repairs.c["rewrite_key", "evidence"])):
        evidence[key][translated(from_json(json.loads(stored)))] += count
    ids = {key: waiting_links(connection, key, _EXAMPLES, 0) for key in evidence}
    shown = {offer.link.id: offer for offer in offers(connection, now, [one for some in ids.values() for one in some])}
    return [
        RepairGroup(
            str(key), old, new, count, dict(evidence[key].most_common()), worked_at, [shown[n] for n in ids[key]]
        )
        for key, old, new, worked_at, count in rows
    ]


def waiting_links(connection: Connection, group: int | None, limit: int | None, after: int) -> list[int]:
    """The links that wait with a verified repair of this group, or with no group those that have a suggestion."""
    which = ~repairs.c.verified if group is None else and_(repairs.c.verified, repairs.c.rewrite_key == group)
    query = select(links.c.id).select_from(_WITH_LINKS).where(which, _IS_WAITING, links.c.id > after)
    return list(connection.scalars(query.order_by(links.c.id).limit(limit)))


def decided_links(connection: Connection, group: int, after_action: int) -> list[int]:
    """The links of this group that have been decided since that action."""
    query = select(links.c.id).select_from(_WITH_LINKS.join(action_links, action_links.c.link_id == links.c.id))
    query = query.join(actions, DECIDES).where(action_links.c.action_id > after_action, IS_CURRENT)
    return list(connection.scalars(query.where(repairs.c.verified, repairs.c.rewrite_key == group)))


def offers(connection: Connection, now: datetime, link_ids: Sequence[int]) -> list[Offer]:
    rows = connection.execute(
        select(links.c.id, *FINDING_COLUMNS).select_from(_WITH_LINKS).where(among(links.c.id, link_ids))
    )
    findings, found = {row.id: finding_from(row) for row in rows}, []
    for link in links_by_id(connection, now, link_ids):
        if finding := findings.get(link.id):
            repair, assessment = finding.candidate.repair, finding.assessment
            becomes = repair.kind, repair.url(link.url), repair.layer(link.layer)
            found.append(
                Offer(link, assessment.is_verified, *becomes, translated(assessment.evidence), finding.worked_at)
            )
    return found
