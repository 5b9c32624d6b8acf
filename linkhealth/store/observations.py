"""Stores what checks show beside health: fingerprints, notices, and the repairs that a probe comes across."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.file_types import WEB_PAGES, extension_of
from linkhealth.domain.fingerprints import Fingerprint, Kind, is_unrecognisable, shares_title_word
from linkhealth.domain.listed import FILE_ONLY_LISTED
from linkhealth.domain.messages import Message, message
from linkhealth.domain.notices import CHANGE_IS_SHOWN_FOR, Notice, has_shrunk, notices_of_change
from linkhealth.domain.repairs import RepairKind
from linkhealth.domain.rewrites import differing_prefixes
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import path_of
from linkhealth.domain.verdicts import Verdict
from linkhealth.domain.verification import Assessment, Candidate, Voucher, assess
from linkhealth.store.checks import Check
from linkhealth.store.database import AnyRow
from linkhealth.store.dialect import among, insert_many
from linkhealth.store.fingerprints import decode, encode, fingerprints, original_of, with_version
from linkhealth.store.listings import listed_fingerprint, with_listed_checksum
from linkhealth.store.notices import Standing, forget_former_layers, notices_of_targets, replace_notices
from linkhealth.store.repair_search import forget_search
from linkhealth.store.repairs import FINDING_COLUMNS, Finding, finding_from, repairs, write_findings
from linkhealth.store.schema import targets
from linkhealth.store.targets import update_targets

_NOTICES = frozenset(Notice)
_PASSING = frozenset((Notice.SHRUNK, Notice.CHANGED, Notice.CERTIFICATE_EXPIRES))  # they end though the file stays
_UNCOMPARED = Assessment(True, message("vouched_by_probe"))
_UNKNOWN = encode(Fingerprint())


def store_observations(
    connection: Connection, checked: Sequence[tuple[int, Target, Check]], last_checked: Mapping[int, datetime | None]
) -> list[int]:
    """Call it once the locked targets have their new health. Returns those whose verified repair has changed."""
    ids = [target_id for target_id, _, _ in checked]
    rows, standing = _read(connection, ids), notices_of_targets(connection, ids)
    if pages := [one for one, _, check in checked if _is_listed_page(rows[one], check.verdict.fingerprint)]:
        connection.execute(fingerprints.delete().where(among(fingerprints.c.target_id, pages)))
        rows |= _read(connection, pages)
    findings, notices, recovered, reused, to_fetch, shown_differently = {}, {}, [], [], [], []
    prints: list[dict[str, Any]] = []
    for target_id, target, (now, verdict) in checked:
        row = rows[target_id]
        if FILE_ONLY_LISTED in verdict.notes:  # what its last fetch found still stands
            # A listing's size is a file's fingerprint, and a fetch of a web page gives another kind.
            is_file = extension_of(path_of(target.url)) not in WEB_PAGES
            if not row.latest and is_file and (listed := listed_fingerprint(row)):
                prints += _fingerprint_rows(row, listed, False, now)
            continue
        known = finding_from(row)
        if (finding := _finding(row, known, target, verdict, now)) != known:
            findings[target_id] = finding
            is_verified = finding and finding.assessment.is_verified
            if row.repair_kind != (finding.candidate.repair.kind if finding and is_verified else None):
                shown_differently.append(target_id)
        if verdict.outcome is not Outcome.OK:
            continue
        if row.repairs_tried_at:
            recovered.append(target_id)
        current = _notices(row, standing[target_id], verdict, now, last_checked[target_id])
        if current != standing[target_id]:
            notices[target_id] = current
        if verdict.restricted or not _PASSING.isdisjoint(current):
            to_fetch.append(target_id)
        if target.layer and Notice.CHANGED in current:
            reused.append(target_id)
        if new := verdict.fingerprint:  # a lapsed domain may show a parking page for long before it redirects
            in_doubt = bool(finding and not finding.assessment.is_verified) or is_unrecognisable(_original(row), new)
            prints += _fingerprint_rows(row, with_listed_checksum(row, new), in_doubt, now)
    if replaced := [row["target_id"] for row in prints if rows[row["target_id"]].latest]:
        connection.execute(fingerprints.delete().where(among(fingerprints.c.target_id, replaced)))
    insert_many(connection, fingerprints, prints)
    replace_notices(connection, notices)
    if to_fetch:  # only a fetch ends a notice or tries our account, so no listing may stand in for the next
        update_targets(connection, among(targets.c.id, to_fetch), fetch_due_day=0)
    forget_former_layers(connection, reused)
    write_findings(connection, findings)
    forget_search(connection, recovered)
    return shown_differently


def _read(connection: Connection, ids: Sequence[int]) -> dict[int, AnyRow]:
    query = select(*targets.c["id", "health", "repair_kind", "repairs_tried_at"])
    query = query.add_columns(*targets.c["listed_stamp", "listed_size", "listed_checksum"])
    query = query.add_columns(*FINDING_COLUMNS, *fingerprints.c["latest", "before_redirect", "versions"])
    query = query.select_from(targets.outerjoin(fingerprints).outerjoin(repairs)).where(among(targets.c.id, ids))
    return {row.id: row for row in connection.execute(query)}


def _is_listed_page(row: AnyRow, fetched: Fingerprint | None) -> bool:
    """Whether a first fetch shows that what a listing gave as a file has been a web page all along."""
    if not (fetched and fetched.kind is Kind.PAGE and row.listed_size and (known := decode(row.latest))):
        return False
    is_only_listed = known == Fingerprint(size=known.size, checksum=known.checksum)
    return is_only_listed and fetched.page_size in (None, row.listed_size)


def _finding(row: AnyRow, known: Finding | None, target: Target, verdict: Verdict, now: datetime) -> Finding | None:
    if not (repair := verdict.repair):
        if verdict.outcome is Outcome.OK:
            return None
        if known and known.candidate.repair.kind is RepairKind.REDIRECT and row.health != Health.HEALTHY:
            # A redirect outlives its old address, but not its new one.
            return None if any(step.status in (301, 308) for step in verdict.evidence.exchanges) else known
        return known
    is_redirect = repair.kind is RepairKind.REDIRECT
    rewrite = differing_prefixes(repair.old, repair.new) if is_redirect else (target.url, "")
    candidate = Candidate(repair, rewrite, Voucher.REDIRECT if is_redirect else Voucher.NOBODY)
    before = decode(row.before_redirect or row.latest)
    if not (before or verdict.fingerprint):  # the probe takes no fingerprints, and has recognised its protocol
        return Finding(candidate, _UNCOMPARED, now)
    assessment = assess(target, candidate, before, verdict.fingerprint)
    if known and known.candidate.repair == repair and known.assessment != _UNCOMPARED:
        # What is behind a verified redirect may be updated, as it might have been at the old address.
        is_replaced = before and verdict.fingerprint and is_unrecognisable(before, verdict.fingerprint)
        if not is_replaced and (known.assessment.is_verified or not (before and before.identifies)):
            return replace(known, worked_at=now)
    elif known and known.assessment.is_verified and not (is_redirect or assessment.is_verified):
        return known
    return Finding(candidate, assessment, now)


def _fingerprint_rows(row: AnyRow, new: Fingerprint, in_doubt: bool, now: datetime) -> Iterator[dict[str, Any]]:
    """The target's new row, if it has changed."""
    latest = encode(new)
    before_redirect = (row.before_redirect or row.latest or _UNKNOWN) if in_doubt else None
    if (latest, before_redirect) != (row.latest, row.before_redirect):
        yield {
            "target_id": row.id,
            "latest": latest,
            "before_redirect": before_redirect,
            "size": new.size,
            "modified": new.modified,
            "versions": with_version(row.versions, new, now),
        }


