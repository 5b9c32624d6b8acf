"""Writes corrections into a source: one module for files, and one for each kind of catalogue that can be written to."""

from collections.abc import Iterator
from contextlib import contextmanager

from linkhealth.domain.changes import manual
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.errors import InputError
from linkhealth.net.observer import Observer
from linkhealth.records.options import ReadingOptions, reading_with
from linkhealth.records.raw import RawRecord
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources.kinds import KINDS, CatalogueKind
from linkhealth.sources.recognise import harvest_location
from linkhealth.sources.writers.base import NotWrittenError, Writer
from linkhealth.sources.writers.ckan import ckan_writer
from linkhealth.sources.writers.csw import csw_writer
from linkhealth.sources.writers.files import Drafts, FileWriter
from linkhealth.sources.writers.geonetwork import geonetwork_writer
from linkhealth.sources.writers.ogcapi import ogcapi_writer
from linkhealth.sources.writers.remote import WritingClient

CKAN = CatalogueKind(writer=ckan_writer)
GEONETWORK = CatalogueKind(writer=geonetwork_writer, priority=1)  # before CSW, by which it is harvested
CSW = CatalogueKind(writer=csw_writer)
OGC_API = CatalogueKind(writer=ogcapi_writer)


@contextmanager
def writer_for(
    source: Source, settings: Settings, observer: Observer, drafts: Drafts | None = None
) -> Iterator[Writer]:
    """The source's writer, which reads its records by the same settings as a harvest does."""
    with reading_with(ReadingOptions.of(source, settings)):
        if is_web_or_ftp(source.location):
            with WritingClient(source, settings, observer=observer) as client:
                yield _recognised_writer(client)
        else:
            yield FileWriter(source, Drafts() if drafts is None else drafts)


def _recognised_writer(client: WritingClient) -> Writer:
    """A catalogue is recognised as in a harvest, which stops at the first record. Raises as a Writer does."""
    try:
        has_records = any(isinstance(event, RawRecord) for event in harvest_location(client))
    except InputError as error:
        raise InputError(client.credentials.hidden_in(str(error))) from None
    if not has_records:
        raise InputError("it gives no records")
    page = client.last_fetched
    if not (writer := page and next(filter(None, (kind.writer(client, page) for kind in KINDS)), None)):
        raise NotWrittenError(manual("edit_no_writer"))
    return writer
