"""`linkhealth export`."""

import sys

import click

from linkhealth.cli.common import config_option, connect, load
from linkhealth.cli.report import publisher_option, source_option


@click.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "dqv"]), default="jsonl", show_default=True)
@source_option
@publisher_option
@config_option
def export(form: str, source: str | None, publisher: str | None) -> None:
    """Write one row for each link of each record, or their quality as linked data."""
    from linkhealth.report.dqv import write_dqv
    from linkhealth.report.export import write_csv, write_jsonl
    from linkhealth.services import reports

    columns, rows = reports.export(connect(load()), reports.Scope(source, publisher))
    sys.stdout.reconfigure(encoding="utf-8", newline="", write_through=False)  # type: ignore[union-attr]
    {"jsonl": write_jsonl, "csv": write_csv, "dqv": write_dqv}[form](columns, rows, sys.stdout)
    sys.stdout.flush()
