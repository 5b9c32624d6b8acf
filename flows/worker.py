"""Runs Prefect's process workers in this process, and stops their flow runs gently."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from prefect.utilities.processutils import command_to_string
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker

from .deployments import MAIN_QUEUE, SHARD_QUEUE
from .engine import STOP_SECONDS

_RUNS_AT_ONCE = {MAIN_QUEUE: 100, SHARD_QUEUE: 1}


@contextmanager
def running_workers(pool: str) -> Iterator[Callable[[], bool]]:
    """Take flow runs while the block lasts. Yields a function that says whether the workers are still alive."""
    with tempfile.TemporaryDirectory(prefix="linkhealth-") as folder, start_blocking_portal() as portal:
        stop_file = Path(folder, "stop")
        workers = [_worker(pool, queue, stop_file) for queue in _RUNS_AT_ONCE]
        tasks = [portal.start_task_soon(partial(worker.start, printer=lambda *_: None)) for worker in workers]
        try:
            yield lambda: not any(task.done() for task in tasks)
        finally:
            # A worker that is cancelled kills its flow runs, so those are asked to end first.
            deadline = time.monotonic() + STOP_SECONDS
            Path(folder).mkdir(mode=0o700, exist_ok=True)  # a cleaner of old temporary files may have removed it
            stop_file.touch()
            while sum(portal.call(_drain, worker) for worker in workers) and time.monotonic() < deadline:
                time.sleep(0.1)
            for task in tasks:
                task.cancel()


def _worker(pool: str, queue: str, stop_file: Path) -> ProcessWorker:
    class LocalJob(ProcessJobConfiguration):
        """A flow run uses this machine's interpreter and folder, which a shared deployment cannot name."""

        def prepare_for_flow_run(self, *args: Any, **kwargs: Any) -> None:
            engine = [sys.executable, "-P", "-m", "linkhealth.flows.engine", str(os.getpid()), str(stop_file)]
            self.command, self.working_dir = command_to_string(engine), Path.cwd()
            super().prepare_for_flow_run(*args, **kwargs)

    worker = ProcessWorker(
        pool, [queue], limit=_RUNS_AT_ONCE[queue], prefetch_seconds=0, create_pool_if_not_found=False
    )
    worker.job_configuration = LocalJob
    return worker


def _drain(worker: ProcessWorker) -> int:
    """Keep the worker from taking more flow runs, and return how many it still has."""
    if not worker.is_setup:
        return 0
    worker.limiter.total_tokens = 0
    return worker.limiter.borrowed_tokens
