"""Whatever a test has done, the read model must be what working it out afresh gives."""

from contextlib import suppress

from sqlalchemy import select

from linkhealth.errors import LinkhealthError
from linkhealth.store import counts
from linkhealth.store.database import Database
from linkhealth.store.dialect import begin_writing
from linkhealth.store.read_model import rebuild
from linkhealth.store.schema import links

TOTALS = [table for name, table in vars(counts).items() if name.endswith("_counts")]


def check_read_model(portal):
    url = portal.values["database_url"]
    if url.startswith("sqlite") and not (portal.folder / "linkhealth.db").exists():
        return
    # Some tests leave a configuration or a database that is meant to be refused.
    with suppress(LinkhealthError), Database(portal.settings.database_url) as database, database.read() as connection:
        begin_writing(connection, for_long=True)  # never committed
        kept = _contents(connection)
        rebuild(connection)
        assert kept == _contents(connection)


def _contents(connection):
    counts.drop_empty_groups(connection)
    return [connection.execute(select(table).order_by(*table.primary_key)).all() for table in (links, *TOTALS)]
