"""`linkhealth schedule`."""

import click

from linkhealth.cli.common import config_option, given_config, warn


@click.command()
@click.option("--worker", is_flag=True, help="Be one more machine. Needs PREFECT_API_URL and PostgreSQL.")
@config_option
def schedule(worker: bool) -> None:
    """Crawl every night, and send mail every day.

    When the window opens it ingests and crawls. Half a day later it confirms failures and notifies. It runs until it
    is stopped, on a Prefect server of its own unless PREFECT_API_URL names one.
    """
    from pkgutil import resolve_name

    resolve_name("linkhealth.flows.service:serve")(given_config(), worker, warn)
