"""A period's report as text, JSON, and HTML that needs no other file."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from math import floor
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, select_autoescape
from markupsafe import Markup

from linkhealth.domain.causes import Cause
from linkhealth.domain.text import percent, printable, translated
from linkhealth.locale import localised
from linkhealth.locale.jinja import translating_environment
from linkhealth.report.period import DEFAULT_LIMIT, PeriodReport


class Bar(NamedTuple):
    """One day of a chart. Its place and sizes are percentages of the chart's."""

    day: date
    value: float
    x: float
    width: float
    height: float


def title(report: PeriodReport) -> str:
    return _render("title.txt", report).strip()


def as_text(report: PeriodReport, limit: int = DEFAULT_LIMIT) -> str:
    return _render("period.txt", report, limit).strip()


def as_html(report: PeriodReport, limit: int = DEFAULT_LIMIT) -> str:
    return _render("period.html", report, limit)


def as_html_fragment(report: PeriodReport, limit: int = DEFAULT_LIMIT) -> Markup:
    """The report without its heading and styles, for a page of the desk."""
    return Markup(_render("period_body.html", report, limit))


def as_json(report: PeriodReport, **more: object) -> str:
    by_day = {
        name: {str(day): n for day, n in getattr(report, name).items()} for name in ("working_by_day", "broke_by_day")
    }
    return json.dumps(vars(report) | by_day | more, default=_plain)


def _plain(value: Any) -> object:
    return vars(value) if is_dataclass(value) else value.isoformat()


def _render(name: str, report: PeriodReport, limit: int = DEFAULT_LIMIT) -> str:
    def day(moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(report.timezone)).date()

    shares = {when: each.share for when, each in report.working_by_day.items()}
    # The axis starts at a round share below the lowest, since what matters is often a change of one per cent.
    lowest = max(0, floor(min((each for each in shares.values() if each is not None), default=1) * 10 - 0.2) / 10)
    most = max([2, *report.broke_by_day.values()])
    most += most % 2  # so that the middle gridline is a whole number
    charts = {
        "working": (list(_bars(shares, lowest, 1)), lowest),
        "broke": (list(_bars(report.broke_by_day, 0, most)), most),
    }
    return _environment().get_template(name).render(report=report, limit=limit, day=day, charts=charts)


def _bars(values: Mapping[date, float | None], bottom: float, top: float) -> Iterator[Bar]:
    for n, (day, value) in enumerate(values.items()):
        if value is not None:
            width, height = 100 / len(values), 100 * (value - bottom) / (top - bottom)
            yield Bar(day, value, round(n * width, 3), round(width, 3), round(height, 2))


@cache
def _environment() -> Environment:
    environment = translating_environment(loader=PackageLoader("linkhealth.report"), autoescape=select_autoescape())
    environment.filters.update(
        number=localised,
        percent=percent,
        printable=printable,
        headline=lambda incident: translated(Cause(incident.kind, incident.subject).headline),
    )
    return environment
