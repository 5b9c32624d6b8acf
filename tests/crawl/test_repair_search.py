"""Where the search looks for a lost link, and what it costs."""

import ssl
from datetime import UTC, datetime

import pytest
import trustme

from linkhealth.domain.urls import host_of
from linkhealth.store.moves import add_move
from tests.support.desk import BEARER, form_key, sign_in, visiting
from tests.support.moving import NAMES, SERVICE, article, file, files, map_service, offers, reorganise, suggestions
from tests.support.web import MISSING, Reply, redirect, static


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
        assert f'name="url" value="{url}"' in site.get("/repairs/suggestions").text
        form = {"form_key": form_key(site, "/repairs/suggestions"), "url": url}
        shown_earlier = site.post("/repairs/suggestions/4/accept", data=form | {"url": f"{new}/2019/Fir.zip"})
        assert shown_earlier.status_code == 409
        for path in (f"/repairs/groups/{group['key']}/accept", "/repairs/suggestions/4/accept"):
            site.post(path, data=form).raise_for_status()
        changes = site.get("/api/changes").json()["items"]
    assert [change["change"] for change in changes] == ["repair"] * 3 + ["relocate"]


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


@pytest.mark.parametrize("linked", [(1,), (1, 2), (2,)])
def test_a_renumbered_arcgis_layer_is_found_but_not_its_namesake(web, portal, linked):
    routes = map_service({1: ("Roads", "lanes"), 2: ("Trees", "oak"), 3: ("Trees", "ash")})
    url = web.host(routes) + SERVICE
    after = map_service({11: ("Roads", "lanes"), 3: ("Trees", "ash")})
    reorganise(portal, routes, [f"{url}/{n}/query?where=id=1" for n in linked], after)
    found = {1: (f"{url}/11/query?where=id=1", "11"), 2: (None, None)}
    assert [(row["repair_url"], row["repair_layer"]) for row in portal.export()] == [found[n] for n in linked]
