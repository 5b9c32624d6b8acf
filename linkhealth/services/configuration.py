"""Lets a running server take up a changed configuration."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from linkhealth.errors import UsageError
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.store.policy import apply_policy


class ConfigurationFile:
    def __init__(self, path: Path, load: Callable[[], Settings]) -> None:
        self._path, self._load = path, load
        self._read = self._contents()

    def changed_settings(self) -> Settings | None:
        """The settings, if the file has changed since the last call. Raises UsageError if they are wrong."""
        last, self._read = self._read, self._contents()
        if self._read == last:
            return None
        if not self._read:  # as for a moment while it is saved; the defaults would be no safe guess
            raise UsageError(f"{self._path} is empty, or cannot be read.")
        return self._load()

    def _contents(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except OSError:
            return None


def reconfigured(context: Context, settings: Settings) -> Context:
    """The same database and clock with new settings, which are applied to the stored links."""
    old, new = ((s.database_url, s.server.host, s.server.port) for s in (context.settings, settings))
    if old != new:
        raise UsageError("A new database_url, host or port takes a restart of `linkhealth serve`.")
    apply_policy(context.database, settings)
    return replace(context, settings=settings)
