"""A night's shards, as runs in Prefect."""

import time
from collections.abc import Iterable
from datetime import datetime, timedelta

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.deployments import run_deployment
from prefect.states import Scheduled

from linkhealth.domain.text import counted
from linkhealth.services.schedule import latest_crawl_start
from linkhealth.settings import Settings

from .deployments import MAIN_QUEUE, deployment_name, read_deployment, runs_of
from .journal import Told

MOST_ATTEMPTS = 5
_POLL_SECONDS = 3
_TIME_TO_REPORT = timedelta(minutes=1)
_ENDED = (StateType.COMPLETED, StateType.FAILED, StateType.CANCELLED)


class Shards:
    """They are booked before the ingest, and brought forward after it. So a slow or killed ingest costs no crawl."""

    def __init__(self, settings: Settings, night_id: str, closing: datetime) -> None:
        self._settings, self._night_id, self.closing = settings, night_id, closing
        self._clock = settings.clock()
        self._began = self._clock()
        self._booked_for = latest_crawl_start(settings, self._began)

    def book(self) -> Told:
        shards = self._settings.schedule.shards
        for number in range(shards):
            parameters = {"night_id": self._night_id, "number": number, "shards": shards, "attempt": 1}
            run_deployment(
                deployment_name("shard", self._settings.schedule.work_pool),
                parameters=parameters,
                flow_run_name=_name(number, shards, 1),
                scheduled_time=self._booked_for,
                timeout=0,
            )
        latest = self._booked_for.astimezone(self._settings.calendar.zone)
        return Told(f"{counted(shards, 'shard')}, to start after the ingest, and by {latest:%H:%M} at the latest.")

    def start_and_wait(self) -> Told:
        with get_client(sync_client=True) as client:
            for run in self._runs(client):
                if run.state_type is StateType.SCHEDULED and (now := self._clock()) < self._booked_for:
                    client.set_flow_run_state(run.id, Scheduled(scheduled_time=now))
            while any(map(is_unfinished, runs := self._runs(client))):
                if self._clock() > self.closing + _TIME_TO_REPORT:
                    break
                time.sleep(_POLL_SECONDS)
        done = [run for run in runs if run.state_type is StateType.COMPLETED]
        lines = [f"{run.name}: {run.state_name}." for run in runs]
        return Told("\n".join(lines), failed=len(done) < self._settings.schedule.shards)

    def _runs(self, client: SyncPrefectClient) -> list[FlowRun]:
        deployment = read_deployment(client, "shard", self._settings.schedule.work_pool)
        runs = last_attempts(runs_of(client, deployment, since=self._began))
        return [run for run in runs if run.parameters["night_id"] == self._night_id]


def last_attempts(runs: Iterable[FlowRun]) -> list[FlowRun]:
    in_order = sorted(runs, key=lambda run: (run.parameters["number"], _attempt(run)))
    return list({(run.parameters["night_id"], run.parameters["number"]): run for run in in_order}.values())


def has_attempts_left(run: FlowRun) -> bool:
    return _attempt(run) < MOST_ATTEMPTS


def is_unfinished(run: FlowRun) -> bool:
    return has_attempts_left(run) if run.state_type is StateType.CRASHED else run.state_type not in _ENDED


def start_again(client: SyncPrefectClient, run: FlowRun) -> None:
    """On any machine, even one that has a shard already. The key makes it happen once, however many ask."""
    assert run.deployment_id
    attempt = _attempt(run) + 1
    client.create_flow_run_from_deployment(
        run.deployment_id,
        parameters={**run.parameters, "attempt": attempt},
        name=_name(run.parameters["number"], run.parameters["shards"], attempt),
        idempotency_key=f"after {run.id}",
        parent_task_run_id=run.parent_task_run_id,
        work_queue_name=MAIN_QUEUE,
    )


def _attempt(run: FlowRun) -> int:
    return int(run.parameters.get("attempt", 1))


def _name(number: int, shards: int, attempt: int) -> str:
    return f"shard {number + 1} of {shards}" + (f", attempt {attempt}" if attempt > 1 else "")
