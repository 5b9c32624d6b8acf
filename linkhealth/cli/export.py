"""`linkhealth export`."""

import sys

import click

from linkhealth.cli.common import config_option, connect, load


@click.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
@config_option
def export(form: str) -> None:
    """Write one row for each link of each record."""
    from linkhealth.report.export import write_csv, write_jsonl
    from linkhealth.services import reports

    columns, rows = reports.export(connect(load()))
    sys.stdout.reconfigure(encoding="utf-8", newline="", write_through=False)  # type: ignore[union-attr]
    (write_csv if form == "csv" else write_jsonl)(columns, rows, sys.stdout)
    sys.stdout.flush()
