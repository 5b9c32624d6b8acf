"""Decides whether a harvest that met no error may still be incomplete, so that withdrawal waits for --force."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import splitext

from linkhealth.domain.file_types import extension_of
from linkhealth.domain.text import counted
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.records.classify import record_key
from linkhealth.records.raw import RawRecord
from linkhealth.sources.events import SkippedFile
from linkhealth.sources.ignore import TEXT_TABLES, WORKBOOKS
from linkhealth.store.losses import Losses, LostLink, Turnover

GUARDED_FROM = 20  # a source or file with this many records, or links, does not lose most of them without --force

_ByFile = dict[str | None, Turnover]


@dataclass
class Doubts:
    """What a harvest met that matters only if records or links turn out to be gone."""

    warnings: list[str] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)
    partial_keys: set[str] = field(default_factory=set)  # records that refer to parts that their document lacks


def reasons_to_hold(losses: Losses, doubts: Doubts) -> list[str]:
    if not losses:
        return []
    records, by_files = losses.records_by_file(), losses.links_by_files()
    all_records, all_links = _total(records.values()), _total(by_files.values())
    links: _ByFile = defaultdict(Turnover)
    for files, tally in by_files.items():
        for file in set(files):
            links[file] += tally
    reasons = [*_replaced_files(records, links, doubts.skipped), *_unread_parts(losses, doubts.skipped)]
    shrank = all_records.gone or any(tally.after < tally.before for tally in links.values())
    is_emptied = not all_records.after or (all_links.before and not all_links.after)
    if (doubts.warnings and shrank) or is_emptied or _has_changed_kind(records) or _is_most(all_records, all_links):
        reasons.append(_gone(all_records, all_links) + "".join(f" ({warning})" for warning in doubts.warnings[:1]))
    else:
        reasons += [
            f"{file}: {_gone(records[file], links[file])}"
            for file in records | links
            # A catalogue on a server may hold just the last few days, and so turn over whole.
            if file and not is_web_or_ftp(file)
            # To delete a record's file is the usual way to remove that record, however many links it has.
            if _is_most(records[file], links[file] if records[file].after or links[file].after else Turnover())
        ]
    if doubts.partial_keys and not reasons:
        lost = [link for link in losses.lost_links() if link.key in doubts.partial_keys and not link.new_url]
        cause = "refer to distributions that are not described, so it may be cut short"
        reasons += [f"{link.file or 'it'}: {len(lost):,} links are gone from records that {cause}" for link in lost[:1]]
    return [f"{reason}; if that is right, ingest with --force" for reason in reasons]


def cut_urls(losses: Losses, last_records: Sequence[RawRecord]) -> dict[str, str]:
    """By file, the lost URL of which the file's `open_end` is only the start."""
    lost: dict[str | None, list[LostLink]] = defaultdict(list)
    files = {None, *(record.file for record in last_records)}  # records of the first release have no file
    for link in losses.lost_links():
        for file in files & {link.file, link.own_file}:
            lost[file].append(link)
    cut = {}
    for record in last_records:
        end, key = record.open_end or "", record_key(record)
        uncorrected = [link for link in lost[record.file] or lost[None] if link.new_url != end]
        urls = [link.url for link in uncorrected if end or link.key == key]
        if end not in urls and (whole := next((url for url in urls if url.startswith(end)), None)):
            cut[record.file] = whole
    return cut


def _replaced_files(records: _ByFile, links: _ByFile, skipped: Sequence[SkippedFile]) -> Iterator[str]:
    """Files that held records, and are now something that is not read."""
    lost = {file: f"{tally.gone:,} links" for file, tally in links.items() if tally.gone and not tally.after}
    lost |= {file: f"{tally.gone:,} records" for file, tally in records.items() if tally.gone}
    tables = {splitext(file)[0]: file for file in lost if file and extension_of(file) in TEXT_TABLES}
    for now in (file for file in skipped if not file.parts):
        before = tables.get(splitext(now.file)[0]) if extension_of(now.file) in WORKBOOKS else now.file
        if before and before in lost:
            yield f"{now}; the {lost[before]} of {before} are gone"
        elif None in lost and now.is_notable:  # records of the first release have no file
            yield f"{now}; {lost[None]} are gone"


def _unread_parts(losses: Losses, skipped: Sequence[SkippedFile]) -> Iterator[str]:
    """Parts of files, such as sheets, that held links and are no longer read."""
    in_part = {file.file: file for file in skipped if file.parts}
    lost = Counter(
        now
        for link in (losses.lost_links() if in_part else ())
        if (now := in_part.get(link.own_file or "") or in_part.get(link.file or ""))
        and (link.locator or "").startswith(now.parts)
    )
    return (f"{now}; {counted(count, 'link')} would be lost with it" for now, count in lost.items())


def _has_changed_kind(records: _ByFile) -> bool:
    """Whether all files, or all of an API's records, have given way to something else, such as a page of a site."""
    in_files, others = _total(tally for file, tally in records.items() if file), records.get(None, Turnover())
    return bool(in_files.before and not in_files.after) or 0 < others.before == others.gone


def _is_most(records: Turnover, links: Turnover) -> bool:
    """Links count by how many are left, since a move to another host replaces them all and loses none."""
    return (records.before >= GUARDED_FROM and records.gone > records.before / 2) or (
        links.before >= GUARDED_FROM and links.after < links.before / 2
    )


def _gone(records: Turnover, links: Turnover) -> str:
    of_links = f"{links.gone:,} of its {links.before:,} links"
    if not records.gone:
        return f"{of_links} are gone"
    return f"{records.gone:,} of its {records.before:,} records are gone, and {of_links}"


def _total(tallies: Iterable[Turnover]) -> Turnover:
    return sum(tallies, Turnover())
