"""The notice that something else now stands at a link's address."""

import pytest

from tests.support.moving import (
    ROADS,
    SERVICE,
    TREES,
    article,
    index_of,
    map_service,
    reorganise,
    republish,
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


def test_a_listed_web_page_has_not_changed_when_it_is_first_fetched(web, portal):
    pages = {f"report-{n}.html": article(f"Report {n}") for n in range(20)}
    routes = {f"/reports/{name}": page for name, page in pages.items()}
    origin = web.host(routes | {"/reports/": index_of(dict.fromkeys(pages, bytes(700)))})
    portal.load([origin + path for path in routes])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == 19
    portal.crawl(1)
    assert not any(portal.column("notices"))
