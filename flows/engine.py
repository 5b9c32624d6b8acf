"""The process of one flow run: Prefect's engine, tied to the life of the `linkhealth schedule` that started it."""

import logging
import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

STOP_SECONDS = 40  # for a flow run to store its results and report


def _stop_with(parent: int, stop_file: Path) -> None:
    """End this process when its parent has been killed, or has made the stop file."""
    while (sys.platform == "win32" or os.getppid() == parent) and not stop_file.exists():
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS if stop_file.exists() else STOP_SECONDS / 2)  # a killed parent may take the server along
    os._exit(1)


def _is_unexpected(record: logging.LogRecord) -> bool:
    """Prefect logs a traceback for a run that ends Failed or Missed, as if that were a bug."""
    from prefect.exceptions import CancelledRun, FailedRun

    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


if __name__ == "__main__":
    if sys.platform != "win32":
        os.setsid()  # otherwise Ctrl-C would be a second signal, which ends a crawl at once
    if len(sys.argv) == 3:  # `prefect worker start` passes no arguments
        parent, stop_file = int(sys.argv.pop(1)), Path(sys.argv.pop(1))
        threading.Thread(target=_stop_with, args=(parent, stop_file), daemon=True).start()
    import prefect.exceptions  # noqa: F401 (importing Prefect sets up its loggers)

    for name in ("prefect.flow_runs", "prefect.engine"):
        logging.getLogger(name).addFilter(_is_unexpected)
    runpy.run_module("prefect.engine", run_name="__main__")
