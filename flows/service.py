"""`linkhealth schedule`: a Prefect server if there is none, the schedule, a worker and the watch."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from linkhealth.errors import UsageError
from linkhealth.logs import RequestLog, log_to_stderr
from linkhealth.services.context import Context
from linkhealth.services.schedule import unattended_settings
from linkhealth.settings.loading import PATH_VARIABLE, config_path
from linkhealth.signals import stop_on_signals

from .server import local_server


def serve(config: str | None, only_worker: bool, say: Callable[[str], None]) -> None:
    """Runs until Ctrl-C or SIGTERM."""
    log_to_stderr()
    if path := config_path(config):
        os.environ[PATH_VARIABLE] = str(path)  # which is how each run finds it
    settings = unattended_settings(many_machines=only_worker)
    has_server = bool(os.environ.get("PREFECT_API_URL"))
    if only_worker and not has_server:
        raise UsageError("A worker needs PREFECT_API_URL: the address of the Prefect server that the machines share.")
    Context.open(settings, writes=True).database.close()  # better to hear of a fault now than at night
    if settings.crawl.request_log:
        RequestLog(settings.crawl.request_log, 0).close()
    with stop_on_signals() as stop, ExitStack() as stack:
        if not has_server:
            home = os.environ.get("PREFECT_HOME") or (path.parent if path else Path.cwd()) / "linkhealth-prefect"
            say(stack.enter_context(local_server(settings.schedule.port, Path(home).absolute())))
        from .duty import Duty  # only now may Prefect be imported

        Duty(settings, only_worker, say).keep(stop)
    say("Stopped.")
