import json

import pytest

from tests.sources.simulated import as_json, by_page
from tests.support.pygeoapi import ogc_record
from tests.support.web import Reply


def link(relation, href, **more):
    return {"rel": relation, "href": href, **more}


def catalogue(*links):
    return as_json({"stac_version": "1.1.0", "type": "Catalog", "id": "root", "links": links})


def collection(name, *links):
    return {"stac_version": "1.1.0", "type": "Collection", "id": name, "extent": {}, "links": links}


def item(name, of="dem"):
    assets = {"data": {"href": f"./{name}.tif"}}
    return {"stac_version": "1.1.0", "type": "Feature", "id": name, "collection": of, "assets": assets}


def items(names, *links, of="dem", **more):
    return as_json(
        {"type": "FeatureCollection", "features": [item(name, of) for name in names], "links": links, **more}
    )


def api(inside="", **changed):
    first = {"collections": [collection("dem", link("items", f"{inside}/v1/collections/dem/items"))]}
    second = {"collections": [collection("sar", link("items", f"{inside}/v1/collections/sar/items"))]}
    first["links"] = [link("next", f"{inside}/v1/collections?page=2")]
    onward = link("next", f"{inside}/v1/collections/dem/items?page=2")
    return {
        "/v1": catalogue(link("data", f"{inside}/v1/collections"), link("search", f"{inside}/v1/search")),
        "/v1/collections": by_page(as_json(first), as_json(second)),
        "/v1/collections/dem/items": changed.get("dem") or by_page(items("ab", onward), items("c")),
        "/v1/collections/sar/items": items("a", of="sar"),
    }


EVERYTHING = ["dem", "dem/a", "dem/b", "dem/c", "sar", "sar/a"]


def test_an_api_gives_its_collections_and_their_items(run_harvest, web):
    assert run_harvest(web.host(api()) + "/v1").whole == EVERYTHING


def test_an_api_that_knows_itself_by_an_internal_name_is_read(run_harvest, web):
    inside = web.host(private=True)
    assert run_harvest(web.host(api(inside)) + "/v1").whole == EVERYTHING
    assert web.seen_by(inside, robots=True) == []


def test_a_filter_picks_collections_and_goes_only_to_their_items(run_harvest, web):
    host = web.host(api())
    assert run_harvest(f"{host}/v1", filter={"collections": "sar", "bbox": "1,2,3,4"}).whole == ["sar", "sar/a"]
    assert [seen.path for seen in web.seen_by(host) if "bbox" in seen.query] == ["/v1/collections/sar/items"]
    assert "no collection named sat" in run_harvest(f"{host}/v1", filter={"collections": "sar,sat"}).problem


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Reply(status=500), "status 500"),
        (as_json({"code": "Timeout", "description": "Too slow"}), "Too slow"),
        (items("a", numberMatched=3), "only 1 of its 3"),
        (items("a", context={"matched": 3}), "only 1 of its 3"),
    ],
)
def test_a_collection_that_fails_is_a_gap_and_the_others_are_read(run_harvest, web, answer, said):
    harvested = run_harvest(web.host(api(dem=answer)) + "/v1")
    assert ("sar/a" in harvested.keys, said in harvested.problem) == (True, True)


def test_a_refused_limit_is_left_out(run_harvest, web):
    host = web.host(api(dem=lambda seen: Reply(status=400) if "limit" in seen.query else items("abc")))
    assert run_harvest(f"{host}/v1").whole == EVERYTHING


def test_a_search_is_paged_by_post_with_merged_bodies_and_headers(run_harvest, web):
    def search(seen):
        match json.loads(seen.body or "{}"), seen.headers.get("x-cursor"):
            case {"page": 3, "limit": 1}, "c1":
                return items("c")
            case {"page": 2}, "c1":
                return items("b", link("next", "/search", method="POST", body={"page": 3}, merge=True))
        return items(
            "a", link("next", "/search", method="POST", body={"page": 2, "limit": 1}, headers={"X-Cursor": "c1"})
        )

    host = web.host({"/": catalogue(link("search", "/search")), "/search": search})
    assert run_harvest(host).whole == ["dem/a", "dem/b", "dem/c"]


