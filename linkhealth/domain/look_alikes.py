"""Tiles with one header, and pages from one template, have one fingerprint. Only their addresses tell them apart."""

import re
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import itemgetter
from urllib.parse import unquote

from linkhealth.domain.file_types import GRIDS, extension_of
from linkhealth.domain.fingerprints import Fingerprint, Kind, size_and_margin
from linkhealth.domain.urls import path_of, query_of

_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+")  # a hyphen that follows no word is a sign, as in tile_-1_5
_WORD = re.compile(rf"{_NUMBER.pattern}|[^\W\d_]+")
_MOST_ALIASES = 2  # a page often has a second address, so only more pages with one text are boilerplate
_MOST_STEPS = 8


def with_look_alikes(fingerprints: Mapping[str, Fingerprint]) -> dict[str, Fingerprint]:
    """Of these files and pages, by URL, those that others resemble, each marked so."""
    titles = Counter((one.title, one.name) for one in fingerprints.values() if one.kind is Kind.PAGE)
    marked = {
        url: replace(one, is_shared=True)
        for url, one in fingerprints.items()
        if one.kind is Kind.PAGE and titles[one.title, one.name] > 1
    }
    for urls in _groups(fingerprints):
        telling = dict(_telling_steps(urls))
        endings = frozenset(_ending(url, steps) for url, steps in telling.items())
        contents = Counter(content for content, _ in {(_content(fingerprints[url]), _ending(url)) for url in telling})
        for url, steps in telling.items():
            one = marked.get(url, fingerprints[url])
            has_twin = contents[_content(one)] > 1 or "" in contents
            marked[url] = replace(one, telling_steps=steps, telling_endings=endings, may_have_twin=has_twin)
    return marked


def may_be_another(old: str, new: str, before: Fingerprint) -> bool:
    """Whether the new URL, though it has the old one's fingerprint, may be that of a look-alike."""
    if steps := before.telling_steps:
        return _ending(old, steps) != _ending(new, steps)
    old_path, new_path = unquote(path_of(old)), unquote(path_of(new))
    if before.kind is not Kind.FILE or extension_of(old_path) not in GRIDS:
        return False
    stem = old_path.rpartition("/")[2].rpartition(".")[0]
    lost, gained = (Counter(_NUMBER.findall(path)) for path in (old_path, new_path))
    return _words(stem) not in _words(new_path + " " + query_of(new)) or bool(lost - gained and gained - lost)


def is_named_as_another(old: str, new: str, before: Fingerprint) -> bool:
    """Whether the new URL has a look-alike's name. No checksum tells apart two empty tables, or two tiles of sea."""
    is_known = any(_ending(new, steps + 1) in before.telling_endings for steps in range(_MOST_STEPS))
    return is_known and may_be_another(old, new, before)


def may_be_redone(before: Fingerprint, after: Fingerprint) -> bool:
    """Whether a file with look-alikes has another date. Its next edition would have its fingerprint, as they do."""
    return bool(before.telling_steps and before.modified and after.modified and before.modified != after.modified)


def _groups(fingerprints: Mapping[str, Fingerprint]) -> Iterator[list[str]]:
    """The URLs that are to be told from each other. None is in two groups, so the work grows with their number."""
    alike = defaultdict(list)
    unread = {one.size for one in fingerprints.values() if one.size and not one.digest}  # as if only listed
    for url, one in fingerprints.items():
        if one.digest or one.size:
            alike[one.kind, one.size, one.size in unread or one.digest].append(url)
    namesakes = _namesakes_of_about_one_size(fingerprints)
    for (kind, _, _), urls in alike.items():
        if not namesakes.isdisjoint(urls):
            namesakes.update(urls)
        elif len(urls) > (_MOST_ALIASES if kind is Kind.PAGE else 1):
            yield urls
    yield list(namesakes)


def _namesakes_of_about_one_size(fingerprints: Mapping[str, Fingerprint]) -> set[str]:
    """Files that an index's rounded size cannot tell apart. Too many share that size for it to count without a name."""
    rounded, exact = defaultdict(list), defaultdict(list)
    for url, one in fingerprints.items():
        if one.rounded_size and not (one.digest or one.size):
            rounded[_ending(url, 1), one.rounded_size, size_and_margin(one)[1]].append(url)
    for size, url in sorted((one.size, url) for url, one in fingerprints.items() if one.size and rounded):
        exact[_ending(url, 1)].append((size, url))
    found: set[str] = set()
    by_size = itemgetter(0)
    for (name, about, margin), urls in rounded.items():
        files = exact[name]
        if fit := files[bisect_left(files, about - margin, key=by_size) : bisect(files, about + margin, key=by_size)]:
            found.update(urls, (url for _, url in fit))
    return found


def _content(file: Fingerprint) -> str:
    """What stands for all of a file's bytes. Empty if nothing does."""
    return file.checksum or (file.digest if file.covers_all else "")


def _telling_steps(urls: list[str]) -> Iterator[tuple[str, int]]:
    """Spellings of one address are not told apart."""
    addresses = {url: _ending(url) for url in urls}
    endings = Counter(address[-n:] for address in set(addresses.values()) for n in range(1, len(address) + 1))
    for url, address in addresses.items() if len(set(addresses.values())) > 1 else ():
        yield url, next((n for n in range(1, len(address)) if endings[address[-n:]] == 1), len(address))


def _ending(url: str, steps: int = _MOST_STEPS) -> tuple[str, ...]:
    """The last steps of the path. A query may be what names the thing, so it is part of the last."""
    *folders, name = path_of(url).rstrip("/").split("/")
    return tuple(map(_words, [*folders, f"{name} {query_of(url)}"][-steps:]))


def _words(text: str) -> str:
    """The text without its case and punctuation, which a move may change."""
    return f" {' '.join(_WORD.findall(unquote(text).casefold()))} "
