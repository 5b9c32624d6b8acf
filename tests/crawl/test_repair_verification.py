"""Which addresses are verified repairs, and which only suggestions."""

import random
from hashlib import md5

import pytest

from linkhealth.domain.urls import host_of
from tests.support.moving import (
    NAMES,
    SERVICE,
    article,
    bucket_of,
    file,
    files,
    index_of,
    map_service,
    move_listed_files,
    offers,
    reorganise,
    served,
    suggestions,
    tile,
)
from tests.support.web import MISSING, Reply, redirect, static


def test_a_redirect_to_a_signed_address_is_not_offered(web, portal):
    queries = ["v=2", "__token__=exp=1799000000~hmac=9f86", "code=Zm9vYmFyU0VDUkVU==", "x=9f86d081884c7d65"]
    moved = {f"/{n}/new.zip": redirect(f"/new.zip?{query}", 301) for n, query in enumerate(queries)}
    origin = web.host({**moved, "/new.zip": static()})
    portal.load([origin + path for path in moved])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/new.zip?v=2", None, None, None]


@pytest.mark.parametrize(
    ("place", "found"), [("/new/{}.zip", 2), ("/2024/{}.zip", 0), ("/2021/q2/{}.zip", 0), ("/any/{}.zip", 0)]
)
def test_two_corrections_vouch_for_links_never_seen_to_work_but_not_for_an_edition_or_a_catch_all(
    web, portal, place, found
):
    origin = web.host(files(place), lambda seen: file("any") if seen.path.startswith("/any/") else MISSING)
    urls = [f"{origin}/2021/q1/{name}.zip" for name in NAMES]
    portal.load(urls)
    portal.crawl(0)
    portal.load([origin + place.format(name) for name in NAMES[:2]] + urls[2:])
    portal.crawl(1)
    assert sum(map(bool, portal.column("repair_url"))) == found


def test_a_lapsed_domains_redirect_is_only_a_suggestion_however_long_it_lasts(web, portal):
    routes = {"/maps": article("Maps")}
    origin, shop = web.host(routes), web.host({"/maps": article("Casino")})
    reorganise(
        portal, routes, [{"url": f"{origin}/maps", "role": "documentation"}], {"/maps": redirect(f"{shop}/maps", 301)}
    )
    [row] = portal.export()
    assert (row["health"], row["repair_url"], row["notices"]) == ("healthy", None, "changed")
    assert suggestions(portal) == [(f"{shop}/maps", "Its title is “Casino”, and was “Maps”.")]


def test_a_parking_page_does_not_vouch_for_the_redirect_that_follows_it(web, portal):
    routes = {"/maps": article("Maps")}
    origin, shop = web.host(routes), web.host({"/maps": article("Casino")})
    reorganise(portal, routes, [{"url": f"{origin}/maps", "role": "documentation"}], {"/maps": article("Casino")})
    routes["/maps"] = redirect(f"{shop}/maps", 301)
    portal.crawl(3)
    assert portal.column("repair_url") == [None]


@pytest.mark.parametrize(
    ("lost", "other", "is_catalogued"),
    [
        ("/dem/north.tif", "/dem/south.tif", False),
        ("/n45/dem.tif", "/n46/dem.tif", False),
        ("/north/dem.tif", "/south/dem.tif", True),
        ("/dem/north.grid", "/dem/south.grid", True),
    ],
)
def test_a_lost_tile_is_not_repaired_with_its_neighbour(web, portal, lost, other, is_catalogued):
    stays = {other: tile(other), "/about": article("About", f'<a href="{other}">Download</a>')}
    routes = {lost: tile(lost)} | stays
    origin = web.host(routes)
    rows = [
        {"record": "r", "url": origin + path, "role": "documentation" if path == "/about" else "download"}
        for path in routes
        if is_catalogued or path != other
    ]
    reorganise(portal, routes, rows, stays)
    assert not any(portal.column("repair_url"))
    assert [url for url, _ in suggestions(portal)] == [origin + other]


def test_tiles_that_move_together_are_each_repaired_with_their_own(web, each_portal):
    routes = {f"/old/{name}/dem.tif": tile(name) for name in NAMES}
    origin, after = web.host(routes), {f"/new/{name}/dem.tif": tile(name) for name in NAMES}
    moved = {"/old/Oak/dem.tif": redirect("/new/Oak/dem.tif", 301)}
    reorganise(each_portal, routes, [origin + path for path in routes], after | moved)
    assert each_portal.column("repair_url") == [origin + path for path in after]


