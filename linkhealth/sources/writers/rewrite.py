"""Corrects links in a document of any format that we can read, and changes no other byte.

The old value may also be an identifier, or stand in prose. So each occurrence gets a numbered marker, and the real
reader shows which markers land in the link. Those are replaced, and the result is kept only if it reads as intended.

A link has no identity but its address, which another link may take. So a write that was sent before is repeated only
if its old and new addresses stand in the record as it found them, and is undone only if they stand as it left them.
"""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from hashlib import blake2b
from itertools import count
from typing import Any, NamedTuple
from unicodedata import normalize

from linkhealth.domain.changes import APPLIED, Edit, EditResult, Fingerprints, conflict, manual
from linkhealth.domain.records import Link
from linkhealth.domain.urls import pairs_of, with_pairs, without_parameters
from linkhealth.errors import InputError
from linkhealth.records.classify import record_key, role_rules, typed_record
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.syntax import Syntax
from linkhealth.settings.sources import Source
from linkhealth.sources.writers.text import DocumentText, Occurrence, Splice

Reader = Callable[[bytes], Iterable[RawRecord]]

_MARKER = re.compile(r"xlh(\d+)hlx")
_WORD_OUTSIDE_URLS = re.compile(rb'://[^\s,;|"]*|([\w\x80-\xff]+)')
_MOST_SINGLE_PROBES = 12
# Edits that do not read as intended are tried in smaller groups, within this many readings and bytes.
_MOST_READINGS, _MOST_BYTES_REREAD = 24, 5_000_000

_Address = tuple[str, str, str | None]  # a record's key, a URL and a layer
_Facts = set[tuple[object, ...]]  # each starts with a record's key
_Positions = dict[_Address, dict[int, Link]]  # among a record's links, repeats included


class _Contents(NamedTuple):
    records: _Facts
    links: dict[_Address, list[Link]]
    positions: _Positions  # only for the records to edit


