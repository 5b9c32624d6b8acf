"""Changes to a link that might repair it. One is offered only after a probe has seen it work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote, unquote

from linkhealth.domain.urls import has_secret, is_opaque, pair_value, pairs_of, path_of

MOST_MOVES_TRIED = 2

_BARE_ADDRESS = re.compile(r"(?://)?(?:www\.[\w.-]+\.[a-z]{2,}(?:[:/?#].*)?|[\w.-]+\.[a-z]{2,}(?::\d+)?/.*)", re.I)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_UNIX_TIME = re.compile(r"[12]\d{9}(?:\d{3})?")


class RepairKind(StrEnum):
    REDIRECT = "redirect"
    HTTPS = "https"
    SCHEME = "scheme"
    AMPERSAND = "ampersand"
    WORKSPACE = "workspace"
    MOVE = "move"

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    RepairKind.REDIRECT: "It redirects permanently.",
    RepairKind.HTTPS: "It works over https.",
    RepairKind.SCHEME: "The address lacks its scheme.",
    RepairKind.AMPERSAND: "Its ampersands were escaped twice.",
    RepairKind.WORKSPACE: "The layer has moved to another workspace.",
    RepairKind.MOVE: "The site has moved.",
}


@dataclass(frozen=True, slots=True)
class Repair:
    """A substitution rather than an address, as the links that share a target are spelt in different ways."""

    kind: RepairKind
    old: str
    new: str

    def url(self, url: str) -> str:
        """The link's URL after the repair."""
        match self.kind:
            case RepairKind.REDIRECT if "#" in self.new:  # as in a browser, its fragment replaces the link's
                return self.new
            case RepairKind.AMPERSAND:
                return re.sub(r"&(?:amp;)+", "&", url)
            case RepairKind.WORKSPACE:
                name = "|".join(re.escape(spelling) for spelling in (self.old, quote(self.old, safe="")))
                return re.sub(rf"(?<=[=,#])(?:{name})(?=[&,]|$)", lambda _: quote(self.new, safe=":"), url)
            case _:
                return self.new + url[len(self.old) :] if url.lower().startswith(self.old.lower()) else url

    def layer(self, layer: str | None) -> str | None:
        """The link's layer after the repair."""
        return self.new if self.kind is RepairKind.WORKSPACE else layer


def redirect_repair(old: str, new: str) -> Repair | None:
    """The repair for a permanent redirect to a URL that works; None if that URL may not last."""
    return Repair(RepairKind.REDIRECT, old, new) if is_lasting(new) and not _gains_token(old, new) else None


def candidates(url: str, moves: Sequence[tuple[str, str]]) -> Iterator[Repair]:
    """The few repairs worth a request for a URL that does not work, likeliest first."""
    fitting = sorted((move for move in moves if url.startswith(move[0])), key=lambda move: -len(move[0]))
    for old, new in fitting[:MOST_MOVES_TRIED]:
        yield Repair(RepairKind.MOVE, old, new)
    if "&amp;" in url:
        yield Repair(RepairKind.AMPERSAND, "&amp;", "&")
    if url.lower().startswith("http://"):
        yield Repair(RepairKind.HTTPS, "http://", "https://")
    if _BARE_ADDRESS.fullmatch(url):
        for scheme in ("https://", "http://"):
            yield Repair(RepairKind.SCHEME, "//" if url.startswith("//") else "", scheme)


def is_lasting(url: str) -> bool:
    """Whether a URL may be written into a record: it has no signature, session or expiry."""
    return not has_secret(url) and not re.search(r"[?&](?:[\w-]*expir\w*|se|exp|ttl|nonce)=", url, re.I)


def _gains_token(old: str, new: str) -> bool:
    """Whether the new URL adds a random value or a time, which may be a signature or an expiry under any name."""
    segments = [part for part in path_of(new).split("/") if not _UUID.search(part)]  # there, a UUID names a thing
    values = [pair_value(pair) or pair for pair in pairs_of(new)]
    tokens = [part for part in map(unquote, segments + values) if is_opaque(part)]
    tokens += filter(_UNIX_TIME.fullmatch, values)
    return any(token.lower() not in unquote(old).lower() for token in tokens)
