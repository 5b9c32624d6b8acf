"""A second process for an ingest.

Unlike the standard library's executor, loky's neither forks our threads nor runs the caller's script again.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from multiprocessing import current_process
from signal import SIG_IGN, SIGINT, signal
from threading import Thread

from linkhealth.errors import InputError

_SAFE_PATH = "PYTHONSAFEPATH"  # without it, a new process takes scripts in the working folder for modules


def can_have_worker() -> bool:
    return (os.cpu_count() or 1) > 1 and not current_process().daemon  # a daemon may have no children


@contextmanager
def worker_process() -> Iterator[Executor]:
    try:
        with _started() as worker:
            yield worker
    except BrokenExecutor:
        raise InputError("the second process that read its files was killed, perhaps for lack of memory") from None


def _started() -> Executor:
    from loky import ProcessPoolExecutor

    was_set = _SAFE_PATH in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")
    try:
        worker: Executor = ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),))
        worker.submit(int)  # starts it
    finally:
        if not was_set:
            os.environ.pop(_SAFE_PATH, None)
    return worker


def _follow_parent(parent: int) -> None:
    """Make the worker leave Ctrl-C to the main process, and end if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal(SIGINT, SIG_IGN)
    if hasattr(os, "nice"):  # the main process has the rest of the work, so it goes first
        os.nice(10)
    Thread(target=watch, daemon=True).start()
