"""Applies the migrations in `sql/`. Alembic is slow to import, so a current database never loads it."""

from importlib.resources import files

from sqlalchemy import Connection, inspect

from linkhealth.errors import UsageError
from linkhealth.store.dialect import lock

_SQL = "linkhealth.sql"


def revisions() -> list[str]:
    """A migration's file name starts with its revision."""
    names = (entry.name for entry in (files(_SQL) / "versions").iterdir())
    return sorted(name[:4] for name in names if name[:4].isdigit())


def is_up_to_date(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    known = revisions()
    if found is not None and found not in known:
        raise UsageError(
            f"The database has format {found}, from a newer release, and was left untouched. Upgrade linkhealth."
        )
    return found == known[-1]


def upgrade(connection: Connection) -> None:
    """Migrate in the caller's transaction, whole or not at all. The read model and the views are made anew."""
    from alembic import command
    from alembic.config import Config

    from linkhealth.store import downtimes, read_model, shares

    lock(connection, "migrations")
    if is_up_to_date(connection):  # another process got here first
        return
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files(_SQL)).replace("%", "%%"))
    command.upgrade(config, "head")
    read_model.rebuild(connection)
    shares.backfill_shares(connection)
    downtimes.backfill_downtimes(connection)
    for statement in (files(_SQL) / "views.sql").read_text(encoding="utf-8").split(";\n"):
        if statement.strip():
            connection.exec_driver_sql(statement)
