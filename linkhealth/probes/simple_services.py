"""Services that one small request settles: OGC API, Atom feeds, tile templates and OPeNDAP."""

import re
from contextlib import suppress

from linkhealth.detect import formats
from linkhealth.domain import ogc
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes.ogc_document import ServiceDocument
from linkhealth.probes.results import Notes, error_from_text, require_success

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


async def probe_ogcapi(visit: Visit, url: str) -> Notes:
    response = await visit.get(url, _JSON)
    if (response.is_html and not response.reason) or response.status_code == 406:  # some look only at the parameter
        response = await visit.get(ogc.request_url(url, {"f": "json"}), _JSON)
    require_success(response)
    if not response.is_whole and response.content.lstrip().startswith(b"{"):
        return ()  # a long list of collections
    document = formats.json_object(response)
    if document and _API_MEMBERS & document.keys() and not formats.is_json_error(document):
        return ()
    raise error_from_text(
        "It answers with a web page, not JSON." if response.is_html else response.text[:200], Reason.SERVICE_ERROR
    )


async def probe_atom(visit: Visit, url: str) -> Notes:
    response, document = require_success(await visit.get(url, _FEED)), ServiceDocument()
    with suppress(CheckError):
        document.write(response.content)
    if document.root not in _FEED_ROOTS:
        message = formats.error_message(response)
        is_data = (
            document.root in _DATA_ROOTS
            or not formats.is_text(response.content)
            or response.content.lstrip().startswith(b"{")
        )
        if message or response.is_html or not is_data:
            raise error_from_text(message or "Its answer is not a feed.", Reason.SERVICE_ERROR)
        return ("It leads straight to data, not to a feed.",)  # records give a feed's downloads its protocol
    if response.is_whole and not document.is_whole():
        raise CheckError(Reason.SERVICE_ERROR, "The feed is cut short or garbled.")
    return ()


async def probe_tiles(visit: Visit, template: str) -> Notes:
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
        raise CheckError(Reason.WRONG_CONTENT, "A web page comes in place of a tile.")
    return ()


def is_opendap(url: str) -> bool:
    """Whether it is a dataset's address for OPeNDAP clients, which add the suffix of the response that they want."""
    return bool(_OPENDAP_DATASET.search(url.partition("?")[0]))


async def probe_opendap(visit: Visit, url: str) -> Notes:
    """The bare address is an error, so ask for the dataset's structure."""
    base = url.partition("?")[0]
    response = require_success(await visit.get(base + (".dmr" if "/dap4/" in base else ".dds"), _START))
    if response.is_html or b"Dataset" not in response.content:
        raise error_from_text("" if response.is_html else response.text[:200], Reason.SERVICE_ERROR)
    return ()


def _fill(placeholder: re.Match[str]) -> str:
    name = placeholder[1].lower()
    if choices := re.fullmatch(r"(\w)-\w|switch:(\w+),.*", name):  # of subdomains
        return choices[1] or choices[2]
    if name not in _FIRST_TILE:
        raise CheckError(Reason.NO_SAMPLE, f"We cannot know what to put for {{{placeholder[1][:50]}}}.")
    return _FIRST_TILE[name]
