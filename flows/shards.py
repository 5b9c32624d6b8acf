"""A night's runs of linkhealth-shard. They are all alike, and divide the hosts between them by leases."""

import time
from datetime import datetime, timedelta

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.deployments import run_deployment
from prefect.states import Scheduled

from linkhealth.domain.text import counted
from linkhealth.services.schedule import is_crawling, latest_crawl_start
from linkhealth.services.steps import StepResult
from linkhealth.settings import Settings

from .deployments import deployment_name, read_deployment, runs_of

MAX_RESTARTS = 4
_POLL_SECONDS = 3
_TIME_TO_REPORT = timedelta(minutes=1)


class Shards:
    """Shards are booked before the ingest and brought forward after it, so a slow or killed ingest costs no crawl."""

    def __init__(self, settings: Settings, night_id: str, closing: datetime) -> None:
        self._settings, self._night_id, self.closing = settings, night_id, closing
        self._clock = settings.clock()
        self._began = self._clock()
        self._booked_for = latest_crawl_start(settings, self._began)

    def book(self) -> StepResult:
        schedule, parameters = self._settings.schedule, {"night_id": self._night_id}
        for number in range(schedule.shards):
            name = deployment_name("shard", schedule.work_pool)
            run_deployment(
                name,
                parameters=parameters,
                scheduled_time=self._booked_for,
                flow_run_name=f"shard {number + 1}",
                timeout=0,
            )
        latest = self._booked_for.astimezone(self._settings.calendar.zone)
        shards = counted(schedule.shards, "shard")
        return StepResult(f"{shards}, to start after the ingest, and by {latest:%H:%M} at the latest.")

    def start_and_wait(self) -> StepResult:
        with get_client(sync_client=True) as client:
            for run in self._runs(client):
                if run.state_type is StateType.SCHEDULED and (now := self._clock()) < self._booked_for:
                    client.set_flow_run_state(run.id, Scheduled(scheduled_time=now))
            while not self._are_over(self._runs(client)) and self._clock() < self.closing + _TIME_TO_REPORT:
                time.sleep(_POLL_SECONDS)
            runs = self._runs(client)
        lines = sorted(f"{run.name}: {run.state_name}." for run in runs)
        return StepResult("\n".join(lines), failed=all(run.state_type is not StateType.COMPLETED for run in runs))

    def _are_over(self, runs: list[FlowRun]) -> bool:
        if needs_restart_if_idle(runs, self._settings):
            return False
        if all(run.state and run.state.is_final() for run in runs):
            return True
        return any(run.state_type is StateType.COMPLETED for run in runs) and not is_crawling(self._settings)

    def _runs(self, client: SyncPrefectClient) -> list[FlowRun]:
        deployment = read_deployment(client, "shard", self._settings.schedule.work_pool)
        return of_night(runs_of(client, deployment, since=self._began), self._night_id)


def of_night(runs: list[FlowRun], night_id: str) -> list[FlowRun]:
    return [run for run in runs if run.parameters["night_id"] == night_id]


def needs_restart_if_idle(runs: list[FlowRun], settings: Settings) -> bool:
    """A shard completes only when no host is left, so one is enough. A cancelled shard is an operator's wish."""
    ended = (StateType.COMPLETED, StateType.CANCELLING, StateType.CANCELLED)
    return 0 < len(runs) < settings.schedule.shards + MAX_RESTARTS and not any(run.state_type in ended for run in runs)
