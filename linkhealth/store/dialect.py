"""All that differs between SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Double,
    Engine,
    Integer,
    LargeBinary,
    Table,
    Text,
    TypeDecorator,
    create_engine,
    event,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects import sqlite

_WRITERS_LOCK = 0x6C696E6B  # any number that all our processes agree on
_WAIT_FOR_WRITER_SECONDS = 60

Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER is SQLite's row id


class UtcDateTime(TypeDecorator[datetime]):
    """An instant, which comes back in UTC. SQLite would drop its offset."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def is_sqlite(connection: Connection | Engine) -> bool:
    return connection.dialect.name == "sqlite"


def engine_for(url: str) -> Engine:
    if url.startswith("sqlite"):
        # With no isolation level the driver starts no transactions of its own: `begin_writing` does.
        options: dict[str, object] = {"timeout": _WAIT_FOR_WRITER_SECONDS, "isolation_level": None}
        engine = create_engine(url, connect_args=options, hide_parameters=True, max_overflow=40)
        event.listen(engine, "connect", _tune_sqlite)
        return engine
    options = {"connect_timeout": 10, "tcp_user_timeout": 10_000, "client_encoding": "utf8"}
    return create_engine(url, connect_args=options, hide_parameters=True, pool_pre_ping=True)


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for setting in ("foreign_keys = ON", "synchronous = NORMAL", "cache_size = -32000"):
        connection.execute(f"PRAGMA {setting}")


def takes_any_text(connection: Connection) -> bool:
    return is_sqlite(connection) or connection.exec_driver_sql("SHOW server_encoding").scalar() in ("UTF8", "SQL_ASCII")


def let_readers_pass_writers(connection: Connection) -> None:
    if is_sqlite(connection):
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def begin_writing(connection: Connection, for_long: bool) -> None:
    """Wait to be the only writer. So a transaction may read and then write, and none can deadlock."""
    if is_sqlite(connection):
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:  # The timeout frees the lock of a machine that has vanished.
        connection.exec_driver_sql(
            f"SELECT set_config('idle_in_transaction_session_timeout', '{0 if for_long else 15}s', true),"
            f" pg_advisory_xact_lock({_WRITERS_LOCK})"
        )


def may_pass(error: BaseException | None) -> bool:
    """Whether a driver's error is one that waiting can mend, unlike a full disk."""
    if isinstance(error, sqlite3.Error):
        return "locked" in str(error)
    state = getattr(error, "sqlstate", None)  # none: no server answered
    return state is None or state.startswith(("08", "25P03", "53300", "57P"))


def database_time(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the one clock that all workers share."""
    if is_sqlite(connection):
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    return literal_column("extract(epoch from clock_timestamp())::float8", Double)


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if is_sqlite(connection):
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert rows that all have the same columns in the same order, by each database's fastest way."""
    if not rows:
        return
    columns = ", ".join(f'"{name}"' for name in rows[0])
    # The drivers take these types as they are, in a fraction of the time.
    plain = (Integer, Double, Text, Boolean, LargeBinary, *(() if is_sqlite(connection) else (UtcDateTime,)))
    if not all(isinstance(table.c[name].type, plain) for name in rows[0]):
        connection.execute(table.insert(), rows)
    elif is_sqlite(connection):
        insert = f"INSERT INTO {table.name} ({columns}) VALUES ({', '.join('?' * len(rows[0]))})"
        connection.exec_driver_sql(insert, [tuple(row.values()) for row in rows])
    else:
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(tuple(row.values()))


def continue_numbering(connection: Connection, table: Table) -> None:
    """After rows have been inserted with ids of their own. SQLite looks at the table each time."""
    if not is_sqlite(connection) and (column := table.autoincrement_column) is not None:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), func.max(column))))
