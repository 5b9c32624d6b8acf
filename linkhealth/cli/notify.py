"""`linkhealth notify`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, connect, load, simulate_day_option, warn

if TYPE_CHECKING:
    from linkhealth.services.notify import MailSummary

_RULE = "=" * 72


@click.command()
@click.option("--dry-run", is_flag=True, help="Print what would go, and change nothing.")
@click.option(
    "--release",
    "released",
    metavar="ADDRESS",
    multiple=True,
    help="Release this custodian's digest, as --dry-run shows it, or with 'all' every one. It can be repeated.",
)
@click.option("--shown", metavar="VERSION", help="Release one digest only if it is still as --dry-run showed it.")
@click.option("--revoke-links", is_flag=True, help="End every signed link in earlier mail, and send nothing.")
@simulate_day_option
@config_option
def notify(
    dry_run: bool, released: Sequence[str], shown: str | None, revoke_links: bool, simulate_day: int | None
) -> None:
    """Send the mail that is due.

    A custodian gets at most one digest a day, and only when there is news or a reminder is due. Mail that cannot go
    now waits for the next run.
    """
    from linkhealth.services.notify import notify

    if dry_run and released:
        raise click.UsageError("--release sends mail, so it cannot be part of a dry run.")
    if shown and not released:
        raise click.UsageError("--shown goes with --release.")
    if revoke_links and (dry_run or released):
        raise click.UsageError("--revoke-links cannot go with --dry-run or --release.")
    context = connect(load(), writes=not dry_run, simulate_day=simulate_day)
    if revoke_links:
        from linkhealth.services.custodians import revoke_tokens

        revoke_tokens(context)
        warn("The page links and unsubscribe links in earlier mail no longer work. The next mail has new ones.")
        return
    if released:
        from linkhealth.services.outbox import release

        release(context, released, "command line", shown)
    summary = notify(context, dry_run=dry_run)
    if dry_run:
        _show(summary)
    warn(str(summary))
    for refusal in summary.refusals:
        if refusal not in (summary.problem or ""):
            warn(refusal)
    if summary.problem:
        warn(f"Error: {summary.problem}")
        raise click.exceptions.Exit(PARTLY_DONE)


def _show(summary: "MailSummary") -> None:
    for message in summary.messages:
        click.echo(f"{_RULE}\n{message}")
    for message in summary.held_messages:
        click.echo(f"{_RULE}\nHeld until a curator releases it (version {summary.versions[message.to]})\n{message}")
    if summary.payload:
        click.echo(f"{_RULE}\nTo the webhook\n\n{json.dumps(summary.payload, indent=2)}")
