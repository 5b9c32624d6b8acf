"""The history of checks: how evidence is kept, read back and pruned."""

import json
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.messages import from_json, to_json
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Evidence, Exchange, Verdict
from linkhealth.store.database import CHUNK, AnyRow, Database
from linkhealth.store.schema import checks, targets

TARGET_COLUMNS = targets.c["url", "protocol", "expectation", "layer", "capabilities_url"]  # for `target_from`


class Check(NamedTuple):
    checked_at: datetime
    verdict: Verdict


def target_from(row: AnyRow) -> Target:
    return Target(row.url, Protocol(row.protocol), Expectation(row.expectation), row.layer, row.capabilities_url)


def repair_from(row: AnyRow) -> Repair | None:
    return Repair(RepairKind(row.repair_kind), row.repair_old, row.repair_new) if row.repair_kind else None


def check_row(target_id: int, check: Check) -> dict[str, object]:
    verdict, evidence = check.verdict, check.verdict.evidence
    exchanges = [(e.method, e.url, e.status, round(e.seconds, 3), e.error) for e in evidence.exchanges]
    kept = {
        "curl": evidence.curl,
        "exchanges": exchanges,
        "excerpt": evidence.excerpt,
        "detail": to_json(verdict.detail),
        "notes": [to_json(note) for note in verdict.notes],
    }
    return {
        "target_id": target_id,
        "checked_at": check.checked_at,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "http_status": evidence.status,
        "duration": evidence.seconds,
        "evidence": json.dumps({name: value for name, value in kept.items() if value}),
    }


def check_from(row: AnyRow) -> Check:
    """Evidence is stored as it was, secrets and all: mask it before showing it."""
    kept = json.loads(row.evidence)
    exchanges = tuple(Exchange(*exchange) for exchange in kept.get("exchanges", ()))
    evidence = Evidence(kept.get("curl", ""), exchanges, kept.get("excerpt", ""))
    reason, notes = row.reason and Reason(row.reason), tuple(map(from_json, kept.get("notes", ())))
    detail = from_json(kept.get("detail", ""))
    return Check(row.checked_at, Verdict(Outcome(row.outcome), reason, detail, notes, evidence))


def recent_checks(connection: Connection, target_id: int, limit: int) -> list[Check]:
    """A target's latest checks, newest first."""
    query = select(checks).where(checks.c.target_id == target_id).order_by(checks.c.id.desc()).limit(limit)
    return [check_from(row) for row in connection.execute(query)]


def prune_checks(database: Database, before: datetime) -> int:
    old = select(checks.c.id).where(checks.c.checked_at < before).order_by(checks.c.checked_at).limit(CHUNK)
    total = 0
    while True:
        with database.write() as connection:
            deleted = connection.execute(checks.delete().where(checks.c.id.in_(old))).rowcount
        total += deleted
        if deleted < CHUNK:
            return total
        database.yield_to_writers()
