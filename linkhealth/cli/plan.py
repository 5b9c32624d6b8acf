"""`linkhealth plan`."""

import click

from linkhealth.cli.common import config_option, connect, load, simulate_day_option


@click.command()
@click.option("--limit", type=click.IntRange(1), default=15, show_default=True, help="How many hosts to list.")
@simulate_day_option
@config_option
def plan(limit: int, simulate_day: int | None) -> None:
    """Say what is due tonight, and how long each busy host will take."""
    from linkhealth.services import reports

    click.echo("\n".join(reports.plan(connect(load(), simulate_day=simulate_day), limit)))
