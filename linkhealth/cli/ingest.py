"""`linkhealth ingest`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, connect, load, progress_bar, simulate_day_option, warn

if TYPE_CHECKING:
    from linkhealth.services.context import Context
    from linkhealth.services.ingest import HarvestResult

_MOST_PROBLEMS_SHOWN = 50
_GATE_FAILED = 1

force_option = click.option(
    "--force", is_flag=True, help="Withdraw what is gone, even if that is most of a source or file."
)


@click.command()
@click.argument("locations", metavar="[LOCATION]...", nargs=-1)
@force_option
@click.option(
    "--min-typed",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Exit 1 if, in any source read, less than this share of the links have a declared type.",
)
@simulate_day_option
@config_option
def ingest(locations: Sequence[str], force: bool, min_typed: float | None, simulate_day: int | None) -> None:
    """Read records and store their links.

    A LOCATION is a file, a folder, a URL or the name of a source; its format is recognised. With none, every
    configured source is read. History is kept, and a harvest that is not complete withdraws nothing.
    """
    from linkhealth.services.ingest import poorly_typed

    context = connect(load(), writes=True, simulate_day=simulate_day)
    harvests = ingest_and_print(context, locations, force)
    failing = poorly_typed(context, harvests, min_typed) if min_typed else []
    for source in failing:
        typed = f"{source.links - source.untyped:,} of {source.links:,} links"
        warn(f"{source.source}: only {typed} have a declared type, which is under {min_typed:g}%.")
    if any(done.problems for done in harvests):
        raise click.exceptions.Exit(PARTLY_DONE)
    if failing:
        raise click.exceptions.Exit(_GATE_FAILED)


def ingest_and_print(context: "Context", locations: Sequence[str], force: bool) -> list["HarvestResult"]:
    from linkhealth.domain.text import counted
    from linkhealth.services.ingest import ingest, unconfigured_source_warnings

    with progress_bar() as progress:
        harvests = ingest(context, locations, force=force, progress=progress)
    for done in harvests:
        warn(str(done))
        for skipped in done.skipped[:_MOST_PROBLEMS_SHOWN]:
            warn(f"  Passed over {skipped}")
        if (more := len(done.skipped) - _MOST_PROBLEMS_SHOWN) > 0:
            warn(f"  Passed over {more:,} more.")
        for problem in done.problems[:_MOST_PROBLEMS_SHOWN]:
            warn(f"  {problem}")
        if done.problems:
            warn(f"  Not complete ({counted(len(done.problems), 'problem')}), so nothing was withdrawn.")
    for reminder in () if locations else unconfigured_source_warnings(context):
        warn(reminder)
    return harvests
