"""Lets a repeated check ignore what the run has learnt, which a fault of our own network may have caused."""

import time
from contextvars import ContextVar
from typing import Any

fresh_since: ContextVar[float] = ContextVar("fresh_since", default=0)  # by time.monotonic()
fresh_caches: ContextVar[dict[object, Any]] = ContextVar("fresh_caches")


def start_afresh() -> None:
    """From now on, this task uses no earlier look-up, ping or refusal of robots.txt, and no probe's cache."""
    fresh_since.set(time.monotonic())
    fresh_caches.set({})
