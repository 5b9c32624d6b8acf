"""Lets a repeated check ignore what the run has learnt, which a fault of our own network may have caused."""

from contextvars import ContextVar

# A task that sets this time.monotonic() uses no look-up, ping or refusal of robots.txt from before then.
fresh_since: ContextVar[float] = ContextVar("fresh_since", default=0)
