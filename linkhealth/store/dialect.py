"""All that differs between SQLite and PostgreSQL."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, date, datetime
from hashlib import blake2b
from itertools import chain
from typing import Any

from sqlalchemy import (
    BigInteger,
    BindParameter,
    Boolean,
    ColumnElement,
    Connection,
    Date,
    DateTime,
    Dialect,
    Double,
    Engine,
    FunctionElement,
    Integer,
    LargeBinary,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    create_engine,
    event,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

_WAIT_FOR_WRITER_SECONDS = 60
_MANY_ROWS = 500
_SQLITE_PARAMETERS = 10_000  # in one statement; its limit is 32,766

Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER is SQLite's row id
BytewiseText = Text().with_variant(Text(collation="C"), "postgresql")  # sorts alike in every locale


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
    # Prepared statements break behind PgBouncer, and their generic plans cannot use partial indexes.
    options = {"connect_timeout": 10, "tcp_user_timeout": 10_000, "client_encoding": "utf8", "prepare_threshold": None}
    return create_engine(url, connect_args=options, hide_parameters=True, pool_pre_ping=True)


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Each pooled connection has a cache of its own, and each thread's allocator keeps the room that a cache once took.
    # A checkpoint waits for the disk, and by default each batch of an ingest would bring one.
    for setting in ("foreign_keys = ON", "synchronous = NORMAL", "cache_size = -8000", "wal_autocheckpoint = 10000"):
        connection.execute(f"PRAGMA {setting}")


def supports_unicode(connection: Connection) -> bool:
    return is_sqlite(connection) or connection.exec_driver_sql("SHOW server_encoding").scalar() in ("UTF8", "SQL_ASCII")


def enable_concurrent_reads(connection: Connection) -> None:
    if is_sqlite(connection):
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def begin_writing(connection: Connection, for_long: bool) -> None:
    """SQLite has one writer at a time. On PostgreSQL, writers lock only the rows that they change."""
    if is_sqlite(connection):
        if not for_long:  # a statement that changes many rows keeps a journal, which would go to a temporary file
            connection.exec_driver_sql("PRAGMA temp_store = MEMORY")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    elif not for_long:  # the timeout frees the locks of a machine that has vanished
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")


def begin_snapshot(connection: Connection) -> None:
    """Make every query of this read see the same moment."""
    connection.exec_driver_sql("BEGIN" if is_sqlite(connection) else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def lock(connection: Connection, name: str) -> None:
    """Until the transaction ends, exclude the writers that lock this name. Take it before any row lock."""
    if not is_sqlite(connection):
        connection.execute(select(func.pg_advisory_xact_lock(hash64(f"linkhealth {name}"))))


def lock_rows(connection: Connection, table: Table, ids: Collection[int]) -> None:
    """Lock these rows until the transaction ends, in the order of their ids."""
    if ids and not is_sqlite(connection):
        prefer_indexes(connection)
        locking = select(table.c.id).where(among(table.c.id, ids)).order_by(table.c.id)
        connection.execute(locking.with_for_update(key_share=True))


def hash64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def prefer_indexes(connection: Connection) -> None:
    """For the rest of the transaction, keep PostgreSQL from reading a whole table for a few of its rows.

    Its statistics lag behind a large ingest or crawl.
    """
    if not is_sqlite(connection):
        off = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")
        settings = {"max_parallel_workers_per_gather": "0", **dict.fromkeys(off, "off")}
        connection.exec_driver_sql("SELECT " + ", ".join(f"set_config{(*pair, True)}" for pair in settings.items()))


class _IdList(TypeDecorator[Iterable[int]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[int] | None, dialect: Dialect) -> str:
        return json.dumps(list(value or ()))


class _Elements(FunctionElement[int]):
    inherit_cache = True


@compiles(_Elements)
def _elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    array = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"json_each({array})"
    return f"(SELECT CAST(json_array_elements_text(CAST({array} AS json)) AS bigint) AS value) AS ids"


def among(column: ColumnElement[int], ids: Iterable[int] | str) -> ColumnElement[bool]:
    """`column IN ids` for any number of ids, as one parameter. A string names a parameter that is given later."""
    given: BindParameter[Any] = (
        bindparam(ids, type_=_IdList) if isinstance(ids, str) else bindparam(None, list(ids), type_=_IdList)
    )
    return column.in_(select(literal_column("value")).select_from(_Elements(given)))


class UtcDate(FunctionElement[date]):
    """The date of an instant in UTC, whatever the time zone of the connection."""

    inherit_cache = True
    type = Date()


@compiles(UtcDate)
def _utc_date(element: UtcDate, compiler: SQLCompiler, **options: Any) -> str:
    instant = compiler.process(element.clauses, **options)
    return f"substr({instant}, 1, 10)" if compiler.dialect.name == "sqlite" else f"date({instant} AT TIME ZONE 'UTC')"


class WeekAfter(FunctionElement[datetime]):
    type = UtcDateTime()
    inherit_cache = True


@compiles(WeekAfter)
def _week_after(element: WeekAfter, compiler: SQLCompiler, **options: Any) -> str:
    instant = compiler.process(element.clauses, **options)
    return (
        f"datetime({instant}, '+7 days')" if compiler.dialect.name == "sqlite" else f"({instant} + interval '7 days')"
    )


def reserve_ids(connection: Connection, table: Table, count: int) -> Sequence[int]:
    """Ids for new rows, so that a bulk insert need not read them back. Insert the rows before reserving more."""
    if is_sqlite(connection):
        first = (connection.scalar(select(func.max(table.c.id))) or 0) + 1
        return range(first, first + count)
    reserve = f"SELECT array_agg(nextval('{table.name}_id_seq')) FROM generate_series(1, {count:d})"
    return connection.exec_driver_sql(reserve).scalar() or ()


def is_transient(error: BaseException | None) -> bool:
    """Whether retrying may get past a driver's error, as it would not a full disk."""
    if isinstance(error, sqlite3.Error):
        return "locked" in str(error)
    state = getattr(error, "sqlstate", None)  # none: no server answered
    return state is None or state.startswith(("08", "25P03", "40P01", "53300", "57P"))