def test_a_page_is_not_repaired_with_another_that_has_the_same_boilerplate(web, portal):
    routes = {f"/maps/old-{name}": article("Viewer") for name in NAMES}
    origin = web.host(routes)
    urls = [origin + path for path in routes]
    sitemap = Reply(f"<urlset><url><loc>{origin}/viewer</loc></url></urlset>", type="text/xml")
    after = dict(list(routes.items())[1:]) | {"/sitemap.xml": sitemap, "/viewer": article("Viewer")}
    reorganise(portal, routes, [{"url": url, "role": "documentation"} for url in urls], after)
    assert not any(portal.column("repair_url"))
    assert [url for url, _ in suggestions(portal)] == [f"{origin}/viewer"]


@pytest.mark.parametrize("answer", [article("Casino"), Reply("Please wait.", status=202, type="text/plain")])
def test_a_redirect_to_another_spelling_is_not_verified_when_the_page_is_lost(web, portal, answer):
    routes = {"/maps": article("Maps")}
    rows = [{"url": web.host(routes) + "/maps", "role": "documentation"}]
    reorganise(portal, routes, rows, {"/maps": redirect("/maps/", 301), "/maps/": answer})
    assert portal.column("repair_url") == [None]


@pytest.mark.parametrize("was_restricted", [False, True])
def test_an_address_that_needs_our_account_repairs_only_a_link_that_needed_it(web, portal, was_restricted):
    def private(name):
        return lambda seen: file(name)(seen) if "authorization" in seen.headers else Reply(status=401)

    routes = {"/Data/Oak.zip": private("Oak") if was_restricted else file("Oak")}
    origin = web.host(routes)
    portal.configure(hosts=[{"pattern": host_of(origin), "token": "harbour-master-7"}])
    reorganise(portal, routes, [f"{origin}/Data/Oak.zip"], {"/data/oak.zip": private("Oak")})
    assert portal.column("repair_url") == [f"{origin}/data/oak.zip" if was_restricted else None]


@pytest.mark.parametrize("before", [article("Maps"), file("Oak")])
@pytest.mark.parametrize("parked", [article("Casino"), Reply("<title>Casino</title><h1>Casino</h1><p>Play here.")])
def test_a_parking_page_never_takes_the_place_of_what_the_link_gave(web, portal, before, parked):
    routes = {"/maps": before}
    origin, shop = web.host(routes), web.host({"/maps": parked})
    reorganise(portal, routes, [f"{origin}/maps"], {"/maps": parked})
    portal.crawl(40)
    assert portal.column("notices") == ["changed"]
    routes["/maps"] = redirect(f"{shop}/maps", 301)
    portal.crawl(41)
    portal.crawl(42)
    assert portal.column("repair_url") == [None]
    routes["/maps"] = before
    portal.crawl(43)
    assert not any(portal.column("notices"))


def test_a_name_and_size_in_a_twin_folder_are_only_a_suggestion_though_the_fetched_file_is_the_same(web, portal):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    twins = before | {name: before[name][::-1] for name in ("7.bin", "8.bin")}
    assert len(move_listed_files(web, portal, {"/old/": index_of(before)}, before, twins)) >= 19
    assert len(suggestions(portal)) >= 19


def test_a_stores_checksum_tells_a_listed_file_on_a_server_that_gives_none(web, portal):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    after = before | {"7.bin": before["7.bin"][:-1] + b"?"}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    assert move_listed_files(web, portal, listing, before, after) == ["7.bin"]


def test_a_lost_tile_is_not_repaired_with_a_neighbour_that_has_only_been_listed(web, portal):
    south = {
        f"{name}.tif": b"II*\0" + bytes(5000) + random.Random(name).randbytes(999) for name in "abcdefghijklmnopqrst"
    }
    stays = served("/south/", south) | {"/south/": index_of(south)}
    stays["/"] = Reply('<title>Index of /</title><pre><a href="south/">south/</a></pre>')
    routes = stays | {"/north/k.tif": tile("north")}
    origin = web.host(routes)
    portal.load([f"{origin}/north/k.tif", *(f"{origin}/south/{name}" for name in south)])
    portal.run("crawl")
    del routes["/north/k.tif"]
    portal.run("crawl", "--simulate-day", 8)
    portal.run("crawl", "--simulate-day", 9)
    assert [url for url, _ in suggestions(portal)] == [f"{origin}/south/k.tif"]


def test_a_redirect_that_works_only_with_the_links_own_password_is_no_repair(web, portal):
    def private(seen):
        return file("Oak")(seen) if "authorization" in seen.headers else Reply(status=401)

    origin = web.host({"/old/Oak.zip": redirect("/new/Oak.zip", 301), "/new/Oak.zip": private})
    portal.load([origin.replace("//", "//ann:4fjord@") + "/old/Oak.zip"])
    portal.crawl(0)
    assert [(row["health"], row["repair_url"]) for row in portal.export()] == [("healthy", None)]


