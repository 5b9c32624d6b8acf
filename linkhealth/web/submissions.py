"""A form that is sent twice is acted on once, and one that could not be acted on is not lost."""

from collections.abc import AsyncIterator
from hashlib import sha256

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from linkhealth.services import submissions
from linkhealth.web.auth import CurrentCurator


class AlreadySent(Exception):
    """Its arguments are the path and the notice that answered the form the first time."""


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


async def act_once(request: Request, curator: CurrentCurator) -> AsyncIterator[None]:
    """A router's dependency. Each page has a form key of its own, so equal forms are one form, sent again."""
    if request.method != "POST" or not curator.form_key or not (fields := getattr(request.state, "fields", None)):
        yield
        return
    context, digest = request.app.state.context, _digest(request.url.path, request.url.query, fields)
    if outcome := await run_in_threadpool(submissions.begin, context, digest):
        raise AlreadySent(*outcome)
    try:
        yield
    finally:  # `redirect` notes the outcome; a form that failed has none
        await run_in_threadpool(submissions.finish, context, digest, getattr(request.state, "outcome", None))


def keep_form(request: Request, fields: list[tuple[str, str]]) -> str:
    """Keep a form whose sender must sign in first. Returns its id."""
    context, digest = request.app.state.context, _digest("kept", request.url.path, fields)
    if submissions.begin(context, digest) is None:
        submissions.finish(context, digest, {"action": request.url.path, "fields": fields})
    return digest
