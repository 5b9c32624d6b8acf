"""Chooses, among the URLs that a site shows, the few that are worth a request for a lost link."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from linkhealth.domain.file_types import extension_of
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.urls import path_of, query_of
from linkhealth.domain.verification import is_other_edition, name_of

_MOST_CHOSEN = 3
_MOST_COMPARED = 200
_LEAST_SHARED = 0.6  # of the words
_WORD = re.compile(r"[^\W_]+")
_TITLE_PARTS = re.compile(r"\s+[-|–—·•»]\s+")


class ListedFile(NamedTuple):
    url: str
    size: int | None
    size_is_exact: bool
    checksum: str

    def may_have_size(self, size: int) -> bool:
        """An index may round a size to one digit."""
        return self.size is None or abs(self.size - size) <= (0 if self.size_is_exact else max(size // 2, 1024))


class FileIndex:
    def __init__(self, files: Iterable[ListedFile]) -> None:
        self._by_key: dict[object, list[ListedFile]] = defaultdict(list)
        for file in dict.fromkeys(files):
            name = name_of(file.url)
            size = (file.size, extension_of(name)) if file.size_is_exact else None
            for key in filter(None, ((name,), size, file.checksum)):
                self._by_key[key].append(file)

    def like(self, url: str, old: Fingerprint | None) -> list[str]:
        """By checksum, name or size. One that many files have is no clue by itself."""
        name = name_of(url)
        named = self._by_key.get((name,), [])
        chosen = named if len(named) == 1 else []
        if old and old.size is not None:
            size = old.size
            sized = self._by_key.get((size, extension_of(name)), [])
            fitting = [file for file in named[:_MOST_COMPARED] if file.may_have_size(size)]
            fitting.sort(key=lambda file: (abs((file.size or 0) - size), -_shared_steps(url, file.url)))
            chosen = [*fitting, *(sized if len(sized) == 1 else []), *chosen]
            if copies := self._by_key.get(old.checksum):
                copies = [file for file in {*chosen, *copies[:_MOST_COMPARED]} if file.checksum == old.checksum]
                chosen = [*_closest(url, copies), *(file for file in chosen if file.checksum != old.checksum)]
        return [other for other in dict.fromkeys(file.url for file in chosen) if other != url][:_MOST_CHOSEN]


class PageIndex:
    def __init__(self, urls: Iterable[str]) -> None:
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for url in urls:
            for word in _words(name_of(url)):
                self._by_word[word].append(url)

    def like(self, url: str, old: Fingerprint | None) -> list[str]:
        """The pages whose names have most of the words of the old title, or of the old name."""
        texts = [old.name, _TITLE_PARTS.split(old.title)[0]] if old else []
        scores: dict[str, float] = {}
        for words in map(_words, [*texts, name_of(url)]):
            rarest = sorted((self._by_word[word] for word in words if word in self._by_word), key=len)[:2]
            for other in (other for urls in rarest for other in urls[:_MOST_COMPARED]):
                scores[other] = max(scores.get(other, 0), _overlap(words, _words(name_of(other))))
        return _best(url, scores, _LEAST_SHARED)[:2]


def links_like(url: str, links: Iterable[str]) -> list[str]:
    """The links to files of the same type, those with the most similar names first."""
    name, extension = name_of(url), extension_of(path_of(url))
    alike = {other for other in links if extension_of(path_of(other)) == extension}
    words = _words(name + " " + query_of(url)) - {extension}
    scores = {other: _overlap(words, _words(name_of(other) + " " + query_of(other)) - {extension}) for other in alike}
    return _best(url, scores, 0 if extension and len(alike) <= _MOST_CHOSEN else _LEAST_SHARED / 2)


def _closest(url: str, copies: list[ListedFile]) -> list[ListedFile]:
    """The copy whose path ends most like the URL's, and its backup. More are boilerplate, such as empty tables."""
    shared = {file: _shared_steps(url, file.url) for file in copies}
    most = max(shared.values())
    closest = sorted(file for file in copies if shared[file] == most)
    return closest if len(closest) <= (2 if most else 1) else []


def _shared_steps(url: str, other: str) -> int:
    """How many closing steps two URLs have in common."""
    ours, theirs = (each.casefold().split("/")[::-1] for each in (url, other))
    return next((n for n, (one, another) in enumerate(zip(ours, theirs, strict=False)) if one != another), len(ours))


def _best(url: str, scores: dict[str, float], least: float) -> list[str]:
    good = [other for other, score in scores.items() if score >= least and other != url]
    return sorted(good, key=lambda other: (-scores[other], is_other_edition(url, other), other))[:_MOST_CHOSEN]


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(unquote(text).casefold())) - {"html", "htm", "php", "aspx"}


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    """The Dice coefficient."""
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
