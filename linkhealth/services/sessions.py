"""Starts, finds and ends curators' sessions, however the curators proved who they are."""

import hmac
import secrets
from datetime import timedelta
from typing import Any

from linkhealth.services.context import Context
from linkhealth.store.sessions import (
    Session,
    add_session,
    delete_session,
    delete_sessions_of,
    find_session,
    live_sessions,
)

SESSION_LIFETIME = timedelta(days=14)
_PROVIDED_LIFETIME = timedelta(hours=12)  # so that the provider is asked each day who still belongs
_MOST_LISTED = 1000


class Sessions:
    """A session's cookie is random. Its stored digest depends on `key`, so a new key ends every session."""

    def __init__(self, context: Context, key: str) -> None:
        self._database, self._clock, self._key = context.database, context.clock, key.encode()
        # It starts each digest, to tell which sessions a new key has ended. It is too short to confirm a guessed key.
        self._key_id = hmac.new(self._key, b"key id", "sha256").hexdigest()[:4]

    def start(self, name: str, claims: dict[str, Any] | None = None) -> str:
        """Returns the new session's cookie."""
        cookie, now = secrets.token_urlsafe(32), self._clock()
        lifetime = SESSION_LIFETIME if claims is None else _PROVIDED_LIFETIME
        with self._database.write() as connection:
            add_session(connection, self._digest(cookie), name, now, now + lifetime, claims)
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

    def live(self) -> list[Session]:
        with self._database.read() as connection:
            return live_sessions(connection, self._key_id, self._clock(), _MOST_LISTED)

    def end_all_of(self, name: str) -> int:
        """End a person's sessions, in every browser. Returns how many there were."""
        count = sum(session.name == name for session in self.live())
        with self._database.write() as connection:
            delete_sessions_of(connection, name)
        return count

    def _digest(self, cookie: str) -> str:
        return self._key_id + hmac.new(self._key, cookie.encode(), "sha256").hexdigest()
