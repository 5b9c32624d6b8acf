"""Starts, finds and ends curators' sessions, however the curators proved who they are."""

import hmac
import secrets
from datetime import timedelta

from linkhealth.services.context import Context
from linkhealth.store.sessions import Session, add_session, delete_session, find_session

SESSION_LIFETIME = timedelta(days=14)


class Sessions:
    """A session's cookie is random. Its stored digest depends on `key`, so a new key ends every session."""

    def __init__(self, context: Context, key: str) -> None:
        self._database, self._clock, self._key = context.database, context.clock, key.encode()

    def start(self, name: str) -> str:
        """Returns the new session's cookie."""
        cookie, now = secrets.token_urlsafe(32), self._clock()
        with self._database.write() as connection:
            add_session(connection, self._digest(cookie), name, now, now + SESSION_LIFETIME)
        return cookie

    def find(self, cookie: str | None) -> Session | None:
        if not cookie:
            return None
        with self._database.read() as connection:
            return find_session(connection, self._digest(cookie), self._clock())

    def end(self, cookie: str | None) -> None:
        if cookie:
            with self._database.write() as connection:
                delete_session(connection, self._digest(cookie))

    def _digest(self, cookie: str) -> str:
        return hmac.new(self._key, cookie.encode(), "sha256").hexdigest()
