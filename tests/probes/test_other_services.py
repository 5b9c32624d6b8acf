import json

import pytest

from tests.support.checking import PICTURE, page, said, xml
from tests.support.web import Reply, static

SERVICE = "/rest/services/Coast/MapServer"
LISTING = {"currentVersion": 11, "layers": [{"id": 0, "name": "Buoys"}, {"id": 1, "name": "Reefs"}]}


def as_json(value):
    return Reply(json.dumps(value), type="text/plain")


def error(code, message="No."):
    return as_json({"error": {"code": code, "message": message, "details": []}})


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (as_json(LISTING), "ok"),
        (error(498), "needs_login"),
        (error(499), "needs_login"),
        (error("499"), "needs_login"),
        (as_json({"status": "error", "messages": ["No machine answers."]}), "service_error"),
        (as_json({"hello": "world"}), "service_error"),
        (error(503), "unavailable"),
        (error(429, "Try again later."), "throttled"),
        (error(400, "Unable to perform query. Too many requests."), "throttled"),
        (error(404), "service_error"),
        (page("Welcome"), "service_error"),
    ],
)
def test_arcgis_errors_are_read_from_the_body(web, answer, expected):
    origin = web.host(otherwise=answer)
    assert said(origin + SERVICE, "service", "arcgis") == said(f"{origin}{SERVICE}/1", "service", "arcgis") == expected
    assert {seen.query["f"] for seen in web.seen_by(origin)} == {"json"}


def test_a_lost_arcgis_layer_is_told_from_a_lost_service(web):
    origin = web.host({SERVICE: as_json(LISTING)}, error(400, "Invalid or missing input parameters."))
    assert said(f"{origin}{SERVICE}/7/query?where=1=1", "download", "arcgis") == "layer_missing"
    assert said(f"{origin}{SERVICE}/1", "service", "arcgis") == "layer_error"


def test_one_request_answers_for_the_names_of_an_arcgis_service(web, portal):
    origin = web.host({SERVICE: as_json(LISTING)})
    rows = [{"url": origin + SERVICE, "protocol": "arcgis", "layer": layer} for layer in ("0,1", "Reefs", "Mines")]
    portal.load(rows)
    portal.crawl(0)
    assert portal.column("reason") == [None, None, "layer_missing"]
    assert len(web.seen_by(origin)) == 1


def test_arcgis_layers_are_sampled_in_turn_and_one_in_error_every_time(web, portal):
    listing = as_json({"layers": [{"id": n} for n in range(30)]})
    origin = web.host({SERVICE: listing, f"{SERVICE}/25": error(500)}, as_json({"id": 0}))
    portal.load([f"{origin}{SERVICE}/{n}" for n in range(30)])
    asked = []
    for day, expected in enumerate([None, "layer_error", "layer_error", "layer_error"]):
        web.log.clear()
        portal.crawl(day)
        assert portal.column("reason") == [None] * 25 + [expected] + [None] * 4
        asked.append(len(web.seen_by(origin)))
    asked[1] -= 3  # the new error is checked again
    assert sorted(asked)[-2] <= 22  # on the service's own night, which its port decides, every layer has its turn


