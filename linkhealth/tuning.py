"""Tunes Python's garbage collector and threads for bulk work."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Imports, batches and requests make many objects with few cycles, which it would search over and over."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)  # more than a batch of results makes; far more would let cycles hold much memory
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """Beside a busy thread, one that uses the database would wait 5 ms for the GIL after each statement."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0003)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def skip_gc_at_exit() -> None:
    """As it exits, Python searches all objects several times, only to free memory that the system takes back anyway."""
    atexit.register(gc.freeze)
