import json
import random
import ssl
from datetime import UTC, datetime
from hashlib import md5

import pytest
import trustme
from sqlalchemy import select

from linkhealth.domain.urls import host_of
from linkhealth.services.repairs import recheck_repairs
from linkhealth.store.checks import repair_from
from linkhealth.store.moves import add_move
from linkhealth.store.schema import links, targets
from tests.support.desk import BEARER, form_key, sign_in, visiting
from tests.support.web import MISSING, Reply, redirect, static, zipped


def offers(portal):
    with portal.database() as database, database.read() as connection:
        rows = connection.execute(select(targets, links.c.url.label("written")).join(links).order_by(links.c.id))
        return [(repair := repair_from(row)) and repair.url(row.written) for row in rows]


def test_only_repairs_that_work_are_offered_and_only_once_a_failure_has_lasted(web, portal):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.7.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(portal.folder / "ca.pem")
    secure = web.url("/a.zip", static(), tls=context)
    origin = web.host({"/get": lambda seen: static() if "b" in seen.query else MISSING})
    portal.configure(crawl={"ca_bundle": "ca.pem"})
    urls = [
        secure.replace("https", "http"),
        f"{origin}/get?a=1&amp;b=2",
        f"{origin}/get?a&amp;b=2&token=x",
        f"{origin}/lost",
    ]
    portal.load(urls)
    portal.crawl(0)
    assert offers(portal) == [None] * 4
    portal.crawl(1)
    assert offers(portal) == [secure, f"{origin}/get?a=1&b=2", None, None]
    web.log.clear()
    portal.crawl(2)
    assert offers(portal)[0] == secure
    assert not any("b" in seen.query for seen in web.log)


def test_a_missing_scheme(web, portal, names):
    port = web.host({"/a.zip": static()}).rpartition(":")[2]
    names["files.example"] = ["127.7.0.1"]
    portal.load([f"files.example:{port}/a.zip"])
    portal.crawl(0)
    assert portal.column("reason") == ["unsupported_scheme"]
    assert offers(portal) == [f"http://files.example:{port}/a.zip"]


def test_a_moved_site_is_verified_link_by_link(web, each_portal):
    portal, old, new = each_portal, web.host(), web.host({"/data/a.zip": static()})
    portal.load([f"{old}/files/a.zip", f"{old}/files/b.zip"])
    portal.crawl(0)
    with portal.database() as database, database.write() as connection:
        add_move(connection, f"{old}/files/", f"{new}/data/", "127.7.0.1", "a curator", datetime.now(UTC))
    portal.run("crawl")
    assert offers(portal) == [f"{new}/data/a.zip", None]


def test_a_redirect_to_a_signed_address_is_not_offered(web, portal):
    queries = ["v=2", "__token__=exp=1799000000~hmac=9f86", "code=Zm9vYmFyU0VDUkVU==", "x=9f86d081884c7d65"]
    moved = {f"/{n}/new.zip": redirect(f"/new.zip?{query}", 301) for n, query in enumerate(queries)}
    origin = web.host({**moved, "/new.zip": static()})
    portal.load([origin + path for path in moved])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/new.zip?v=2", None, None, None]


def test_a_redirect_is_offered_only_while_it_works(web, portal):
    later = {"lost": MISSING, "gated": Reply(status=401), "busy": Reply(status=503)}
    routes = {f"/old/{name}.zip": redirect(f"/{name}.zip", 301) for name in later}
    urls = list(routes)
    routes.update({f"/{name}.zip": static() for name in later})
    origin = web.host(routes)
    portal.load([origin + path for path in urls])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/{name}.zip" for name in later]
    routes.update({f"/{name}.zip": reply for name, reply in later.items()})
    portal.crawl(1)
    assert offers(portal) == [None, None, f"{origin}/busy.zip"]


NAMES = ["Oak", "Ash", "Elm", "Fir"]


def file(name):
    return static(zipped(random.Random(name).randbytes(6000 + len(name))))


def files(spelling, edition=""):
    return {spelling.format(name): file(name + edition) for name in NAMES}


def article(title, more=""):
    words = " ".join(f"word{n}" for n in random.Random(title).sample(range(999), 80))
    return Reply(f"<!doctype html><title>{title}</title><h1>{title}</h1><p>{words} {more}")


