"""`linkhealth run`."""

from collections.abc import Sequence

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, connect, load, simulate_day_option
from linkhealth.cli.crawl import crawl_and_print
from linkhealth.cli.ingest import force_option, ingest_and_print


@click.command()
@click.argument("locations", metavar="[LOCATION]...", nargs=-1)
@force_option
@simulate_day_option
@config_option
def run(locations: Sequence[str], force: bool, simulate_day: int | None) -> None:
    """Read records, check what is due, and report.

    This is the main job, and it needs no configuration. A LOCATION is a file, a folder or a URL; with none, every
    configured source is read. Run it again on later days: a link is broken only after it has failed on three.
    """
    from linkhealth.crawl.scope import CrawlScope
    from linkhealth.services import reports

    context = connect(load(), writes=True, simulate_day=simulate_day)
    harvests = ingest_and_print(context, locations, force)
    crawled = crawl_and_print(context, CrawlScope())
    click.echo(reports.report(context))
    if not crawled or any(harvest.problems for harvest in harvests):
        raise click.exceptions.Exit(PARTLY_DONE)
