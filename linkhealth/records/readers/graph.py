"""The little of an RDF graph that is needed to find links."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from linkhealth.errors import InputError
from linkhealth.records.languages import in_language
from linkhealth.records.options import reading_options

TYPE = "@type"
MOST_STATEMENTS = 10_000_000

# Statements with other properties are dropped as they come, which keeps a large catalogue small.
_LEADING_TO_LINKS = frozenset(
    """identifier dataset service distribution accessservice publisher creator maintainer contactpoint
    downloadurl accessurl endpointurl endpointdescription contenturl url homepage hasurl
    landingpage page documentation describedby references thumbnail thumbnailurl depiction image""".split()
)
_DESCRIBING = frozenset(
    """accesslevel accessrights conditionsofaccess rights accrualperiodicity language
    @type title name label preflabel value fn legalname organization-name hasemail mbox email hasvalue
    format mediatype encodingformat conformsto protocol serviceprotocol next nextpage totalitems""".split()
)
_PROPERTIES = {name: name for name in _LEADING_TO_LINKS | _DESCRIBING}  # so that all nodes share each name
# Every dataset may describe its publisher or service again, each time with new blank nodes.
_MOST_DESCRIPTIONS = 50

_Values = str | dict[str, None]  # most properties have one value; several are an ordered set


@lru_cache(4096)
def term(name: str) -> str:
    """A property or class by its local name, in lower case. Publishers agree on names, not on namespaces."""
    return re.split(r"[/#:.}]", name)[-1].lower()


def is_blank(node: str) -> bool:
    return node.startswith("_:")


class Tagged(str):
    """A literal with its language."""

    __slots__ = ("language",)
    language: str


def tagged(text: str, language: object) -> str:
    if not language or not isinstance(language, str):
        return text
    literal = Tagged(text.strip())
    literal.language = language
    return literal


class Graph:
    """Nodes and literals are both text, since records write a URL either way."""

    def __init__(self) -> None:
        self._nodes: dict[str, dict[str, _Values]] = {}
        self._properties = _PROPERTIES | {name: name for name in reading_options().extra_fields}
        self._blanks = count()
        self._statements = 0

    def __len__(self) -> int:
        return self._statements

    def __contains__(self, node: str) -> bool:
        return node in self._nodes

    def blank(self) -> str:
        return f"_: {next(self._blanks)}"  # no document's own label has a space

    def add(self, node: str, name: str, value: str) -> None:
        if name not in self._properties or not (value := value if type(value) is Tagged else value.strip()):
            return
        self._statements += 1
        if self._statements > MOST_STATEMENTS:
            raise InputError(f"it has over {MOST_STATEMENTS:,} statements about datasets; split it into pages")
        value = term(value) if name == TYPE else value
        properties = self._nodes.setdefault(node, {})
        known = properties.setdefault(self._properties[name], value)
        if isinstance(known, str):
            if known != value:
                properties[name] = {known: None, value: None}
        elif name in _LEADING_TO_LINKS or len(known) < _MOST_DESCRIPTIONS:
            known[value] = None

    def values(self, node: str, *names: str) -> list[str]:
        return list(dict.fromkeys(self._each(node, names)))

    def text(self, node: str, *names: str) -> str:
        return next((value for value in self._each(node, names) if not is_blank(value)), "")

    def title(self, node: str) -> str:
        titles = self.values(node, "title") or self.values(node, "name")
        if len(titles) < 2:
            return self.text(node, "title", "name") if titles else ""
        translations = ((getattr(title, "language", ""), str(title)) for title in titles if not is_blank(title))
        return in_language(translations, self.text(node, "language"))

    def of_type(self, *types: str) -> list[str]:
        wanted = set(types)
        return [node for node in self.having(TYPE) if not wanted.isdisjoint(self._each(node, (TYPE,)))]

    def having(self, *names: str) -> list[str]:
        return [node for node, properties in self._nodes.items() if not properties.keys().isdisjoint(names)]

    def _each(self, node: str, names: tuple[str, ...]) -> Iterator[str]:
        properties = self._nodes.get(node, {})
        for name in names:
            if found := properties.get(name):
                yield from (found,) if isinstance(found, str) else found
