import httpx
import pytest
from owslib.wms import WebMapService

from linkhealth.probes.ogc_document import ServiceDocument
from tests.support.checking import said, verdict_on
from tests.support.mapproxy import mapproxy
from tests.support.mapserver import MapServer
from tests.support.pycsw import iso_record, pycsw
from tests.support.pygeoapi import pygeoapi
from tests.support.qgis import qgis_server
from tests.support.web import Reply

LAYERS = {"buoys": "", "near": 'MAXSCALEDENOM 5000 GROUP "harbours"', "far": "MINSCALEDENOM 20000000"}


@pytest.fixture
def mapserver(web, tmp_path):
    return MapServer(web, tmp_path, LAYERS)


@pytest.mark.parametrize(
    ("protocol", "version", "layer"),
    [
        *(("wms", version, "buoys") for version in ("1.0.0", "1.1.1", "1.3.0")),
        *(("wfs", version, "buoys") for version in ("1.0.0", "1.1.0", "2.0.0")),
        *(("wms", version, layer) for version in ("1.1.1", "1.3.0") for layer in ("near", "far", "harbours")),
    ],
)
def test_a_mapserver_layer_whose_file_is_deleted(mapserver, protocol, version, layer):
    url = f"{mapserver.url}&service={protocol}&version={version}&request=GetCapabilities"
    verdict = verdict_on(url, "service", protocol, layer)
    assert (verdict.outcome, verdict.sampled) == ("ok", True)
    assert [note.code for note in verdict.notes] == (["no_cors"] if protocol == "wfs" else [])
    mapserver.delete_data("near" if layer == "harbours" else layer)
    assert said(url, "service", protocol, layer) == "layer_error"


@pytest.mark.parametrize("protocol", ["wms", "wfs"])
def test_what_mapserver_does_not_have(mapserver, protocol):
    assert said(mapserver.url, "service", protocol, "mines") == "layer_missing"
    assert said(mapserver.url.partition("?")[0], "service", protocol) == "service_error"


@pytest.mark.parametrize("version", ["1.1.1", "1.3.0"])
def test_owslib_reads_the_same_layers(mapserver, version):
    text = httpx.get(f"{mapserver.url}&service=WMS&version={version}&request=GetCapabilities").content
    theirs = WebMapService(mapserver.url, version, xml=text).contents
    ours = ServiceDocument(list(theirs))
    ours.write(text)
    assert {layer.name: layer.degrees for layer in ours.layers} == {n: it.boundingBoxWGS84 for n, it in theirs.items()}


def test_pygeoapi_down_to_the_collection(tmp_path):
    with pygeoapi(tmp_path / "pygeoapi") as url:
        assert said(url, "service", "ogcapi", timeout=30) == "ok"
        assert said(url, "service", "ogcapi", "gauges", timeout=30) == "ok"
        assert said(f"{url}/collections/gauges/items?f=csv", "download", "ogcapi", timeout=30) == "ok"
        assert said(url, "service", "ogcapi", "mines", timeout=30) == "not_found"


def test_mapproxy_with_a_broken_upstream(web, mapserver, tmp_path):
    upstreams = {
        "buoys": mapserver.url,
        "crashed": web.url("/wms", Reply(status=500)),
        "page": web.url("/wms", Reply("<p>Hello")),
    }
    with mapproxy(tmp_path / "mapproxy", upstreams) as url:
        found = [said(url, "service", "wms", layer, timeout=30) for layer in (*upstreams, "mines")]
    assert found == ["ok", "layer_error", "layer_error", "layer_missing"]


def test_qgis_server_has_only_its_own_layers_and_coverages(tmp_path):
    with qgis_server(tmp_path / "qgis", ["buoys"], ["depth"]) as url:
        for protocol, layer in (("wms", "buoys"), ("wfs", "buoys"), ("wcs", "depth")):
            verdict = verdict_on(url, "service", protocol, layer, timeout=30)
            assert (verdict.outcome, verdict.sampled) == ("ok", True)
            assert said(url, "service", protocol, "mines", timeout=30) == "layer_missing"


def test_pycsw(tmp_path):
    with pycsw(tmp_path / "pycsw", [iso_record("a")]) as url:
        assert said(url, "service", "csw", timeout=30) == "ok"
        assert said(url, "service", "wms", timeout=30) == "service_error"
