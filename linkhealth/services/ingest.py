"""Ingestion: harvest each source, type its records, and store them."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path

from linkhealth.domain.urls import host_of, is_web_or_ftp, mask
from linkhealth.errors import InputError, UsageError
from linkhealth.gc_tuning import relaxed_gc
from linkhealth.progress import Progress, no_progress
from linkhealth.records.classify import RULES_VERSION, record_key, storable, typed_record
from linkhealth.records.parsing import EmptyError
from linkhealth.records.raw import RawRecord
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources import harvest
from linkhealth.sources.events import Document, HarvestError, HarvestWarning, RecordTotal
from linkhealth.store.catalogue import CatalogueWriter, IngestCounts, PendingRecord
from linkhealth.store.database import Database
from linkhealth.store.policy import apply_policy
from linkhealth.store.retention import after_run
from linkhealth.store.runs import RunKind, recorded_run
from linkhealth.store.sources import adopt_sources, name_for_location, source_id, unread_sources
from linkhealth.store.stats import Quality, quality

GUARDED_FROM_RECORDS = 20  # a source this large does not lose half of its records without --force


@dataclass
class HarvestResult:
    source: str
    counts: IngestCounts
    problems: list[str] = field(default_factory=list)  # empty if the harvest was complete

    def __str__(self) -> str:
        counts = self.counts
        changes = f"{counts.added:,} new, {counts.changed:,} changed, {counts.withdrawn:,} withdrawn"
        return f"{self.source}: {counts.records:,} record{'s' * (counts.records != 1)} ({changes})."


def ingest(
    context: Context,
    locations: Sequence[str] = (),
    *,
    force: bool = False,
    progress: Progress = no_progress,
) -> list[HarvestResult]:
    """Read the given locations, or else every configured source. One that fails does not stop the others."""
    database, settings, clock = context.database, context.settings, context.clock
    if not locations and not settings.sources:
        raise UsageError("There is nothing to read. Give a file, folder or URL, or list [[sources]] in the settings.")
    if adopt_sources(database, settings):
        apply_policy(database, settings)
    harvests = []
    with recorded_run(database, RunKind.INGEST, clock) as run, relaxed_gc():
        for source in (_source_at(database, settings, at) for at in locations) if locations else settings.sources:
            harvests.append(_ingest_source(context, source, force, progress))
        run.summary = {"sources": len(harvests), "records": sum(done.counts.records for done in harvests)}
        run.problem = "; ".join(f"{done.source}: {done.problems[0]}" for done in harvests if done.problems) or None
        after_run(database, settings, clock())
    return harvests


def put_records(context: Context, source_name: str, records: Iterable[RawRecord]) -> IngestCounts:
    """Add or replace these records alone. The source's others stay as they are."""
    source = context.settings.source(source_name) or Source.model_construct(name=source_name, location="")
    writer = CatalogueWriter(context.database, context.settings, source)
    for raw in records:
        writer.add(_pending_record(raw, source))
    writer.flush()
    writer.withdraw([], context.clock())
    return writer.counts


def withdraw_source(context: Context, name: str) -> int:
    """Withdraw all of a source's records, and return how many they were."""
    database, settings = context.database, context.settings
    if settings.source(name):
        raise UsageError(f"{name} is still in the configuration, so the next ingest would bring it back.")
    source_id(database, name)  # refuses one that is not known
    writer, now = CatalogueWriter(database, settings, Source.model_construct(name=name, location="")), context.clock()
    writer.withdraw(writer.missing_records(), now)
    writer.close(now, None)
    after_run(database, settings, now)
    return writer.counts.withdrawn


def unconfigured_source_warnings(context: Context) -> list[str]:
    """A source that is no longer read never gets its links corrected, so they would be reported for ever."""
    return [
        f"{name} is not in the configuration, so it was not read, but its links are still checked. "
        f"To end that: linkhealth withdraw {shlex.quote(name)}"
        for name in unread_sources(context.database, context.settings)
    ]


def poorly_typed(context: Context, harvests: Sequence[HarvestResult], percent: float) -> list[Quality]:
    """The harvested sources in which less than this share of the links have a declared type."""
    with context.database.read() as connection:
        sources = quality(connection, {done.source for done in harvests})
    return [source for source in sources if source.percent_typed < percent]


