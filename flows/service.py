"""`linkhealth schedule`: a Prefect server if there is none, and the supervisor."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from linkhealth.errors import UsageError
from linkhealth.logs import log_to_stderr
from linkhealth.services.schedule import check_storage, unattended_settings
from linkhealth.settings.loading import PATH_VARIABLE, config_path
from linkhealth.signals import stop_on_signals

from .server import local_server


def serve(config: str | None, only_worker: bool, echo: Callable[[str], None]) -> None:
    """Run the schedule until Ctrl-C or SIGTERM."""
    log_to_stderr()
    if path := config_path(config):
        os.environ[PATH_VARIABLE] = str(path)  # flow runs find the configuration by this variable
    settings = unattended_settings(many_machines=only_worker)
    has_server = bool(os.environ.get("PREFECT_API_URL"))
    if only_worker and not has_server:
        raise UsageError("A worker needs PREFECT_API_URL: the address of the Prefect server that the machines share.")
    check_storage(settings)
    with stop_on_signals() as stop, ExitStack() as stack:
        if not has_server:
            home = os.environ.get("PREFECT_HOME") or (path.parent if path else Path.cwd()) / "linkhealth-prefect"
            echo(stack.enter_context(local_server(settings.schedule.port, Path(home).absolute())))
        from .supervisor import Supervisor  # Prefect may be imported only once its server is known

        Supervisor(settings, only_worker, echo).run(stop)
    echo("Stopped.")
