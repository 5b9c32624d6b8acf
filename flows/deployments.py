"""Registers the flows with Prefect, and finds their runs."""

from contextlib import suppress
from datetime import datetime

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists
from prefect.flows import Flow, load_flow_from_entrypoint
from prefect.workers.process import ProcessWorker

from linkhealth.services.schedule import Timetable

MAIN_QUEUE = "default"
SHARD_QUEUE = "shards"  # a machine takes one run of this queue at a time, which spreads the shards over the machines


def deployment_name(flow: str, pool: str) -> str:
    return f"linkhealth-{flow}/{pool}"


def register(client: SyncPrefectClient, pool: str, times: Timetable) -> None:
    """Register the flows. Registering again changes only the times: a schedule that someone has paused stays paused."""
    # Given no template, Prefect would fetch one from the internet.
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
    for name, cron in {"shard": None, "now": None, "day": times.day, "night": times.night}.items():
        entrypoint = f"linkhealth.flows.runs.{name}"
        flow: Flow[..., object] = load_flow_from_entrypoint(entrypoint)
        schedule = cron and CronSchedule(cron=cron, timezone=times.timezone)
        client.create_deployment(
            client.create_flow(flow),
            pool,
            entrypoint=entrypoint,
            description=flow.description,
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=schedule, slug=name)] if schedule else [],
            work_pool_name=pool,
            work_queue_name=SHARD_QUEUE if name == "shard" else MAIN_QUEUE,
            # With a command, a worker runs what is installed, and neither fetches nor installs anything.
            job_variables={"command": "python -m linkhealth.flows.engine"},
        )


def read_deployment(client: SyncPrefectClient, flow: str, pool: str) -> DeploymentResponse:
    return client.read_deployment_by_name(deployment_name(flow, pool))


def runs_of(
    client: SyncPrefectClient,
    deployment: DeploymentResponse,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    states: list[StateType] | None = None,
) -> list[FlowRun]:
    """The deployment's runs that were planned to start between `since` and `until`."""
    wanted = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment.id]},
            "expected_start_time": {"after_": since, "before_": until},
            "state": states and {"type": {"any_": states}},
        }
    )
    found: list[FlowRun] = []
    while page := client.read_flow_runs(flow_run_filter=wanted, offset=len(found)):
        found += page
    return found
