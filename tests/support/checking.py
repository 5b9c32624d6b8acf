"""Checks single links as `linkhealth check` does, and builds the pages and services that tests check."""

import random
from html import escape

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.targets import target_of
from linkhealth.net import event_loop
from linkhealth.services.check import check_targets
from linkhealth.settings import Settings
from tests.support.portal import QUICK_CRAWL
from tests.support.web import Reply

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
_VOCABULARY = "tide gauge harbour dune cliff estuary sediment buoy chart depth shoal inlet reef marsh beacon".split()


def verdict_on(url, role="download", protocol="http", layer=None, hosts=(), **crawl):
    target = target_of(url, Role(role), Protocol(protocol), layer)
    return event_loop.run(check_targets(Settings(crawl=QUICK_CRAWL | crawl, hosts=hosts), [target]))[target]


def said(url, *args, **options):
    """The reason, or "ok"."""
    return verdict_on(url, *args, **options).reason or "ok"


def essay(seed, words=250):
    return " ".join(random.Random(seed).choices(_VOCABULARY, k=words))


def page(title, text=None, status=200, head=""):
    """With a menu and a footer that are the same everywhere, and a token that never is."""
    body = f"<nav>{essay('menu', 60)}</nav><h1>{title}</h1><div>{essay(title) if text is None else text}</div>"
    footer = f"<footer>{essay('footer', 30)}</footer><p>Request {random.getrandbits(40):x}0</p>"
    return Reply(
        f"<!doctype html><meta charset=utf-8><title>{title} - Coast Office</title>{head}{body}{footer}", status
    )


def xml(text, status=200):
    return Reply(f'<?xml version="1.0" encoding="UTF-8"?>{text}', status, "text/xml")


def exception(code, text="Something went wrong.", status=200):
    attribute = f' exceptionCode="{code}"' if code else ""
    return xml(f"<ExceptionReport><Exception{attribute}>{escape(text)}</Exception></ExceptionReport>", status)


_SHAPES = {
    "wms 1.1.1": ("WMT_MS_Capabilities", "", "Layer", "Name"),
    "wms 1.3.0": ("WMS_Capabilities", "wms", "Layer", "Name"),
    "wfs 1.0.0": ("WFS_Capabilities", "wfs", "FeatureType", "Name"),
    "wfs 2.0.0": ("WFS_Capabilities", "wfs/2.0", "FeatureType", "Name"),
    "wcs 1.0.0": ("WCS_Capabilities", "wcs", "CoverageOfferingBrief", "name"),
    "wcs 1.1.1": ("Capabilities", "wcs/1.1", "CoverageSummary", "Identifier"),
    "wcs 2.0.1": ("Capabilities", "wcs/2.0", "CoverageSummary", "CoverageId"),
    "wmts 1.0.0": ("Capabilities", "wmts/1.0", "Layer", "Identifier"),
    "sos 2.0.0": ("Capabilities", "sos/2.0", "ObservationOffering", "identifier"),
    "wps 1.0.0": ("Capabilities", "wps/1.0.0", "Process", "Identifier"),
    "wps 2.0.0": ("Capabilities", "wps/2.0", "ProcessSummary", "Identifier"),
    "csw 2.0.2": ("Capabilities", "cat/csw/2.0.2", "Unused", "Name"),
}
SERVICE_KINDS = list(_SHAPES)


def capabilities(kind, layers=(), more=""):
    root, namespace, item, name = _SHAPES[kind]
    style = "<Style><Name>dashed</Name></Style>"
    items = "".join(f"<{item}><{name}>{n}</{name}><Title>Title of {n}</Title>{style}</{item}>" for n in layers)
    xmlns = f' xmlns="http://www.opengis.net/{namespace}"' if namespace else ""
    return f'<{root} version="{kind.split()[1]}"{xmlns}>{more}{items}</{root}>'


def service(kind, layers=(), unlisted=(), samples=None):
    """`samples` maps a layer to the answer for its data, in place of a good one."""

    def answer(seen):
        query = seen.query
        if query.get("request") == "GetCapabilities":
            return xml(capabilities(kind, layers))
        keys = ("layers", "typename", "typenames", "coverage", "coverageid", "identifiers", "identifier")
        name = next((query[key] for key in keys if key in query), None)
        if name in (samples or {}):
            return samples[name]
        if name not in (*layers, *unlisted):
            return exception("InvalidParameterValue", "No such thing.", 400)
        roots = {"wfs": "FeatureCollection", "wcs": "CoverageDescriptions", "wps": "ProcessDescriptions"}
        return (
            Reply(PICTURE, type="image/png")
            if kind.startswith("wms")
            else xml("<{0}><member/></{0}>".format(roots[kind[:3]]))
        )

    return answer
