"""`linkhealth serve`."""

import click

from linkhealth.cli.common import config_option, connect, load


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: [server] port, or 8000.")
@config_option
def serve(port: int | None) -> None:
    """Serve the curator's pages, the API and the badges.

    It listens on loopback unless [server] host says otherwise. Only badges, their script, the about page and /healthz
    are public. The rest needs [server] token; if that is unset, one is made and printed.
    """
    from linkhealth.web import server

    server.serve(connect(load(), writes=True), port=port)
