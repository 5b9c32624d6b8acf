"""Copies everything from one database to another, of either kind."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import Table, select

from linkhealth import store
from linkhealth.errors import UsageError
from linkhealth.progress import Progress
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.dialect import begin_snapshot, insert_many, sync_sequence
from linkhealth.store.schema import metadata, sources


def all_tables() -> list[Table]:
    """Every table that a module of the store declares, each after those that it refers to."""
    for module in iter_modules(store.__path__):
        import_module(f"{store.__name__}.{module.name}")
    return metadata.sorted_tables


def copy_all(source: Database, destination: Database, progress: Progress) -> int:
    """Copy one moment of the source, whole or not at all. Returns the number of rows."""
    if not _has_sources(source):
        raise UsageError(f"There is nothing to copy in {source.name}. Is this the right folder or configuration?")
    if _has_sources(destination):
        raise UsageError("The other database has records already, and was left as it is. Give an empty one.")
    if source.engine.url == destination.engine.url:
        raise UsageError("That is the database in the configuration. Give another one.")
    copied = 0
    with source.read() as reading, destination.write(for_long=True) as writing:
        begin_snapshot(reading)
        for table in reversed(all_tables()):  # migrations, and commands that were tried there, leave a few rows
            writing.execute(table.delete())
        for table in all_tables():
            for rows in reading.execute(select(table).execution_options(yield_per=CHUNK)).mappings().partitions():
                insert_many(writing, table, [dict(row) for row in rows])
                copied += len(rows)
                progress(f"Copying {table.name}", copied, None)
            sync_sequence(writing, table)
    return copied


def _has_sources(database: Database) -> bool:
    with database.read() as connection:
        return bool(connection.scalar(select(sources.c.id).limit(1)))
