"""Opens the database, and hands out short transactions."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, Row
from sqlalchemy.exc import ArgumentError, DBAPIError

from linkhealth.errors import StoreError, StoreUnavailable, UsageError
from linkhealth.store import dialect
from linkhealth.store.migrations import is_up_to_date, upgrade

CHUNK = 2000  # rows in one transaction, or values in one IN
_LACKS_PRIVILEGES = ("42501", "3F000")  # PostgreSQL's insufficient_privilege, and no schema that the role may use

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]


def chunked(items: Sequence[T], size: int = CHUNK) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Database:
    """The database is migrated as it is opened. Threads may share this object."""

    def __init__(self, url: str, *, as_found: bool = False) -> None:
        """With `as_found`, a database that would have to be created or migrated is a StoreError."""
        try:
            self.engine = dialect.engine_for(url)
        except (ArgumentError, ValueError):
            raise UsageError("database_url is not a valid database address.") from None
        self._writing_since = time.monotonic()
        if dialect.is_sqlite(self.engine) and self.engine.url.database not in (None, ":memory:"):
            if as_found and not Path(self.name).exists():
                raise StoreError(f"{self.name} does not exist.")
            # The file will hold secrets. SQLite gives its -wal and -shm files the same mode, and reports any error.
            with suppress(OSError):
                Path(self.name).resolve().touch(0o600, exist_ok=False)
        try:
            with self.read() as connection:
                if not dialect.supports_unicode(connection):
                    raise UsageError("The database cannot hold every language. Create it with ENCODING 'UTF8'.")
                current = is_up_to_date(connection)
                if as_found and not current:
                    raise StoreError(f"{self.name} is not up to date.")
                dialect.enable_concurrent_reads(connection)
            if not current:
                with self.write(for_long=True) as connection:
                    upgrade(connection)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @property
    def name(self) -> str:
        """The database's name for messages, with no password."""
        return str(self.engine.url.database) if dialect.is_sqlite(self.engine) else "PostgreSQL"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        driver = self.engine.dialect.loaded_dbapi
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DBAPIError, driver.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if isinstance(cause, driver.IntegrityError | driver.DataError):  # our bug, not the database's trouble
                raise
            said = str(cause).strip().partition("\n")[0].rstrip(".")
            if getattr(cause, "sqlstate", None) in _LACKS_PRIVILEGES:
                said += f". {self._ownership_advice()}"
            kind = StoreUnavailable if dialect.is_transient(cause) else StoreError
            raise kind(f"The database ({self.name}) cannot be used: {said}.") from error

    @contextmanager
    def write(self, *, for_long: bool = False) -> Iterator[Connection]:
        """One transaction. Keep it short, and away from the network.

        `for_long` lifts the limit on its pauses, for a migration or a copy.
        """
        with self.read() as connection:
            dialect.begin_writing(connection, for_long)
            yield connection
            connection.commit()

    def _ownership_advice(self) -> str:
        quote, url = self.engine.dialect.identifier_preparer.quote, self.engine.url
        role = quote(url.username) if url.username else "ROLE"
        name = quote(url.database) if url.database else role
        return (
            "linkhealth creates and migrates its tables, so its role must own the database and all tables in it."
            f" Have an administrator run: ALTER DATABASE {name} OWNER TO {role};"
            " tables that another role made need a new owner too"
        )

    def yield_to_writers(self) -> None:
        """Call between back-to-back transactions. SQLite's waiting writers poll, and would never find a gap."""
        if dialect.is_sqlite(self.engine) and time.monotonic() - self._writing_since > 2:
            time.sleep(0.11)
            self._writing_since = time.monotonic()
