"""Writes the change list's new addresses and layers into the sources that allow it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import monotonic

from sqlalchemy import Connection

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState, Edit, EditResult, failed
from linkhealth.domain.text import counted, translated
from linkhealth.domain.urls import host_of, is_web_or_ftp, without_parameters
from linkhealth.errors import InputError, StoreError, UsageError
from linkhealth.locale import N_, gettext, ngettext
from linkhealth.progress import Progress, no_progress
from linkhealth.services.actions import LARGEST_ID
from linkhealth.services.context import Context
from linkhealth.services.repairs import recheck_repairs
from linkhealth.settings.sources import Source
from linkhealth.sources.writers import writer_for
from linkhealth.sources.writers.base import NotWrittenError
from linkhealth.sources.writers.ckan import CkanWriter
from linkhealth.store import actions, changes, leases, link_view, writes
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.database import CHUNK
from linkhealth.store.runs import Run, RunKind, recorded_run

_LEASE = "catalogue writer"
_SECONDS_BETWEEN_SAVES = 0.5


@dataclass
class ApplySummary:
    changes: list[CatalogueChange] = field(default_factory=list)  # those that were tried, as they ended or would end
    patch: bytearray = field(default_factory=bytearray)  # of a dry run, for the sources that are files
    unwritable: Counter[str] = field(default_factory=Counter)  # changes by source, where that lacks `write`
    marks: int = 0
    problems: list[str] = field(default_factory=list)  # with marks
    dry_run: bool = False
    total: int = 0  # of a dry run: all the changes that wait, tried or not
    last_action: int = 0  # likewise: the latest decision among them

    @property
    def is_partial(self) -> bool:
        return bool(self.problems) or any(change.is_to_write for change in self.changes)

    def __str__(self) -> str:
        states = Counter(change.state for change in self.changes)
        applied = states[ChangeState.APPLIED]
        if self.dry_run:  # only commands and the API say this
            said = [f"Would apply {counted(applied, 'change')}."]
        else:
            said = [ngettext("Applied %(num)s change.", "Applied %(num)s changes.", applied)]
        labels = {
            ChangeState.CONFLICT: N_("In conflict: %(count)s."),
            ChangeState.FAILED: N_("Failed: %(count)s."),
            ChangeState.MANUAL: N_("For a person: %(count)s."),
        }
        said += [gettext(label, count=states[state]) for state, label in labels.items() if states[state]]
        said += (
            [ngettext("Updated %(num)s health mark.", "Updated %(num)s health marks.", self.marks)]
            if self.marks
            else []
        )
        for source, count in self.unwritable.items():
            said.append(
                ngettext(
                    "The source %(source)s needs write = true for its %(num)s change.",
                    "The source %(source)s needs write = true for its %(num)s changes.",
                    count,
                    source=source,
                )
            )
        return " ".join(said + self.problems)


def preview(
    context: Context, names: Sequence[str] = (), *, all_verified: bool = False, limit: int = LARGEST_ID
) -> ApplySummary:
    """What `apply` would do with the first changes, if all the sources had `write`. Nothing is changed."""
    sources, summary = _sources(context, names), ApplySummary(dry_run=True)
    with (context.database.write if all_verified else context.database.read)() as connection:
        if all_verified:
            _accept_verified(context, connection, sources, "a dry run")
        wanted = _to_write(connection, sources)
        connection.rollback()
    summary.unwritable, summary.total = _unwritable(sources, wanted), sum(map(len, wanted.values()))
    summary.last_action = max((some[-1].action_id for some in wanted.values() if some), default=0)
    for source in sorted(sources, key=lambda source: not source.write):
        chosen = wanted[source.name][: limit - len(summary.changes)]
        # A whole patch may be applied by hand, so it is held to the same test. A page cannot wait for that.
        dead = _dead_repairs(context, chosen, dry_run=True) if limit == LARGEST_ID else set()
        summary.changes += [_ended(change, failed("edit_repair_failed")) for change in chosen if change in dead]
        for ended, patch in _correct(context, source, [change for change in chosen if change not in dead], True):
            summary.changes += [_ended(change, result) for change, result in ended]
            summary.patch += patch
    return summary


def apply(
    context: Context,
    who: str,
    names: Sequence[str] = (),
    *,
    all_verified: bool = False,
    last_action: int = LARGEST_ID,
    progress: Progress = no_progress,
) -> ApplySummary:
    """Decisions after `last_action` are left for a later run. One run writes at a time, and another waits for it."""
    sources, summary = _sources(context, names), ApplySummary()
    if not (writable := [source for source in sources if source.write]):
        if len(sources) == 1:
            advice = gettext("Set write = true on the source %(source)s, or try a dry run.", source=sources[0].name)
        else:
            advice = gettext("Set write = true on each source to correct, or try a dry run.")
        raise UsageError(gettext("Nothing is written unless a source allows it.") + " " + advice)
    context.settings.keep_rehearsal_local(_hosts(writable))
    with _writing(context, summary) as run:
        if all_verified:
            with context.database.write() as connection:
                _accept_verified(context, connection, writable, who)
        with context.database.read() as connection:
            wanted = _to_write(connection, sources)
        summary.unwritable = _unwritable(sources, wanted)
        journal = _Journal(context, run, who, summary)
        for source in writable:
            chosen = [change for change in wanted[source.name] if change.action_id <= last_action]
            dead = _dead_repairs(context, chosen)
            journal.add([(change, failed("edit_repair_failed")) for change in dead])
            for some in _in_order([change for change in chosen if change not in dead]):
                for ended, _ in _correct(context, source, some, False):
                    journal.add(ended)
                    progress(f"Writing to {source.name}", len(summary.changes), sum(map(len, wanted.values())))
            journal.save()
            _write_marks(context, source, summary)
    return summary


def write_marks(context: Context) -> ApplySummary:
    """Bring only the health marks up to date."""
    context.settings.keep_rehearsal_local(_hosts(each for each in context.settings.sources if each.write_marks))
    with _writing(context, summary := ApplySummary()):
        for source in context.settings.sources:
            _write_marks(context, source, summary)
    return summary


class _Journal:
    """Stores results in batches. A change that a crash leaves unrecorded is found to be made by the next run."""

    def __init__(self, context: Context, run: Run, who: str, summary: ApplySummary) -> None:
        self._context, self._run, self._who, self._summary = context, run, who, summary
        self._unsaved: dict[writes.WriteKey, EditResult] = {}
        self._saved_at = 0.0

    def add(self, ended: Sequence[tuple[CatalogueChange, EditResult]]) -> None:
        self._unsaved |= {(change.action_id, change.link_id, change.is_undo): result for change, result in ended}
        self._summary.changes += [_ended(change, result) for change, result in ended]
        if monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        with self._context.database.write() as connection:
            writes.record_writes(connection, self._unsaved, self._who, self._context.clock())
            may_go_on = leases.still_holds(connection, self._run.id, _LEASE)
        self._unsaved, self._saved_at = {}, monotonic()
        if not may_go_on:
            raise StoreError("This run stalled, and another has taken over the writing.")


@contextmanager
def _writing(context: Context, summary: ApplySummary) -> Iterator[Run]:
    with (
        recorded_run(context.database, RunKind.APPLY, context.clock) as run,
        leases.holding(context.database, run.id, _LEASE),
    ):
        yield run
        run.summary = {"marks": summary.marks, **Counter(change.state.value for change in summary.changes)}
        run.problem = str(summary) if summary.is_partial else None


def _sources(context: Context, names: Sequence[str]) -> list[Source]:
    configured = {source.name: source for source in context.settings.sources}
    if not configured:
        raise UsageError(gettext("No source is configured. Name the catalogue under [[sources]], with write = true."))
    if unknown := set(names) - set(configured):
        raise UsageError(f"No source is named {min(unknown)}. The configured ones are: {', '.join(configured)}.")
    return [source for name, source in configured.items() if name in names or not names]


def _hosts(sources: Iterable[Source]) -> dict[str, str]:
    return {f"the source {each.name}": host_of(each.location) for each in sources if is_web_or_ftp(each.location)}


def _accept_verified(context: Context, connection: Connection, sources: Sequence[Source], who: str) -> None:
    actions.lock_actions(connection)
    if link_ids := [link for source in sources for link in changes.undecided_repairs(connection, source.name)]:
        request = actions.ActionRequest(ActionKind.REPAIR)
        actions.take(connection, request, link_ids, who, context.clock())


def _to_write(connection: Connection, sources: Sequence[Source]) -> dict[str, list[CatalogueChange]]:
    wanted: dict[str, list[CatalogueChange]] = {source.name: [] for source in sources}
    after = (0, 0)
    while found := changes.pending_changes(connection, 10 * CHUNK, after):
        for change in found:
            if change.is_to_write and change.source in wanted:
                wanted[change.source].append(change)
        after = found[-1].action_id, found[-1].link_id
    return wanted


def _unwritable(sources: Sequence[Source], wanted: dict[str, list[CatalogueChange]]) -> Counter[str]:
    return Counter(change.source for source in sources if not source.write for change in wanted[source.name])


def _in_order(chosen: Sequence[CatalogueChange]) -> list[list[CatalogueChange]]:
    """The changes in rounds. A record's undos come first and newest first, as each restores what the next expects."""
    rounds: dict[int, list[CatalogueChange]] = defaultdict(list)
    restored: dict[tuple[str | None, str], int] = {}  # by file and URL: how many rounds it takes to bring that back
    for change in reversed(chosen):
        if change.is_undo:
            number = restored.get((change.file, change.url), 0)
            rounds[number].append(change)
            restored[change.file, change.new_url or change.url] = number + 1
    return [*(rounds[number] for number in sorted(rounds)), [change for change in chosen if not change.is_undo]]


