from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from linkhealth.store.copying import all_tables
from linkhealth.store.schema import metadata


def test_the_migrations_build_the_schema(each_portal):
    assert all_tables()
    with each_portal.database() as database, database.read() as connection:
        # The full-text index is of a different kind in each database, and so is known to the migration alone.
        options = {"include_name": lambda name, *_: not (name or "").startswith("full_text")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(each_portal):
    with each_portal.database() as database:
        with database.write() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        each_portal.catalogue(["https://files.example/a.zip"])
        assert "newer release" in each_portal.run("ingest", exit_code=2).stderr
        with database.read() as connection:
            assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "9999"
            assert connection.scalar(text("SELECT count(*) FROM runs")) == 0
