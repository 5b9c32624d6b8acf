import json
import re

import pytest

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.targets import target_of
from linkhealth.net import event_loop
from linkhealth.services.check import check_targets
from linkhealth.settings import Settings
from tests.support.checking import page, said
from tests.support.portal import QUICK_CRAWL
from tests.support.web import MISSING, Reply, redirect, static

SHELL = Reply('<!doctype html><title>Details</title><div id="app"></div><script src="/boot.js"></script>')
ID, UUID = "5c" * 16, "0b1c2d3e-0000-4000-8000-123456789abc"


def as_json(value, status=200):
    return Reply(json.dumps(value), status, "application/json")


def reasons(urls):
    targets = [target_of(url, Role.DOWNLOAD, Protocol.HTTP, None) for url in urls]
    found = event_loop.run(check_targets(Settings(crawl=QUICK_CRAWL), targets))
    return [found[target].reason or "ok" for target in targets]


ARCGIS = f"/portal/home/item.html?id={ID}&sublayer=2", f"/portal/sharing/rest/content/items/{ID}"
APP = f"/apps/webappviewer/index.html?id={ID}", f"/sharing/rest/content/items/{ID}"
HUB = f"/datasets/{ID}_3/about", f"/api/v3/datasets/{ID}_3"
GEONETWORK = "/geonetwork/srv/fre/catalog.search#/metadata/tides-1", "/geonetwork/srv/api/records/tides-1"
DSPACE = f"/entities/publication/{UUID}", f"/server/api/core/items/{UUID}"
ROOTS = {"/server/api": as_json({"dspaceName": "Coast"}), "/api/v3/datasets": as_json({"data": []})}


def site(web, paths, answer, more=ROOTS):
    link, api = paths
    return web.host({re.split("[?#]", link)[0]: SHELL, api: answer, **more}) + link


@pytest.mark.parametrize(
    ("paths", "answer", "expected"),
    [
        (ARCGIS, as_json({"id": ID}), "ok"),
        (ARCGIS, as_json({"error": {"code": 400, "messageCode": "CONT_0001"}}), "not_found"),
        (ARCGIS, as_json({"error": {"code": 403, "messageCode": "GWM_0003"}}), "needs_login"),
        (ARCGIS, as_json({"error": {"code": 500}}), "needs_browser"),
        (APP, as_json({"error": {"code": 400, "messageCode": "CONT_0001"}}), "not_found"),
        (HUB, as_json({"data": {"id": f"{ID}_3"}}), "ok"),
        (HUB, as_json({"errors": [{"status": 404}]}, 404), "not_found"),
        (HUB, as_json({"errors": [{"status": 403}]}, 403), "needs_login"),
        (HUB, Reply(status=503), "unavailable"),
        (GEONETWORK, as_json({"gmd:fileIdentifier": "tides-1"}), "ok"),
        (GEONETWORK, as_json({"code": "resource_not_found"}, 404), "not_found"),
        (GEONETWORK, as_json({"code": "forbidden"}, 403), "needs_login"),
        (DSPACE, as_json({"uuid": UUID, "withdrawn": False}), "ok"),
        (DSPACE, as_json({"uuid": UUID, "withdrawn": True}), "not_found"),
        (DSPACE, as_json({"status": 404}, 404), "not_found"),
        (DSPACE, as_json({"status": 401}, 401), "needs_login"),
        *(
            (paths, absent, "needs_browser")
            for paths in (ARCGIS, HUB, GEONETWORK, DSPACE)
            for absent in (MISSING, SHELL)
        ),
    ],
)
def test_a_platforms_api_sees_behind_its_shell(web, paths, answer, expected):
    assert said(site(web, paths, answer), "documentation") == expected


@pytest.mark.parametrize("paths", [HUB, DSPACE])
def test_another_sites_json_404_is_not_taken_for_the_platforms(web, paths):
    origin = web.host({paths[0]: page("Tides")}, as_json({"errors": ["no route"], "status": 404}, 404))
    assert said(origin + paths[0], "documentation") == "ok"


def test_an_identifier_is_followed_to_the_platform(web):
    gone = site(web, GEONETWORK, as_json({"code": "resource_not_found"}, 404))
    assert said(web.url("/10.5072/tides", redirect(gone)), "documentation") == "not_found"


def test_records_of_one_geonetwork_have_their_own_health(web, each_portal):
    url = site(
        web, GEONETWORK, as_json({}), {"/geonetwork/srv/api/records/lost": as_json({"code": "resource_not_found"}, 404)}
    )
    each_portal.load([url, url.replace("tides-1", "lost")])
    each_portal.crawl(0)
    assert each_portal.column("outcome") == ["ok", "failed"]


def test_socrata_is_asked_once_for_all_formats_and_starts_no_export(web):
    lost = as_json({"code": "not_found", "error": True}, 404)
    origin = web.host({"/api/views/ab12-cd34.json": as_json({"id": "ab12-cd34"}), "/api/views/zz99-zz99.json": lost})
    paths = ["/api/views/{}/rows.csv?accessType=DOWNLOAD", "/api/views/{}/rows.rdf", "/api/geospatial/{}?method=export"]
    urls = [origin + path.format(name) for name in ("ab12-cd34", "zz99-zz99") for path in paths]
    assert reasons(urls) == ["ok"] * 3 + ["not_found"] * 3
    assert len(web.seen_by(origin)) == 2


