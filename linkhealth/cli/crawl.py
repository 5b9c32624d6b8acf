"""`linkhealth crawl`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, connect, load, progress_bar, simulate_day_option, warn

if TYPE_CHECKING:
    from linkhealth.crawl.scope import CrawlScope
    from linkhealth.services.context import Context


@click.command()
@click.option("--all", "everything", is_flag=True, help="Check every link, due or not.")
@click.option("--only", "urls", metavar="URL", multiple=True, help="Check this URL, even if no record has it.")
@click.option("--source", metavar="NAME", help="Check only the links of this source.")
@click.option("--confirm", is_flag=True, help="The daytime run: try a few failing links on each host.")
@click.option("--in-window", is_flag=True, help="End when the window closes, as a scheduled crawl does.")
@click.option("--network-is-fine", is_flag=True, help="Store failures even if our own network seems to be at fault.")
@simulate_day_option
@config_option
def crawl(
    everything: bool,
    urls: Sequence[str],
    source: str | None,
    confirm: bool,
    in_window: bool,
    network_is_fine: bool,
    simulate_day: int | None,
) -> None:
    """Check the links that are due, now.

    Results are stored as they come. After Ctrl-C, or at a limit, the rest stays due for the next crawl.
    """
    from dataclasses import replace

    from linkhealth.crawl.scope import CrawlKind, CrawlScope
    from linkhealth.errors import UsageError
    from linkhealth.services.crawl import request_urls

    if confirm and (everything or urls):
        raise click.UsageError("--confirm chooses its own links, so it cannot go with --all or --only.")
    settings = load()
    clock = settings.clock(simulate_day)
    if in_window and not (calendar := settings.calendar).is_open(now := clock()):
        window = f"{calendar.opens:%H:%M}-{calendar.closes:%H:%M}"
        raise UsageError(
            f"The window, {window}, is closed: it is {now.astimezone(calendar.zone):%H:%M} in {calendar.zone}."
        )
    context = connect(settings, writes=True, simulate_day=simulate_day)
    kind = CrawlKind.CONFIRM if confirm else CrawlKind.ALL if everything else CrawlKind.DUE
    scope = request_urls(context, urls) if urls else CrawlScope(kind)
    if not crawl_and_print(
        context, replace(scope, source=source, within_window=in_window, network_is_fine=network_is_fine)
    ):
        raise click.exceptions.Exit(PARTLY_DONE)


def crawl_and_print(context: "Context", scope: "CrawlScope") -> bool:
    """Returns whether the crawl was wholly done, or ended at a limit."""
    from linkhealth.services.crawl import crawl
    from linkhealth.signals import stop_on_signals

    with progress_bar() as progress, stop_on_signals() as stop:
        summary = crawl(context, scope, progress=progress, stop=stop)
    warn(str(summary))
    return not (summary.problem or summary.was_interrupted)
