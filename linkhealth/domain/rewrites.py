"""Learns, from pairs of old and new URLs, the rules by which a site has moved its links."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Template = tuple[str | int, ...]  # literal text, and the numbers of variables

SPELLINGS: dict[str, Callable[[str], str]] = {
    "": lambda text: text,
    "lower": lambda text: re.sub(r"%[0-9a-f]{2}", lambda escape: escape[0].upper(), text.lower()),
    "hyphens": lambda text: re.sub(r"_|%20| ", "-", text),
    "underscores": lambda text: re.sub(r"-|%20| ", "_", text),
    "lower_hyphens": lambda text: SPELLINGS["lower"](SPELLINGS["hyphens"](text)),
    "lower_underscores": lambda text: SPELLINGS["lower"](SPELLINGS["underscores"](text)),
    "upper": str.upper,
}

_LONGEST_URL = 1000
_MOST_WORDS = 12  # of one step
_ORIGIN = re.compile(r"(?:[\w+.-]+:)?//[^/?#]*")
_BETWEEN_STEPS = re.compile(r"([/?&=]|\.(?=[A-Za-z]\w{0,7}(?:$|[?&])))")  # a file's extension is a step too
_WORD = re.compile(r"(?:%20)*([^\W_]+)")


@dataclass(frozen=True)
class Rewrite:
    """Two templates. A variable stands for part of one step; with `keeps_rest`, they are only prefixes."""

    old: Template
    new: Template
    keeps_rest: bool = False
    spelling: str = ""  # of the variables and the rest, in SPELLINGS

    def apply(self, url: str) -> str | None:
        """The URL after the rewrite; None if the rewrite does not fit it."""
        if len(url) > _LONGEST_URL or not (found := self._pattern.fullmatch(url)):
            return None
        spell = SPELLINGS[self.spelling]
        new = "".join(part if isinstance(part, str) else spell(found[f"v{part}"]) for part in self.new)
        if self.keeps_rest:
            path, mark, query = found["rest"].partition("?")
            new += spell(path) + mark + query
        return new if new != url else None

    @property
    def label(self) -> tuple[str, str]:
        """The old and the new form as people read them, with `{1}` for a variable."""
        numbers = list(dict.fromkeys(part for part in self.old if isinstance(part, int)))
        tail = f":{self.spelling}" if self.spelling else ""

        def written(template: Template, spelling: str) -> str:
            parts = (p if isinstance(p, str) else f"{{{numbers.index(p) + 1}{spelling}}}" for p in template)
            return "".join(parts) + (f"{{1{spelling}}}" if self.keeps_rest and self.spelling else "")

        return written(self.old, ""), written(self.new, tail)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts, seen = [], set()
        for part in self.old:
            if isinstance(part, str):
                parts.append(re.escape(part))
            else:
                parts.append(f"(?P=v{part})" if part in seen else f"(?P<v{part}>[^/?&=]+)")
                seen.add(part)
        if self.keeps_rest:  # a prefix ends where a step does
            parts.append("(?P<rest>(?<=[/?]).*|[/?].*|)")
        return re.compile("".join(parts), re.S)


class Learnt(NamedTuple):
    rewrite: Rewrite
    examples: frozenset[tuple[str, str]]  # the pairs that teach it


def prefix_rewrite(old: str, new: str, spelling: str = "") -> Rewrite:
    return Rewrite((old,), (new,), True, spelling)


def learn(pairs: Iterable[tuple[str, str]]) -> list[Learnt]:
    """The rewrites that explain some of the pairs: those that explain most first, then the plainest."""
    taught: dict[Rewrite, set[tuple[str, str]]] = defaultdict(set)
    for old, new in sorted(set(pairs)):
        if old != new and max(len(old), len(new)) <= _LONGEST_URL:
            for rewrite in _generalisations(old, new):
                if rewrite.apply(old) == new:
                    taught[rewrite].add((old, new))
    for rewrite, examples in list(taught.items()):
        if not rewrite.keeps_rest and len(examples) > 1:
            taught[_narrowed(rewrite, [old for old, _ in examples])] |= examples
    found = [Learnt(rewrite, frozenset(examples)) for rewrite, examples in taught.items()]
    return sorted(found, key=lambda one: (-len(one.examples), _complexity(one.rewrite)))


def differing_prefixes(old: str, new: str, spelling: str = "") -> tuple[str, str]:
    """What is left of two URLs without the steps and the query that they end in alike."""
    (old_path, _, old_query), (new_path, _, new_query) = old.partition("?"), new.partition("?")
    if old_query != new_query or ("?" in old) != ("?" in new):
        return old, new
    olds, news, slash = old_path.split("/"), new_path.split("/"), ""
    while min(len(olds), len(news)) > 3 and SPELLINGS[spelling](olds[-1]) == news[-1]:  # three parts make an origin
        del olds[-1], news[-1]
        slash = "/"
    return "/".join(olds) + slash, "/".join(news) + slash


def _generalisations(old: str, new: str) -> Iterator[Rewrite]:
    plain = differing_prefixes(old, new)
    yield prefix_rewrite(*plain)
    templates = {spelling: _template(old, new, spelling) for spelling in SPELLINGS}
    yield templates[""][0]
    for spelling, (template, reused) in templates.items():
        if (prefixes := differing_prefixes(old, new, spelling)) != plain and len(prefixes[0]) < len(plain[0]):
            yield prefix_rewrite(*prefixes, spelling)
            yield prefix_rewrite(old.rpartition("/")[0] + "/", new.rpartition("/")[0] + "/", spelling)
        if reused > templates[""][1]:
            yield template


def _template(old: str, new: str, spelling: str) -> tuple[Rewrite, int]:
    """The rewrite whose variables are the parts of `old` that `new` repeats, and how many characters those have."""
    spell = SPELLINGS[spelling]
    old_origin, new_origin = origin_of(old), origin_of(new)
    old_rest, new_rest = old.removeprefix(old_origin), new.removeprefix(new_origin)
    pieces: list[tuple[str, bool]] = [(old_origin, False)]
    for n, step in enumerate(_BETWEEN_STEPS.split(old_rest)):
        start, end = (0, 0) if n % 2 else _longest_reused(step, new_rest, spell)
        pieces += [(step[:start], False), (step[start:end], True), (step[end:], False)]
    values = {spell(text): text for text, is_reused in pieces if is_reused and text}
    longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)"
    new_pieces = re.split(rf"(?<![^\W_])({longest_first})(?![^\W_])", new_rest)
    used = list(dict.fromkeys(values[text] for text in new_pieces[1::2]))
    old_template = _joined(used.index(text) if is_reused and text in used else text for text, is_reused in pieces)
    new_parts: list[str | int] = [used.index(values[text]) if n % 2 else text for n, text in enumerate(new_pieces)]
    return Rewrite(old_template, _joined([new_origin, *new_parts]), spelling=spelling), sum(map(len, used))


def _longest_reused(step: str, new: str, spell: Callable[[str], str]) -> tuple[int, int]:
    """Where the step's longest run of words stands that `new` has too."""
    words = [word.span(1) for word in _WORD.finditer(step)][:_MOST_WORDS]
    runs = [(start, end) for start, _ in words for _, end in words if end - start > 2]
    for start, end in [(0, len(step)), *sorted(runs, key=lambda run: run[0] - run[1])]:
        text = spell(step[start:end])
        if text and text in new and re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", new):
            return start, end
    return 0, 0


def _narrowed(rewrite: Rewrite, urls: list[str]) -> Rewrite:
    """The rewrite with literal text for each variable that has the same value in all these URLs."""
    matches = [found for url in urls if (found := rewrite._pattern.fullmatch(url))]

    def fixed(template: Template, spell: Callable[[str], str]) -> Iterator[str | int]:
        for part in template:
            values = {found[f"v{part}"] for found in matches} if isinstance(part, int) else set()
            yield spell(values.pop()) if len(values) == 1 else part

    old, new = fixed(rewrite.old, str), fixed(rewrite.new, SPELLINGS[rewrite.spelling])
    return Rewrite(_joined(old), _joined(new), spelling=rewrite.spelling)


def _complexity(rewrite: Rewrite) -> tuple[bool, int, bool]:
    return not rewrite.keeps_rest, sum(isinstance(part, int) for part in rewrite.old), bool(rewrite.spelling)


def origin_of(url: str) -> str:
    """As it is written; empty if the URL has no scheme."""
    return found[0] if (found := _ORIGIN.match(url)) else ""


def _joined(parts: Iterable[str | int]) -> Template:
    joined: list[str | int] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part != "":
            joined.append(part)
    return tuple(joined)