def _dead_repairs(
    context: Context, chosen: Sequence[CatalogueChange], *, dry_run: bool = False
) -> set[CatalogueChange]:
    """The accepted repairs that do not work when they are tried again. An address that a curator gave is trusted."""
    repairs = [change for change in chosen if change.change is ActionKind.REPAIR and not change.is_undo]
    working = recheck_repairs(context, [change.link_id for change in repairs], dry_run=dry_run) if repairs else set()
    with context.database.read() as connection:
        links = link_view.links_by_id(connection, context.clock(), list(working))
    verified = {(link.id, link.repair_url, link.repair_layer) for link in links}
    return {change for change in repairs if (change.link_id, change.new_url, change.new_layer) not in verified}


def _correct(
    context: Context, source: Source, chosen: Sequence[CatalogueChange], dry_run: bool
) -> Iterator[tuple[list[tuple[CatalogueChange, EditResult]], bytes]]:
    """Yields the results of one document at a time, with its patch."""
    if not chosen:
        return
    try:
        with writer_for(source, context.settings) as writer:
            documents: dict[str, dict[CatalogueChange, Edit]] = defaultdict(dict)
            for change in chosen:
                edit = _edit(change, source)
                documents[writer.document_of(edit)][change] = edit
            for name, edits in documents.items():
                if not dry_run:  # a long run leaves time to undo a decision
                    with context.database.read() as connection:
                        edits = {change: edits[change] for change in changes.still_wanted(connection, edits)}
                if not edits:
                    continue
                corrected = writer.correct(name, edits.values(), dry_run)
                yield [(change, corrected.results[edit]) for change, edit in edits.items()], corrected.patch
    except NotWrittenError as error:
        yield [(change, error.result) for change in chosen], b""
    except InputError as error:
        yield [(change, failed("edit_error", error=str(error))) for change in chosen], b""