def reorganise(portal, routes, rows, after):
    """Check the links while they work, and then on two days after the site has changed."""
    portal.load(rows)
    portal.crawl(0)
    routes.clear()
    routes.update(after)
    portal.crawl(1)
    portal.crawl(2)


def suggestions(portal):
    with visiting(portal, headers=BEARER) as api:
        return [(one["url"], one["evidence"]) for one in api.get("/api/repairs/suggestions").json()["items"]]


def test_one_redirect_teaches_the_move_of_its_neighbours_and_they_are_accepted_in_one_step(web, each_portal):
    portal, routes = each_portal, files("/old/{}.zip")
    old, new = web.host(routes), web.host(files("/gis/{}.zip") | {"/gis/Fir.zip": file("another")})
    urls = [old + path for path in routes]
    reorganise(portal, routes, urls, {"/old/Oak.zip": redirect(f"{new}/gis/Oak.zip", 301)})
    assert portal.column("repair_url") == [f"{new}/gis/{name}.zip" for name in NAMES[:3]] + [None]
    [(url, evidence)] = suggestions(portal)
    assert url == f"{new}/gis/Fir.zip" and "size" in evidence
    with visiting(portal, day=2, headers=BEARER) as api:
        [group] = api.get("/api/repairs/groups").json()["items"]
        assert (group["old"], group["new"]) == (f"{old}/old/", f"{new}/gis/")
        assert group["evidence"] == {"It is the same file.": 3}
    with visiting(portal, day=2) as site:
        sign_in(site)
        assert "Accept all 3" in site.get("/repairs").text
        assert "Oak.zip" in site.get(f"/repairs/groups/{group['key']}").text
        assert "A suggestion" in site.get("/links/4").text
        for path in (f"/repairs/groups/{group['key']}/accept", "/repairs/suggestions/4/accept"):
            site.post(path, data={"form_key": form_key(site, "/repairs/suggestions")}).raise_for_status()
        changes = site.get("/api/changes").json()["items"]
    assert [change["change"] for change in changes] == ["repair"] * 3 + ["relocate"]


@pytest.mark.parametrize(("place", "found"), [("/new/{}.zip", 2), ("/2024/{}.zip", 0), ("/any/{}.zip", 0)])
def test_two_corrections_vouch_for_links_never_seen_to_work_but_not_for_an_edition_or_a_catch_all(
    web, portal, place, found
):
    origin = web.host(files(place), lambda seen: file("any") if seen.path.startswith("/any/") else MISSING)
    urls = [f"{origin}/2021/{name}.zip" for name in NAMES]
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


def test_a_renamed_folder_is_found_in_the_index_beside_another_edition(web, portal):
    def index(*names):
        return Reply(
            "<html><title>Index of /</title><pre>" + "".join(f'<a href="{n}">{n}</a>\n' for n in names) + "</pre>"
        )

    routes, listed = files("/pub/data/{}.zip"), index(*(f"{name}.zip" for name in NAMES))
    origin = web.host(routes)
    after = files("/pub/attic/{}.zip", "older") | files("/pub/open/{}.zip")
    after |= {"/pub/": index("attic/", "open/"), "/pub/attic/": listed, "/pub/open/": listed}
    reorganise(portal, routes, [origin + path for path in routes], after)
    assert portal.column("repair_url") == [f"{origin}/pub/open/{name}.zip" for name in NAMES]


def test_a_page_is_found_in_the_sitemap_and_a_file_on_its_records_page(web, portal):
    routes = {"/node/1": article("Old oaks"), "/about": article("About"), "/a/Oak.zip": file("Oak")}
    origin = web.host(routes)
    rows = [
        {"record": "r", "url": origin + path, "role": "download" if "zip" in path else "documentation"}
        for path in routes
    ]
    after = {
        "/robots.txt": Reply("Sitemap: /index.xml", type="text/plain"),
        "/index.xml": Reply("<sitemapindex><sitemap><loc>/pages.xml</loc></sitemap></sitemapindex>", type="text/xml"),
        "/pages.xml": Reply(f"<urlset><url><loc>{origin}/old-oaks</loc></url></urlset>", type="text/xml"),
        "/old-oaks": article("Old oaks", "Revised."),
        "/about": article("About", '<a href="/b/Oak_0.zip">Download</a>'),
        "/b/Oak_0.zip": file("Oak"),
    }
    reorganise(portal, routes, rows, after)
    assert portal.column("repair_url") == [f"{origin}/old-oaks", None, f"{origin}/b/Oak_0.zip"]


