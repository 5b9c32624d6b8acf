"""`linkhealth serve`."""

import click

from linkhealth.cli.common import config_option, connect, given_config, load, simulate_day_option


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: [server] port, or 8000.")
@simulate_day_option
@config_option
def serve(port: int | None, simulate_day: int | None) -> None:
    """Serve the curator's pages, the API and the badges.

    It listens on loopback unless [server] host says otherwise. Only badges, their script, the about page and /healthz
    are public. The rest needs [server] token; if that is unset, one is made and printed. A changed
    configuration is taken up within seconds.
    """
    from linkhealth.services.configuration import ConfigurationFile
    from linkhealth.settings import Settings
    from linkhealth.settings.loading import config_path, load_settings
    from linkhealth.web import server

    path = config_path(given_config())

    def reload() -> Settings:
        settings = load_settings(path)
        settings.clock(simulate_day)  # refuses to go on with a simulated day once the rehearsal is over
        return settings

    file = ConfigurationFile(path, reload) if path else None
    server.serve(connect(load(), writes=True, simulate_day=simulate_day), port=port, file=file)
