"""Decides whether an address that works is a verified repair of a link, or only a suggestion."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote

from linkhealth.domain.fingerprints import (
    Fingerprint,
    Kind,
    contradiction,
    difference,
    is_identical,
    is_unrecognisable,
    title_difference,
)
from linkhealth.domain.look_alikes import is_named_as_another, may_be_another, may_be_redone
from linkhealth.domain.messages import Message, declare_messages, message
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.rewrites import learn
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import fragment_of, path_of, query_of, without_fragment

_YEAR = re.compile(r"(?<!\d)(?:18|19|20)\d\d(?:-?[01]\d(?:-?[0-3]\d)?)?(?!\d)")
_VERSION = re.compile(r"(?<![a-z])v(?:er(?:sion)?)?[-_=/]?(\d+(?:\.\d+)*)", re.I)
_SHORT_NUMBER = re.compile(r"(?<!\d)\d{1,2}(?!\d)")  # as in fy22, q1 or a month. A longer one is a year or an id
_SCHEME = re.compile(r"^(?:\w+:)?(?://)?(?:www\.)?")
_PORT = re.compile(r"^([^/]*):\d+(?=/|$)")
# Evidence for a repair, and what refutes it when the same rewrite gives that for another file.
_REFUTED_BY = {
    "vouched_by_neighbours": ("other_size", "other_bytes", "other_checksum"),
    "same_sample": ("other_checksum",),
}
_MOST_REFUTING = 100

declare_messages(
    same_file="It is the same file.",
    same_sample="It has the same size, and the 4 KB that were read are the same.",
    same_page="It is the same page.",
    same_layer="The layer has the same title.",
    same_address="It is the same address, spelt otherwise.",
    vouched_by_probe="It passes the link's own check.",
    vouched_by_curator="What the old address gave is not known. A curator gave the move.",
    vouched_by_redirect="The link itself redirects there, and the name is kept.",
    vouched_by_neighbours="What the old address gave is not known. Other links moved alike, and the name is kept.",
    other_edition="Its year or version differs, so it may be another edition.",
    neighbour_differs="The same rewrite leads another link to a different file, so it may be another edition.",
    nothing_to_compare="It works, but what the old address gave is not known.",
    same_start="It looks the same, but so may others, and its name differs.",
    other_date="It looks the same, but so do others, and its date differs.",
    was_replaced="It is what the link gave at first, but the link has given something else since.",
    any_name_untested="It is not yet known whether the new place answers any name.",
    answers_any_name="The new place answers a made-up name too.",
)


class Voucher(Enum):
    """Who says that a link has moved in a certain way."""

    NOBODY = auto()
    NEIGHBOURS = auto()  # two other links' redirects or corrections
    REDIRECT = auto()  # the link's own
    CURATOR = auto()


@dataclass(frozen=True, slots=True)
class Candidate:
    repair: Repair
    rewrite: tuple[str, str]  # the old and the new form by which the desk groups it
    voucher: Voucher = Voucher.NOBODY


@dataclass(frozen=True, slots=True)
class Assessment:
    is_verified: bool
    evidence: Message  # why it is the same thing, or else what differs


UNTESTED = Assessment(False, message("any_name_untested"))
ANSWERS_ANY_NAME = Assessment(False, message("answers_any_name"))
REFUTED = Assessment(False, message("neighbour_differs"))


def assess(target: Target, candidate: Candidate, before: Fingerprint | None, after: Fingerprint | None) -> Assessment:
    """Judge a candidate that has passed the link's probe. UNTESTED asks for `vouched` or ANSWERS_ANY_NAME to follow."""
    repair, voucher = candidate.repair, candidate.voucher
    old, new = target.url, repair.url(target.url)
    is_edition = voucher is not Voucher.CURATOR and (
        is_other_edition(repair.old, repair.new) if repair.is_of_layer else is_other_edition(old, new)
    )
    is_same_address = not repair.is_of_layer and _plain(old) == _plain(new)
    is_replaced = before and after and is_unrecognisable(before, after)
    if (
        is_same_address
        and not is_replaced
        and (repair.kind is RepairKind.REDIRECT or not (before and before.identifies))
    ):
        return Assessment(True, message("same_address"))
    if before and before.identifies:
        after = after or Fingerprint(before.kind)
        differs = difference(before, after)
        is_certain = not differs and is_identical(before, after)
        # What a search finds by its bytes alone may be a twin, under a name that its link does not have.
        may_be_twin = before.may_have_twin and repair.kind is RepairKind.FOUND
        is_look_alike = is_named_as_another if is_certain and not may_be_twin else may_be_another
        if not differs and voucher is not Voucher.CURATOR and is_look_alike(old, new, before):
            differs = message("same_start")
        if not (differs or is_certain) and is_edition:
            differs = message("other_edition")
        if (
            not (differs or is_certain or is_same_address)
            and voucher is Voucher.NOBODY
            and may_be_redone(before, after)
        ):
            differs = message("other_date")
        # A reused layer number, or the address of the latest issue: the record may mean what came after.
        is_renamed = repair.is_of_layer or not keeps_name(old, new)
        if before.was_replaced and before.kind is not Kind.FILE and is_renamed and voucher is not Voucher.CURATOR:
            differs = differs or message("was_replaced")
        # A file that only a listing has shown may have no checksum in common with its candidate.
        if before.digest or differs != message("bytes_not_compared"):
            same = "same_sample" if before.kind is Kind.FILE and not is_certain else f"same_{before.kind}"
            return Assessment(not differs, differs or message(same))
    if is_edition:
        return Assessment(False, message("other_edition"))
    if before and after and (differs := contradiction(before, after)):
        return Assessment(False, differs)
    if before and after and is_replaced:
        return replaced(before, after)
    if voucher is Voucher.CURATOR:
        return UNTESTED
    if before and before.size and may_be_another(old, new, before):
        return Assessment(False, message("same_start"))
    is_name_kept = not repair.is_of_layer and (bool(target.layer) or keeps_name(old, new))
    if is_name_kept and voucher is not Voucher.NOBODY:
        return UNTESTED
    return Assessment(False, message("nothing_to_compare"))