def test_a_renamed_layer_is_found_only_by_a_title_that_it_alone_had(web, portal):
    def service(**titles):
        listed = "".join(f"<Layer><Name>{name}</Name><Title>{title}</Title></Layer>" for name, title in titles.items())

        def answer(seen):
            if seen.query["request"] == "GetCapabilities":
                return Reply(f"<WMS_Capabilities>{listed}</WMS_Capabilities>", type="text/xml")
            return (
                Reply(b"\x89PNG\r\n\x1a\n" + bytes(60), type="image/png") if seen.query["layers"] in titles else MISSING
            )

        return {"/wms": answer}

    routes = service(oaks="Oaks", ashes="Trees", elms="Trees")
    url = web.host(routes) + "/wms"
    rows = [{"url": url, "role": "service", "protocol": "wms", "layer": layer} for layer in ("oaks", "ashes")]
    reorganise(portal, routes, rows, service(l1="Oaks", elms="Trees"))
    assert portal.column("repair_layer") == ["l1", None]


def test_every_move_is_tried_whatever_the_old_host_answers_says_how_it_went_and_can_be_undone(web, portal):
    routes = files("/{}.zip")
    old, new = web.host(routes, Reply(status=403)), web.host(files("/right/{}.zip"))
    reorganise(portal, routes, [old + path for path in routes], {"/Oak.zip": Reply(status=503)})
    with visiting(portal, day=2, headers=BEARER) as api:
        for place in ("right", "wrong", "worse"):
            api.post("/api/moves", json={"old_prefix": f"{old}/", "new_prefix": f"{new}/{place}/"}).raise_for_status()
        portal.crawl(3)
        assert [(move["tried"], move["verified"]) for move in api.get("/api/moves").json()] == [(4, 0), (4, 0), (4, 4)]
        assert "Tried 4, none worked." in api.get("/activity").text
        api.post("/api/moves/1/undo").raise_for_status()
    portal.crawl(4)
    assert portal.column("repair_url") == [None] * 4


def test_a_repair_is_withdrawn_when_its_new_address_dies_but_not_when_its_old_one_does(web, portal):
    routes, moved = files("/{}.zip"), files("/{}.zip")
    old, new = web.host(routes), web.host(moved)
    reorganise(portal, routes, [old + path for path in routes], {path: redirect(new + path, 301) for path in routes})
    routes.clear()
    portal.crawl(3)
    assert portal.column("repair_url") == [new + path for path in moved]
    del moved["/Oak.zip"]
    with portal.context(3) as context:
        assert recheck_repairs(context, [1, 2]) == {2}
    moved["/Elm.zip"] = file("another")
    del moved["/Ash.zip"]
    portal.crawl(11)
    assert portal.column("repair_url") == [None, None, None, f"{new}/Fir.zip"]


def test_a_search_with_no_clue_is_short_and_is_not_repeated(web, portal):
    origin = web.host()
    urls = [f"{origin}/Data/{n}/A.zip" for n in range(60)]
    portal.load(urls)
    searching = []
    for day in range(4):
        web.log.clear()
        portal.crawl(day)
        searching.append(sum(origin + seen.path not in urls for seen in web.seen_by(origin)))
    assert 0 < searching[1] < 20 and searching[2:] == [0, 0]


def tile(name):
    """Tiles of one grid have one size, and a header that is longer than what a check reads."""
    return static(b"II*\0" + bytes(5000) + random.Random(name).randbytes(999), "image/tiff")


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


def test_a_redirect_stays_verified_though_another_record_has_its_new_address(web, portal):
    routes = {"/old/dem.tif": tile("Oak"), "/new/dem.tif": tile("Oak")}
    origin = web.host(routes)
    reorganise(
        portal, routes, [origin + path for path in routes], routes | {"/old/dem.tif": redirect("/new/dem.tif", 301)}
    )
    del routes["/old/dem.tif"]
    portal.crawl(3)
    portal.crawl(11)
    assert portal.column("repair_url") == [f"{origin}/new/dem.tif", None]


