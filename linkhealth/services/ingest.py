"""Ingestion: harvest each source, type its records, and store them."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import filterfalse
from pathlib import Path

from linkhealth.domain.masking import mask
from linkhealth.domain.text import counted, printable
from linkhealth.domain.urls import host_of, is_web_or_ftp
from linkhealth.errors import InputError, UsageError
from linkhealth.progress import Progress, no_progress
from linkhealth.records.classify import RULES_VERSION, record_key, role_rules, storable, typed_record
from linkhealth.records.options import ReadingOptions, reading_with
from linkhealth.records.raw import RawRecord
from linkhealth.services.context import Context
from linkhealth.services.withdrawal_guard import Doubts, cut_urls, reasons_to_hold
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources import harvest
from linkhealth.sources.documents import read_in_parallel
from linkhealth.sources.events import (
    Document,
    HarvestError,
    HarvestEvent,
    HarvestWarning,
    RecordTotal,
    SkippedFile,
)
from linkhealth.store.catalogue import CatalogueWriter
from linkhealth.store.database import Database
from linkhealth.store.file_cache import StoredCache
from linkhealth.store.overtaken import end_overtaken
from linkhealth.store.policy import apply_policy
from linkhealth.store.record_changes import IngestCounts, PendingRecord
from linkhealth.store.retention import after_run
from linkhealth.store.runs import RunKind, recorded_run
from linkhealth.store.sources import adopt_sources, name_for_location, source_id, unread_sources
from linkhealth.store.stats import Quality, quality
from linkhealth.tuning import quick_thread_switches, relaxed_gc


@dataclass
class HarvestResult:
    source: str
    counts: IngestCounts
    problems: list[str] = field(default_factory=list)  # empty if the harvest was complete
    links_withdrawn: int = 0
    skipped: list[str] = field(default_factory=list)  # files that look like tables of links, and why each was not read
    links_corrected: int = 0

    def __str__(self) -> str:
        counts = self.counts
        changes = f"{counts.added:,} new, {counts.changed:,} changed, {counts.withdrawn:,} withdrawn"
        links = f" {counted(self.links_withdrawn, 'link')} withdrawn." if self.links_withdrawn else ""
        links += f" {counted(self.links_corrected, 'link')} corrected." if self.links_corrected else ""
        return f"{self.source}: {counted(counts.records, 'record')} ({changes}).{links}"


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
    given = [_given(settings, location) for location in locations]  # a mistake is refused before anything is read
    if adopt_sources(database, settings):
        apply_policy(database, settings)
    harvests = []
    with recorded_run(database, RunKind.INGEST, clock) as run, relaxed_gc(), quick_thread_switches():
        for source in (_named(database, settings, source) for source in given) if given else settings.sources:
            with CatalogueWriter(database, settings, source) as writer:
                harvests.append(_Harvest(context, source, writer, progress).run(force))
        run.summary = {"sources": len(harvests), "records": sum(done.counts.records for done in harvests)}
        run.problem = "; ".join(f"{done.source}: {done.problems[0]}" for done in harvests if done.problems) or None
        after_run(database, settings, clock())
    return harvests


def put_records(context: Context, source_name: str, records: Iterable[RawRecord]) -> IngestCounts:
    """Add or replace these records alone. The source's others stay as they are."""
    source = context.settings.source(source_name) or Source.model_construct(name=source_name, location="")
    with CatalogueWriter(context.database, context.settings, source) as writer:
        rules = _Rules(source, context.settings)
        for raw in records:
            writer.add(rules.pending(raw))
        writer.withdraw([], context.clock())
    return writer.counts


def withdraw_source(context: Context, name: str) -> int:
    """Withdraw all of a source's records, and return how many they were."""
    database, settings = context.database, context.settings
    if settings.source(name):
        raise UsageError(f"{name} is still in the configuration, so the next ingest would bring it back.")
    source_id(database, name)  # refuses one that is not known
    writer, now = CatalogueWriter(database, settings, Source.model_construct(name=name, location="")), context.clock()
    writer.withdraw(writer.losses().record_ids, now)
    writer.close(now, None)
    StoredCache(database, writer.source_id).keep_only(())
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


def _given(settings: Settings, location: str) -> Source | str:
    """The configured source that a location stands for, or else the location in full."""
    if (named := settings.source(location)) and not Path(location).exists():
        return named
    try:
        location = Source(name="given", location=location).location
    except ValueError:
        raise UsageError("A location should be a file, a folder, an http(s) URL or the name of a source.") from None
    if configured := next((source for source in settings.sources if source.location == location), None):
        return configured
    if not is_web_or_ftp(location) and not Path(location).exists():
        raise UsageError(f"{location} is not a file, a folder, a URL or the name of a source.")
    return location


def _named(database: Database, settings: Settings, location: Source | str) -> Source:
    if isinstance(location, Source):
        return location
    suggestion = (host_of(location) if is_web_or_ftp(location) else Path(location).name)[:100] or "catalogue"
    name = name_for_location(database, location, suggestion, {source.name for source in settings.sources})
    return Source(name=name, location=location)


