"""The notice that something else now stands at a link's address."""

import pytest

from tests.support.desk import BEARER, form_key, sign_in, visiting
from tests.support.moving import (
    ROADS,
    SERVICE,
    TREES,
    article,
    index_of,
    map_service,
    reorganise,
    republish,
    served,
    suggestions,
)


def test_a_page_that_was_rewritten_under_a_related_title_is_noticed_for_a_month(web, portal):
    routes = {"/maps": article("Maps")}
    reorganise(portal, routes, [web.host(routes) + "/maps"], {"/maps": article("County maps")})
    assert portal.column("notices") == ["changed"]
    portal.crawl(40)
    assert not any(portal.column("notices"))


def test_an_arcgis_number_that_passes_to_another_layer_is_noticed_and_does_not_follow_that_layer(web, portal):
    routes = map_service({0: ("Roads", "lanes")})
    url = web.host(routes) + SERVICE
    reorganise(portal, routes, [f"{url}/0"], map_service({0: ("Trees", "oak"), 1: ("Roads", "lanes")}))
    assert "changed" in portal.column("notices")[0]
    routes.clear()
    routes.update(map_service({1: ("Roads", "lanes"), 2: ("Trees", "oak")}))
    portal.crawl(3)
    portal.crawl(4)
    assert [found for found, _ in suggestions(portal)] == [f"{url}/1"]


@pytest.mark.parametrize("is_noticed_first", [True, False])
def test_a_link_that_was_corrected_to_a_reused_number_means_the_layer_that_has_it_now(
    web, each_portal, is_noticed_first
):
    portal, routes = each_portal, map_service({1: ROADS, 2: TREES})
    url = web.host(routes) + SERVICE
    portal.load([f"{url}/1", f"{url}/2"])
    portal.crawl(0)
    republish(portal, routes, {0: ROADS, 1: TREES}, [1, 2] if is_noticed_first else [])
    portal.load([f"{url}/0", f"{url}/1"])
    portal.crawl(3)
    assert "changed" not in str(portal.column("notices"))
    republish(portal, routes, {10: ROADS, 11: TREES}, [4, 5])
    assert portal.column("repair_url") == [f"{url}/10", f"{url}/11"]


@pytest.mark.parametrize("records", ["ab", "aa"])
def test_a_link_that_still_has_a_reused_number_keeps_its_notice_and_does_not_follow_the_new_layer(web, portal, records):
    routes = map_service({1: ROADS, 2: TREES})
    url = web.host(routes) + SERVICE
    rows = [{"record": record, "url": f"{url}/{n}"} for n, record in enumerate(records, 1)]
    reorganise(portal, routes, rows, map_service({0: ROADS, 1: TREES}))
    portal.configure(sources=[{"name": "catalogue", "location": "catalogue.csv", "write": True}])
    portal.run("apply", "--all-verified", "--simulate-day", 2)
    portal.run("ingest", "--simulate-day", 2)
    portal.crawl(3)
    assert set(portal.column("url")) == {f"{url}/1"}
    first, *others = ["changed" in (notices or "") for notices in portal.column("notices")]
    assert first and (records == "aa" or others == [False])
    republish(portal, routes, {10: ROADS, 11: TREES}, [4, 5])
    assert not any(portal.column("repair_url"))


@pytest.mark.parametrize("extension", [".html", "", ".xls"])
def test_a_listed_web_page_has_not_changed_when_it_is_first_fetched(web, portal, extension):
    pages = {f"report-{n}{extension}": f"<html><title>Report {n}</title><p>Rain fell.".encode() for n in range(20)}
    routes = served("/reports/", pages)
    origin = web.host(routes | {"/reports/": index_of(pages)})
    portal.load([origin + path for path in routes])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == 19
    portal.crawl(1)
    assert set(portal.column("evidence")) == {"fetched"}
    assert not any(portal.column("notices"))


def test_a_page_in_place_of_a_file_that_was_only_listed_is_noticed(web, portal):
    tables = {f"table-{n}": b"id,name\n1,Oak\n" for n in range(20)}
    routes = served("/tables/", tables) | {"/tables/": index_of(tables)}
    origin = web.host(routes)
    portal.load([f"{origin}/tables/{name}" for name in tables])
    portal.run("crawl")
    routes["/tables/table-7"] = routes["/tables/table-8"] = article("Casino")
    portal.crawl(1)
    assert portal.column("notices")[7:9] == ["changed"] * 2


def test_a_dismissed_notice_stays_away_until_the_page_changes_again_or_that_is_undone(web, each_portal):
    portal, routes = each_portal, {"/maps": article("Maps")}
    reorganise(portal, routes, [web.host(routes) + "/maps"], {"/maps": article("Atlas")})
    with visiting(portal, day=2) as site:
        sign_in(site)
        assert 'value="dismiss"' in site.get("/repairs/notices").text
        form = {"form_key": form_key(site, "/repairs/notices"), "kind": "dismiss", "links": 1}
        site.post("/actions", data=form).raise_for_status()
        assert "Notice dismissed" in site.get("/activity").text
    portal.crawl(3)
    assert portal.column("notices") == [None]
    with visiting(portal, day=3, headers=BEARER) as api:
        assert api.post("/api/actions", json={"kind": "dismiss", "links": [1]}).status_code == 400
        api.post("/api/actions/1/undo").raise_for_status()
        assert portal.column("notices") == ["changed"]
        assert api.post("/api/actions", json={"kind": "dismiss", "links": [1]}).json()["until"] is None
    routes["/maps"] = article("Casino")
    portal.crawl(4)
    assert portal.column("notices") == ["changed"]


def test_a_dismissal_does_not_hide_the_next_layer_to_take_a_number(web, portal):
    routes = map_service({0: ROADS})
    reorganise(portal, routes, [web.host(routes) + f"{SERVICE}/0"], map_service({0: TREES}))
    with visiting(portal, day=3, headers=BEARER) as api:
        api.post("/api/actions", json={"kind": "dismiss", "links": [1]}).raise_for_status()
    assert "changed" not in str(portal.column("notices"))
    republish(portal, routes, {0: ("Wells", "depth")}, [4])
    assert "changed" in portal.column("notices")[0]
