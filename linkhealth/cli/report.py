"""`linkhealth report`."""

import click

from linkhealth.cli.common import config_option, connect, load


@click.command()
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="The length of each list.")
@click.option("--fail-on", type=click.Choice(["broken", "failing"]), help="Exit with 1 if any link is this bad.")
@config_option
def report(limit: int, fail_on: str | None) -> None:
    """Say what is broken, and why."""
    from linkhealth.domain.enums import Health
    from linkhealth.services import reports

    built = reports.report(connect(load()), limit)
    click.echo(built.text)
    if fail_on and (built.count(Health.BROKEN) or built.count(Health(fail_on))):
        raise click.exceptions.Exit(1)
