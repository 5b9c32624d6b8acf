"""Mends what Prefect leaves undone. Every machine keeps this watch, so that it outlives any one of them."""

import time
from datetime import datetime, timedelta
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.states import Cancelled, Crashed

from linkhealth.services.schedule import busy_shards, day_ends, night_ends
from linkhealth.settings import Settings
from linkhealth.store.database import Database

from .deployments import read_deployment, runs_of
from .runs import MISSED
from .shards import MOST_ATTEMPTS, has_attempts_left, is_unfinished, last_attempts, start_again

_LONGEST_OVERRUN = timedelta(hours=1)
_SCHEDULER_LAG = timedelta(seconds=10)
_CANCELLING_LAG = timedelta(seconds=15)  # a crawl that someone cancels shows as Crashed for a moment first


class Watch:
    def __init__(self, client: SyncPrefectClient, pool: str) -> None:
        self._client, self._pool = client, pool
        self._idle_since: dict[tuple[UUID, StateType | None], float] = {}

    def look(self, settings: Settings) -> None:
        now = settings.clock()()
        self._clear_away(settings, now)
        if settings.calendar.is_open(now):
            opening = settings.calendar.opening(settings.calendar.day(now))
            if shards := runs_of(self._client, read_deployment(self._client, "shard", self._pool), since=opening):
                self._replace_lost(settings, shards, now)
            else:
                self._catch_up(opening, now)

    def _clear_away(self, settings: Settings, now: datetime) -> None:
        """Prefect would start every missed run at once, and leave a dead machine's runs Running for ever."""
        states = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING]
        for flow, ends in {"night": night_ends, "shard": night_ends, "day": day_ends}.items():
            for run in runs_of(self._client, read_deployment(self._client, flow, self._pool), until=now, states=states):
                end = ends(settings, run.expected_start_time or now)
                if run.state_type is StateType.SCHEDULED and now >= end:
                    self._client.set_flow_run_state(run.id, Cancelled(name="Missed", message=MISSED))
                elif run.state and now >= max(end, run.state.timestamp) + _LONGEST_OVERRUN:
                    self._client.set_flow_run_state(run.id, Crashed(message="It never reported its end."))

    def _catch_up(self, opening: datetime, now: datetime) -> None:
        """Prefect plans only ahead, so a window that opened while it was away has no run. Or its run crashed early."""
        night = read_deployment(self._client, "night", self._pool)
        if night.paused or not any(schedule.active for schedule in night.schedules) or now < opening + _SCHEDULER_LAG:
            return
        runs = runs_of(self._client, night, since=opening, until=now)
        if len(runs) < MOST_ATTEMPTS and all(run.state_type is StateType.CRASHED for run in runs):
            self._client.create_flow_run_from_deployment(night.id, idempotency_key=f"{night.id} {opening} {len(runs)}")

    def _replace_lost(self, settings: Settings, tonight: list[FlowRun], now: datetime) -> None:
        """Prefect does not notice that a machine has died, but the leases in our own database do."""
        runs = [run for run in last_attempts(tonight) if is_unfinished(run) and has_attempts_left(run)]
        runs = [run for run in runs if _should_be_at_work(run, now)]
        before, self._idle_since = self._idle_since, {}
        if not runs:
            return
        with Database(settings.database_url) as database:
            busy = {shards: busy_shards(database, shards) for shards in {run.parameters["shards"] for run in runs}}
        for run in runs:
            if run.state_type is StateType.CRASHED:
                if run.state and now > run.state.timestamp + _CANCELLING_LAG:
                    start_again(self._client, run)
            elif run.parameters["number"] not in busy[run.parameters["shards"]]:
                stage = (run.id, run.state_type)
                since = self._idle_since[stage] = before.get(stage, time.monotonic())
                if time.monotonic() - since > settings.schedule.takeover_seconds:
                    start_again(self._client, run)
                    ended = Cancelled if run.state_type is StateType.SCHEDULED else Crashed
                    self._client.set_flow_run_state(run.id, ended(message="It held no host, so another run took over."))


def _should_be_at_work(run: FlowRun, now: datetime) -> bool:
    if run.state_type is StateType.SCHEDULED:
        return (run.next_scheduled_start_time or now) <= now
    return run.state_type in (StateType.PENDING, StateType.RUNNING, StateType.CRASHED)
