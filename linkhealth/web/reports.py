"""The report on a period: as a page, as a file, and in the JSON API."""

import json
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from linkhealth.domain.period import Period
from linkhealth.report.period import DEFAULT_LIMIT, PeriodReport
from linkhealth.report.rendering import as_html, as_html_fragment, as_json, title
from linkhealth.services import queries, reports
from linkhealth.store.filters import FormQuery, QueryText
from linkhealth.web.dependencies import ContextDep
from linkhealth.web.rendering import page
from linkhealth.web.schemas import MaskedJSON

router = APIRouter()


class ReportQuery(FormQuery):
    first: date | None = Field(default=None, alias="from", description="The first day. The default gives 30 days.")
    last: date | None = Field(default=None, alias="to", description="The last day. The default is today.")
    source: QueryText | None = None
    publisher: QueryText | None = None
    limit: int = Field(default=DEFAULT_LIMIT, ge=1, le=10_000, description="The length of each list of incidents.")


QueryDep = Annotated[ReportQuery, Query()]


def _report(context: ContextDep, query: ReportQuery) -> PeriodReport:
    return reports.period_report(
        context, query.first, query.last, reports.Scope(query.source, query.publisher), query.limit
    )


@router.get("/report", include_in_schema=False)
def report_page(request: Request, context: ContextDep, query: QueryDep) -> HTMLResponse:
    built = _report(context, query)
    return page(
        request,
        "report.html",
        report=built,
        heading=title(built),
        body=as_html_fragment(built, query.limit),
        limit=query.limit,
        sources=queries.source_names(context),
        last_month=Period.last_month(context.local_date()),
    )


@router.get("/report.html", tags=["Files"])
def report_file(context: ContextDep, query: QueryDep) -> HTMLResponse:
    """The report on a period, as one file to print or mail."""
    built = _report(context, query)
    name = f"link-health-{built.first_day}-{built.last_day}.html"
    return HTMLResponse(as_html(built, query.limit), headers={"Content-Disposition": f'attachment; filename="{name}"'})


@router.get("/api/report", tags=["Health"], response_model=PeriodReport)
def report_data(context: ContextDep, query: QueryDep) -> Response:
    """How a period went: what broke and recovered, incidents, and the availability of hosts and services."""
    return MaskedJSON(json.loads(as_json(_report(context, query))))
