"""The shape of OGC service URLs: which part is the endpoint, and which is one request to it."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_plus

from linkhealth.domain.urls import encoded_query, pair_name, pair_value, query_of, without_query

# The key-value parameters of WMS, WFS, WCS, WMTS, CSW, SOS and WPS, and vendors' options for a single request.
_REQUEST_PARAMETERS = frozenset(
    """service request version wmtver acceptversions acceptformats acceptlanguages sections updatesequence exceptions
    layers layer styles style srs crs bbox width height format transparent bgcolor time elevation sld sld_body
    sld_version query_layers info_format feature_count i j x y scale rule legend_options dpi map_resolution
    typename typenames namespace namespaces outputformat maxfeatures count startindex resulttype srsname filter
    propertyname featureid resourceid sortby storedquery_id
    coverage coverageid subset subsettingcrs outputcrs response_crs resx resy rangesubset
    boundingbox scalefactor scalesize interpolation mediatype
    tilematrixset tilematrix tilerow tilecol
    elementsetname elementname outputschema constraint constraintlanguage constraint_language_version maxrecords
    startposition offering observedproperty procedure responseformat eventtime temporalfilter featureofinterest
    proceduredescriptionformat datainputs responsedocument rawdataoutput
    cql_filter format_options tiled tilesorigin viewparams buffer""".split()
)
# For other services, these are likelier to choose the endpoint, as in wms.php?id=42.
_PARAMETERS_OF_SOME = {"csw": {"id"}, "wcs": {"identifier", "identifiers", "store"}, "wps": {"identifier"}}
_SEPARATOR = re.compile(r"&(?:amp;)*|\?(?=(?i:service|request|version)=)")  # records escape twice, or add a second ?
_WMTS_REST = re.compile(r"(?:/1\.0\.0)?/WMTSCapabilities\.xml$", re.I)
_GEOSERVER_SHORTCUT = re.compile(r"(?<=/wms)/(?:reflect|kml|animate)$")


def parameters(url: str) -> dict[str, str]:
    """The query, with its names in lower case."""
    return {_name(pair): unquote_plus(pair_value(pair)) for pair in _pairs(url)}


def endpoint(url: str, service: str) -> str:
    """The URL without its request. Other parameters, such as MapServer's `map=`, stay as they are written."""
    base = _GEOSERVER_SHORTCUT.sub("", _WMTS_REST.sub("", without_query(url)))
    own = _PARAMETERS_OF_SOME.get(service, ())
    kept = [pair for pair in _pairs(url) if (name := _name(pair)) not in _REQUEST_PARAMETERS and name not in own]
    return f"{base}?{'&'.join(kept)}" if kept else base


def request_url(endpoint: str, request: Mapping[str, object]) -> str:
    return endpoint + ("&" if "?" in endpoint else "?") + encoded_query(request)


def wmts_rest_url(endpoint: str) -> str:
    base = without_query(endpoint)
    return f"{base.rstrip('/')}/1.0.0/WMTSCapabilities.xml{endpoint[len(base) :]}"


def is_capabilities_url(url: str, service: str) -> bool:
    """Whether the URL asks for this service's capabilities, and for nothing else."""
    query = parameters(url)
    if "request" not in query:
        return without_query(url).lower().endswith(".xml")
    return query["request"].lower().endswith("capabilities") and query.get("service", service).lower() == service


def asks_for_a_part(capabilities_url: str) -> bool:
    """Whether the URL asks for only some capabilities, by OWS Common's sections or GeoServer's workspaces."""
    return not {"sections", "namespace"}.isdisjoint(parameters(capabilities_url))


def _pairs(url: str) -> list[str]:
    return [pair for pair in _SEPARATOR.split(query_of(url)) if pair.strip("?")]


def _name(pair: str) -> str:
    return pair_name(pair).strip().lower()