class _Harvest:
    """One reading of one source."""

    def __init__(self, context: Context, source: Source, writer: CatalogueWriter, progress: Progress) -> None:
        self._context, self._source, self._writer, self._progress = context, source, writer, progress
        self._rules = _Rules(source, context.settings)
        self._problems: list[str] = []
        self._doubts = Doubts()
        self._open_ended: list[RawRecord] = []  # held back until it is known what else their files have lost
        self._total: int | None = None
        self._matched = 0  # the most that any document says that there are

    def run(self, force: bool) -> HarvestResult:
        writer, problems, warnings = self._writer, self._problems, self._doubts.warnings
        started = self._context.clock()  # a harvest may miss what is written to the catalogue while it reads
        with self._context.database.write() as connection:
            end_overtaken(connection, self._source.name, started)
        writer.begin()
        try:
            with reading_with(self._rules.options):
                self._read()
        except InputError as error:
            problems.append(str(error))
        self._add_open_ended(force)

        now, losses = self._context.clock(), writer.losses()
        if self._matched > writer.counts.records:  # compared with the whole source, which may be a folder of pages
            warnings.append(f"a document in it says that {self._matched:,} records matched or are listed")
        holds = reasons_to_hold(losses, self._doubts) if problems or not force else []
        problems = problems or holds
        if not (problems or force or writer.counts.records):
            problems = [warnings[0] if warnings else "no records were found"]
        links_withdrawn = 0 if problems else writer.withdraw(losses.record_ids, now)
        problems = [mask(storable(problem)) for problem in problems]
        writer.close(started, problems[0] if problems else None, is_held=bool(holds))
        skipped = [printable(str(file)) for file in self._doubts.skipped if file.is_notable]
        return HarvestResult(
            self._source.name, writer.counts, problems, links_withdrawn, skipped, writer.links_corrected
        )

    def _events(self) -> Iterator[HarvestEvent]:
        context, source = self._context, self._source
        if not is_web_or_ftp(source.location):
            yield from harvest(source, context.settings)
            return
        from linkhealth.crawl.guest import Guest  # files need no network stack

        with Guest(context.database) as guest:
            try:
                yield from harvest(
                    source, context.settings, StoredCache(context.database, self._writer.source_id), guest
                )
            finally:
                guest.store_robots(context.clock)

    def _read(self) -> None:
        for event in read_in_parallel(filterfalse(self._is_unchanged, self._events()), self._rules.options):
            match event:
                case RawRecord():
                    self._add(event)
                case RecordTotal():
                    self._total = event.records
                case HarvestError():
                    self._problems.append(event.problem)
                case HarvestWarning():
                    self._doubts.warnings.append(event.problem)
                case SkippedFile():
                    self._doubts.skipped.append(event)
            self._show_progress()

    def _is_unchanged(self, event: HarvestEvent) -> bool:
        """Whether the event is a document that has been stored, and need not be read. Its record is counted."""
        if isinstance(event, Document) and event.digest and self._writer.recognises(self._rules.digest(event.digest)):
            self._show_progress()
            return True
        return False

    def _add(self, raw: RawRecord) -> None:
        self._matched = max(self._matched, raw.search_total if raw.file else 0)
        if raw.is_partial:
            self._doubts.partial_keys.add(record_key(raw))
        if raw.open_end is None:
            self._writer.add(self._rules.pending(raw))
        else:
            self._open_ended.append(raw)

    def _add_open_ended(self, force: bool) -> None:
        cut = cut_urls(self._writer.losses(), self._open_ended) if self._open_ended and not force else {}
        for raw in self._open_ended:
            if raw.file in cut:
                self._problems.append(
                    f"{raw.file}: it is cut short, as it ends in the middle of {cut[raw.file][:200]}; "
                    "if that is right, end its last line, or ingest with --force"
                )
            else:
                self._writer.add(self._rules.pending(raw))

    def _show_progress(self) -> None:
        self._progress(f"Reading {self._source.name}", self._writer.counts.records, self._total)


class _Rules:
    """The settings by which one source's records are read and typed."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.options = ReadingOptions.of(source, settings)
        self._strip_params = source.strip_params
        self._roles = role_rules(source.roles)
        self._salt = blake2b(f"{RULES_VERSION} {source.strip_params} {source.roles} {self.options}".encode()).digest()

    def pending(self, raw: RawRecord) -> PendingRecord:
        # An open-ended record is judged anew at each harvest, so its document must be read each time.
        content = raw.document_digest if raw.document_digest and raw.open_end is None else repr(raw).encode()
        build = partial(typed_record, raw, self._strip_params, self._roles)
        return PendingRecord(record_key(raw), self.digest(content), len(raw.links), build)

    def digest(self, content: bytes) -> bytes:
        """A hash of the content, and of the rules and settings that bear on the typed record."""
        return blake2b(self._salt + content, digest_size=16).digest()
