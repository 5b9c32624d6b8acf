import pytest

from linkhealth.domain.host_trouble import HostTrouble, choose_samples
from linkhealth.domain.urls import host_of
from linkhealth.store.hosts import troubled_hosts, update_hosts
from tests.support.web import MISSING, RESET, Reply, redirect, static

FAILING = Reply("<h1>Internal Server Error</h1>", 500)
SERVER = "www.archive.example"
redirectors = pytest.mark.parametrize("name", ["doi.example", "archive.example"], ids=["another host", "the same host"])


def folders(origin, count=3):
    return [f"{origin}/part{folder}/{n}.zip" for folder in range(count) for n in range(8)]


def test_a_host_in_endless_maintenance_is_reported_at_one_request_a_night(web, each_portal):
    answer = [Reply(status=503, headers={"Retry-After": 3600})]
    each_portal.load(folders(web.host(otherwise=lambda _: answer[0]), 2))
    for day in range(9):
        each_portal.crawl(day)
    assert set(each_portal.column("health")) == {"broken"}
    assert len(web.log) == 9
    answer[0] = static()
    each_portal.crawl(9)
    assert set(each_portal.column("health")) == {"healthy"}


def test_a_folder_in_which_anything_works_shares_no_outcome(web, portal):
    origin = web.host({"/robots.txt": MISSING}, lambda seen: static() if "part2" in seen.path else RESET)
    portal.load(folders(origin))
    for day in range(5):
        web.log.clear()
        portal.crawl(day)
    assert portal.column("health") == ["broken"] * 16 + ["healthy"] * 8
    assert len({seen.path for seen in web.log if seen.path.startswith("/part0")}) <= 3


def test_a_folder_for_each_link_is_sampled_from_the_folder_above():
    depth, samples = choose_samples((n, f"http://a.example/set{n % 2}/{n}/a.zip", None) for n in range(100))
    assert (depth, set(samples)) == (1, {"/set0/", "/set1/"})


def test_links_that_a_host_in_trouble_leaves_due_use_none_of_max_checks(web, portal):
    origin = web.host({"/robots.txt": MISSING}, lambda seen: static() if "works" in seen.path else RESET)
    dead, working = [f"{origin}/dead/{n}.zip" for n in range(40)], [f"{origin}/works/{n}.zip" for n in range(8)]
    portal.load(dead + working)
    with portal.database() as database, database.write() as connection:
        update_hosts(connection, 0, [], {}, {host_of(origin): HostTrouble(origin, False, 0)})
    portal.configure(crawl={"max_checks": 20})
    portal.crawl(0)
    assert portal.column("health")[40:] == ["healthy"] * 8


def test_nights_of_our_own_outage_do_not_count_for_a_host_in_trouble(web, portal):
    is_down = []
    others = [web.host(otherwise=lambda _: RESET if is_down else static()) + "/a.zip" for _ in range(3)]
    origin = web.host({"/robots.txt": MISSING}, lambda _: RESET)
    portal.load([*others, *folders(origin)])
    portal.crawl(0)
    is_down.append(True)
    for day in (1, 2):
        portal.crawl(day, exit_code=3)
    with portal.database() as database, database.read() as connection:
        assert troubled_hosts(connection)[host_of(origin)].nights == 1
    is_down.clear()
    portal.crawl(3)
    assert "unchecked" in portal.column("health")


def test_a_crawl_of_one_source_does_not_start_a_hosts_nights_again(web, portal):
    origin = web.host({"/robots.txt": MISSING}, lambda _: RESET)
    portal.load(folders(origin))
    portal.crawl(0)
    portal.crawl(1)
    portal.crawl(1, "--source", "catalogue")
    portal.crawl(2)
    assert "unchecked" not in portal.column("health")


def test_a_server_that_one_worker_has_left_alone_is_left_alone_by_the_others(web, postgres_portal):
    portal, origin = postgres_portal, web.host(otherwise=Reply(status=500, wait=0.02))
    portal.configure(schedule={"shards": 3})
    portal.load([f"{origin}/{n}.zip" for n in range(100)])
    portal.crawl_in_shards(0)
    assert 40 <= len(web.log) <= 60


