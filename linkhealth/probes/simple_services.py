"""Services that one small request settles: OGC API, Atom feeds, tile templates and OPeNDAP."""

import re
from contextlib import suppress

from linkhealth.detect import formats
from linkhealth.domain import ogc
from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import without_query
from linkhealth.net.errors import CheckError
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes import listed_files
from linkhealth.probes.base import PROTOCOL, URL_PATTERN, Probe, one_by_one
from linkhealth.probes.ogc_document import ServiceDocument
from linkhealth.probes.results import error_from_text, require_success

_JSON = RequestOptions("application/json, application/geo+json;q=0.9, */*;q=0.1", robots_policy=RobotsPolicy.NAMING_US)
_FEED = RequestOptions(
    "application/atom+xml, application/xml;q=0.9, */*;q=0.1", 32_768, robots_policy=RobotsPolicy.NAMING_US
)
_START = RequestOptions(limit=FIRST_BYTES, robots_policy=RobotsPolicy.NAMING_US)

_API_MEMBERS = {"links", "collections", "conformsTo", "openapi", "features", "processes", "extent", "id", "value"}
_FEED_ROOTS = ("feed", "entry", "rss", "OpenSearchDescription")
_DATA_ROOTS = ("FeatureCollection", "SpatialDataSet", "CityModel", "kml", "gpx", "osm")
_PLACEHOLDER = re.compile(r"\$?(?:\{|%7B)([^/]*?)(?:\}|%7D)", re.I)
_OPENDAP_DATASET = re.compile(
    r"/(?:dodsC|thredds/dap4)/(?!.*\.(?:html?|xml|dds|das|ddx|dods|asc(?:ii)?|info|ver|dmr|dap|dsr)$).*[^/]$"
)
_SUBDOMAIN = re.compile(r"\$?(?:\{|%7B)s(?:ubdomain)?(?:\}|%7D)", re.I)
_FIRST_TILE = {
    **dict.fromkeys(("z", "x", "y", "-y", "zoom", "level", "col", "row", "q", "quadkey"), "0"),
    **dict.fromkeys(("tilematrix", "tilerow", "tilecol"), "0"),
    **dict.fromkeys(("s", "subdomain"), "a"),
    **dict.fromkeys(("r", "ratio"), ""),
}


async def probe_ogcapi(visit: Visit, target: Target) -> Notes:
    response = await visit.get(target.url, _JSON)
    if (response.is_html and not response.reason) or response.status_code == 406:  # some look only at the parameter
        response = await visit.get(ogc.request_url(target.url, {"f": "json"}), _JSON)
    require_success(response)
    if not response.is_whole and response.content.lstrip().startswith(b"{"):
        return ()  # a long list of collections
    document = formats.json_object(response)
    if document and _API_MEMBERS & document.keys() and not formats.is_json_error(document):
        return ()
    raise error_from_text(
        message("page_instead_of_json") if response.is_html else response.text[:200], Reason.SERVICE_ERROR
    )


async def probe_atom(visit: Visit, target: Target) -> Notes:
    response, document = require_success(await visit.get(target.url, _FEED)), ServiceDocument()
    with suppress(CheckError):
        document.write(response.content)
    if document.root not in _FEED_ROOTS:
        text = formats.error_message(response)
        is_data = (
            document.root in _DATA_ROOTS
            or not formats.is_text(response.content)
            or response.content.lstrip().startswith(b"{")
        )
        if text or response.is_html or not is_data:
            raise error_from_text(text or message("not_a_feed"), Reason.SERVICE_ERROR)
        return (message("data_instead_of_feed"),)  # records give a feed's downloads its protocol
    if response.is_whole and not document.is_whole():
        raise CheckError(Reason.SERVICE_ERROR, message("feed_cut"))
    await listed_files.require_any(visit, response, listed_files.of_feed)
    return ()


async def probe_tiles(visit: Visit, target: Target) -> Notes:
    template = target.url
    is_template = bool(_PLACEHOLDER.search(template))
    try:
        response = await visit.get(_PLACEHOLDER.sub(_fill, template), _START)
    except CheckError as error:
        if error.reason is not Reason.DNS or not _SUBDOMAIN.search(template):
            raise
        response = await visit.get(_PLACEHOLDER.sub(_fill, _SUBDOMAIN.sub("1", template)), _START)  # some are numbered
    if response.reason and (response.reason.outcome is not Outcome.FAILED or response.status_code >= 500):
        raise CheckError(response.reason)
    if response.reason or not response.content or formats.error_message(response):
        raise CheckError(Reason.NO_SAMPLE)
    if response.is_html and is_template:
        raise CheckError(Reason.WRONG_CONTENT, message("page_instead_of_tile"))
    return ()


def _is_opendap(target: Target) -> bool:
    """Whether the URL is for OPeNDAP clients, which add the suffix of the response that they want."""
    return target.protocol is not Protocol.OTHER and bool(_OPENDAP_DATASET.search(without_query(target.url)))


async def probe_opendap(visit: Visit, target: Target) -> Notes:
    """A request for the bare URL is an error, so ask for the dataset's structure."""
    base = without_query(target.url)
    response = require_success(await visit.get(base + (".dmr" if "/dap4/" in base else ".dds"), _START))
    if response.is_html or b"Dataset" not in response.content:
        raise error_from_text("" if response.is_html else response.text[:200], Reason.SERVICE_ERROR)
    return ()


def _fill(placeholder: re.Match[str]) -> str:
    name = placeholder[1].lower()
    if choices := re.fullmatch(r"(\w)-\w|switch:(\w+),.*", name):  # of subdomains
        return choices[1] or choices[2]
    if name not in _FIRST_TILE:
        raise CheckError(Reason.NO_SAMPLE, message("unknown_placeholder", name=placeholder[1][:50]))
    return _FIRST_TILE[name]


OGCAPI = Probe(lambda target: target.protocol is Protocol.OGCAPI, one_by_one(probe_ogcapi), priority=PROTOCOL)
ATOM = Probe(lambda target: target.protocol is Protocol.ATOM, one_by_one(probe_atom), priority=PROTOCOL)
TILES = Probe(lambda target: target.protocol is Protocol.TILES, one_by_one(probe_tiles), priority=PROTOCOL)
OPENDAP = Probe(_is_opendap, one_by_one(probe_opendap), priority=URL_PATTERN)
