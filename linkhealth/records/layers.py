"""Finds the layer that a link names. A wrong guess would be reported as missing, so in doubt there is none."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from linkhealth.domain.enums import Protocol
from linkhealth.domain.targets import looks_like_title
from linkhealth.domain.urls import fragment_of, without_query
from linkhealth.records.protocols import UrlParts, service_named
from linkhealth.records.raw import RawLink

_PARAMETERS = {
    Protocol.WMS: ("layers", "layer", "query_layers"),
    Protocol.WFS: ("typenames", "typename"),
    Protocol.WCS: ("coverageid", "coverage", "identifier", "identifiers"),
    Protocol.WMTS: ("layer", "layers"),
}
_IN_PATH = {
    Protocol.ARCGIS: re.compile(r"[a-z]Server/(\d+)(?:/|$)", re.I),
    Protocol.OGCAPI: re.compile(r"/collections/([^/]+)"),
}
_IDENTIFIER = re.compile(r"\w[\w.:/,+-]*")
_QUALIFIED = re.compile(r"[A-Za-z_][\w.-]*:[A-Za-z_][\w.-]*")
_CAPITALISED = re.compile(r"[A-Z][a-z]+(?:[-/:][A-Za-z][a-z]*)*\.?")
_PLAIN_WORDS = re.compile(r"[a-z]+(?:-[a-z]+)*(?:-?(?:19|20)\d\d)?")
_NOT_A_LAYER = re.compile(
    r"://|^www\.|capabilities|\.(?:xml|html?|zip|pdf|map|qg[sz])$|^(?:ogc|inspire|epsg):w..s?(?:-|$)|^1:\d+$"
    r"|^(?:view|download|(?:web)?service|link|url|data(?:set)?|map|layers?|api|none|null|n/?a|unknown|default)$",
    re.I,
)


class NamedLayer(NamedTuple):
    name: str = ""
    declared: bool = False
    may_be_title: bool = False  # then it is not missing unless a service once had it


_NO_LAYER = NamedLayer()


def layer_of(link: RawLink, address: UrlParts, protocol: Protocol, protocol_declared: bool) -> NamedLayer:
    """The layer that a link names. Only links to services that list layers have one."""
    if protocol not in _PARAMETERS and protocol not in _IN_PATH:
        return _NO_LAYER
    if link.layer.strip():
        return NamedLayer(link.layer, declared=True)
    if in_url := _in_url(address, protocol):
        return NamedLayer(in_url)
    # ArcGIS links are named after their service or dataset far more often than after one of its layers.
    name = link.name.strip()
    if protocol is not Protocol.ARCGIS and _is_layer_name(name, link, protocol_declared):
        return NamedLayer(name, True, may_be_title=looks_like_title(name) or bool(_PLAIN_WORDS.fullmatch(name)))
    return _NO_LAYER


def _in_url(address: UrlParts, protocol: Protocol) -> str:
    if protocol in _IN_PATH:
        found = _IN_PATH[protocol].search(without_query(address.url))
        layer = unquote(found[1]) if found else ""
    else:
        layer = next(filter(None, map(address.query.get, _PARAMETERS[protocol])), "")
        fragment = unquote(fragment_of(address.url))  # CKAN's map viewer takes the layer from there
        layer = layer or (fragment if _QUALIFIED.fullmatch(fragment) else "")
    return "" if re.fullmatch(r"\$?\{.*\}|<.*>|\[.*\]", layer) else layer  # a blank to fill in


def _is_layer_name(name: str, link: RawLink, protocol_declared: bool) -> bool:
    """By GeoNetwork's convention a service link's name is its layer, but many publishers write a title there."""
    if not _IDENTIFIER.fullmatch(name) or _NOT_A_LAYER.search(name):
        return False
    if _QUALIFIED.fullmatch(name) and not _CAPITALISED.fullmatch(name):
        return True
    if link.name_is_title or service_named(name):
        return False
    if "_" in name:
        return True
    if not protocol_declared or not name.isascii():  # many scripts write a title with no spaces
        return False
    return not _CAPITALISED.fullmatch(name)
