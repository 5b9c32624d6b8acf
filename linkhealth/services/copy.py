"""Copies the database to another, as from SQLite to PostgreSQL."""

from linkhealth.errors import UsageError
from linkhealth.progress import Progress
from linkhealth.services.context import Context
from linkhealth.settings.root import engine_url
from linkhealth.store.copying import copy_all
from linkhealth.store.database import Database


def copy_database(context: Context, database_url: str, progress: Progress) -> int:
    """Returns the number of rows copied."""
    try:
        url = engine_url(database_url)
    except ValueError as error:
        raise UsageError(f"DATABASE_URL {error}.") from None
    with Database(url) as destination:
        return copy_all(context.database, destination, progress)
