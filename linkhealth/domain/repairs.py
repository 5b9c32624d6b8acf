"""Changes to a link that might repair it. `verification` decides whether one does."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote, unquote

from linkhealth.domain.masking import has_secret, is_opaque
from linkhealth.domain.rewrites import differing_prefixes, origin_of
from linkhealth.domain.urls import pair_value, pairs_of, path_of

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
    REWRITE = "rewrite"
    FOUND = "found"
    RENAMED = "renamed"
    RENUMBERED = "renumbered"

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
    RepairKind.REWRITE: "It has moved in the same way as other links.",
    RepairKind.FOUND: "Its site lists it at another address.",
    RepairKind.RENAMED: "The layer has a new name.",
    RepairKind.RENUMBERED: "The layer has a new number.",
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
            case RepairKind.REDIRECT if "#" in self.old:  # otherwise the link's own fragment is carried over
                return self.new + url[len(self.old.partition("#")[0]) :]
            case RepairKind.AMPERSAND:
                return re.sub(r"&(?:amp;)+", "&", url)
            case RepairKind.WORKSPACE | RepairKind.RENAMED:
                name = "|".join(re.escape(spelling) for spelling in (self.old, quote(self.old, safe="")))
                return re.sub(rf"(?<=[=,#])(?:{name})(?=[&,]|$)", lambda _: quote(self.new, safe=":"), url)
            case RepairKind.RENUMBERED:
                return re.sub(rf"(?i)(?<=[a-z]Server/){self.old}(?=[/?#]|$)", self.new, url)
            case _:
                return self.new + url[len(self.old) :] if url.lower().startswith(self.old.lower()) else url

    def layer(self, layer: str | None) -> str | None:
        """The link's layer after the repair."""
        if self.kind is RepairKind.RENUMBERED and layer != self.old:  # the number is in the URL, beside a name
            return layer
        return self.new if self.is_of_layer else layer

    @property
    def is_of_layer(self) -> bool:
        return self.kind in (RepairKind.WORKSPACE, RepairKind.RENAMED, RepairKind.RENUMBERED)


def repair_between(kind: RepairKind, old: str, new: str) -> Repair:
    """The repair that turns one URL into another, and leaves the steps and the query that they end in alike."""
    return Repair(kind, *differing_prefixes(old, new))


def redirect_repair(old: str, new: str) -> Repair | None:
    """The repair for a permanent redirect to a URL that works; None if that URL may not last, or not work alone."""
    has_password = "@" in origin_of(old)  # it went along with the redirects
    is_usable = is_lasting(new) and not (has_password or _gains_token(old, new))
    return Repair(RepairKind.REDIRECT, old, new) if is_usable else None


def respellings(url: str) -> list[Repair]:
    """Other spellings of the same address."""
    found = []
    if "&amp;" in url:
        found.append(Repair(RepairKind.AMPERSAND, "&amp;", "&"))
    if url.lower().startswith("http://"):
        found.append(Repair(RepairKind.HTTPS, "http://", "https://"))
    if _BARE_ADDRESS.fullmatch(url):
        start = "//" if url.startswith("//") else ""
        found += [Repair(RepairKind.SCHEME, start, scheme) for scheme in ("https://", "http://")]
    return found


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