def replaced(before: Fingerprint, after: Fingerprint) -> Assessment:
    """For a candidate that is nothing like what the link gave."""
    return Assessment(False, title_difference(before, after) if before.kind is after.kind else message("other_kind"))


def vouched(voucher: Voucher) -> Assessment:
    """For an UNTESTED candidate at whose place a made-up name is not answered alike."""
    return Assessment(True, message(f"vouched_by_{voucher.name.lower()}"))


def refuted(evidence: Mapping[tuple[str, str], str]) -> set[tuple[str, str]]:
    """Of these old and new URLs, each with the code of its evidence, those whose rewrite may lead to an edition."""
    found = set()
    for code, refuting in _REFUTED_BY.items():
        if doubtful := [pair for pair in evidence if evidence[pair] == code]:
            for rewrite, _ in learn([pair for pair in evidence if evidence[pair] in refuting][-_MOST_REFUTING:]):
                found |= {(old, new) for old, new in doubtful if rewrite.apply(old) == new}
                doubtful = [pair for pair in doubtful if pair not in found]
    return found


def is_other_edition(old: str, new: str) -> bool:
    """Whether a year, a version, or a short number in the name of a file or folder has become another."""
    old, new = (_PORT.sub(r"\1", _plain(address)) for address in (old, new))
    marks = [(Counter(pattern.findall(old)), Counter(pattern.findall(new))) for pattern in (_YEAR, _VERSION)]
    old_steps, new_steps = _numbered_steps(old), _numbered_steps(new)
    marks += [(old_steps[name], new_steps[name]) for name in old_steps]
    return any(before - after and after - before for before, after in marks)


def _numbered_steps(address: str) -> dict[str, Counter[Any]]:
    """The short numbers in each step of the path, by the rest of that step."""
    found: dict[str, Counter[Any]] = defaultdict(Counter)
    for step in address.partition("?")[0].casefold().split("/")[1:]:
        found[_SHORT_NUMBER.sub("#", step)][tuple(map(int, _SHORT_NUMBER.findall(step)))] += 1
    return found


def name_of(url: str) -> str:
    return unquote(path_of(url).rstrip("/").rpartition("/")[2]).casefold()


def keeps_name(old: str, new: str) -> bool:
    """A query may be what names the file, so it must be kept too."""
    return name_of(old) == name_of(new) and query_of(old) in ("", query_of(new))


def _plain(url: str) -> str:
    """The URL without what does not change the thing that it names."""
    path, mark, query = _SCHEME.sub("", re.sub(r"&(?:amp;)+", "&", without_fragment(url))).partition("?")
    return unquote(path).rstrip("/") + mark + query + fragment_of(url)
