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
    """The thread that writes needs the GIL for a moment after each statement, and would wait 5 ms for it each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0003)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def skip_gc_at_exit() -> None:
    """As it exits, Python searches all objects several times, only to free memory that the system takes back anyway."""
    atexit.register(gc.freeze)
