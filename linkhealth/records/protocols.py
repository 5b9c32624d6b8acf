"""Decides a link's protocol: by the words of its record, and by the shape of its URL."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from linkhealth.domain import file_types, ogc
from linkhealth.domain.enums import DISTRIBUTION_ROLES, OGC_PROTOCOLS, Protocol, Role
from linkhealth.domain.file_types import extension_of
from linkhealth.domain.placeholders import has_placeholder
from linkhealth.domain.records import Link
from linkhealth.domain.targets import Guesses
from linkhealth.domain.urls import is_tile_template, path_of, without_query
from linkhealth.records.raw import RawLink
from linkhealth.records.url_fields import starts_like_web_address


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.I)


# The names of services, as GeoNetwork, INSPIRE, OGC's and the EU's registers, media types and people write them.
# The first that fits wins.
_NAMES = {
    Protocol.OGCAPI: _word(r"ogc[ :_-]*api\w*|oafeat|oapif|wfs ?3"),
    Protocol.WMTS: _word(r"wmts|web map tile service|gettile"),
    Protocol.WMS: _word(r"(?:nc)?wms|web map(?:ping)? service|getmap"),
    Protocol.WFS: _word(r"wfs|web feature service|getfeature"),
    Protocol.WCS: _word(r"wcs|web coverage service|getcoverage"),
    Protocol.CSW: _word(r"csw|catalog(?:ue)? service for the web|getrecords|standards/cat"),
    Protocol.SOS: _word(r"sos|sensor observation service|getobservation"),
    Protocol.WPS: _word(r"wps|web processing service"),
    Protocol.ARCGIS: _word(
        r"^arcgis$|(?:esri|arcgis).{0,20}(?:rest|(?:map|feature|image|tile) ?(?:service|server|layer))|geoservices?"
    ),
    Protocol.ATOM: _word(r"atom|rfc4287"),
    Protocol.TILES: _word(r"^tiles$"),
}
_TRANSPORTS = _word(r"www|https?|ftp|file|download|link|other")
_REQUESTS = {
    **dict.fromkeys(("getmap", "map", "getfeatureinfo", "getlegendgraphic"), Protocol.WMS),
    **dict.fromkeys(("getfeature", "describefeaturetype", "getpropertyvalue"), Protocol.WFS),
    **dict.fromkeys(("getcoverage", "describecoverage"), Protocol.WCS),
    **dict.fromkeys(("getrecords", "getrecordbyid"), Protocol.CSW),
    **dict.fromkeys(("getobservation", "describesensor"), Protocol.SOS),
    "gettile": Protocol.WMTS,
    "describeprocess": Protocol.WPS,
}

_NESTED_URL = re.compile(r"=https?://[^&?]*\?.*", re.I | re.S)
_SERVICE_NAME = re.compile(r"w[mfcp]s|wmts|csw")
_SERVICE_PATH = re.compile(
    r"/(wms|wfs|wcs)server/?$|/(wmts)capabilities\.xml$|server/(wmts)(?:/|$)|/(wms)/(?:reflect|kml)$"
    r"|/thredds/(wms|wcs)/|/geoserver/(?:[^/]+/){0,2}(wms|wfs|wcs|wmts|wps|csw)/?$"
)
_ARCGIS_PATH = re.compile(
    r"/rest/services(?:/?$|/.+?/(?:map|feature|image|vectortile|scene|gp|geocode|geometry|na|stream)server"
    r"(?:/\d+)?(?:/(?:query|export|exportimage|legend|layers|generatekml))?/?$)"
)
_LIKELY_PATH = re.compile(r"[/_.-](?:nc|mapserv)?(wms|wmts|wfs|wcs|csw)(?:/v?\d[\d._]*|\.f?cgi|\.ashx)?/?$")
_ENDPOINT_PATH = re.compile(r"/(?:ows|(?:qgis_)?mapserv(?:\.f?cgi|\.exe)?)/?$")
_OGCAPI_PATH = re.compile(r"/collections/[^/]+/items/?$")
_LIKELY_OGCAPI = re.compile(r"(?:ogc|geoapi|/features/).*/collections(?:/[^/]+)?/?$")
_LIKELY_ATOM = re.compile(r"\.atom$|[/.]atom\.xml$|/atom/.*\.xml$")


class UrlParts(NamedTuple):
    """The parts of a URL that say what it is."""

    url: str
    path: str  # in lower case
    extension: str
    has_service_name: bool  # if not, the slow patterns for services' paths are skipped
    query: dict[str, str]

    @classmethod
    def of(cls, url: str) -> "UrlParts":
        path = path_of(url).lower()
        # A viewer may be given a service's URL as a parameter, whose own parameters are not the viewer's.
        query = ogc.parameters(_NESTED_URL.sub("=", url)) if "?" in url else {}
        return cls(url, path, extension_of(path), bool(_SERVICE_NAME.search(path)), query)


@lru_cache(4096)
def service_named(words: str) -> Protocol | None:
    return next((protocol for protocol, name in _NAMES.items() if name.search(words)), None)


@lru_cache(4096)
def _names_transport(words: str) -> bool:
    return bool(_TRANSPORTS.search(words))


def protocol_of(link: RawLink, address: UrlParts) -> tuple[Protocol, bool]:
    """The link's protocol, and whether the record declared it."""
    says_transport = _names_transport(link.protocol)
    if address.url[:4].lower() == "ftp:":
        return Protocol.FTP, says_transport
    if not starts_like_web_address(address.url) or has_placeholder(address.url):
        return Protocol.OTHER, says_transport
    declared = service_named(link.protocol)
    if link.by_curator and (declared or link.protocol.lower() in ("http", "https")):
        return declared or Protocol.HTTP, True
    shown = _shown(address)
    if shown and _NAMES[shown].search(link.protocol):
        return shown, True
    # Forms fill in a protocol for every link, a contact's included.
    is_distribution = link.role is None or link.role in DISTRIBUTION_ROLES
    if declared and is_distribution and _could_be(declared, address, shown):
        return declared, True
    suggested = service_named(f"{link.format} {link.context}") if link.format or link.context else None
    if shown:
        return shown, shown is suggested
    if is_distribution:
        if suggested and _could_be(suggested, address, None):
            return suggested, True
        if likely := _likely(link, address):
            return likely, False
    return Protocol.HTTP, says_transport


