"""The report, the plan and the export."""

from collections.abc import Iterator
from typing import Any

from linkhealth.report.summary import Report, build_report
from linkhealth.services.context import Context
from linkhealth.store.overview import EXPORT_COLUMNS, export_rows


def report(context: Context, limit: int = 10) -> Report:
    """`limit` is the length of each list."""
    return build_report(context.database, context.settings, context.clock(), limit)


def plan(context: Context, limit: int) -> Iterator[str]:
    """Tonight's crawl as lines of text, with the `limit` busiest hosts."""
    from linkhealth.crawl.plan import make_plan  # the other reports need no network stack
    from linkhealth.report.plan import plan_lines

    return plan_lines(make_plan(context.database, context.settings, context.clock()), context.settings, limit)


def export(context: Context) -> tuple[tuple[str, ...], Iterator[tuple[Any, ...]]]:
    """The names of the columns, and a row for each current link."""
    return EXPORT_COLUMNS, export_rows(context.database)