def nights(web, portal, days):
    for day in days:
        web.log.clear()
        portal.run("crawl", "--simulate-day", day)


def redirecting(agencies, name):
    """The origin of a host that sends every request on to SERVER."""
    server = agencies.url(SERVER).removesuffix("/a.zip")
    agencies.faults[name] = lambda seen: redirect(server + seen.path)
    return agencies.url(name).removesuffix("/a.zip")


@redirectors
@pytest.mark.parametrize("fault", [FAILING, RESET], ids=["errors", "silence"])
def test_links_that_redirect_to_a_server_that_serves_nothing_become_broken(agencies, web, portal, name, fault):
    origin = redirecting(agencies, name)
    portal.configure(crawl={"cadence_days": 1})
    portal.load([f"{origin}/{n}.zip" for n in range(100)])
    nights(web, portal, [0])
    agencies.faults[SERVER] = lambda seen: MISSING if seen.path == "/robots.txt" else fault
    nights(web, portal, [1])
    assert portal.column("health").count("healthy") > 50  # one bad night spares the server
    nights(web, portal, [2, 3, 4, 5])
    assert set(portal.column("health")) == {"broken"}


def test_a_server_that_begins_to_block_us_fails_few_of_the_links_that_redirect_to_it(web, portal):
    server = web.host({"/robots.txt": MISSING}, lambda _: RESET if len(web.seen_by(server)) > 5 else static())
    resolver = web.host({"/robots.txt": MISSING}, lambda seen: redirect(server + seen.path))
    portal.load([f"{resolver}/{n}.zip" for n in range(100)])
    nights(web, portal, [0])
    assert portal.column("health").count("suspect") < 5
    assert len(web.seen_by(server)) < 20


@pytest.mark.parametrize("root", [MISSING, FAILING], ids=["no root", "failing root"])
def test_the_one_folder_that_does_not_return_with_its_host_is_checked_link_by_link(web, portal, root):
    def answer(seen):
        is_dead = is_down or (seen.path.startswith("/part0/") and seen.path != "/part0/59.zip")
        return FAILING if is_dead else root if seen.path == "/" else static()

    is_down, origin = True, web.host({"/robots.txt": MISSING}, answer)
    portal.load([f"{origin}/part{folder}/{n}.zip" for folder in range(3) for n in range(60)])
    nights(web, portal, [0])
    is_down = False
    nights(web, portal, range(1, 8))
    health = portal.column("health")
    assert health[59:] == ["healthy"] * 121
    assert set(health[:59]) == {"broken"}


@redirectors
def test_links_that_redirect_into_endless_maintenance_are_reported(agencies, web, portal, name):
    portal.load(folders(redirecting(agencies, name), 2))
    agencies.faults[SERVER] = Reply(status=503, headers={"Retry-After": 3600})
    nights(web, portal, range(9))
    assert set(portal.column("health")) == {"broken"}
    assert len([seen for seen in web.log if seen.headers["host"].startswith("www.")]) == 1


@redirectors
def test_links_that_redirect_to_the_failing_part_of_a_server_become_broken(agencies, web, portal, name):
    origin = redirecting(agencies, name)
    portal.configure(crawl={"cadence_days": 1})
    portal.load([f"{origin}/static/a.zip", *(f"{origin}/app/{n}.zip" for n in range(100))])
    nights(web, portal, [0])
    agencies.faults[SERVER] = lambda seen: static() if seen.path == "/static/a.zip" else FAILING
    nights(web, portal, range(1, 7))
    assert portal.column("health") == ["healthy"] + ["broken"] * 100


def test_a_server_that_collapses_is_spared_the_links_that_redirect_to_it(web, portal):
    server = web.host({"/robots.txt": MISSING}, lambda _: FAILING if len(web.seen_by(server)) > 5 else static())
    resolver = web.host({"/robots.txt": MISSING}, lambda seen: redirect(server + seen.path))
    portal.load([f"{resolver}/{n}.zip" for n in range(200)])
    nights(web, portal, [0])
    assert len(web.seen_by(server)) < 60