def test_a_file_that_is_only_named_like_an_export_is_fetched(web):
    assert said(web.url("/resource/tide-2020.csv", static(b"a,b\n1,2\n"))) == "ok"


def test_one_search_answers_for_a_hubs_datasets_and_the_rest_are_asked_alone(web):
    ids = [f"{n:032x}" for n in range(30)]

    def search(seen):
        return as_json({"data": [{"id": f"{id}_0"} for id in ids[1:] if id in seen.query["filter[id]"]]})

    origin = web.host({"/api/v3/datasets": search}, as_json({"errors": [{"status": 404}]}, 404))
    paths = ["/datasets/{}_0.csv?outSR=4326", "/api/download/v1/items/{}/geojson?layers=0", "/maps/{}_0"]
    assert reasons([origin + path.format(id) for id in ids for path in paths]) == ["not_found"] * 3 + ["ok"] * 87
    assert len(web.seen_by(origin)) == 2


def test_an_item_that_a_search_misses_is_not_failed_for_that(web):
    ids = [f"{n:032x}" for n in range(4)]
    routes = {
        "/sharing/rest/search": as_json({"results": [{"id": id} for id in ids[1:]]}),
        f"/sharing/rest/content/items/{ids[0]}": as_json({"id": ids[0]}),
    }
    origin = web.host(routes)
    assert reasons([f"{origin}/home/item.html?id={id}" for id in ids]) == ["ok"] * 4
    assert len(web.seen_by(origin)) == 2


CONTEXT = {"@context": "http://iiif.io/api/presentation/3/context.json"}


@pytest.mark.parametrize(
    ("path", "answer", "expected"),
    [
        ("/maps/7/manifest", as_json({}), "service_error"),
        ("/iiif/7/manifest.json", as_json({"hello": 1}), "service_error"),
        ("/iiif/7/manifest", page("Tides"), "service_error"),
        ("/maps/7/manifest", as_json({**CONTEXT, "type": "Manifest", "items": []}), "empty"),
        ("/maps/7/manifest", as_json({**CONTEXT, "type": "Manifest", "items": [{"type": "Canvas"}]}), "ok"),
        ("/iiif/7/manifest", as_json({"@type": "sc:Manifest", "sequences": [{"canvases": [{}]}]}), "ok"),
        ("/iiif/7/manifest", as_json({**CONTEXT, "type": "Manifest", "label": "x" * 9000}), "ok"),
        ("/iiif/7/manifest", as_json({**CONTEXT, "type": "Collection", "items": []}), "ok"),
        ("/iiif/2/sheet/info.json", as_json({"width": 90, "height": 60}), "ok"),
        ("/iiif/2/sheet/info.json", as_json({"protocol": "http://iiif.io/api/image"}), "service_error"),
        ("/deposit/manifest.json", as_json({"files": ["a.csv"]}), "ok"),
    ],
)
def test_iiif_must_be_what_a_viewer_can_open(web, path, answer, expected):
    assert said(web.url(path, answer), "service") == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Reply(status=405, headers={"Allow": "OPTIONS, POST"}), "post_only"),
        (Reply(status=405, headers={"Allow": "PUT"}), "client_error"),
        (Reply("<Fault>HTTP GET not supported</Fault>", 500, "text/xml"), "post_only"),
        (as_json({"errors": [{"message": "Must provide query string."}]}, 400), "post_only"),
        (Reply("Bad Request", 400), "client_error"),
    ],
)
def test_a_service_that_takes_only_post_is_not_failed_and_is_sent_none(web, answer, expected):
    url = web.url("/buses/live", answer)
    assert said(url, "service") == expected
    assert {seen.method for seen in web.seen_by(url)} == {"GET"}


def feed(*links, type="application/zip"):
    entries = "".join(f'<entry><link rel="alternate" type="{type}" href="{link}"/></entry>' for link in links)
    return Reply(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>', type="application/atom+xml")


def index_map(*urls):
    sheets = [{"type": "Feature", "properties": {"downloadUrl": url}} for url in urls]
    return static(json.dumps({"type": "FeatureCollection", "features": sheets}).encode())


@pytest.mark.parametrize(
    ("last", "expected"), [(static(), "ok"), (Reply(status=401), "ok"), (MISSING, "listed_files_gone")]
)
def test_a_feed_or_index_map_fails_if_every_sample_of_its_files_does(web, last, expected):
    names = [f"/sheets/{n}.zip" for n in range(900)]
    routes = {"/top": feed("one", type="application/atom+xml"), "/one": feed(*names), names[-1]: last}
    origin = web.host(routes)
    routes["/index.geojson"] = index_map(*(origin + name for name in names))
    assert said(f"{origin}/top", "service", "atom") == expected
    assert said(f"{origin}/one", "service", "atom") == expected
    assert said(f"{origin}/index.geojson") == expected
    assert len({seen.path for seen in web.seen_by(origin)}) < 12


def test_a_feeds_pages_and_exports_are_not_sampled(web):
    for listing in (feed("/news/1", type="text/html"), feed("/wfs?request=GetFeature")):
        url = web.url("/feed", listing)
        assert said(url, "service", "atom") == "ok"
        assert len(web.seen_by(url)) == 1
