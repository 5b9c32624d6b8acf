"""Replaces lost flow runs and clears away missed ones. Every machine does this, so any one of them may die."""

import time
from datetime import datetime, timedelta

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.states import Cancelled, Crashed

from linkhealth.services.schedule import day_ends, is_crawling, night_ends
from linkhealth.settings import Settings

from .deployments import MAIN_QUEUE, read_deployment, runs_of
from .runs import MISSED
from .shards import MAX_RESTARTS, needs_restart_if_idle, of_night

_LONGEST_OVERRUN = timedelta(hours=1)
_SCHEDULER_LAG = timedelta(seconds=10)
_CANCELLING_SECONDS = 15  # a crawl that someone cancels shows as Crashed for a moment first


class Recovery:
    def __init__(self, client: SyncPrefectClient, pool: str) -> None:
        self._client, self._pool = client, pool
        self._idle: tuple[object, float] | None = None  # the shards' states when no crawl was first seen, and when

    def run(self, settings: Settings) -> None:
        now = settings.clock()()
        self._end_overdue_runs(settings, now)
        if settings.calendar.is_open(now):
            opening = settings.calendar.opening(settings.calendar.day(now))
            if shards := runs_of(self._client, read_deployment(self._client, "shard", self._pool), since=opening):
                self._restart_crawl(settings, shards, now)
            else:
                self._start_missing_night(opening, now)

    def _end_overdue_runs(self, settings: Settings, now: datetime) -> None:
        """Prefect would start every missed run at once, and leave a dead machine's runs Running for ever."""
        states = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING]
        for flow, ends in {"night": night_ends, "shard": night_ends, "day": day_ends}.items():
            for run in runs_of(self._client, read_deployment(self._client, flow, self._pool), until=now, states=states):
                end = ends(settings, run.expected_start_time or now)
                if run.state_type is StateType.SCHEDULED and now >= end:
                    self._client.set_flow_run_state(run.id, Cancelled(name="Missed", message=MISSED))
                elif run.state and now >= max(end, run.state.timestamp) + _LONGEST_OVERRUN:
                    self._client.set_flow_run_state(run.id, Crashed(message="It never reported its end."))

    def _start_missing_night(self, opening: datetime, now: datetime) -> None:
        """Start a night that has booked no shard: Prefect was down as the window opened, or the run ended early."""
        night = read_deployment(self._client, "night", self._pool)
        if night.paused or not any(schedule.active for schedule in night.schedules) or now < opening + _SCHEDULER_LAG:
            return
        runs = runs_of(self._client, night, since=opening, until=now)
        if len(runs) <= MAX_RESTARTS and all(run.state_type in (StateType.CRASHED, StateType.FAILED) for run in runs):
            self._client.create_flow_run_from_deployment(night.id, idempotency_key=f"{night.id} {opening} {len(runs)}")

    def _restart_crawl(self, settings: Settings, tonight: list[FlowRun], now: datetime) -> None:
        """Prefect does not notice that a machine has died, but the leases in our own database do."""
        runs = of_night(tonight, max(tonight, key=lambda run: run.created or now).parameters["night_id"])
        before, self._idle = self._idle, None
        is_booked = all(
            (run.next_scheduled_start_time or now) > now and run.state_type is StateType.SCHEDULED for run in runs
        )
        if is_booked or not needs_restart_if_idle(runs, settings) or is_crawling(settings):
            return
        states = {run.id: run.state_type for run in runs}
        self._idle = before if before and before[0] == states else (states, time.monotonic())
        have_crashed = all(run.state_type is StateType.CRASHED for run in runs)
        if time.monotonic() - self._idle[1] < (
            _CANCELLING_SECONDS if have_crashed else settings.schedule.takeover_seconds
        ):
            return
        assert runs[0].deployment_id
        self._client.create_flow_run_from_deployment(
            runs[0].deployment_id,
            parameters={"night_id": (night_id := runs[0].parameters["night_id"])},
            name=f"shard {len(runs) + 1}",
            idempotency_key=f"{night_id} {len(runs)}",  # one run is made, however many machines ask
            parent_task_run_id=runs[0].parent_task_run_id,
            work_queue_name=MAIN_QUEUE,  # a stuck shard may fill its machine's place in the other queue
        )
        for run in runs:
            if run.state_type in (StateType.PENDING, StateType.RUNNING):
                self._client.set_flow_run_state(run.id, Crashed(message="It was not crawling, so another took over."))
