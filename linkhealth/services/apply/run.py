"""Chooses the changes to make in each source, and makes or previews them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import failed
from linkhealth.domain.urls import host_of, is_web_or_ftp
from linkhealth.errors import UsageError
from linkhealth.locale import gettext
from linkhealth.progress import Progress, no_progress
from linkhealth.services.actions import LARGEST_ID
from linkhealth.services.actions import undo as undo_action
from linkhealth.services.apply.edits import Results, correct
from linkhealth.services.apply.journal import Journal, writing
from linkhealth.services.apply.marks import update_marks
from linkhealth.services.apply.summary import ApplySummary
from linkhealth.services.context import Context
from linkhealth.services.repairs import recheck_repairs
from linkhealth.settings.sources import Source
from linkhealth.sources.writers.files import Drafts
from linkhealth.store import actions, changes, link_view
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.overtaken import end_overtaken
from linkhealth.store.repairs import undecided_repairs

_SECONDS_FOR_A_PAGE = 10  # that a preview on the desk spends on trying repairs again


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
    summary.decided_until = max((change.decided_at for some in wanted.values() for change in some), default=None)
    drafts, seconds = Drafts(), None if limit == LARGEST_ID else _SECONDS_FOR_A_PAGE
    for source in sorted(sources, key=lambda source: not source.write):
        chosen = wanted[source.name][: limit - len(summary.changes)]
        summary.add(failing := _failing_repairs(context, chosen, dry_run=True, seconds=seconds))
        for results, patch in correct(context, source, [change for change in chosen if change not in failing], drafts):
            summary.add(results)
            summary.patch += patch
    return summary


def apply(
    context: Context,
    who: str,
    names: Sequence[str] = (),
    *,
    all_verified: bool = False,
    undo: int | None = None,
    decided_until: datetime | None = None,
    progress: Progress = no_progress,
) -> ApplySummary:
    """Steps taken or undone after `decided_until` are left for a later run. Runs take turns."""
    sources, summary = _sources(context, names), ApplySummary()
    if not (writable := [source for source in sources if source.write]):
        if len(sources) == 1:
            advice = gettext("Set write = true on the source %(source)s, or try a dry run.", source=sources[0].name)
        else:
            advice = gettext("Set write = true on each source to correct, or try a dry run.")
        raise UsageError(gettext("Nothing is written unless a source allows it.") + " " + advice)
    context.settings.keep_rehearsal_local(_hosts(writable))
    if undo:  # only now, so that a mistyped command undoes nothing
        undo_action(context, undo, who)
    with writing(context, summary) as run:
        if all_verified:
            with context.database.write() as connection:
                _accept_verified(context, connection, writable, who)
        with context.database.read() as connection:
            wanted = _to_write(connection, sources)
        summary.unwritable = _unwritable(sources, wanted)
        journal = Journal(context, run, who)
        for source in writable:
            chosen = [
                change for change in wanted[source.name] if not decided_until or change.decided_at <= decided_until
            ]
            summary.add(failing := _failing_repairs(context, chosen))
            journal.add(failing)
            journal.begin(chosen := [change for change in chosen if change not in failing])
            for results, _ in correct(context, source, chosen):
                summary.add(results)
                journal.add(results)
                progress(f"Writing to {source.name}", len(summary.changes), sum(map(len, wanted.values())))
            journal.save()
            with context.database.write() as connection:
                end_overtaken(connection, source.name, context.clock())
            update_marks(context, source, summary)
    return summary


def write_marks(context: Context) -> ApplySummary:
    """Bring only the health marks up to date."""
    context.settings.keep_rehearsal_local(_hosts(each for each in context.settings.sources if each.write_marks))
    with writing(context, summary := ApplySummary()):
        for source in context.settings.sources:
            update_marks(context, source, summary)
    return summary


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
    if link_ids := [link for source in sources for link in undecided_repairs(connection, source.name)]:
        request = actions.ActionRequest(ActionKind.REPAIR)
        actions.take(connection, request, link_ids, who, context.clock())


def _to_write(connection: Connection, sources: Sequence[Source]) -> dict[str, list[CatalogueChange]]:
    wanted: dict[str, list[CatalogueChange]] = {source.name: [] for source in sources}
    for change in changes.pending_changes(connection, LARGEST_ID):
        if change.is_to_write and change.source in wanted:
            wanted[change.source].append(change)
    return wanted


def _unwritable(sources: Sequence[Source], wanted: dict[str, list[CatalogueChange]]) -> Counter[str]:
    return Counter(change.source for source in sources if not source.write for change in wanted[source.name])


def _failing_repairs(
    context: Context, chosen: Sequence[CatalogueChange], *, dry_run: bool = False, seconds: float | None = None
) -> Results:
    """The accepted repairs that do not work when they are tried again. An address that a curator gave is trusted."""
    repairs = [change for change in chosen if change.change is ActionKind.REPAIR and not change.is_undo]
    if not repairs:
        return {}
    working = recheck_repairs(context, [change.link_id for change in repairs], dry_run=dry_run, seconds=seconds)
    with context.database.read() as connection:
        links = link_view.links_by_id(connection, context.clock(), list(working))
    verified = {(link.id, link.repair_url, link.repair_layer) for link in links}
    failing = (change for change in repairs if (change.link_id, change.new_url, change.new_layer) not in verified)
    return dict.fromkeys(failing, failed("edit_repair_failed"))
