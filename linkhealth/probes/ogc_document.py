"""Reads an OGC service's XML as it arrives, keeping only the layers that are asked about."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from lxml import etree

from linkhealth.domain.enums import OGC_PROTOCOLS, Protocol
from linkhealth.domain.fingerprints import Fingerprint, Kind
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError

MOST_BYTES = 300_000_000
MOST_DEPTH = 200
_MOST_NAMES = 10_000  # of elements and attributes: the XML parser keeps each that it has seen
_MOST_TEXT = 2000
_MOST_TITLES = 200_000
_MOST_PER_LAYER = 20_000

_ROOTS = {"WMS_Capabilities": "wms", "WMT_MS_Capabilities": "wms", "WFS_Capabilities": "wfs", "WCS_Capabilities": "wcs"}
_REPORTS = {"ServiceExceptionReport", "ExceptionReport", "WMTException"}
_LAYERS = {
    "Layer", "FeatureType", "CoverageOfferingBrief", "CoverageSummary", "DatasetSeriesSummary", "ObservationOffering",
    "Process", "ProcessSummary",
}  # fmt: skip
_NAMES = {"Name", "name", "Identifier", "identifier", "CoverageId", "DatasetSeriesId"}
_TITLES = {"Title", "label", "procedure", "observableProperty"}
_CORNERS = ("minx", "miny", "maxx", "maxy")
_BOUNDS = ("westBoundLongitude", "southBoundLatitude", "eastBoundLongitude", "northBoundLatitude")
_WITH_TEXT = {*_NAMES, *_TITLES, *_BOUNDS, "CRS", "SRS", "MinScaleDenominator", "MaxScaleDenominator", "Format"}
_KNOWN_SYSTEMS = ("CRS:84", "EPSG:4326")
_ADVERTISED = {"Get", "OnlineResource"}
# Space before the declaration, and a declaration of UTF-16 that is itself not in UTF-16.
_WRONG_START = re.compile(rb"\A(?:\xef\xbb\xbf(?=\s))?[ \t\r\n]*(?:<\?xml[^>]{0,60}utf-16[^>]{0,60}>)?", re.I)
_HREF = "{http://www.w3.org/1999/xlink}href"

Box = tuple[float, float, float, float]
Scales = tuple[float, float]  # the least and the greatest denominator

METRES_PER_PIXEL = 0.00028  # at a scale of 1:1, by the WMS standard


@dataclass(slots=True)
class Layer:
    """A layer in the capabilities. A WMS layer inherits all but its names from its parent."""

    name: str = ""
    titles: list[str] = field(default_factory=list)
    systems: frozenset[str] = frozenset()  # those of _KNOWN_SYSTEMS that it is drawn in
    degrees: Box | None = None  # west, south, east, north
    native: tuple[str, Box] | None = None  # in that system's own axis order
    scales: Scales = (0, float("inf"))
    members: int = 0
    first_member: "Layer | None" = None  # the first layer inside that is not itself a group
    title: str = ""  # `titles` has only those that links may use as its name


def short_name(name: str) -> str:
    """A layer's name without its workspace. WCS 2 writes `workspace__name`."""
    return name.replace("__", ":", 1).rpartition(":")[2]


