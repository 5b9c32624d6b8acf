"""Each target's verified repair or suggestion, with its evidence. `targets` has a copy of the verified ones."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Table,
    Text,
    bindparam,
    select,
)

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.messages import from_json, to_json
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verification import Assessment, Candidate
from linkhealth.store.changes import awaiting_harvest
from linkhealth.store.checks import repair_from
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import DECIDES, action_links, actions
from linkhealth.store.dialect import Id, UtcDateTime, among, hash64, lock_rows, prefer_indexes
from linkhealth.store.proposals import IS_OPEN, proposals
from linkhealth.store.read_model import refresh_targets
from linkhealth.store.schema import IS_CURRENT, links, metadata, source_id_of, targets
from linkhealth.store.undos import links_to_take_out
from linkhealth.store.writes import IS_APPLIED

repairs = Table(
    "repairs",
    metadata,
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("verified", Boolean, nullable=False),
    # domain.verification.Candidate.
    *(Column(name, Text, nullable=False) for name in ("kind", "old", "new", "rewrite_old", "rewrite_new")),
    Column("rewrite_key", BigInteger, nullable=False),  # indexed in place of the rewrite
    Column("evidence", Text, nullable=False),  # a message, as JSON
    Column("worked_at", UtcDateTime, nullable=False),
    Index("repairs_by_rewrite", "verified", "rewrite_key", "target_id"),
)
FINDING_COLUMNS = repairs.c["verified", "kind", "old", "new", "rewrite_old", "rewrite_new", "evidence", "worked_at"]
DECISIONS_WITH_REPAIRS = select(  # the rows that `is_verified` takes
    *action_links.c["action_id", "link_id", "new_url", "new_layer"],
    *links.c["url", "layer"],
    *targets.c["repair_kind", "repair_old", "repair_new"],
).select_from(action_links.join(actions).join(links).join(targets, targets.c.id == links.c.target_id))


@dataclass(frozen=True, slots=True)
class Finding:
    """A candidate that has been seen to work."""

    candidate: Candidate
    assessment: Assessment
    worked_at: datetime


def finding_from(row: AnyRow) -> Finding | None:
    """From a row that has FINDING_COLUMNS."""
    if not row.kind:
        return None
    candidate = Candidate(Repair(RepairKind(row.kind), row.old, row.new), (row.rewrite_old, row.rewrite_new))
    return Finding(candidate, Assessment(row.verified, from_json(json.loads(row.evidence))), row.worked_at)


def rewrite_key(rewrite: tuple[str, str]) -> int:
    return hash64("\n".join(rewrite))


def save_findings(connection: Connection, findings: Mapping[int, Finding | None], now: datetime) -> None:
    """Replace or withdraw these targets' findings, and end the transaction."""
    lock_rows(connection, targets, findings)
    write_findings(connection, findings)
    end_lapsed_acceptances(connection, findings, now)


def end_lapsed_acceptances(connection: Connection, target_ids: Collection[int], now: datetime) -> None:
    """End each accepted repair that is no longer its target's verified one, unless it has been written.

    Its link then leaves the change list, and is reported again. This ends the transaction.
    """
    lock_rows(connection, targets, target_ids)
    is_accepted = DECIDES, actions.c.kind == ActionKind.REPAIR, IS_CURRENT, ~IS_APPLIED
    accepted = _decisions(connection, among(links.c.target_id, target_ids), *is_accepted)
    lapsed = [{"action": row.action_id, "link": row.link_id} for row in accepted if not is_verified(row)]
    if lapsed:
        this = action_links.c.action_id == bindparam("action"), action_links.c.link_id == bindparam("link")
        connection.execute(action_links.update().where(*this).values(ended_at=now), lapsed)
    refresh_targets(connection, target_ids)


def undecided_repairs(connection: Connection, source: str) -> list[int]:
    """The ids of a source's links that have no decision, and a verified repair that nobody has undone or disputes."""
    found = select(links.c.id).where(links.c.source_id == source_id_of(source), links.c.repairable, IS_CURRENT)
    ids = set(connection.scalars(found.where(links.c.decision.is_(None))))
    ids -= awaiting_harvest(connection, ids)
    ids -= links_to_take_out(connection, ids).keys()  # an undo would give way to a repair
    return sorted(ids - rejected_repairs(connection, ids) - _disputed(connection))


def _disputed(connection: Connection) -> set[int]:
    """The ids of the links for which a custodian's open proposal names another address than the verified repair."""
    query = select(links.c.id, links.c.url, proposals.c.url.label("proposed"))
    query = query.add_columns(*targets.c["repair_kind", "repair_old", "repair_new"])
    rows = connection.execute(query.select_from(proposals.join(links).join(targets)).where(IS_OPEN))
    return {row.id for row in rows if (repair := repair_from(row)) and repair.url(row.url) != row.proposed}


def rejected_repairs(connection: Connection, link_ids: Collection[int]) -> set[int]:
    """Those of the links whose verified repair is undone and not accepted again. Only the desk still offers it."""
    return undone_repairs(connection, among(links.c.id, link_ids), links.c.decision.is_distinct_from(ActionKind.REPAIR))


def undone_repairs(connection: Connection, *conditions: ColumnElement[bool]) -> set[int]:
    """The ids of those links whose verified repair someone has accepted and then undone."""
    undone = _decisions(connection, *conditions, actions.c.undone_at.is_not(None))
    return {row.link_id for row in undone if is_verified(row)}


def _decisions(connection: Connection, *conditions: ColumnElement[bool]) -> Sequence[AnyRow]:
    prefer_indexes(connection)
    return connection.execute(DECISIONS_WITH_REPAIRS.where(*conditions)).all()


def is_verified(decision: AnyRow) -> bool:
    """Whether a decision's new address is its link's verified repair."""
    repair = repair_from(decision)
    new = repair and (repair.url(decision.url), repair.layer(decision.layer))
    return new == (decision.new_url, decision.new_layer)


def write_findings(connection: Connection, findings: Mapping[int, Finding | None]) -> None:
    """For a caller that has locked the targets, and refreshes the read model."""
    if not findings:
        return
    connection.execute(repairs.delete().where(among(repairs.c.target_id, list(findings))))
    if rows := [_row(target_id, finding) for target_id, finding in findings.items() if finding]:
        connection.execute(repairs.insert(), rows)
    verified = {row["target_id"]: row for row in rows if row["verified"]}
    copies = [
        {"target": target_id}
        | {f"repair_{name}": verified.get(target_id, {}).get(name) for name in ("kind", "old", "new")}
        for target_id in findings
    ]
    connection.execute(targets.update().where(targets.c.id == bindparam("target")), copies)


def _row(target_id: int, finding: Finding) -> dict[str, object]:
    repair, rewrite = finding.candidate.repair, finding.candidate.rewrite
    return {
        "target_id": target_id,
        "verified": finding.assessment.is_verified,
        "kind": repair.kind,
        "old": repair.old,
        "new": repair.new,
        "rewrite_old": rewrite[0],
        "rewrite_new": rewrite[1],
        "rewrite_key": rewrite_key(rewrite),
        "evidence": json.dumps(to_json(finding.assessment.evidence)),
        "worked_at": finding.worked_at,
    }
