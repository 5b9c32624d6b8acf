"""`/metrics`, for Prometheus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from linkhealth.services import queries
from linkhealth.store.runs import RunStatus
from linkhealth.store.stats import Tally
from linkhealth.web.dependencies import ContextDep

router = APIRouter()


@router.get("/metrics", tags=["Health"], response_class=PlainTextResponse)
def metrics(context: ContextDep) -> Response:
    """The overview's figures, for Prometheus."""
    return Response(
        generate_latest(_Figures(queries.overview(context, context.crawls.is_crawling()))),
        media_type=CONTENT_TYPE_LATEST,
    )


@dataclass
class _Figures:
    overview: queries.Overview

    def collect(self) -> Iterator[Metric]:
        seen, status = self.overview, self.overview.status
        yield _gauge("links", "Current links.", ("source", "health"), _by_health(seen.sources))
        yield _gauge("links_by_role", "Current links.", ("role", "health"), _by_health(seen.roles))
        yield _single("records", "Current records.", seen.records)
        yield _single("marked_records", "Records with a broken download or service.", seen.marked_records)
        waiting = {(queue,): count for queue, count in seen.waiting.items()}
        yield _gauge("waiting", "Incidents, proposals, and the links of each view.", ("queue",), waiting)
        yield _single("crawl_running", "Whether a crawl is running.", seen.is_crawling)
        yield _single("runs_stopped", "Whether no crawl has finished for two days.", status.has_stopped)
        runs = status.last_runs.values()
        ended = {(run.kind,): run.ended_at.timestamp() for run in runs if run.ended_at}
        yield _gauge("last_run_timestamp_seconds", "When the last run of each kind ended.", ("kind",), ended)
        done = {(run.kind,): run.status is RunStatus.DONE for run in runs}
        yield _gauge("last_run_succeeded", "Whether the last run of each kind was wholly done.", ("kind",), done)
        whole = {(source.name,): not source.problem for source in status.sources}
        yield _gauge("harvest_complete", "Whether the source's last harvest was complete.", ("source",), whole)


def _by_health(tallies: list[Tally]) -> dict[tuple[str, str], int]:
    return {(tally.name, health): count for tally in tallies for health, count in tally.links.items()}


def _gauge(name: str, about: str, labels: Sequence[str], values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"linkhealth_{name}", about, labels=labels)
    for names, value in values.items():
        family.add_metric([str(label) for label in names], value)
    return family


def _single(name: str, about: str, value: float) -> Metric:
    return _gauge(name, about, (), {(): value})