def database_time(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the one clock that all workers share."""
    if is_sqlite(connection):
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    return literal_column("extract(epoch from clock_timestamp())::float8", Double)


def iso_text(connection: Connection, instant: ColumnElement[datetime]) -> ColumnElement[str]:
    """The instant in ISO 8601, in UTC. Python takes ten times as long to read it and write it again."""
    if is_sqlite(connection):
        return func.replace(instant, " ", "T", type_=Text) + "+00:00"
    return func.to_char(func.timezone("UTC", instant), 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"', type_=Text)


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if is_sqlite(connection):
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def insert_or_update(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert rows that all have the same columns. Where a primary key is taken, those columns are overwritten."""
    if rows:
        insert = upsert(connection, table)
        given = {name: insert.excluded[name] for name in rows[0] if not table.c[name].primary_key}
        connection.execute(insert.on_conflict_do_update(table.primary_key, set_=given), rows)


def insert_many(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert rows that all have the same columns in the same order, by each database's fastest way."""
    if not rows:
        return
    columns = ", ".join(f'"{name}"' for name in rows[0])
    # The drivers take these types as they are, in a fraction of the time.
    plain = (Integer, Double, Text, Boolean, LargeBinary, *(() if is_sqlite(connection) else (UtcDateTime,)))
    if not all(isinstance(table.c[name].type, plain) for name in rows[0]):
        connection.execute(table.insert(), rows)
    elif is_sqlite(connection) and len(rows) < _MANY_ROWS:
        insert = f"INSERT INTO {table.name} ({columns}) VALUES ({', '.join('?' * len(rows[0]))})"
        connection.exec_driver_sql(insert, [tuple(row.values()) for row in rows])
    elif is_sqlite(connection):
        # Many rows in one statement let SQLite work without the GIL, beside the thread that reads the next records.
        marks, size = f"({', '.join('?' * len(rows[0]))})", _SQLITE_PARAMETERS // len(rows[0])
        start = 0
        while start < len(rows):
            while size > len(rows) - start:  # few distinct lengths, as the driver caches each statement
                size //= 2
            some, start = rows[start : start + size], start + size
            insert = f"INSERT INTO {table.name} ({columns}) VALUES {', '.join([marks] * len(some))}"
            connection.exec_driver_sql(insert, tuple(chain.from_iterable(row.values() for row in some)))
    else:
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(tuple(row.values()))


def insert_unless_present(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> bool:
    """Insert all the rows, or none if another writer has just stored one of their keys. Returns whether it did.

    PostgreSQL's COPY is much faster than an upsert, and such a clash is rare.
    """
    try:
        with nullcontext() if is_sqlite(connection) else connection.begin_nested():
            insert_many(connection, table, rows)
    except connection.dialect.loaded_dbapi.IntegrityError as error:
        if getattr(error, "sqlstate", None) != "23505":
            raise
        return False
    return True


def sync_sequence(connection: Connection, table: Table) -> None:
    """Move the table's sequence past rows that were inserted with ids of their own. SQLite has no sequences."""
    if not is_sqlite(connection) and (column := table.autoincrement_column) is not None:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), func.max(column))))
