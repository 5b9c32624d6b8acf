"""What the public is told of a record or a URL."""

from collections.abc import Sequence
from functools import partial

from linkhealth.domain.badges import Badge
from linkhealth.domain.urls import without_parameters
from linkhealth.services.context import Context
from linkhealth.store.badges import badge_of


def badges(context: Context, urls: Sequence[str], record: str | None, source: str | None) -> list[Badge]:
    """The badge of each URL, within the record if one is given. An empty URL stands for the whole record."""
    settings, now = context.settings, context.clock()
    # A page has a URL as its record gives it, but it was stored without its source's `strip_params`.
    in_use = {each.strip_params for each in settings.sources if each.strip_params}
    with context.database.read() as connection:
        found = []
        for url in urls:
            stripped = {patterns: without_parameters(url, patterns) for patterns in in_use}
            badge = partial(badge_of, connection, settings, now, record=record, source=source, stripped=stripped)
            found.append(badge(url=url) if url or record else Badge())
        return found