def _notices(
    row: AnyRow, standing: Standing, verdict: Verdict, now: datetime, last_checked: datetime | None
) -> Standing:
    raised = [note for note in verdict.notes if isinstance(note, Message) and note.code in _NOTICES]
    current = {note.code: (note, standing.get(note.code, (note, now))[1]) for note in raised}
    for kind, (note, since) in standing.items():
        if _outlasts(note, now - since < CHANGE_IS_SHOWN_FOR, verdict):
            current.setdefault(kind, (note, since))
    if (new := verdict.fingerprint) and (before := decode(row.latest)):
        # A record may be corrected to a reused number before a check has seen the number change hands.
        # A later change counts from now, or the dismissal of the first would hide it.
        since = last_checked if last_checked and new.kind is Kind.LAYER and Notice.CHANGED not in standing else now
        current |= {note.code: (note, since) for note in notices_of_change(before, new)}
        if not is_unrecognisable(original := _original(row), new):
            current.pop(Notice.CHANGED, None)
        elif Notice.CHANGED in standing and not shares_title_word(original, new):  # it is no mere redesign
            current.setdefault(Notice.CHANGED, standing[Notice.CHANGED])
    return current


def _original(row: AnyRow) -> Fingerprint:
    return original_of(row.before_redirect, row.latest) or Fingerprint()


def _outlasts(note: Message, is_recent: bool, verdict: Verdict) -> bool:
    """Whether a notice stands after an ok check that has not raised it."""
    if note.code == Notice.SHRUNK:
        size = verdict.fingerprint.size if verdict.fingerprint else None
        return is_recent and (size is None or has_shrunk(int(str(dict(note.params)["old"])), size))
    return is_recent if note.code == Notice.CHANGED else note.code == Notice.BLANK_SAMPLE and not verdict.sampled