def guesses_behind(links: Sequence[Link]) -> Guesses:
    """The guesses of the links that share one target. What any of them states is no guess."""
    if not links:
        return Guesses()
    first, *rest = (_other_protocols(link) for link in links)
    protocols = tuple(protocol for protocol in first if all(protocol in others for others in rest))
    declared = " ".join(sorted({f"{link.format or ''} {link.place}".lower() for link in links}))
    return Guesses(protocols, all(link.layer_may_be_title for link in links), declared)


def _other_protocols(link: Link) -> tuple[Protocol, ...]:
    """What else a link may be, if neither its record nor its URL states its protocol."""
    address = UrlParts.of(link.url)
    if link.protocol_declared or _shown(address) or service_named(link.name or "") is link.protocol:
        return ()
    if link.protocol in (Protocol.ATOM, Protocol.OGCAPI):
        return (Protocol.HTTP,)
    if link.protocol not in OGC_PROTOCOLS:
        return ()
    if _ENDPOINT_PATH.search(address.path) or _is_endpoint(address):
        services = (Protocol.WMS, Protocol.WFS, Protocol.WCS, Protocol.WMTS, *(() if link.layer else (Protocol.CSW,)))
        return tuple(service for service in services if service is not link.protocol)
    return () if link.layer else (Protocol.HTTP,)  # a path that ends in /wms may be a page about the service


def _is_endpoint(address: UrlParts) -> bool:
    return address.url.endswith(("?", "&")) or address.query.get("request", "").lower() == "getcapabilities"


def _could_be(protocol: Protocol, address: UrlParts, shown: Protocol | None) -> bool:
    if protocol is Protocol.ARCGIS:  # portals also give the name to their pages, and to ArcGIS's OGC services
        return shown is None and ("/rest/" in address.path or address.path.rstrip("/0123456789").endswith("server"))
    return address.extension not in file_types.NEVER_A_SERVICE


def _shown(address: UrlParts) -> Protocol | None:
    """The protocol that the URL leaves no doubt of."""
    path, query = address.path, address.query
    service, request = query.get("service", "").lower(), query.get("request", "").lower()
    if service in OGC_PROTOCOLS:
        return Protocol(service)
    if request in _REQUESTS and (request != "map" or "wmtver" in query):
        return _REQUESTS[request]
    if is_tile_template(address.url):
        return Protocol.TILES
    if address.has_service_name and (found := _SERVICE_PATH.search(path)):
        return Protocol(found[found.lastindex or 0])
    if request == "getcapabilities":
        return service_named(path)
    if _ARCGIS_PATH.search(path):
        return Protocol.ARCGIS
    return Protocol.OGCAPI if _OGCAPI_PATH.search(path) else None


def _likely(link: RawLink, address: UrlParts) -> Protocol | None:
    """The protocol that the URL suggests, unless the record calls the link a page, which may be about a service."""
    path, query = address.path, address.query
    is_endpoint = _is_endpoint(address)
    is_page = link.function is Role.DOCUMENTATION or "html" in link.format.lower() or "link" in link.protocol.lower()
    found = _LIKELY_PATH.search(path) if address.has_service_name else None
    if found and (is_endpoint or (not is_page and found[0].startswith("/"))):
        return Protocol(found[1])
    is_for_any_service = _ENDPOINT_PATH.search(path) and "mode" not in query
    if is_for_any_service or is_endpoint:
        named = service_named(link.name) or service_named(link.hint)
        if named in OGC_PROTOCOLS:
            return named
    if is_for_any_service:
        return Protocol.WMS
    if "atom" in path and _LIKELY_ATOM.search(path):
        return Protocol.ATOM
    if is_page or "/collections" not in path:
        return None
    return Protocol.OGCAPI if _LIKELY_OGCAPI.search(without_query(address.url).lower()) else None