def test_a_collection_with_no_items_of_its_own_is_searched(run_harvest, web):
    routes = api() | {"/v1/collections": as_json({"collections": [collection("dem")]})}
    routes["/v1/search"] = lambda seen: items("a", of=seen.query["collections"])
    assert run_harvest(web.host(routes) + "/v1").whole == ["dem", "dem/a"]


def test_exactly_ten_thousand_may_be_a_cap(run_harvest, web):
    url = web.url("/search", items(map(str, range(10_000)), numberMatched=10_000))
    assert "may be a limit" in run_harvest(url).problem


def static(*more):
    own = link("item", "a/a.json"), link("item", "b/b.json"), link("child", "../catalog.json")
    return {
        "/catalog.json": catalogue(link("child", "./dem/collection.json"), link("child", "sar.json"), *more),
        "/dem/collection.json": as_json(collection("dem", *own)),
        "/dem/a/a.json": as_json(item("a")),
        "/dem/b/b.json": as_json(item("b")),
        "/sar.json": as_json(collection("sar")),
    }


def test_a_static_catalogue_is_walked_once_with_its_relative_links(run_harvest, web):
    host = web.host(static())
    harvested = run_harvest(f"{host}/catalog.json")
    assert harvested.whole == ["dem", "dem/a", "dem/b", "sar"]
    assert [link.url for link in harvested.records[1].links] == [f"{host}/dem/a/a.tif"]
    assert len(web.seen_by(host)) == 5


def test_a_static_catalogue_is_filtered_only_by_collection(run_harvest, web):
    url = web.host(static()) + "/catalog.json"
    assert run_harvest(url, filter={"collections": "sar"}).whole == ["sar"]
    assert "cannot be filtered" in run_harvest(url, filter={"bbox": "1,2,3,4"}).problem


def test_a_static_catalogue_of_ogc_records_may_hold_some_and_link_to_others(run_harvest, web):
    about = {"id": "c", "type": "Collection", "itemType": "record", "links": [link("item", "b.json")]}
    host = web.host({"/c.json": as_json(about | {"records": [ogc_record("a")]}), "/b.json": as_json(ogc_record("b"))})
    assert run_harvest(f"{host}/c.json").whole == ["a", "b"]


def test_a_missing_file_is_a_gap_and_the_rest_is_read(run_harvest, web):
    harvested = run_harvest(web.host(static(link("child", "gone.json"))) + "/catalog.json")
    assert (len(harvested.keys), "gone.json" in harvested.problem) == (4, True)


def test_the_source_may_be_private_but_not_the_other_hosts_that_it_names(run_harvest, web, names):
    inside = web.host(otherwise=as_json(collection("secret")), private=True)
    names["inside.test"] = [inside.split("/")[2].partition(":")[0]]
    by_name = f"http://inside.test:{inside.rpartition(':')[2]}"
    routes = static(link("child", f"{inside}/catalog.json"), link("child", f"{by_name}/c.json"), link("child", "hop"))
    routes["/hop"] = Reply(status=302, headers={"Location": f"{inside}/c.json"})
    harvested = run_harvest(web.host(routes, private=True) + "/catalog.json")
    assert (len(harvested.keys), len(harvested.problems)) == (4, 3)
    assert web.seen_by(inside, robots=True) == []


def test_all_that_lies_below_a_wanted_collection_is_wanted(run_harvest, web):
    routes = {
        "/root.json": catalogue(link("child", "dem.json"), link("child", "other.json")),
        "/dem.json": as_json(collection("dem", link("child", "2020.json"))),
        "/2020.json": catalogue(link("item", "a.json")),
        "/other.json": catalogue(link("item", "b.json")),
        "/a.json": as_json(item("a")),
    }
    assert run_harvest(web.host(routes) + "/root.json", filter={"collections": "dem"}).whole == ["dem", "dem/a"]
