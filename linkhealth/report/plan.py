"""The plan of tonight's crawl, in words."""

from collections.abc import Iterator
from math import ceil, floor

from linkhealth.crawl.plan import HostPlan, Plan
from linkhealth.domain.text import counted, printable
from linkhealth.settings import Settings


def plan_lines(plan: Plan, settings: Settings, limit: int) -> Iterator[str]:
    busy = [host for host in plan.hosts if host.requests]
    due, requests = sum(host.due for host in plan.hosts), sum(host.requests for host in busy)
    yield f"Due in the window that opens {plan.opens:%Y-%m-%d %H:%M %Z}: {counted(due, 'target')}."
    if busy:
        yield (
            f"About {counted(requests, 'request')} to {counted(len(busy), 'host')}. "
            f"The busiest needs {_hours(busy[0].seconds)} of the {_hours(plan.seconds_allowed)} hours allowed."
        )
        width = max(len("host"), *(len(host.host) for host in busy[:limit]))
        yield f"\n{'host':<{width}} {'targets':>10} {'requests':>10} {'delay, s':>9} {'hours':>8}"
        for host in busy[:limit]:
            figures = f"{host.due:>10,} {host.requests:>10,} {host.delay:>9g} {_hours(host.seconds):>8}"
            yield f"{printable(host.host):<{width}} {figures}{_remark(host, plan)}"
        if len(busy) > limit:
            yield f"and {counted(len(busy) - limit, 'more host')}"
    if (saved := round(sum(host.saved_per_night for host in plan.hosts))) > 0:
        listed = counted(sum(host.saved_per_night > 0 for host in plan.hosts), "host")
        yield f"\nListings save about {counted(saved, 'request')} a night, on {listed}."
    for host in plan.hosts:
        if host.seconds_per_night > plan.seconds_allowed:
            yield "\n" + _too_busy(host, plan)
    if (most := settings.crawl.max_checks) and plan.checks_per_night > most:
        yield f"\nWarning: the cadence needs {ceil(plan.checks_per_night):,} checks a night. Raise max_checks."


def _remark(host: HostPlan, plan: Plan) -> str:
    if host.is_paused:
        return "  paused at its own request"
    return f"  takes {ceil(host.seconds / plan.seconds_allowed)} nights" if host.seconds > plan.seconds_allowed else ""


def _too_busy(host: HostPlan, plan: Plan) -> str:
    excess = host.seconds_per_night / plan.seconds_allowed
    delay = floor(host.delay / excess * 1000) / 1000
    rule = "ignore_robots = true and " if host.delay_is_theirs else ""
    stretched = "\n  Its downloads and services go first, and leave no time for its other links."
    if stretch := host.stretch(plan.seconds_allowed):
        stretched = (
            "\n  Its downloads and services go first, and keep their cadence. Its documentation, publisher and "
            f"thumbnail links take {ceil(stretch * 10) / 10:g} times as long."
        )
    return (
        f"Warning: {printable(host.host)} cannot be covered within its cadence. It needs "
        f"{_hours(host.seconds_per_night)} hours a night, and {plan.limited_by} allows {_hours(plan.seconds_allowed)}."
        f"{stretched}"
        f"\n  Make its source's cadence_days {ceil(excess * 10) / 10:g} times as long or, if its owner agrees, "
        f"set {rule}host_delay = {delay:g} for it under [[hosts]]."
    )


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:,.2f}"
