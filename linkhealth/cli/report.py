"""`linkhealth report`."""

from datetime import datetime

import click

from linkhealth.cli.common import config_option, connect, load, simulate_day_option
from linkhealth.errors import UsageError

_DATE = click.DateTime(["%Y-%m-%d"])
source_option = click.option("--source", metavar="NAME", help="Only the links of this source.")
publisher_option = click.option("--publisher", metavar="NAME", help="Only the links of this publisher's records.")


@click.command()
@click.option("--from", "first", type=_DATE, metavar="YYYY-MM-DD", help="Report on a period that starts on this day.")
@click.option("--to", "last", type=_DATE, metavar="YYYY-MM-DD", help="The period's last day.  [default: today]")
@source_option
@publisher_option
@click.option("--format", "form", type=click.Choice(["text", "json", "html"]), default="text", show_default=True)
@click.option(
    "--limit", type=click.IntRange(1, 10**9), help="The length of each list.  [default: 10, or 25 for a period]"
)
@click.option("--fail-on", type=click.Choice(["broken", "failing"]), help="Exit with 1 if any link is this bad now.")
@simulate_day_option
@config_option
def report(
    *,
    first: datetime | None,
    last: datetime | None,
    source: str | None,
    publisher: str | None,
    form: str,
    limit: int | None,
    fail_on: str | None,
    simulate_day: int | None,
) -> None:
    """Say what is broken and why, or how a period went."""
    from linkhealth.domain.enums import Health
    from linkhealth.report.period import DEFAULT_LIMIT
    from linkhealth.services import reports

    context, scope = connect(load(), simulate_day=simulate_day), reports.Scope(source, publisher)
    health = reports.health(context, scope) if fail_on or form == "json" else {}
    if fail_on and not scope and not any(health.values()):  # as in the wrong folder, where the gate would always pass
        raise UsageError("There are no links to judge. Is this the right folder or configuration?")
    if form == "text" and not (first or last):
        click.echo(reports.report(context, limit or 10, scope))
    else:
        from linkhealth.report.rendering import as_html, as_json, as_text

        limit = limit or DEFAULT_LIMIT
        built = reports.period_report(
            context, first.date() if first else None, last.date() if last else None, scope, limit
        )
        if form == "json":
            click.echo(as_json(built) if first or last else as_json(built, health=health))
        else:
            click.echo(as_html(built, limit).encode() if form == "html" else as_text(built, limit))
    if fail_on and any(map(health.get, (Health.BROKEN, Health(fail_on)))):
        raise click.exceptions.Exit(1)
