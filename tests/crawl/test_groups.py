"""Links that die or return together are seen on one night, and a server in trouble is spared."""

from collections import Counter

from tests.support.checking import exception, page, service
from tests.support.shelf import Shelf, folder
from tests.support.web import MISSING, RESET, Reply, static

RIVERS, ROADS = folder("rivers", 90), folder("roads", 90)


def healths(portal):
    return Counter(portal.column("health"))


def test_a_folder_that_goes_is_seen_watched_and_seen_to_return(web, each_portal):
    portal, shelf = each_portal, Shelf(web, RIVERS + ROADS)
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    kept = dict(shelf.dates)
    shelf.remove(RIVERS[1:])
    asked = shelf.night(portal, 2)
    assert healths(portal) == {"suspect": 89, "healthy": 91}
    assert sum(path in ROADS for path in asked) < 40
    shelf.night(portal, 3)
    shelf.night(portal, 4)
    assert healths(portal)["broken"] == 89
    assert 3 <= len({path for path in shelf.night(portal, 5) if path in RIVERS[1:]}) < 40
    shelf.dates = kept
    shelf.night(portal, 6)
    assert healths(portal) == {"healthy": 180}


def test_a_lone_death_costs_three_more_requests_and_no_confirming_one(web, portal):
    shelf = Shelf(web, RIVERS)
    portal.configure(crawl={"cadence_days": 30000, "priority": ["/0.csv", "/1.csv"], "host_concurrency": 1})
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    shelf.remove([RIVERS[1]])
    asked = shelf.night(portal, 2)
    assert asked.count(RIVERS[1]) == 1
    assert len(asked) in (5, 6)  # one of the others may have had its turn


def test_pages_with_a_folder_each_are_a_group_too(web, portal):
    pages = {f"/item/{n}/about": page(f"Chart {n}") for n in range(70)}
    origin = web.host(pages)
    portal.load([{"url": origin + path, "role": "documentation"} for path in pages])
    portal.run("crawl")
    for path in pages:
        pages[path] = Reply(status=410)
    portal.run("crawl", "--simulate-day", 1)
    assert healths(portal) == {"suspect": 70}


def test_server_errors_never_widen_and_soon_end_the_night(web, portal):
    shelf = Shelf(web, folder("rivers", 300))
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    shelf.outage = Reply(status=500)
    assert all(len(shelf.night(portal, day)) < 60 for day in (2, 3))
    assert healths(portal)["healthy"] > 250
    assert all(len(shelf.night(portal, day)) < 60 for day in (4, 5, 6))
    assert healths(portal) == {"broken": 300}
    shelf.outage = None
    shelf.night(portal, 7)
    assert healths(portal) == {"healthy": 300}


def test_a_folder_of_server_errors_is_checked_without_retries_if_the_root_works(web, portal):
    shelf = Shelf(web, RIVERS)
    shelf.answers = {"/": page("Coast Office"), **dict.fromkeys(RIVERS, Reply(status=500))}
    portal.load(shelf.urls)
    assert len(shelf.night(portal, 1)) < 2.6 * len(RIVERS)
    assert healths(portal) == {"suspect": 90}


def test_a_silent_host_fails_all_its_links_with_a_few_requests(web, portal):
    shelf = Shelf(web, RIVERS)
    portal.configure(crawl={"priority": ["/other.zip"]})
    portal.load([*shelf.urls, web.url("/other.zip", static())])
    shelf.night(portal, 1)
    shelf.outage = RESET
    assert len(shelf.night(portal, 2)) < 15
    assert healths(portal) == {"suspect": 90, "healthy": 1}


def test_a_filter_in_our_network_widens_nothing(web, portal):
    shelves = [Shelf(web, folder("rivers", 19)) for _ in range(6)]
    portal.configure(crawl={"priority": ["/0.csv"], "cadence_days": 30000})
    portal.load([url for shelf in shelves for url in shelf.urls])
    portal.run("crawl")
    for shelf in shelves:
        shelf.outage = page("Blocked", "This site is not allowed at work.", 403)
    web.log.clear()
    portal.run("crawl", "--simulate-day", 1, exit_code=3)
    assert healths(portal) == {"healthy": 6 * 19}
    assert len(web.log) < 6 * 8


def test_every_layer_has_its_turn_and_a_workspace_falls_at_once(web, portal):
    names, samples = [f"space{n % 2}:layer{n}" for n in range(210)], {}
    url = web.url("/ows", service("wcs 2.0.1", names, samples=samples))
    portal.load([{"url": url, "role": "service", "protocol": "wcs", "layer": name} for name in names])
    portal.run("crawl")
    assert Counter(portal.column("evidence")) == {"fetched": 30, "listed": 180}
    for day in range(1, 8):
        web.log.clear()
        portal.run("crawl", "--simulate-day", day)
        assert 10 < len(web.log) < 60
    assert set(portal.column("evidence")) == {"fetched"}
    samples |= dict.fromkeys(names[::2], exception("NoApplicableCode"))
    portal.run("crawl", "--simulate-day", 8)
    assert Counter(portal.column("reason")) == {"layer_error": 105, None: 105}


def test_a_service_that_refuses_every_sample_is_soon_left_alone(web, portal):
    names = [f"layer{n}" for n in range(100)]
    url = web.url("/ows", service("wms 1.3.0", names, samples=dict.fromkeys(names, Reply(status=401))))
    portal.load([{"url": url, "role": "service", "protocol": "wms", "layer": name} for name in names], cadence_days=1)
    portal.run("crawl")
    assert len(web.log) < 35


def test_each_role_may_have_its_own_cadence(web, portal):
    origin = web.host(otherwise=static())
    portal.configure(crawl={"cadence_days": {"download": 30000, "documentation": 30000}})
    rows = [f"{origin}/a.zip", {"url": f"{origin}/b.zip", "role": "documentation"}]
    portal.load(rows, cadence_days={"documentation": 1})
    for day in (0, 1, 2):
        portal.run("crawl", "--simulate-day", day)
    assert Counter(seen.path for seen in web.seen_by(origin)) == {"/a.zip": 1, "/b.zip": 3}


def test_a_crawl_that_ends_within_a_lost_folder_says_how_much_is_left(web, portal):
    answer = [static()]
    origin = web.host(otherwise=lambda seen: answer[0] if seen.path.endswith(".zip") else MISSING)
    portal.load([f"{origin}/data/{n}.zip" for n in range(100)])
    portal.crawl(0)
    answer[0] = MISSING
    portal.configure(crawl={"max_checks": 60})
    said = portal.run("crawl", "--simulate-day", 1).output
    assert f"Left for a later run: {portal.column('health').count('healthy')}." in said