@pytest.mark.parametrize("was_restricted", [False, True])
def test_an_address_that_a_page_names_is_never_requested_with_our_account(web, portal, was_restricted):
    def private(seen):
        return file("Oak")(seen) if "authorization" in seen.headers else Reply(status=401)

    routes = {"/a/Oak.zip": private if was_restricted else file("Oak")}
    ours = web.host(routes)
    theirs = web.host({"/about": article("About", f'<a href="{ours}/payroll/Oak.zip">Download</a>')})
    portal.configure(hosts=[{"pattern": host_of(ours), "token": "harbour-master-7"}])
    rows = [{"url": f"{ours}/a/Oak.zip", "role": "download"}, {"url": f"{theirs}/about", "role": "documentation"}]
    reorganise(portal, routes, [{"record": "r", **row} for row in rows], {"/payroll/Oak.zip": private})
    asked = [seen for seen in web.log if seen.path.startswith("/payroll")]
    assert asked and not any("authorization" in seen.headers for seen in asked)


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


def test_a_page_that_was_rewritten_under_a_related_title_is_noticed_for_a_month(web, portal):
    routes = {"/maps": article("Maps")}
    reorganise(portal, routes, [web.host(routes) + "/maps"], {"/maps": article("County maps")})
    assert portal.column("notices") == ["changed"]
    portal.crawl(40)
    assert not any(portal.column("notices"))


SERVICE = "/rest/services/county/MapServer"


def map_service(layers):
    """`layers` gives each id's name and its one field."""

    def described(document):
        return Reply(json.dumps(document), type="application/json")

    routes = {
        f"{SERVICE}/{n}": described({"name": name, "fields": [{"name": field}]}) for n, (name, field) in layers.items()
    }
    return routes | {SERVICE: described({"layers": [{"id": n, "name": name} for n, (name, _) in layers.items()]})}


@pytest.mark.parametrize("linked", [(1,), (1, 2), (2,)])
def test_a_renumbered_arcgis_layer_is_found_but_not_its_namesake(web, portal, linked):
    routes = map_service({1: ("Roads", "lanes"), 2: ("Trees", "oak"), 3: ("Trees", "ash")})
    url = web.host(routes) + SERVICE
    after = map_service({11: ("Roads", "lanes"), 3: ("Trees", "ash")})
    reorganise(portal, routes, [f"{url}/{n}/query?where=id=1" for n in linked], after)
    found = {1: (f"{url}/11/query?where=id=1", "11"), 2: (None, None)}
    assert [(row["repair_url"], row["repair_layer"]) for row in portal.export()] == [found[n] for n in linked]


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


def index_of(contents):
    rows = "".join(f'<a href="{name}">{name}</a> 04-Mar-2021 13:05 {len(body)}\n' for name, body in contents.items())
    return Reply(f"<html><title>Index of /</title><pre>{rows}</pre></html>")


def bucket_of(contents):
    rows = "".join(
        f"<Contents><Key>old/{name}</Key><Size>{len(body)}</Size><ETag>{md5(body).hexdigest()}</ETag></Contents>"
        for name, body in contents.items()
    )
    return Reply(f"<ListBucketResult>{rows}</ListBucketResult>", type="application/xml")


def served(folder, contents):
    return {folder + name: static(body) for name, body in contents.items()}


def move_listed_files(web, portal, listing, before, after, **replies):
    """Returns the names of the files that were only listed before their folder went, and yet have no repair."""
    routes = served("/old/", before) | listing
    origin = web.host(routes)
    portal.load([f"{origin}/old/{name}" for name in before])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == len(before) - 1
    routes.clear()
    routes.update(served("/new/", after) | {"/": Reply('<title>Index of /</title><pre><a href="new/">new/</a></pre>')})
    routes.update({"/new/": index_of(after)} | replies)
    portal.crawl(1)
    portal.crawl(2)
    return [name for name, repair in zip(before, portal.column("repair_url"), strict=True) if not repair]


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


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("is_ours", [True, False])
def test_a_web_filter_that_begins_after_the_checks_withdraws_no_repair(web, portal, status, is_ours):
    routes, moved, others = files("/{}.zip"), files("/{}.zip"), {"/a.zip": static()}
    old, new, other = web.host(routes), web.host(moved), web.host(others)
    urls = [old + path for path in routes]
    reorganise(portal, routes, [*urls, f"{other}/a.zip"], {path: redirect(new + path, 301) for path in routes})
    routes.clear()
    portal.crawl(3)
    notice = Reply("<title>Web filter</title><p>Access is not allowed by policy.", status=status)
    moved.update(dict.fromkeys(moved, notice))
    if is_ours:
        others["/robots.txt"] = routes["/robots.txt"] = lambda seen: notice if web.seen_by(new) else MISSING
    with portal.context(4) as context:
        assert not recheck_repairs(context, [1, 2])
    web.log.clear()
    portal.crawl(11)
    assert sum(map(bool, portal.column("repair_url"))) == (4 if is_ours else 0)


