"""`linkhealth withdraw`."""

import click

from linkhealth.cli.common import config_option, connect, load, warn


@click.command()
@click.argument("source")
@config_option
def withdraw(source: str) -> None:
    """Stop checking a source that you no longer read.

    Its records are withdrawn, not deleted: if it is ingested again, they come back with their history.
    """
    from linkhealth.domain.text import counted
    from linkhealth.services.ingest import withdraw_source

    withdrawn = withdraw_source(connect(load(), writes=True), source)
    warn(f"{source}: {counted(withdrawn, 'record')} withdrawn.")
