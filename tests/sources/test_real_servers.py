import json

import httpx
import pytest

from tests.support.programs import PROJECT, free_port, need, running
from tests.support.pycsw import iso_record, pycsw
from tests.support.pygeoapi import ogc_record, pygeoapi
from tests.support.web import Reply

KEYS = sorted(f"{theme}-{n:02}" for theme in ("river", "road", "soil") for n in range(9))


@pytest.fixture(scope="module")
def csw(tmp_path_factory):
    def links(key):
        return [f"https://files.example/{key}.zip", ("https://maps.example/wms", "OGC:WMS", key.replace("-", "_"))]

    with pycsw(tmp_path_factory.mktemp("pycsw"), [iso_record(key, links=links(key)) for key in KEYS[::-1]]) as url:
        yield url


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    records = [ogc_record(key, downloads=[f"https://files.example/{key}.zip"]) for key in KEYS]
    with pygeoapi(tmp_path_factory.mktemp("pygeoapi"), records) as url:
        yield url


def relay(url, seen):
    answer = httpx.request(seen.method, f"{url}?{seen.target.partition('?')[2]}", content=seen.body)
    return Reply(answer.content, answer.status_code, "application/xml")


def test_pycsw_is_ingested_with_its_layers(portal, csw):
    portal.run("ingest", csw)
    rows = portal.export()
    assert sorted({row["record"] for row in rows}) == KEYS
    assert [(row["role"], row["protocol"], row["layer"]) for row in rows if row["record"] == "soil-08"] == [
        ("download", "http", None),
        ("service", "wms", "soil_08"),
    ]


def test_pycsw_is_read_from_a_capabilities_address(run_harvest, csw):
    assert run_harvest(f"{csw}?SERVICE=CSW&REQUEST=GetCapabilities").whole == KEYS


@pytest.mark.parametrize(
    "wanted", [{"dc:title": "r*"}, {"dc:title": "r*", "apiso:Type": "dataset"}, {"cql": "dc:title like 'r%'"}]
)
def test_pycsw_is_filtered(run_harvest, csw, wanted):
    assert run_harvest(csw, filter=wanted).whole == KEYS[:18]


def test_a_filter_that_pycsw_refuses_is_explained(run_harvest, csw):
    assert "Invalid" in run_harvest(csw, filter={"colour": "blue"}).problem


@pytest.mark.parametrize("wanted", [{"dc:title": "r*"}, {"cql": "dc:title like 'r%'"}])
def test_pycsw_is_read_by_get_where_post_is_refused(run_harvest, web, csw, wanted):
    url = web.url("/csw", lambda seen: Reply(status=403) if seen.method == "POST" else relay(csw, seen))
    assert run_harvest(url, filter=wanted).whole == KEYS[:18]


def test_pycsw_understands_the_searches_that_get_round_a_capped_total(run_harvest, web, csw):
    def capped(seen):
        reply = relay(csw, seen)
        for total in range(16, 28):
            reply.body = reply.body.replace(b'Matched="%d"' % total, b'Matched="15"')
        return reply

    url = web.url("/csw", capped)
    assert run_harvest(url).whole == KEYS
    assert any(b"ogc:Not" in seen.body for seen in web.seen_by(url))


def test_pygeoapi_is_ingested_without_its_features(portal, api):
    portal.run("ingest", api)
    assert sorted((row["record"], row["url"]) for row in portal.export()) == [
        (key, f"https://files.example/{key}.zip") for key in KEYS
    ]


@pytest.mark.parametrize(
    "path", ["/?f=html", "/collections", "/collections/catalogue", "/collections/catalogue/items?f=json"]
)
def test_pygeoapi_is_read_from_any_of_its_pages(run_harvest, api, path):
    assert run_harvest(api + path).whole == KEYS


@pytest.mark.parametrize("path", ["", "/collections/catalogue", "/collections/catalogue/items"])
def test_pygeoapi_is_filtered(run_harvest, api, path):
    assert run_harvest(api + path, filter={"q": "river,road"}).whole == KEYS[:18]


def test_features_that_are_data_are_not_taken_for_records(run_harvest, api):
    harvested = run_harvest(f"{api}/collections/gauges")
    assert (harvested.keys, bool(harvested.problem)) == ([], True)


@pytest.mark.parametrize("query", ["", "&verb=ListRecords&metadataPrefix=oai_dc"])
def test_pycsw_is_read_by_oai_pmh(run_harvest, csw, query):
    harvested = run_harvest(f"{csw}?mode=oaipmh{query}")
    assert harvested.whole == KEYS
    assert all(record.links[0].url == f"https://files.example/{record.key}.zip" for record in harvested.records)


@pytest.fixture(scope="module")
def stac(tmp_path_factory):
    rustac, port = need("rustac", "run .ci/run", [PROJECT / ".tools/rustac/bin"]), free_port()
    items = [
        {"type": "Feature", "stac_version": "1.1.0", "id": f"{n:03}", "collection": ("dem", "sar")[n % 2], "links": []}
        | {"geometry": {"type": "Point", "coordinates": [5, 50]}, "bbox": [5, 50, 5, 50]}
        | {"properties": {"datetime": "2024-05-01T00:00:00Z"}, "assets": {"data": {"href": f"https://a.example/{n}"}}}
        for n in range(250)
    ]
    path = tmp_path_factory.mktemp("stac") / "items.json"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    with running([rustac, "serve", "--create-collections", "--addr", f"127.0.0.1:{port}", path], port):
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize(("path", "count"), [("/", 250), ("/search", 250), ("/collections/dem", 125)])
def test_a_stac_api_is_read_from_any_of_its_pages(run_harvest, stac, path, count):
    assert len({key for key in run_harvest(stac + path).whole if "/" in key}) == count