ROADS, TREES = ("Roads", "lanes"), ("Trees", "oak")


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


def republish(portal, routes, layers, days):
    routes.clear()
    routes.update(map_service(layers))
    for day in days:
        portal.crawl(day)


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


def test_a_repair_of_a_file_of_unknown_size_is_not_applied_once_a_page_stands_in_its_place(web, portal):
    export = Reply([b"id,name\n", b"1,Oak\n" * 50_000], type="text/csv")
    routes, moved = {"/trees": export}, {"/trees": export}
    old, new = web.host(routes), web.host(moved)
    reorganise(portal, routes, [f"{old}/trees"], {"/trees": redirect(f"{new}/trees", 301)})
    with portal.context(3) as context:
        assert recheck_repairs(context, [1]) == {1}
        moved["/trees"] = article("Casino")
        assert not recheck_repairs(context, [1])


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


def test_a_curators_move_of_a_page_that_has_shown_other_things_is_still_verified_when_it_is_applied(web, portal):
    routes = {"/a/latest": article("Bulletin for March")}
    origin = web.host(routes)
    rows = [{"url": f"{origin}/a/latest", "role": "documentation"}]
    reorganise(portal, routes, rows, {"/a/latest": article("Bulletin for April")})
    routes.clear()
    routes["/b/march-latest"] = article("Bulletin for March")
    with portal.database() as database, database.write() as connection:
        add_move(connection, f"{origin}/a/", f"{origin}/b/march-", host_of(origin), "a curator", datetime.now(UTC))
    portal.crawl(3)
    portal.crawl(4)
    assert portal.column("repair_url") == [f"{origin}/b/march-latest"]
    with portal.context(4) as context:
        assert recheck_repairs(context, [1]) == {1}


@pytest.mark.parametrize("etag", ["", "0123456789abcdef" * 2])
def test_a_listed_files_repair_is_rechecked_by_its_checksum_before_it_is_applied(web, portal, etag):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    stored = {name: before[name] for name in ("7.bin", "8.bin")}

    def encrypted(seen):
        return Reply(stored[seen.path[5:]], type="application/octet-stream", headers={"ETag": etag} if etag else {})

    assert not move_listed_files(web, portal, listing, before, before, **{f"/new/{n}": encrypted for n in stored})
    stored["8.bin"] = stored["8.bin"][::-1]
    with portal.context(3) as context:
        assert recheck_repairs(context, [8, 9]) == {8}


def test_a_listed_web_page_has_not_changed_when_it_is_first_fetched(web, portal):
    pages = {f"report-{n}.html": article(f"Report {n}") for n in range(20)}
    routes = {f"/reports/{name}": page for name, page in pages.items()}
    origin = web.host(routes | {"/reports/": index_of(dict.fromkeys(pages, bytes(700)))})
    portal.load([origin + path for path in routes])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == 19
    portal.crawl(1)
    assert not any(portal.column("notices"))


def test_an_error_in_reading_a_listed_file_whole_does_not_withdraw_its_repair(web, portal):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    troubles = []

    def busy(seen):
        return troubles[0] if troubles and "range" not in seen.headers else static(before["7.bin"])(seen)

    assert not move_listed_files(web, portal, listing, before, before, **{"/new/7.bin": busy})
    troubles.append(Reply("Try again later.", status=500))
    with portal.context(3) as context:
        assert recheck_repairs(context, [8]) == {8}
