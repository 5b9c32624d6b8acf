"""Makes sure that a form is acted on once, however often it is sent, and on whichever server."""

import time
from typing import Any

from linkhealth.errors import UsageError
from linkhealth.locale import gettext
from linkhealth.services.context import Context
from linkhealth.store import submissions

_WAIT_SECONDS = 30
_POLL_SECONDS = 0.1


def begin(context: Context, digest: str) -> Any:
    """None if the caller is to act on the form and then `finish`. Otherwise the outcome of its first sending."""
    give_up = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < give_up:
        with context.database.write() as connection:
            if submissions.claim(connection, digest, context.clock()):
                return None
            if (outcome := submissions.outcome_of(connection, digest)) is not None:
                return outcome
        time.sleep(_POLL_SECONDS)
    raise UsageError(gettext("This form was sent before, and is still being acted on. See Activity in a minute."))


def finish(context: Context, digest: str, outcome: object) -> None:
    with context.database.write() as connection:
        submissions.finish(connection, digest, outcome)


def outcome_of(context: Context, digest: str) -> Any:
    with context.database.read() as connection:
        return submissions.outcome_of(connection, digest)