@pytest.mark.parametrize("name", ["bulletin-for-march", "latest"])
def test_a_page_that_has_shown_other_things_is_not_repaired_with_the_first_under_another_name(web, portal, name):
    routes = {"/latest": article("Bulletin for March")}
    origin = web.host(routes)
    rows = [{"url": f"{origin}/latest", "role": "documentation"}]
    reorganise(portal, routes, rows, {"/latest": article("Bulletin for April")})
    routes.clear()
    routes["/sitemap.xml"] = Reply(f"<urlset><url><loc>{origin}/new/{name}</loc></url></urlset>", type="text/xml")
    routes[f"/new/{name}"] = article("Bulletin for March")
    portal.crawl(3)
    portal.crawl(4)
    assert portal.column("repair_url") == [f"{origin}/new/latest" if name == "latest" else None]


@pytest.mark.parametrize(
    "before",
    [
        Reply([b"id,name\n", b"1,Oak\n" * 50_000], type="text/csv"),
        Reply("<title>County maps</title><h1>County maps</h1><p>Choose a map below."),
    ],
    ids=["file of unknown size", "short page"],
)
def test_a_parking_page_does_not_take_the_place_of_what_was_too_little_known_to_be_found_again(web, portal, before):
    routes = {"/maps": before}
    origin, shop = web.host(routes), web.host({"/welcome": article("Casino")})
    reorganise(portal, routes, [f"{origin}/maps"], {"/maps": article("Casino")})
    routes["/maps"] = redirect(f"{shop}/welcome", 301)
    portal.crawl(3)
    assert [(row["repair_url"], row["notices"]) for row in portal.export()] == [(None, "changed")]


def test_a_listed_file_too_large_to_read_is_not_verified_by_its_size_against_its_checksum(web, portal):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)} | {"7.bin": b"\1" * 5_000_001}
    other = b"\2" * 5_000_001
    reply = Reply(other, type="application/octet-stream", headers={"ETag": md5(other).hexdigest()})
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    assert move_listed_files(web, portal, listing, before, before, **{"/new/7.bin": reply}) == ["7.bin"]


@pytest.mark.parametrize("linked", [(2,), (1, 2)])
def test_a_deleted_arcgis_layer_is_not_repaired_with_a_namesake_that_has_its_fields(web, portal, linked):
    routes = map_service({1: ("Roads", "lanes"), 2: ("Trees", "kind"), 3: ("Trees", "kind")})
    url = web.host(routes) + SERVICE
    portal.load([f"{url}/{n}" for n in linked])
    for day in range(9):
        portal.run("crawl", "--simulate-day", day)
    routes.clear()
    routes.update(map_service({1: ("Roads", "lanes"), 3: ("Trees", "kind")}))
    portal.crawl(10)
    portal.crawl(11)
    assert not any(portal.column("repair_url"))


@pytest.mark.parametrize("was_verified", [False, True])
def test_a_redirect_that_keeps_the_name_is_no_repair_if_a_page_stands_in_a_files_place(web, portal, was_verified):
    export = Reply([b"id,name\n", b"1,Oak\n" * 50_000], type="text/csv")
    routes, moved = {"/trees": export}, {"/trees": export if was_verified else article("Casino")}
    old, new = web.host(routes), web.host(moved)
    reorganise(portal, routes, [f"{old}/trees"], {"/trees": redirect(f"{new}/trees", 301)})
    assert portal.column("repair_url") == [f"{new}/trees" if was_verified else None]
    moved["/trees"] = article("Casino")
    portal.crawl(3)
    assert portal.column("repair_url") == [None]


@pytest.mark.parametrize("after", ["private", "public", "opened"])
def test_a_suggestion_for_a_restricted_page_says_nothing_of_its_title(web, portal, after):
    def private(page):
        return lambda seen: page if "authorization" in seen.headers else Reply(status=401)

    routes = {"/Maps": private(article("Maps"))}
    origin = web.host(routes)
    portal.configure(hosts=[{"pattern": host_of(origin), "token": "harbour-master-7"}])
    page = {"private": private(article("Rotas")), "public": article("Rotas"), "opened": article("Maps")}[after]
    reorganise(portal, routes, [{"url": f"{origin}/Maps", "role": "documentation"}], {"/maps": page})
    same_text = "It has the same text, but only one of the two titles is known."
    assert suggestions(portal) == [(f"{origin}/maps", same_text if after == "opened" else "Its text differs.")]


def test_the_next_quarters_file_is_only_a_suggestion_though_it_has_the_same_size_and_start(web, portal):
    first, second = (b"id,open\n" + b"1,yes\n" * 2000 + last for last in (b"2,yes\n", b"2,not\n"))
    routes, later = served("/", {"register_q1.csv": first}), {"register_q2.csv": second}
    origin = web.host(routes)
    reorganise(portal, routes, [f"{origin}/register_q1.csv"], served("/", later) | {"/": index_of(later)})
    assert portal.column("repair_url") == [None]
    assert [url for url, _ in suggestions(portal)] == [f"{origin}/register_q2.csv"]
