"""Turns changes into edits, and has a source's writer make them one document at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from linkhealth.crawl.guest import Guest
from linkhealth.domain.changes import APPLIED, Edit, EditResult, Fingerprints, failed
from linkhealth.domain.urls import without_parameters
from linkhealth.errors import InputError
from linkhealth.services.context import Context
from linkhealth.settings.sources import Source
from linkhealth.sources.writers import writer_for
from linkhealth.sources.writers.base import NotWrittenError, Writer
from linkhealth.sources.writers.files import Drafts
from linkhealth.store import changes, writes
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.overtaken import overtaken_changes

Results = dict[CatalogueChange, EditResult]


def correct(
    context: Context, source: Source, chosen: Sequence[CatalogueChange], drafts: Drafts | None = None
) -> Iterator[tuple[Results, bytes]]:
    """Yields the changes that each document ends, with its patch. With `drafts` it is a dry run."""
    if not chosen:
        return
    try:
        with Guest(context.database) as guest, writer_for(source, context.settings, guest, drafts) as writer:
            yield from _by_document(context, writer, chosen, drafts is not None)
    except NotWrittenError as error:
        yield dict.fromkeys(chosen, error.result), b""
    except InputError as error:
        yield dict.fromkeys(chosen, failed("edit_error", error=str(error))), b""


def _by_document(
    context: Context, writer: Writer, chosen: Sequence[CatalogueChange], dry_run: bool
) -> Iterator[tuple[Results, bytes]]:
    with context.database.read() as connection:
        in_parts = changes.of_merged_records(connection, chosen)
        sent = writes.fingerprints(connection, [change.link_id for change in chosen])
        overtaken = overtaken_changes(connection, writer.source.name, chosen)
    edits = {
        change: _edit(change, writer.source, sent.get((change.action_id, change.link_id)), change in overtaken)
        for change in chosen
    }
    # An undo that can be made is for its record's own document, whichever others have the address.
    elsewhere = writer.other_documents([edits[change] for change in in_parts if not edits[change].is_exact_undo])

    def announce(some: Sequence[CatalogueChange], sending: Mapping[Edit, Fingerprints | None]) -> None:
        stored = {}
        for change in some:
            if (edit := edits[change]) in sending and not change.is_undo:
                prints, key = sending[edit], (change.action_id, change.link_id)
                if edit not in elsewhere:
                    stored[key] = prints
                elif prints:  # an undo would find only one of the documents
                    stored[key] = replace(prints, is_reversible=False)
        if stored:
            with context.database.write() as connection:
                writes.record_fingerprints(connection, stored)

    documents: dict[str, list[CatalogueChange]] = defaultdict(list)
    for change, edit in edits.items():
        for name in elsewhere.get(edit) or [writer.document_of(edit)]:
            documents[name].append(change)
    parts: dict[CatalogueChange, list[EditResult]] = defaultdict(list)
    for name, some in documents.items():
        if not dry_run:  # a long run leaves time to undo a decision
            with context.database.read() as connection:
                some = changes.still_wanted(connection, some)
        if not some:
            continue
        rounds = [[edits[change] for change in each] for each in _rounds(some)]
        results, patch = writer.correct(name, rounds, None if dry_run else partial(announce, some))
        ended: Results = {}
        for change in some:
            result = results[edit := edits[change]]
            if edit not in elsewhere:
                ended[change] = result
                continue
            parts[change].append(result)
            if len(parts[change]) == len(elsewhere[edit]):
                ended[change] = next((each for each in parts[change] if each.state != APPLIED.state), APPLIED)
        yield ended, patch


def _rounds(chosen: Sequence[CatalogueChange]) -> list[list[CatalogueChange]]:
    """Undos retrace the writes that they take back, newest first. The other changes then find the old values."""
    undos: dict[datetime, list[CatalogueChange]] = defaultdict(list)
    for change in chosen:
        if change.applied_at and change.is_undo:
            undos[change.applied_at].append(change)
    return [*(undos[at] for at in sorted(undos, reverse=True)), [change for change in chosen if not change.is_undo]]


def _edit(change: CatalogueChange, source: Source, sent: Fingerprints | None, is_overtaken: bool) -> Edit:
    """An edit's URLs are as a harvest stores them, but a curator's address may have one of the `strip_params`."""
    place = change.record, change.file, change.locator, change.role, change.protocol
    given = [change.url, change.new_url or change.url]
    url, new_url = stored = [without_parameters(each, source.strip_params) for each in given]
    spelling = (change.raw_url if change.is_undo else None) or (change.new_url if stored != given else None)
    return Edit(*place, url, change.layer, new_url, change.new_layer, spelling, change.is_undo, sent, is_overtaken)
