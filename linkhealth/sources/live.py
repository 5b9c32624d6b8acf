"""Harvests a source that is a URL, with the limits and the masking that hold for every kind of catalogue."""

from collections.abc import Iterator
from dataclasses import replace

from linkhealth.domain.cached_file import Cache
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.errors import InputError
from linkhealth.net.observer import Observer
from linkhealth.records.raw import RawRecord
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources.client import Client
from linkhealth.sources.events import HarvestError, HarvestEvent, HarvestWarning, SkippedFile
from linkhealth.sources.recognise import harvest_location

_MAX_ERRORS = 100
_LONGEST_PROBLEM = 500


def harvest_url(
    source: Source, settings: Settings, cache: Cache | None, observer: Observer | None
) -> Iterator[HarvestEvent]:
    records = errors = 0
    with Client(source, settings, cache, observer) as client:
        try:
            for event in harvest_location(client):
                if isinstance(event, HarvestError):
                    if (errors := errors + 1) > _MAX_ERRORS:
                        continue
                    event = HarvestError(_printable(client, event.problem))
                elif isinstance(event, HarvestWarning):
                    event = HarvestWarning(_printable(client, event.problem))
                elif isinstance(event, SkippedFile):
                    # A path must stay equal to its records' `file`, by which the withdrawal guard finds them.
                    is_url = is_web_or_ftp(event.file)
                    file = _printable(client, event.file) if is_url else client.credentials.hidden_in_path(event.file)
                    event = replace(event, file=file, cause=_printable(client, event.cause))
                elif isinstance(event, RawRecord):
                    if (records := records + 1) > source.max_records:
                        raise InputError(f"it has over {source.max_records:,} records; filter it, or raise max_records")
                    client.credentials.take_from_record(event)
                yield event
        except InputError as error:
            problem = _printable(client, str(error))
        else:  # a catalogue that has lost its index looks just like an empty one
            problem = "" if records or errors else "it gave no records, which is more often a fault than the truth"
    if problem:
        raise InputError(problem)  # out here, so that it is not chained to an error that may hold a secret


def _printable(client: Client, problem: str) -> str:
    """The problem as one short line with no secrets, since much of it may be a server's own words."""
    line = " ".join(client.credentials.hidden_in(problem).split())
    return "".join(filter(str.isprintable, line[:_LONGEST_PROBLEM]))