class ServiceDocument:
    """A sink for the network layer, and a target for lxml, which then builds no tree."""

    def __init__(self, wanted: Collection[str] = ()) -> None:
        self.root = ""
        self.service: str | None = None  # if it is a capabilities document; empty if it does not say whose
        self.version = ""
        self.layers: list[Layer] = []
        self.top = Layer()  # the outermost
        self.map_formats: list[str] = []
        self.advertises = ""
        self.codes: list[str] = []  # of an exception report
        self._wanted = {*wanted, *map(short_name, wanted)}
        self._titles: Counter[int] = Counter()  # how many layers have each, by its hash
        self._path: list[str] = []
        self._open: list[tuple[int, Layer]] = []
        self._text: str | None = None
        self._report = ""
        self._bounds: dict[str, str] = {}
        self._local_names: dict[str, str] = {}
        self._started = self._ended = False
        self._since_element = 0
        # Clients forgive stray bytes and undeclared prefixes, so we do; `is_whole` still catches what is cut short.
        self._parser = etree.XMLParser(target=self, recover=True, resolve_entities=False, no_network=True)  # type: ignore[call-overload]

    @property
    def is_report(self) -> bool:
        return self.root in _REPORTS

    @property
    def message(self) -> str:
        return " ".join([*self.codes, *self._report.split()])[:500]

    def fingerprint(self, layer: Layer) -> Fingerprint:
        is_shared = self._titles[hash(layer.title)] != 1 or len(self._titles) >= _MOST_TITLES
        return Fingerprint(Kind.LAYER, is_shared=is_shared, title=layer.title, name=short_name(layer.name))

    def is_whole(self) -> bool:
        """Whether the document is complete. Call this only after the last `write`."""
        self.write(b";")  # after a stray ampersand, the parser waits for one
        misnested = any(error.type_name == "ERR_TAG_NAME_MISMATCH" for error in self._parser.feed_error_log)
        return self._ended and not misnested

    def write(self, piece: bytes) -> None:
        if not self._started:
            piece, self._started = _WRONG_START.sub(b"", piece), bool(piece.strip())
        if piece and not self._ended:
            self._since_element += len(piece)
            if self._since_element > 9_000_000:  # the parser would hold it all, and gives up at 10 MB
                raise CheckError(Reason.TOO_LARGE, message("xml_node_too_large"))
            try:
                self._parser.feed(piece)
            except etree.XMLSyntaxError:
                raise CheckError(Reason.SERVICE_ERROR, message("not_xml")) from None
            except UnicodeDecodeError:
                raise CheckError(Reason.BAD_RESPONSE, message("xml_bad_characters")) from None

    # lxml calls the rest.

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = self._local_names.get(tag) or self._learn(tag)
        path = self._path
        path.append(name)
        self._since_element = 0
        if len(path) == 1:
            self._start_root(tag, name, attributes)
        elif len(path) > MOST_DEPTH:
            raise CheckError(Reason.TOO_LARGE, message("xml_too_deep", limit=MOST_DEPTH))
        if name in _WITH_TEXT:
            self._text = ""
        elif name in _LAYERS:
            outer = self._open[-1][1] if self._open else Layer()
            self._open.append((len(path), Layer("", [], outer.systems, outer.degrees, outer.native, outer.scales)))
            self._open[-1][1].titles += [value for key, value in attributes.items() if key.endswith("}id")]
        if attributes:
            self._read_attributes(name, attributes)

    def data(self, text: str) -> None:
        if self._text is not None:
            if len(self._text) < _MOST_TEXT or (self._path[-1] == "SRS" and len(self._text) < _MOST_PER_LAYER * 10):
                self._text += text
        elif self.root in _REPORTS and len(self._report) < _MOST_TEXT:
            self._report += text

    def end(self, tag: str) -> None:
        name, text = self._path.pop(), self._text
        depth = len(self._path)
        if text is not None:
            self._text = None
            self._read_text(name, " ".join(text.split()), depth)
        elif self._open and self._open[-1][0] > depth:
            self._end_layer(self._open.pop()[1])
        self._ended = self._ended or not depth

    def close(self) -> None:
        """Never reached: closing the parser would make up the end tags that are missing."""

    def _learn(self, tag: str) -> str:
        if len(self._local_names) >= _MOST_NAMES:
            raise CheckError(Reason.TOO_LARGE, message("xml_too_many_names", limit=_MOST_NAMES))
        return self._local_names.setdefault(tag, re.split("[}:]", tag)[-1])

    def _start_root(self, tag: str, name: str, attributes: dict[str, str]) -> None:
        self.root, self.version = name, attributes.get("version", "")
        if name in _ROOTS:
            self.service = _ROOTS[name]
        elif name == "Capabilities":
            self.service = next((service for service in OGC_PROTOCOLS if f"/{service}" in tag.lower()), "")

    def _read_attributes(self, name: str, attributes: dict[str, str]) -> None:
        for key in attributes:
            if key not in self._local_names:
                self._learn(key)
        if self.root in _REPORTS:
            if (code := attributes.get("exceptionCode") or attributes.get("code")) and len(self.codes) < 10:
                self.codes.append(code)
        elif self._open and self._open[-1][0] == len(self._path) - 1:
            layer = self._open[-1][1]
            if name == "LatLonBoundingBox":
                layer.degrees = _box(attributes, _CORNERS) or layer.degrees
            elif name == "BoundingBox" and (box := _box(attributes, _CORNERS)):
                layer.native = attributes.get("CRS") or attributes.get("SRS", ""), box
            elif name == "ScaleHint":  # before 1.3.0: a pixel's diagonal on the ground, in metres
                least, most = (_number(attributes.get(end, "")) / 2**0.5 / METRES_PER_PIXEL for end in ("min", "max"))
                layer.scales = least, most if most > least else float("inf")
        elif name in _ADVERTISED and not self.advertises and "Get" in self._path:
            self.advertises = attributes.get(_HREF, "")

    def _read_text(self, name: str, text: str, depth: int) -> None:
        if not self._open:
            if name == "Format" and self._path[-1:] == ["GetMap"] and len(self.map_formats) < 100:
                self.map_formats.append(text)
            return
        layer_depth, layer = self._open[-1]
        if name in _BOUNDS:
            self._bounds[name] = text
            if len(self._bounds) == len(_BOUNDS):
                layer.degrees, self._bounds = _box(self._bounds, _BOUNDS) or layer.degrees, {}
        elif layer_depth != depth:  # a style's name, say
            return
        elif name in _NAMES and not layer.name:
            layer.name = text
        elif name in ("CRS", "SRS"):
            if found := [system for system in text.upper().split() if system in _KNOWN_SYSTEMS]:
                layer.systems = layer.systems.union(found)
        elif name.endswith("ScaleDenominator"):
            least, most = layer.scales
            layer.scales = (_number(text), most) if name.startswith("Min") else (least, _number(text) or most)
        else:
            if name in ("Title", "label") and not layer.title:
                layer.title = text
            if text in self._wanted and len(layer.titles) < 10:
                layer.titles.append(text)

    def _end_layer(self, layer: Layer) -> None:
        if layer.name and len(self._titles) < _MOST_TITLES:
            self._titles[hash(layer.title)] += 1
        if self._open:
            group = self._open[-1][1]
            group.members += layer.members + 1
            group.first_member = group.first_member or layer.first_member or layer
        elif self.service == Protocol.WMS:
            self.top = replace(layer, first_member=None)
        is_wanted = short_name(layer.name) in self._wanted or any(title in self._wanted for title in layer.titles)
        if is_wanted and len(self.layers) < _MOST_PER_LAYER + 10 * len(self._wanted):
            self.layers.append(layer)


def _number(text: str) -> float:
    return float(text) if re.fullmatch(r"\d{1,30}(?:\.\d*)?(?:e[+-]?\d\d?)?", text, re.I) else 0


def _box(texts: dict[str, str], names: tuple[str, str, str, str]) -> Box | None:
    try:
        west, south, east, north = (float(texts[name]) for name in names)
    except (KeyError, ValueError):
        return None
    return (west, south, east, north) if -1e12 < west <= east < 1e12 and -1e12 < south <= north < 1e12 else None
