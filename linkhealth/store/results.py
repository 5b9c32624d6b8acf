"""Stores what a crawl found, moving each target by the health rule."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import timedelta
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from linkhealth.domain.cadence import next_due, next_fetch
from linkhealth.domain.causes import cause_of
from linkhealth.domain.enums import DOWN, Health, Outcome
from linkhealth.domain.health import HealthRule, HealthState
from linkhealth.domain.listed import FILE_ONLY_LISTED, OkEvidence, ok_evidence
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.store.availability import record_availability
from linkhealth.store.checks import Check, check_row
from linkhealth.store.database import AnyRow
from linkhealth.store.dialect import among, insert_many, prefer_indexes
from linkhealth.store.listings import folder_of, was_read
from linkhealth.store.observations import store_observations
from linkhealth.store.read_model import refresh_targets
from linkhealth.store.schema import IS_ACTIVE, checks, first_change_since_ok, targets, transitions

_STATE_FIELDS = tuple(field.name for field in fields(HealthState))
_state_values = attrgetter(*_STATE_FIELDS)
_CARRIED = (
    "health_since", "sampled_at", "layer_was_found", "layer_in_error", "layer_gave_data",
    "evidence", "last_fetched_at", "fetch_due_day", "watched", "restricted",
)  # fmt: skip
_BEFORE = select(*targets.c[*_STATE_FIELDS, *_CARRIED, "id", "cadence_days", "job", "listed_stamp", "reason", "cause"])


class Result(NamedTuple):
    target_id: int
    target: Target
    check: Check


def store_results(connection: Connection, results: Sequence[Result], rule: HealthRule) -> None:
    """Each target may be named once. Storing a result again changes nothing, so a doubtful commit can be retried."""
    prefer_indexes(connection)
    before = _BEFORE.where(among(targets.c.id, [result.target_id for result in results])).order_by(targets.c.id)
    rows = {row.id: row for row in connection.execute(before.with_for_update(key_share=True))}
    layers = _layers_by_job(connection, {row.job for row in rows.values() if row.job})
    fresh = [result for result in results if rows[result.target_id].last_checked_at != result.check.checked_at]
    updates, changes, shown_differently = [], [], []
    listing_was_read = cache(partial(was_read, connection))
    for result in fresh:
        row, (now, verdict) = rows[result.target_id], result.check
        # An older listing does not show that a file which fails is still listed: its whole server may be down.
        is_listed_today = (
            verdict.outcome is not Outcome.OK
            and row.listed_stamp is not None
            and listing_was_read(result.target.host, folder_of(result.target.url), rule.calendar.day(now))
        )
        update = _update(row, result, rule, layers.get(row.job, 1), is_listed_today)
        updates.append(update)
        if update["health"] != row.health:
            update["health_since"] = now
            change = {"old_health": row.health, "new_health": update["health"], "reason": verdict.reason}
            changes.append({"target_id": result.target_id, "changed_at": now, **change})
        if (update["health"], update["reason"], update["cause"]) != (row.health, row.reason, row.cause):
            shown_differently.append(result.target_id)
    if updates:
        connection.execute(targets.update().where(targets.c.id == bindparam("target")), updates)
    insert_many(connection, checks, [check_row(result.target_id, result.check) for result in fresh])
    insert_many(connection, transitions, changes)
    # An unverifiable period does not reset the day on which a link became broken.
    if broken := [change["target_id"] for change in changes if change["new_health"] is Health.BROKEN]:
        since = first_change_since_ok(transitions.c.new_health == Health.BROKEN)
        connection.execute(
            targets.update()
            .where(targets.c.id.in_(broken))
            .values(health_since=func.coalesce(since, targets.c.health_since))
        )
    last_checked = {row.id: row.last_checked_at for row in rows.values()}
    if shown_differently := shown_differently + store_observations(connection, fresh, last_checked):
        refresh_targets(connection, shown_differently)
    record_availability(connection, ((result.target, result.check) for result in fresh), rule.calendar.zone)


def _layers_by_job(connection: Connection, jobs: set[bytes]) -> dict[bytes, int]:
    counts = select(targets.c.job, func.count().filter(IS_ACTIVE)).where(targets.c.job.in_(jobs))
    return dict(connection.execute(counts.group_by(targets.c.job)).all()) if jobs else {}


def _evidence(row: AnyRow, check: Check, health: Health, url: str, today: int, is_listed_today: bool) -> dict[str, Any]:
    """What the last ok rests on. A listing's word is taken back when the thing that it still lists does not work."""
    now, verdict = check
    evidence = ok_evidence(verdict)
    if evidence is OkEvidence.FETCHED:
        return {"evidence": evidence, "last_fetched_at": now, "fetch_due_day": next_fetch(today, url, row.cadence_days)}
    if evidence:
        return {"evidence": evidence, "fetch_due_day": row.fetch_due_day or next_fetch(today, url, row.cadence_days)}
    is_still_listed = is_listed_today or (row.job and verdict.layer_found) or verdict.reason is Reason.LAYER_ERROR
    counts = verdict.outcome is not Outcome.UNDETERMINED or health in DOWN
    if row.evidence == OkEvidence.LISTED and is_still_listed and counts:
        return {"last_ok_at": row.last_fetched_at, "evidence": row.last_fetched_at and OkEvidence.FETCHED}
    return {}


def _update(row: AnyRow, result: Result, rule: HealthRule, layers: int, is_listed_today: bool) -> dict[str, Any]:
    now, verdict = result.check
    before = HealthState(Health(row[0]), *row[1 : len(_STATE_FIELDS)])
    after = rule.advance(before, verdict.outcome, verdict.reason, now)
    update = dict(zip(_STATE_FIELDS + _CARRIED, (*_state_values(after), *row[len(_STATE_FIELDS) :]), strict=False))

    still_broken = before.health is after.health is Health.BROKEN
    broken_for = now - row.health_since if still_broken else timedelta()
    today, url, is_watched = rule.calendar.day(now), result.target.url, still_broken and row.watched
    due_day = next_due(
        today,
        url,
        row.cadence_days,
        verdict.outcome,
        broken_for,
        is_watched=is_watched,
        layer=result.target.layer,
        layers=layers,
    )
    update.update(
        target=result.target_id,
        outcome=verdict.outcome,
        reason=verdict.reason,
        http_status=verdict.evidence.status,
        cause=str(cause_of(result.target, verdict.reason)) if after.health in DOWN and verdict.reason else None,
        due_day=due_day,
        watched=is_watched,
        requested=False,
        **_evidence(row, result.check, after.health, url, today, is_listed_today),
    )
    if FILE_ONLY_LISTED in verdict.notes:  # what its last fetch found still stands
        return update
    update["layer_was_found"] |= verdict.layer_found
    update["layer_gave_data"] |= verdict.gave_data
    if verdict.outcome is Outcome.OK:
        update["restricted"] = verdict.restricted
    if verdict.sampled:
        update["sampled_at"] = now
    if verdict.outcome is Outcome.OK or verdict.reason is Reason.LAYER_ERROR:
        update["layer_in_error"] = verdict.reason is Reason.LAYER_ERROR
    return update
