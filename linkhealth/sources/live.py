"""A source that is a URL. What holds for every kind of catalogue is done here."""

from collections.abc import Iterator

from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources.client import Client
from linkhealth.sources.events import HarvestError, HarvestEvent, HarvestWarning
from linkhealth.sources.recognise import harvest_address

_MOST_GAPS = 100
_LONGEST_PROBLEM = 500


def harvest_url(source: Source, settings: Settings) -> Iterator[HarvestEvent]:
    records = gaps = 0
    with Client(source, settings) as client:
        try:
            for find in harvest_address(client):
                if isinstance(find, HarvestError):
                    if (gaps := gaps + 1) > _MOST_GAPS:
                        continue
                    find = HarvestError(_shown(client, find.problem))
                elif isinstance(find, HarvestWarning):
                    find = HarvestWarning(_shown(client, find.problem))
                elif isinstance(find, RawRecord):
                    if (records := records + 1) > source.max_records:
                        raise InputError(f"it has over {source.max_records:,} records; filter it, or raise max_records")
                    client.credentials.take_from_record(find)
                yield find
        except InputError as error:
            problem = _shown(client, str(error))
        else:  # a catalogue that has lost its index looks just like an empty one
            problem = "" if records or gaps else "it gave no records, which is more often a fault than the truth"
    if problem:
        raise InputError(problem)  # out here, so that it is not chained to an error that may hold a secret


def _shown(client: Client, problem: str) -> str:
    """Much of it may be a server's own words."""
    line = " ".join(client.credentials.hidden_in(problem).split())
    return "".join(filter(str.isprintable, line[:_LONGEST_PROBLEM]))
