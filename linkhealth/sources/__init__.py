"""Fetches a source's records from wherever they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from linkhealth.domain.cached_file import Cache
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.sources.events import HarvestEvent
from linkhealth.sources.files import harvest_files
from linkhealth.sources.ignore import FileFilter

if TYPE_CHECKING:
    from linkhealth.net.observer import Observer
    from linkhealth.settings import Settings
    from linkhealth.settings.sources import Source


def harvest(
    source: "Source", settings: "Settings", cache: Cache | None = None, observer: "Observer | None" = None
) -> Iterator[HarvestEvent]:
    """Read a source. The harvest is complete only if it yields no HarvestError and raises no InputError."""
    if is_web_or_ftp(source.location):
        from linkhealth.sources.live import harvest_url  # files need no network stack

        return harvest_url(source, settings, cache, observer)
    return harvest_files(Path(source.location), FileFilter(source.include, source.ignore))
