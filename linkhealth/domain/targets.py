"""What gets probed. Links that ask the same question share one target, one history and one request."""

import re
from dataclasses import dataclass, field
from hashlib import blake2b
from urllib.parse import quote

from linkhealth.domain import ogc
from linkhealth.domain.enums import OGC_PROTOCOLS, Expectation, Protocol, Role
from linkhealth.domain.urls import host_of

_EXPECTED = {
    Role.DOCUMENTATION: Expectation.PAGE,
    Role.PUBLISHER: Expectation.PAGE,
    Role.THUMBNAIL: Expectation.PICTURE,
}
_TILE_TEMPLATE = re.compile(r"(?:\{|%7B)(?:z|zoom|level|tilematrix|q|quadkey)(?:\}|%7D)", re.I)
_ARCGIS_SERVICE = re.compile(r"(.+?/[a-z]+Server)(?:/(\d+))?(?:/.*)?", re.I)
_OGCAPI_COLLECTION = re.compile(r"(.*/collections/[^/]+)(?:/.*)?")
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
        """What the layers of one service have in common, since one request can answer for them all."""
        if self.protocol in OGC_PROTOCOLS or self.protocol is Protocol.ARCGIS:
            return Target(self.url, self.protocol, Expectation.SERVICE).key
        return None

    @property
    def host(self) -> str:
        return "" if self.protocol is Protocol.OTHER else host_of(self.url)


def target_of(url: str, role: Role, protocol: Protocol, layer: str | None, may_be_title: bool = False) -> Target:
    """The question that a link asks. Exports and maps become questions about their layer, so that none is run."""
    if protocol is Protocol.OTHER:
        return Target(url, protocol, Expectation.DOWNLOAD)
    url = url.partition("#")[0]
    if protocol is Protocol.HTTP:
        return Target(url, protocol, _EXPECTED.get(role, Expectation.DOWNLOAD))
    if protocol is Protocol.FTP:
        return Target(url, protocol, Expectation.DOWNLOAD)
    if protocol in OGC_PROTOCOLS and not _TILE_TEMPLATE.search(url.partition("?")[0]):
        given = url if ogc.is_capabilities_url(url, protocol) else None
        expectation = Expectation.LAYER_OR_TITLE if may_be_title else Expectation.SERVICE
        return Target(ogc.endpoint(url, protocol), protocol, expectation, layer, given)
    if protocol is Protocol.ARCGIS:
        return _arcgis(url, layer)
    if protocol is Protocol.OGCAPI:
        return _ogcapi(url, None if may_be_title else layer)
    return Target(url, Protocol.ATOM if protocol is Protocol.ATOM else Protocol.TILES, Expectation.SERVICE)


def _arcgis(url: str, layer: str | None) -> Target:
    base, access = _split_access(url)
    # Only past the directory, as a host or a folder may be called "mapserver" too.
    directory, mark, rest = base.partition("/rest/services/") if "/rest/services/" in base else _past_host(base)
    if service := _ARCGIS_SERVICE.fullmatch(rest):
        base, layer = directory + mark + service[1], service[2] or layer
    return Target(base + access, Protocol.ARCGIS, Expectation.SERVICE, layer)


def _past_host(url: str) -> tuple[str, str, str]:
    cut = url.find("/", len("https://"))
    return (url[:cut], "/", url[cut + 1 :]) if cut > 0 else (url, "", "")


def _ogcapi(url: str, layer: str | None) -> Target:
    base, access = _split_access(url)
    if collection := _OGCAPI_COLLECTION.fullmatch(base):
        base = collection[1]
    elif layer:
        base = f"{base.removesuffix('/collections')}/collections/{quote(layer, safe=':')}"
    return Target(base + access, Protocol.OGCAPI, Expectation.SERVICE)


def split_query(url: str) -> tuple[str, str]:
    """An ArcGIS proxy takes the service's address as its query, and then only what follows that is one."""
    cut = url.find("?", max(url.find("/rest/services/"), 0) if "?http" in url else 0)
    return (url, "") if cut < 0 else (url[:cut], url[cut + 1 :])


def _split_access(url: str) -> tuple[str, str]:
    """The URL's path, and the part of its query that opens the service rather than asks for data."""
    base, query = split_query(url)
    kept = "&".join(pair for pair in query.split("&") if _ACCESS_PARAMETER.match(pair))
    return base.rstrip("/"), f"?{kept}" if kept else ""