def _source_at(database: Database, settings: Settings, location: str) -> Source:
    if (named := settings.source(location)) and not Path(location).exists():
        return named
    location = Source(name="given", location=location).location
    if configured := next((source for source in settings.sources if source.location == location), None):
        return configured
    if not is_web_or_ftp(location) and not Path(location).exists():
        raise UsageError(f"{location} is not a file, a folder, a URL or the name of a source.")
    suggestion = (host_of(location) if is_web_or_ftp(location) else Path(location).name)[:100] or "catalogue"
    name = name_for_location(database, location, suggestion, {source.name for source in settings.sources})
    return Source(name=name, location=location)


def _ingest_source(context: Context, source: Source, force: bool, progress: Progress) -> HarvestResult:
    writer = CatalogueWriter(context.database, context.settings, source)
    problems: list[str] = []
    warnings: list[str] = []
    total, stated = None, 0

    def show_progress() -> None:
        progress(f"Reading {source.name}", writer.counts.records, total)

    try:
        for event in harvest(source, context.settings):
            match event:
                case RecordTotal():
                    total = event.records
                case HarvestError():
                    problems.append(event.problem)
                case HarvestWarning():
                    warnings.append(event.problem)
                case Document():
                    try:
                        stated = max(stated, _store_document(writer, event, source, show_progress))
                    except EmptyError as error:
                        warnings.append(f"{event.name}: {error}")
                    except InputError as error:
                        problems.append(f"{event.name}: {error}")
                case RawRecord():
                    writer.add(_pending_record(event, source))
            show_progress()
    except InputError as error:
        problems.append(str(error))

    now = context.clock()
    if not problems:
        absent = writer.missing_records()
        if stated > writer.counts.records:  # compared with the whole source, which may be a folder of pages
            warnings.append(f"it holds an answer that says that {stated:,} records matched")
        if not force and (reason := _reason_to_hold(len(absent), writer.counts, warnings)):
            problems.append(reason)
        else:
            writer.withdraw(absent, now)
    problems = [mask(storable(problem)) for problem in problems]
    writer.close(now, problems[0] if problems else None)
    return HarvestResult(source.name, writer.counts, problems)


def _reason_to_hold(absent: int, counts: IngestCounts, warnings: Sequence[str]) -> str | None:
    """Why a harvest with no problem may still be missing records."""
    before = absent + counts.records - counts.added
    advice = "if that is right, ingest with --force"
    if absent and (warnings or not counts.records or (before >= GUARDED_FROM_RECORDS and absent > before / 2)):
        return f"{absent} of its {before} records are gone{f' ({warnings[0]})' if warnings else ''}; {advice}"
    return None if counts.records else warnings[0] if warnings else "no records were found"


def _store_document(
    writer: CatalogueWriter, document: Document, source: Source, show_progress: Callable[[], None]
) -> int:
    """Store a document's records. If it is the saved answer to a search, return how many records that matched."""
    digest = document.digest and _digest(document.digest, source)
    if digest and writer.recognises(digest):
        return 0
    records = document.read()
    if (first := next(records, None)) is None:
        return 0
    alone = False
    try:
        alone = (second := next(records, None)) is None
    finally:  # Only a record that is all of a sound document can be known by the document.
        writer.add(_pending_record(first, source, digest if alone and first.search_total <= 1 else None))
    for count, raw in enumerate(chain([second], records) if second else ()):
        writer.add(_pending_record(raw, source))
        if count % 1000 == 0:
            show_progress()
    return first.search_total


def _pending_record(raw: RawRecord, source: Source, digest: bytes | None = None) -> PendingRecord:
    digest = digest or _digest(repr(raw).encode(), source)
    return PendingRecord(record_key(raw), digest, len(raw.links), partial(typed_record, raw, source.strip_params))


def _digest(content: bytes, source: Source) -> bytes:
    """A hash of the content, and of the rules and settings that bear on the typed record."""
    return blake2b(f"{RULES_VERSION} {source.strip_params}".encode() + content, digest_size=16).digest()
