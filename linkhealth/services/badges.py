"""What the public is told of a record or a URL."""

from collections.abc import Sequence

from linkhealth.domain.badges import Badge
from linkhealth.services.context import Context
from linkhealth.store.badges import BadgeFinder


def badges(context: Context, urls: Sequence[str], record: str | None, source: str | None) -> list[Badge]:
    """The badge of each URL, within the record if one is given. An empty URL stands for the whole record."""
    with context.database.read() as connection:
        finder = BadgeFinder(connection, context.settings, context.clock(), record, source)
        return [finder.badge(url) if url or record else Badge() for url in urls]
