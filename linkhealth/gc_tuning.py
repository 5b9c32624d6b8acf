"""Tunes Python's garbage collector for bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Batches and requests are many small objects with few cycles. By default, it searches them over and over."""
    usual = gc.get_threshold()
    gc.set_threshold(20_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
