import pytest

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.targets import target_of
from tests.support.checking import exception, page, service
from tests.support.mapserver import MapServer
from tests.support.pycsw import iso_record
from tests.support.web import Reply


def ingest(portal, links):
    (portal.folder / "a.xml").write_text(iso_record("a", links=links))
    portal.run("ingest", portal.folder / "a.xml")


def test_a_bare_mapserver_address_that_serves_only_wfs(web, each_portal, tmp_path):
    url = MapServer(web, tmp_path, {"buoys": ""}, services=["wfs"]).url
    assert "It works as WFS" in each_portal.run("check", url).stdout
    each_portal.load([url])
    each_portal.crawl(0)
    assert each_portal.column("health") == ["healthy"]


@pytest.mark.parametrize(("query", "protocol"), [("&service=WMS", ""), ("", "wms")])
def test_a_stated_protocol_gets_no_other_reading(web, portal, tmp_path, query, protocol):
    url = MapServer(web, tmp_path, {"buoys": ""}, services=["wfs"]).url
    portal.load([{"url": url + query, "protocol": protocol}])
    portal.crawl(0)
    assert portal.column("reason") == ["service_error"]


def test_a_guess_that_has_worked_gets_no_other_reading(web, portal):
    offered = {"WMS": service("wms 1.3.0"), "WFS": service("wfs 2.0.0")}
    portal.load([web.url("/ows", lambda seen: offered.get(seen.query["service"], exception("NoApplicableCode")))])
    portal.crawl(0)
    del offered["WMS"]
    portal.crawl(1)
    assert portal.column("reason") == ["service_error"]


@pytest.mark.parametrize(
    ("path", "answer", "expected"),
    [
        ("/help/wms", page("How to use our maps"), None),
        ("/ows", page("It works"), "service_error"),
        ("/ows", lambda seen: Reply(status=503 if seen.query["service"] == "WFS" else 400), "unavailable"),
    ],
)
def test_what_the_other_readings_find(web, portal, path, answer, expected):
    portal.load([{"url": web.url(path, answer)}])
    portal.crawl(0)
    assert portal.column("reason") == [expected]


def test_a_plain_word_that_mapserver_never_had_is_a_title(web, portal, tmp_path):
    url = MapServer(web, tmp_path, {"buoys": ""}).url
    ingest(portal, [(url, "OGC:WMS", name) for name in ("rivers", "buoys", "sea_mines")])
    portal.crawl(0)
    assert portal.column("reason") == [None, None, "layer_missing"]


def test_a_plain_word_that_has_worked_as_an_unlisted_layer_can_go_missing(web, portal):
    unlisted = ["draft"]
    ingest(portal, [(web.url("/ows", service("wms 1.3.0", unlisted=unlisted)), "OGC:WMS", "draft")])
    portal.crawl(0)
    unlisted.clear()
    portal.crawl(1)
    assert portal.column("reason") == ["layer_missing"]


def test_a_plain_word_is_a_collection_only_once_it_has_been_one(web, portal):
    api = Reply('{"links": []}', type="application/json")
    routes = {"/api": api, "/api/collections/buoys": api}
    url = web.host(routes) + "/api"
    ingest(portal, [(url, "OGC API - Features", name) for name in ("rivers", "buoys")])
    portal.crawl(0)
    del routes["/api/collections/buoys"]
    portal.crawl(1)
    assert portal.column("reason") == [None, "not_found"]


@pytest.mark.parametrize("protocol", [Protocol.WMS, Protocol.OGCAPI])
def test_doubt_about_a_plain_word_keeps_the_stored_target(protocol):
    link = "https://a.example/x", Role.SERVICE, protocol, "rivers"
    assert target_of(*link, may_be_title=True).key == target_of(*link).key
