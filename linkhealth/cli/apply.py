"""`linkhealth apply`."""

from collections.abc import Sequence

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, connect, load, progress_bar, simulate_day_option, warn

_MOST_PROBLEMS_SHOWN = 50


@click.command()
@click.option("--source", "sources", metavar="NAME", multiple=True, help="Only this source. May be repeated.")
@click.option("--dry-run", is_flag=True, help="Change nothing, and print a patch for `git apply`.")
@click.option("--all-verified", is_flag=True, help="First accept every verified repair.")
@click.option("--undo", type=click.IntRange(1, 2**63 - 1), metavar="STEP", help="First undo the step with this number.")
@simulate_day_option
@config_option
def apply(
    sources: Sequence[str], dry_run: bool, all_verified: bool, undo: int | None, simulate_day: int | None
) -> None:
    """Write accepted addresses and layers into the catalogue.

    Only sources with `write = true` are written to. A change is made only if the record still has the old value, and
    nothing is ever deleted.
    """
    from linkhealth.domain.changes import ChangeState
    from linkhealth.domain.masking import mask
    from linkhealth.domain.urls import is_web_or_ftp
    from linkhealth.services import apply as service

    if undo and (dry_run or all_verified):
        raise click.UsageError("--undo goes with neither --dry-run nor --all-verified.")
    context, who = connect(load(), writes=not dry_run, simulate_day=simulate_day), "the command line"
    if dry_run:
        summary = service.preview(context, sources, all_verified=all_verified)
        click.echo(bytes(summary.patch), nl=False)
    else:
        with progress_bar() as progress:
            summary = service.apply(context, who, sources, all_verified=all_verified, undo=undo, progress=progress)
    remote = {source.name for source in context.settings.sources if is_web_or_ftp(source.location)}
    applied = [change for change in summary.changes if change.state is ChangeState.APPLIED]
    for change in applied:
        if dry_run and change.source in remote:  # a patch has only files
            layer = f", layer {change.new_layer}" if change.new_layer not in (None, change.layer) else ""
            warn(mask(f"{change.source}, {change.record}: {change.url} becomes {change.new_url}{layer}"))
    for change in [change for change in summary.changes if change.cause][:_MOST_PROBLEMS_SHOWN]:
        warn(mask(f"{change.state}: {change.source}, {change.file or change.record}: {change.url} {change.cause}"))
    warn(str(summary))
    if not dry_run and (steps := sorted({change.action_id for change in applied if not change.is_undo})):
        warn(f"To take a step back, give its number to --undo: {', '.join(map(str, steps))}.")
    if summary.is_partial:
        raise click.exceptions.Exit(PARTLY_DONE)
