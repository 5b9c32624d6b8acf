"""The tiny requests that show whether a layer has its data."""

import re

from linkhealth.detect import formats, phrases
from linkhealth.detect.pictures import is_blank_png
from linkhealth.domain import ogc
from linkhealth.domain.enums import Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes.ogc_capabilities import VERSIONS, exception_report
from linkhealth.probes.ogc_document import METRES_PER_PIXEL, Box, Layer, Scales, ServiceDocument
from linkhealth.probes.results import error_from_text, require_success

CAN_BE_SAMPLED = (Protocol.WMS, Protocol.WFS, Protocol.WCS, Protocol.WPS)  # for the others, the list is final

_SAMPLE = RequestOptions(limit=16_384, robots_policy=RobotsPolicy.NAMING_US)
_BLAMING_THE_SERVER = {"noapplicablecode", "operationprocessingfailed", "internalerror", "internalservererror"}
_RESPONSE_ROOTS = (
    b"FeatureCollection",
    b"CoverageOffering",
    b"CoverageDescription",
    b"ProcessDescription",
    b"ProcessOffering",
)
_START_TAG = re.compile(rb"<\w")
_MEMBER = re.compile(rb'<(?:\w+:)?(?:member|featureMember)[\s>]|:featureMembers>\s*<\w|"features"\s*:\s*\[\s*\{')
_PIXELS = 32
_SHARE_OF_EXTENT = 0.01  # so that the server reads few features
_METRES_PER_DEGREE = 111_320
_WORLD = (-180.0, -90.0, 180.0, 90.0)


async def sample(
    visit: Visit, endpoint: str, service: Protocol, document: ServiceDocument, layer: Layer
) -> bool | None:
    """Request a little of a layer's data, and return whether there was any, or None if the answer does not tell.

    Only a `layer_error` blames the layer; other errors prove nothing.
    """
    version = document.version or VERSIONS[service][0]
    request: dict[str, object] = {"service": service.upper(), "version": version}
    if service is Protocol.WMS:
        request |= _get_map(layer, version, document.map_formats)
    elif service is Protocol.WFS:
        names = "typename" if version.startswith("1.") else "typenames"
        request |= {"request": "GetFeature", names: layer.name, "maxfeatures": 1, "count": 1}
    elif service is Protocol.WCS:
        names = {"1.0": "coverage", "1.1": "identifiers"}.get(version[:3], "coverageid")
        request |= {"request": "DescribeCoverage", names: layer.name}
    else:
        request |= {"request": "DescribeProcess", "identifier": layer.name}
    response = await visit.get(ogc.request_url(endpoint, request), _SAMPLE)
    _judge(response, service)
    if service is Protocol.WMS and (is_blank := is_blank_png(response.content)) is not None:
        return not is_blank
    if service is Protocol.WFS and b"FeatureCollection" in response.content:
        return bool(_MEMBER.search(response.content))
    return None


def _judge(response: Response, service: Protocol) -> None:
    if report := exception_report(response):
        blames_server = all(code.lower() in _BLAMING_THE_SERVER for code in report.codes)
        said = phrases.without_urls(report.message)
        if phrases.CANNOT_PAGE.found_in(said):
            return
        blames_us = phrases.OUR_REQUEST.found_in(said) and not phrases.DATA_IS_LOST.found_in(said)
        raise error_from_text(
            report.message, Reason.LAYER_ERROR if blames_server and not blames_us else Reason.CLIENT_ERROR
        )
    if response.status_code == 500 and not phrases.OVERLOAD.found_in(response.text):
        raise CheckError(Reason.LAYER_ERROR)
    require_success(response)
    if service is Protocol.WMS:
        works = not formats.is_text(response.content)
    else:
        works = not response.is_html and any(root in response.content for root in _RESPONSE_ROOTS)
        # QGIS Server describes an unknown coverage with a root element that holds nothing.
        works &= service is Protocol.WFS or len(_START_TAG.findall(response.content)) > 1
    if not works:
        raise CheckError(Reason.WRONG_CONTENT)


def _get_map(layer: Layer, version: str, offered: list[str]) -> dict[str, object]:
    is_130 = version >= "1.3"
    system, box = _view(layer.first_member or layer, is_130)  # a group may draw nothing in its own middle
    picture = next((kind for kind in ("image/png", "image/jpeg", "image/gif") if kind in offered), "image/png")
    request: dict[str, object] = {"request": "GetMap", "layers": layer.name, "styles": ""}
    request |= {"crs" if is_130 else "srs": system, "bbox": ",".join(f"{side:.8f}" for side in box)}
    request |= {"width": _PIXELS, "height": _PIXELS, "format": picture}
    if version < "1.0.7":  # unless told otherwise, it would paint its errors into the picture
        request |= {"request": "map", "wmtver": version, "format": "PNG", "exceptions": "WMS_XML"}
    return request


def _view(layer: Layer, is_130: bool) -> tuple[str, Box]:
    """A small square in the layer's extent and range of scales. Outside them, a server does not read the data."""
    if layer.native and not (layer.systems and layer.degrees):
        system, box = layer.native
        is_in_degrees = max(map(abs, box)) <= 360
        return system, _middle(box, layer.scales, _METRES_PER_DEGREE if is_in_degrees else 1)
    west, south, east, north = _middle(layer.degrees or _WORLD, layer.scales, _METRES_PER_DEGREE)
    if is_130 and "CRS:84" in layer.systems:
        return "CRS:84", (west, south, east, north)
    return "EPSG:4326", (south, west, north, east) if is_130 else (west, south, east, north)  # 1.3.0: latitude first


def _middle(box: Box, scales: Scales, metres_per_unit: float) -> Box:
    side_per_scale = _PIXELS * METRES_PER_PIXEL / metres_per_unit
    least, most = (scale * side_per_scale for scale in scales)
    side = max(min(box[2] - box[0], box[3] - box[1]) * _SHARE_OF_EXTENT, 10 / metres_per_unit)
    if not least * 1.5 < side < most / 1.5:
        side = (least * most) ** 0.5 if least and most < float("inf") else least * 2 or most / 2
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2
