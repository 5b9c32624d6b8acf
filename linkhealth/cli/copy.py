"""`linkhealth copy`."""

import click

from linkhealth.cli.common import config_option, connect, load, progress_bar, warn


@click.command()
@click.argument("database_url")
@config_option
def copy(database_url: str) -> None:
    """Copy the database, with all its history, to an empty one.

    This is how to move from SQLite to PostgreSQL, or back. Stop other linkhealth processes first, and afterwards set
    database_url to the new one.
    """
    from linkhealth.services.copy import copy_database

    with progress_bar() as progress:
        rows = copy_database(connect(load()), database_url, progress)
    warn(f"Copied {rows:,} rows. Now set database_url to the new database.")
