"""What gets probed. Links that need the same check share one target, one history and one request."""

import re
from dataclasses import dataclass, field
from hashlib import blake2b
from urllib.parse import quote

from linkhealth.domain import arcgis, ogc
from linkhealth.domain.enums import OGC_PROTOCOLS, Expectation, Protocol, Role
from linkhealth.domain.urls import host_of, is_tile_template, without_fragment, without_query

_EXPECTED = {
    Role.DOCUMENTATION: Expectation.PAGE,
    Role.PUBLISHER: Expectation.PAGE,
    Role.THUMBNAIL: Expectation.PICTURE,
}
# The groups are the catalogue's node and the record's identifier.
GEONETWORK_RECORD = re.compile(r"(https?://[^?#]+)/\w{2,3}/catalog\.search(?:[;?][^#]*)?#/metadata/([^/?#]+)(?:$|\?)")
_OGCAPI_COLLECTION = re.compile(r"(.*/collections/[^/]+)(?:/.*)?")
_LIKE_A_TITLE = re.compile(r"(?!.*:).*(?:[A-Z]|servi[cz]|dienst|download|view)|W(?:MT?|F|C)S:|(?:19|20)\d\d$")
_ACCESS_PARAMETER = re.compile(r"(?:[\w-]*(?:token|key)|map)=", re.I)


@dataclass(frozen=True, slots=True)
class Target:
    url: str  # for a service, its endpoint
    protocol: Protocol
    expectation: Expectation
    layer: str | None = None
    capabilities_url: str | None = field(default=None, compare=False)  # as a record gives it

    @property
    def key(self) -> bytes:
        text = "\n".join((self.protocol, self.expectation, self.url, self.layer or ""))
        return blake2b(text.encode(), digest_size=16).digest()

    @property
    def job(self) -> bytes | None:
        """The key that the layers of one service share, since one request can check them all."""
        if self.protocol in OGC_PROTOCOLS or self.protocol is Protocol.ARCGIS:
            return Target(self.url, self.protocol, Expectation.SERVICE).key
        return None

    @property
    def host(self) -> str:
        return "" if self.protocol is Protocol.OTHER else host_of(self.url)


@dataclass(frozen=True, slots=True)
class Guesses:
    """What a target's links leave open. It is no part of the key, so better guessing costs no target its history."""

    other_protocols: tuple[Protocol, ...] = ()  # to try if the inferred protocol fails, the likeliest first
    layer_may_be_title: bool = False
    declared: str = ""  # the links' formats and places in their records, in lower case, such as "application/vnd+zarr"


def target_of(url: str, role: Role, protocol: Protocol, layer: str | None, may_be_title: bool = False) -> Target:
    """The target of a link. A link to an export or a map targets its layer, so that no export is ever run."""
    if protocol is Protocol.OTHER:
        return Target(url, protocol, Expectation.DOWNLOAD)
    if "#" in url and not (protocol is Protocol.HTTP and GEONETWORK_RECORD.match(url)):
        url = without_fragment(url)
    may_be_title = may_be_title and looks_like_title(layer or "")  # a plain word is likelier to be a layer
    if protocol is Protocol.HTTP:
        return Target(url, protocol, _EXPECTED.get(role, Expectation.DOWNLOAD))
    if protocol is Protocol.FTP:
        return Target(url, protocol, Expectation.DOWNLOAD)
    if protocol in OGC_PROTOCOLS and not is_tile_template(without_query(url)):
        given = url if ogc.is_capabilities_url(url, protocol) else None
        expectation = Expectation.LAYER_OR_TITLE if may_be_title else Expectation.SERVICE
        return Target(ogc.endpoint(url, protocol), protocol, expectation, layer, given)
    if protocol is Protocol.ARCGIS:
        base, access = _split_access(url)
        service, layer_id = arcgis.split_layer(base)
        return Target(service + access, protocol, Expectation.SERVICE, layer_id or layer)
    if protocol is Protocol.OGCAPI:
        return _ogcapi(url, None if may_be_title else layer)
    return Target(url, Protocol.ATOM if protocol is Protocol.ATOM else Protocol.TILES, Expectation.SERVICE)


def looks_like_title(name: str) -> bool:
    return bool(_LIKE_A_TITLE.match(name))


def _ogcapi(url: str, layer: str | None) -> Target:
    base, access = _split_access(url)
    if collection := _OGCAPI_COLLECTION.fullmatch(base):
        base = collection[1]
    elif layer:
        base = f"{base.removesuffix('/collections')}/collections/{quote(layer, safe=':')}"
    return Target(base + access, Protocol.OGCAPI, Expectation.SERVICE)


def _split_access(url: str) -> tuple[str, str]:
    """The URL's path, and the part of its query that opens the service rather than asks for data."""
    base, query = arcgis.split_query(url)
    kept = "&".join(pair for pair in query.split("&") if _ACCESS_PARAMETER.match(pair))
    return base.rstrip("/"), f"?{kept}" if kept else ""