@pytest.mark.parametrize(
    ("protocol", "answer", "expected"),
    [
        ("ogcapi", as_json({"links": []}), "ok"),
        ("ogcapi", lambda seen: as_json({"links": []}) if "f" in seen.query else page("API"), "ok"),
        ("ogcapi", as_json({"code": "NotFound", "description": "Collection not found"}), "service_error"),
        ("ogcapi", page("It works"), "service_error"),
        ("atom", xml('<feed xmlns="http://www.w3.org/2005/Atom">' + "<entry/>" * 9000 + "</feed>"), "ok"),
        ("atom", xml("<feed><entry>"), "service_error"),
        ("atom", page("News"), "service_error"),
        ("atom", xml("<FeatureCollection/>"), "ok"),
        ("atom", static(), "ok"),
        ("atom", xml("<response>No such feed</response>"), "service_error"),
        ("atom", xml("<Error>NoSuchKey</Error>"), "service_error"),
        ("atom", Reply("It works", type="text/plain"), "service_error"),
    ],
)
def test_landing_pages_and_feeds(web, protocol, answer, expected):
    assert said(web.url("/entry", answer), "service", protocol) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("/a/{z}/{x}/{-y}{r}.png", "ok"),
        ("/{s}/%7Bz%7D/{x}/{y}.png", "ok"),
        ("/city/{z}/{x}/{y}.png", "no_sample"),
        ("/{style}/{z}/{x}/{y}.png", "no_sample"),
        ("/down/{z}/{x}/{y}.png", "server_error"),
    ],
)
def test_a_tile_template_is_judged_by_one_tile(web, template, expected):
    origin = web.host({"/a/0/0/0.png": static(PICTURE), "/down/0/0/0.png": Reply(status=500)})
    assert said(origin + template, "service", "tiles") == expected


def test_an_arcgis_service_behind_its_proxy(web):
    origin = web.host({"/proxy.ashx": as_json(LISTING)})
    assert said(f"{origin}/proxy.ashx?https://inner.example{SERVICE}/1/query?where=1", "service", "arcgis") == "ok"
    assert web.log[-2].target == f"/proxy.ashx?https://inner.example{SERVICE}/1?f=json"


def test_a_tile_servers_subdomains_may_be_numbers(web, names):
    address, port = web.host(otherwise=static(PICTURE)).removeprefix("http://").split(":")
    names["tile1.coast.example"] = [address]
    assert said(f"http://tile{{s}}.coast.example:{port}/{{z}}/{{x}}/{{y}}.png", "service", "tiles") == "ok"
    assert said(f"http://{{s}}.lapsed.example:{port}/{{z}}/{{x}}/{{y}}.png", "service", "tiles") == "dns"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("dodsC/tides.nc", "ok"),
        ("dodsC/tides.nc?height[0:1]", "ok"),
        ("dodsC/tides.nc.dds", "ok"),
        ("dodsC/lost.nc", "not_found"),
        ("dap4/tides.nc", "ok"),
        ("ncml/tides.nc", "ok"),
        ("fileServer/tides.nc", "wrong_content"),
    ],
)
def test_the_services_of_thredds_share_a_files_name(web, path, expected):
    answers = {
        "dodsC/tides.nc": Reply("Error { code = 400; };", 400, "text/plain"),
        "dodsC/tides.nc.dds": Reply("Dataset { Float32 height[time = 9]; } tides.nc;", type="text/plain"),
        "dap4/tides.nc.dmr": xml("<Dataset/>"),
        "ncml/tides.nc": xml("<netcdf/>"),
        "fileServer/tides.nc": xml("<netcdf/>"),
    }
    origin = web.host({f"/thredds/{place}": answer for place, answer in answers.items()})
    assert said(f"{origin}/thredds/{path}") == expected


@pytest.mark.parametrize("layer", [None, "0"])
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ({"code": 403, "message": "Not accessible", "messageCode": "SB_0006"}, "service_error"),
        ({"code": 403, "message": "Not accessible", "messageCode": "GWM_0003"}, "needs_login"),
        ({"code": 500, "message": "Wait time of the request to the service 'a.MapServer' has expired."}, "unavailable"),
        ({"code": 500, "message": "Error", "details": ["Wait time of the request has expired."]}, "unavailable"),
    ],
)
def test_the_words_of_an_arcgis_error_count_before_its_code(web, error, layer, expected):
    origin = web.host({"/robots.txt": Reply(status=404)}, Reply(json.dumps({"error": error}), type="application/json"))
    assert said(f"{origin}/rest/services/a/MapServer", "service", "arcgis", layer) == expected
