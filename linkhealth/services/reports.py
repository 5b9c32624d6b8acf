"""The reports, the plan and the export."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from linkhealth.domain.enums import Health
from linkhealth.domain.period import Period
from linkhealth.report.period import DEFAULT_LIMIT, PeriodReport, build_period_report
from linkhealth.report.summary import build_report
from linkhealth.services.context import Context
from linkhealth.store.dialect import begin_snapshot
from linkhealth.store.export import EXPORT_COLUMNS, export_rows
from linkhealth.store.scope import EVERYTHING
from linkhealth.store.scope import Scope as Scope
from linkhealth.store.stats import health_totals


def report(context: Context, limit: int = 10, scope: Scope = EVERYTHING) -> str:
    """What is broken now. `limit` is the length of each list."""
    _check(context, scope)
    return build_report(context.database, context.settings, context.clock(), limit, scope)


def period_report(
    context: Context, first: date | None, last: date | None, scope: Scope = EVERYTHING, limit: int = DEFAULT_LIMIT
) -> PeriodReport:
    """The figures from the first day to the last, with at most `limit` incidents in each list."""
    period = Period.of(first, last, context.local_date())
    _check(context, scope)
    with context.database.read() as connection:
        begin_snapshot(connection)
        return build_period_report(connection, context.settings, context.clock(), period, scope, limit)


def health(context: Context, scope: Scope) -> dict[Health, int]:
    """How many links have each health now."""
    with context.database.read() as connection:
        return scope.health(connection) if scope else health_totals(connection).links


def plan(context: Context, limit: int) -> Iterator[str]:
    """Tonight's crawl as lines of text, with the `limit` busiest hosts."""
    from linkhealth.crawl.plan import make_plan  # the other reports need no network stack
    from linkhealth.report.plan import plan_lines

    return plan_lines(make_plan(context.database, context.settings, context.clock()), context.settings, limit)


def export(context: Context, scope: Scope = EVERYTHING) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """The names of the columns, and a row for each current link."""
    _check(context, scope)
    return EXPORT_COLUMNS, export_rows(context.database, scope, context.clock())


def _check(context: Context, scope: Scope) -> None:
    with context.database.read() as connection:
        scope.check(connection)
