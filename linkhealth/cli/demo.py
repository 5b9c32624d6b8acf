"""`linkhealth demo`."""

import click

from linkhealth.cli.common import warn

_DAYS, _DAYS_WHEN_SERVING = 4, 28


@click.command()
@click.option("--serve", is_flag=True, help="Simulate four weeks, then serve the curator's pages.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="For --serve. Default: 8000.")
def demo(serve: bool, port: int | None) -> None:
    """See it all work, on a made-up catalogue.

    It starts a few hosts on this machine, breaks some of their links, and crawls four simulated days. It needs no
    configuration and no internet, and leaves nothing behind.
    """
    from linkhealth.demo.simulation import simulated_portal
    from linkhealth.services import reports
    from linkhealth.services.notify import notify

    with simulated_portal(_DAYS_WHEN_SERVING if serve else _DAYS, warn) as context:
        if serve:
            from linkhealth.web import server

            server.serve(context, port=port)
            return
        click.echo("\n" + reports.report(context))
        messages = notify(context, dry_run=True).messages
        click.echo(f"\n{len(messages)} custodians would get a digest. This is the first:\n\n{messages[0]}")
        warn("For the curator's pages, run: linkhealth demo --serve")