def _edit(change: CatalogueChange, source: Source) -> Edit:
    """An edit's URLs are as a harvest stores them, but a curator's address may have one of the `strip_params`."""
    place = change.record, change.file, change.locator, change.role
    given = [change.url, change.new_url or change.url]
    url, new_url = stored = [without_parameters(each, source.strip_params) for each in given]
    spelling = (change.raw_url if change.is_undo else None) or (change.new_url if stored != given else None)
    return Edit(*place, url, change.layer, new_url, change.new_layer, spelling)


def _ended(change: CatalogueChange, result: EditResult) -> CatalogueChange:
    return replace(change, state=result.state, cause=translated(result.cause) if result.cause else None)


def _write_marks(context: Context, source: Source, summary: ApplySummary) -> None:
    if not source.write_marks:
        return
    with context.database.read() as connection:
        if not (outdated := writes.outdated_marks(connection, source.name)):
            return
    refusals = []
    try:
        with writer_for(source, context.settings) as writer:
            if not isinstance(writer, CkanWriter):
                raise InputError("write_marks is only for CKAN")
            for (record_id, key), marks in outdated.items():
                try:
                    writer.mark(key, marks)
                except NotWrittenError:
                    continue  # the dataset is gone
                except InputError as error:
                    refusals.append(writer.describe(error))
                    continue
                with context.database.write() as connection:
                    writes.record_marks(connection, record_id, marks)
                summary.marks += len(marks)
    except (InputError, NotWrittenError) as error:
        refusals.append(str(error))
    if refusals:
        summary.problems.append(f"Not all the marks of {source.name} were written: {refusals[0].rstrip('.')}.")