class EditedDocument:
    """Raises InputError if the document cannot be read as it is."""

    def __init__(self, data: bytes, read: Reader, edits: Collection[Edit], source: Source) -> None:
        self.data = data  # with the edits that could be made
        self.results: dict[Edit, EditResult] = {}
        self.made: list[Edit] = []  # as opposed to those that were found to be made already
        self.fingerprints: dict[Edit, Fingerprints] = {}
        self._read, self._text = read, DocumentText(data)
        self._typed = partial(typed_record, strip_params=source.strip_params, roles=role_rules(source.roles))
        self._strip_params, self._source_name = source.strip_params, source.name
        self._readings_left = _MOST_READINGS + _MOST_BYTES_REREAD // (len(data) + 1000)
        # In a bare list, a record is named by its URL, and so is renamed with it.
        named = [edit for edit in edits if self._url_in(edit.record) in map(self._url_in, (edit.url, edit.new_url))]
        is_text = self._text.syntax is Syntax.TEXT
        self._renamed = {self._url_in(url) for edit in named for url in (edit.url, edit.new_url)} if is_text else set()
        self._keys = {self._name(edit.record) for edit in edits}
        self._records, self._links, found = self._contents(data)
        self._positions = found
        self._sizes = Counter(key for (key, _, _), links in found.items() for _ in links if key)
        self._edit_of: dict[tuple[str, Link], Edit] = {}
        self._spots: dict[Edit, dict[Occurrence, str]] = defaultdict(dict)  # each with its new value
        self._splices: list[Splice] = []
        self._compare(edits)
        if wanted := list(dict.fromkeys(self._edit_of.values())):
            self._locate(wanted)
            for edit in wanted:
                urls = [(spot, new) for spot, new in self._spots[edit].items() if spot.value != edit.layer]
                if not edit.is_undo and any(self._text.spoils_iri(*url) for url in urls):
                    self.results[edit], self._spots[edit] = manual("edit_not_iri"), {}
            self._settle([edit for edit in wanted if self._spots[edit]])
        origins = Counter(new for _, new in set(self._moves(set(self.made))))
        for edit in self.made:
            self.results[edit] = APPLIED
            before, after = (self._fingerprint(edit, each) for each in (found, self._positions))
            is_reversible = origins[self._new_address(edit)] == 1 and self._undo_restores(edit, found)
            self.fingerprints[edit] = Fingerprints(before, after, is_reversible)
        for edit in edits:
            if self.results[edit] == APPLIED and not edit.sent:
                self.fingerprints.setdefault(edit, Fingerprints(None, self._fingerprint(edit, self._positions), False))

    def _compare(self, edits: Iterable[Edit]) -> None:
        """Find each edit's link, or else why there is nothing to write."""
        present = {fact[0] for fact in self._records}
        for edit in edits:
            key = self._name(edit.record)
            now, sent = self._fingerprint(edit, self._positions), edit.sent
            start, end = (sent.before, sent.after) if sent else (None, None)
            if edit.is_undo:
                start, end = end, start
            old, new = self._links.get((key, edit.url, edit.layer), []), self._links.get(self._new_address(edit), [])
            old = edit.own_links(old, edit.is_undo)
            # Until a write is sent, the only sign that someone else has made it is where the new address stands.
            is_in_place = edit.locator in {link.locator for link in new} - {link.locator for link in old}
            if new and (now == end or not old):
                self.results[edit] = APPLIED
            elif not old:
                self.results[edit] = conflict("edit_value_changed" if key in present else "edit_record_gone")
            elif edit.is_undo and not edit.is_exact_undo:
                self.results[edit] = manual("edit_irreversible")
            elif now != start if sent else is_in_place:
                self.results[edit] = manual("edit_unsure")
            elif edit.is_overtaken and not sent:
                self.results[edit] = manual("edit_overtaken")
            else:
                self._edit_of |= {(key, link): edit for link in old}
                self.results[edit] = manual("edit_not_isolated")  # until it is made

    def _undo_restores(self, edit: Edit, before: _Positions) -> bool:
        """Whether an undo would find just the links that the edit has changed, and rename no name that it has left."""
        old = before.get((self._name(edit.record), edit.url, edit.layer), {})
        new = self._positions.get(self._new_address(edit), {})
        changed, found = edit.own_links(old.values(), is_undo=False), edit.own_links(new.values(), is_undo=True)
        if edit.layer and edit.new_layer not in (None, edit.layer) and edit.new_layer in (a.name for a in changed):
            return False
        return [at for at in old if old[at] in changed] == [at for at in new if new[at] in found]

    def _fingerprint(self, edit: Edit, positions: _Positions) -> str:
        """A digest of where the edit's two addresses stand, under what names, and among how many links."""
        key = self._name(edit.record)
        addresses = (key, edit.url, edit.layer), self._new_address(edit)
        found = sorted(
            ([(at, link.name or "", link.locator or "") for at, link in positions[address].items()], ascii(address))
            for address in addresses
            if address in positions
        )
        if not key and len(found) == 1:  # lines come and go in a bare list, and matter only to tell the two apart
            found = [([(0, name, row) for _, name, row in lines], address) for lines, address in found]
        facts = self._source_name, key or edit.file, self._sizes[key], found
        return blake2b(ascii(facts).encode(), digest_size=16).hexdigest()

    def _locate(self, edits: Sequence[Edit]) -> None:
        changed = [(link, edit) for (_, link), edit in self._edit_of.items()]
        urls = {link.raw_url or link.url for link, edit in changed if edit.new_url != edit.url}
        layers = {link.layer for link, edit in changed if link.layer and link.layer != edit.new_layer}
        found = [*self._text.find(urls), *filter(self._text.is_whole, self._text.find(layers - urls))]
        seen = self._probe(found)
        # Marking an identifier can unjoin a graph and hide its links. Then mark one occurrence of a value at a time.
        rounds: dict[int, list[Occurrence]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for occurrence in found:
            if occurrence not in seen:
                rounds[counts[occurrence.value]].append(occurrence)
                counts[occurrence.value] += 1
        for number in range(min(len(rounds), _MOST_SINGLE_PROBES)):
            if not all(self._spots[edit] for edit in edits):
                self._probe(rounds[number])

    def _probe(self, marked: Sequence[Occurrence]) -> set[Occurrence]:
        """Note where the edits' links stand. Returns the occurrences that are part of any link."""
        by_number, seen = {str(number): occurrence for number, occurrence in enumerate(marked)}, set[Occurrence]()
        data = self._text.spliced(self._text.insertion(spot, f"xlh{number}hlx") for number, spot in by_number.items())

        def spots_in(text: str) -> list[Occurrence]:
            return [by_number[number] for number in _MARKER.findall(text) if number in by_number]

        try:
            for record in self._read(data):
                key = self._name(record_key(replace(record, key=_MARKER.sub("", record.key))))
                for raw in record.links:
                    in_url, in_layer = spots_in(raw.raw_url or raw.url), spots_in(raw.layer or raw.name)
                    if in_url or in_layer:
                        seen.update(in_url)
                        for link in self._typed(RawRecord(key, links=[plain := _unmarked(raw)])).links:
                            self._note_spots(key, link, in_url, in_layer if _names_layer(plain, link) else [])
        except InputError:
            return set()
        return seen

    def _note_spots(self, key: str, link: Link, in_url: list[Occurrence], in_layer: list[Occurrence]) -> None:
        # A reader drops a repeat of a URL, which the markers bring out. It changes with the link that stood for it.
        known = self._links.get((key, link.url, link.layer), [])
        alike = [other for other in known if (other.role, other.protocol) == (link.role, link.protocol)]
        for stored in [link] if link in known else alike or known:
            if edit := self._edit_of.get((key, stored)):
                spelling, new_url = link.raw_url or link.url, _new_spelling(link, edit)
                self._spots[edit] |= {spot: new_url for spot in in_url if spot.value == spelling != new_url}
                if edit.new_layer and edit.new_layer != link.layer:
                    self._spots[edit] |= {spot: edit.new_layer for spot in in_layer if spot.value == link.layer}

    def _settle(self, edits: list[Edit]) -> None:
        """Make as many of the edits as read as intended."""
        for is_second_try in (False, True):
            if not edits or self._readings_left <= 0:
                return
            self._readings_left -= 1
            spots = [spot for edit in edits for spot in self._spots[edit].items()]
            splices = self._splices + [self._text.replacement(*spot, is_second_try) for spot in spots]
            try:
                data = self._text.spliced(splices)
                records, links, positions = self._contents(data)
            except (InputError, UnicodeEncodeError):
                continue
            intended = self._records.union(new for _, new in self._moves({*self.made, *edits}))
            if not (wrong := {fact[0] for fact in records.union(links) ^ intended}):
                self.data, self._splices, self.made, self._positions = data, splices, self.made + edits, positions
                return
            if 0 < len(right := [edit for edit in edits if self._name(edit.record) not in wrong]) < len(edits):
                self._settle(right)
                self._settle([edit for edit in edits if self._name(edit.record) in wrong])
                return
        if len(edits) > 1:
            self._settle(edits[::2])
            self._settle(edits[1::2])

    def _moves(self, edits: set[Edit]) -> Iterator[tuple[_Address, _Address]]:
        """Each link's address before and after these edits."""
        for address, links in self._links.items():
            for link in links:
                edit = self._edit_of.get((address[0], link))
                yield address, self._new_address(edit) if edit and edit in edits else address

    def _contents(self, data: bytes) -> _Contents:
        records: _Facts = set()
        links: dict[_Address, list[Link]] = {}
        positions: _Positions = {}
        counters: dict[str, Iterator[int]] = defaultdict(count)
        lines = data.splitlines() if self._text.syntax is Syntax.TEXT else []
        for number, raw in enumerate(self._read(data)):
            record, key = self._typed(raw), self._name(record_key(raw))
            records.add((key, record.title, record.publisher, record.contact))
            for link in record.links:
                links.setdefault((key, link.url, link.layer), []).append(link)
            for field in raw.links if key in self._keys else ():  # one by one, as typing drops repeats
                for link in self._typed(RawRecord(key, links=[field])).links:
                    if lines:  # a row's number shifts with other records, so it is known by its words
                        row = lines[int(field.locator.removeprefix("line ")) - 1].removeprefix(BOM_UTF8)
                        link.locator = ascii([*filter(None, _WORD_OUTSIDE_URLS.findall(row))])
                    positions.setdefault((key, link.url, link.layer), {})[next(counters[key]) if key else number] = link
        return _Contents(records, links, positions)

    def _new_address(self, edit: Edit) -> _Address:
        return self._name(edit.record), edit.new_url, edit.new_layer

    def _name(self, key: str) -> str:
        """The records that are renamed have no key to go by, and so count as one."""
        return "" if self._renamed and self._url_in(key) in self._renamed else key

    def _url_in(self, key: str) -> str:
        return without_parameters(normalize("NFC", key).strip("<>"), self._strip_params)


def _unmarked(link: RawLink) -> RawLink:
    values: dict[str, Any] = {field.name: getattr(link, field.name) for field in fields(link)}
    texts: dict[str, Any] = {name: _MARKER.sub("", text) for name, text in values.items() if type(text) is str}
    return replace(link, **texts)


def _names_layer(raw: RawLink, link: Link) -> bool:
    """Whether a field beside the URL is the link's layer, as opposed to a title that may have the same word in it."""
    return link.layer_declared or (raw.name.strip() == link.layer and not raw.name_is_title)


def _new_spelling(link: Link, edit: Edit) -> str:
    """The parameters that `strip_params` hid from us stay in the record."""
    if edit.new_url == link.url:
        return link.raw_url or link.url
    is_stripped = link.raw_url and link.raw_url.partition("?")[0] == link.url.partition("?")[0].partition("#")[0]
    hidden = [pair for pair in pairs_of(link.raw_url or "") if pair not in pairs_of(link.url)] if is_stripped else []
    return edit.new_spelling or (with_pairs(edit.new_url, pairs_of(edit.new_url) + hidden) if hidden else edit.new_url)
