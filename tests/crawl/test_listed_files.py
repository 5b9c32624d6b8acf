"""A listing stands in for most fetches, and never fails or heals a link."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from linkhealth.domain.urls import host_of
from tests.support import file_servers
from tests.support.moving import bucket_of, served
from tests.support.shelf import TABLE, Shelf, folder
from tests.support.web import MISSING, RESET, Reply, static

FILES, INDEX = folder("rivers", 30), "/data/rivers/"


@pytest.mark.parametrize("server", [file_servers.nginx, file_servers.apache, file_servers.ftp, file_servers.s3])
def test_a_real_listing_spares_all_fetches_but_one_and_that_of_a_file_it_lacks(portal, tmp_path, server):
    (tmp_path / "root/data/rivers").mkdir(parents=True)
    for path in FILES[1:]:
        (tmp_path / "root" / path[1:]).write_bytes(TABLE)
    with server(tmp_path / "root") as root:
        portal.configure(crawl={"timeout": 30})
        portal.load([root + path[1:] for path in FILES])
        portal.run("crawl")
    assert Counter(portal.column("evidence")) == {"listed": 28, "fetched": 1, None: 1}
    assert Counter(portal.column("health")) == {"healthy": 29, "suspect": 1}


@pytest.fixture
def shelf(web, portal):
    shelf = Shelf(web, FILES, lists=True)
    portal.load(shelf.urls)
    assert len(shelf.night(portal, 1)) == 2
    return shelf


def test_a_file_that_leaves_or_changes_is_fetched_that_night(web, each_portal):
    portal, shelf = each_portal, Shelf(web, FILES, lists=True)
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    shelf.remove([FILES[5]])
    shelf.dates[FILES[6]] = "05-Mar-2021 09:00"
    asked = shelf.night(portal, 2)
    assert {INDEX, *FILES[5:7]} <= set(asked)
    assert len(asked) < 15
    assert Counter(portal.column("health")) == {"healthy": 29, "suspect": 1}
    assert shelf.column(portal, "last_ok_at")[FILES[5]]
    assert "Listings save about" in portal.run("plan").stdout


def test_every_file_is_fetched_within_four_cadences(shelf, portal):
    portal.configure(crawl={"cadence_days": 2})
    shelf.night(portal, 1, "--all")
    asked = Counter(path for day in range(2, 10) for path in shelf.night(portal, day))
    assert asked.keys() == {INDEX, *FILES}
    assert asked[INDEX] == 8
    assert asked.total() < 8 + 30 + 8


def test_a_listed_file_that_is_not_served_loses_its_listed_date_and_is_not_healed(shelf, portal):
    shelf.answers[FILES[9]] = MISSING
    assert set(shelf.night(portal, 2, "--all")) == set(FILES)
    shelf.night(portal, 3)
    assert shelf.column(portal, "health")[FILES[9]] == "failing"
    assert shelf.column(portal, "last_ok_at")[FILES[9]] is None


def test_a_listed_file_loses_its_listed_date_once_its_days_of_being_unavailable_count(shelf, portal):
    shelf.answers[FILES[9]] = Reply(status=503)
    shelf.night(portal, 2, "--only", shelf.urls[9])
    for day in range(3, 8):
        shelf.night(portal, day)
    assert shelf.column(portal, "health")[FILES[9]] in ("failing", "broken")
    assert shelf.column(portal, "last_ok_at")[FILES[9]] is None


@pytest.mark.parametrize("outage", [RESET, Reply(status=500), Reply(status=403)], ids=["reset", "500", "403"])
def test_listed_files_keep_their_last_good_date_when_their_listing_fails_with_them(shelf, portal, outage):
    before, shelf.outage = portal.column("last_ok_at"), outage
    shelf.night(portal, 9, "--network-is-fine")
    assert set(portal.column("health")) != {"healthy"}  # after a few errors, the others are left due
    assert portal.column("last_ok_at") == before


def test_a_deleted_file_keeps_its_last_good_date_if_it_is_checked_before_its_listing_is_read_again(shelf, portal):
    before = portal.column("last_ok_at")
    shelf.remove(FILES)
    shelf.night(portal, 2, "--all")
    assert portal.column("last_ok_at") == before


def test_a_listing_that_has_gone_has_lost_its_files(shelf, portal):
    shelf.remove(FILES)
    shelf.night(portal, 2)
    assert set(portal.column("health")) == {"suspect"}


@pytest.mark.parametrize("rest", ["", "</pre></html>"])
def test_a_listing_that_is_cut_short_or_lies_changes_no_health(shelf, portal, rest):
    shelf.answers[INDEX] = Reply(f'<html><title>Index of {INDEX}</title><pre><a href="x.csv">x.csv</a>{rest}')
    shelf.night(portal, 2)
    assert set(portal.column("health")) == {"healthy"}
    assert len(shelf.night(portal, 3)) < 15


def test_a_folder_that_refuses_is_asked_again_after_a_month(web, portal):
    shelf = Shelf(web, FILES)
    portal.load(shelf.urls)
    assert [INDEX in shelf.night(portal, day) for day in (1, 8, 31)] == [True, False, True]


def test_a_file_that_robots_forbids_is_not_vouched_for(web, portal):
    shelf = Shelf(web, FILES, lists=True)
    shelf.answers["/robots.txt"] = Reply(f"User-agent: *\nDisallow: {FILES[20]}", type="text/plain")
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    assert shelf.column(portal, "reason")[FILES[20]] == "robots"


def test_our_outage_does_not_turn_a_listing_off(web, portal):
    shelves = [Shelf(web, FILES, lists=True), *(Shelf(web, FILES[:1]) for _ in range(5))]
    portal.configure(crawl={"cadence_days": 1})
    portal.load([url for shelf in shelves for url in shelf.urls])
    shelves[0].night(portal, 1)
    for shelf in shelves:
        shelf.outage = Reply("<title>Web filter</title><p>Access is not allowed by policy.")
    portal.run("crawl", "--simulate-day", 2, exit_code=3)
    for shelf in shelves:
        shelf.outage = None
    assert INDEX in shelves[0].night(portal, 3)


def test_a_listing_that_is_turned_off_is_not_asked_for_again(shelf, portal):
    portal.configure(crawl={"cadence_days": 1})
    shelf.answers[INDEX] = Reply(status=403)
    assert [INDEX in shelf.night(portal, day) for day in (9, 10)] == [True, False]


def test_a_new_file_of_a_host_with_an_account_is_not_taken_for_public_on_a_listings_word(web, portal):
    shelf = Shelf(web, FILES, lists=True)
    shelf.answers[FILES[20]] = lambda seen: static(TABLE) if "authorization" in seen.headers else Reply(status=401)
    portal.configure(hosts=[{"pattern": host_of(shelf.origin), "token": "harbour-master-7"}])
    portal.load(shelf.urls)
    shelf.night(portal, 1)
    assert shelf.column(portal, "restricted")[FILES[20]]


def test_an_ftp_file_has_its_size_whether_it_was_listed_or_fetched(portal, tmp_path):
    (tmp_path / "root/data/rivers").mkdir(parents=True)
    for path in FILES:
        (tmp_path / "root" / path[1:]).write_bytes(TABLE)
    with file_servers.ftp(tmp_path / "root") as root:
        portal.load([root + path[1:] for path in FILES])
        portal.run("crawl")
        portal.run("crawl", "--only", root + FILES[20][1:], "--simulate-day", 1)
    assert set(portal.column("evidence")) == {"listed", "fetched"}
    assert set(portal.column("size")) == {len(TABLE)}


def test_a_folder_that_moves_is_sought_at_once_though_a_lost_file_was_just_sought_in_vain(shelf, portal):
    shelf.night(portal, 1, "--all")
    shelf.remove(FILES[:1])
    for day in (2, 3):
        shelf.night(portal, day)
    shelf.dates = dict.fromkeys(folder("streams", 30)[1:], "04-Mar-2021 13:05")
    shelf.answers["/data/"] = Reply(
        '<html><title>Index of /data/</title><pre><a href="streams/">streams/</a></pre></html>'
    )
    for day in (4, 5):
        shelf.night(portal, day)
    assert all(portal.column("repair_url")[1:])


def test_a_notice_that_has_lapsed_leaves_a_listed_file_within_its_cadence(shelf, portal):
    for path in FILES:
        shelf.answers[path], shelf.dates[path] = static(b"1,2\n", "text/csv"), "05-Mar-2021 09:00"
    shelf.night(portal, 2)
    assert set(portal.column("notices")) == {"shrunk"}
    for day in (31, 38):
        shelf.night(portal, day)
    assert not any(portal.column("notices"))


def test_an_index_of_bare_names_shows_a_file_that_leaves_but_stands_in_for_no_fetch(portal, tmp_path):
    (tmp_path / "root/data/rivers").mkdir(parents=True)
    files = [tmp_path / "root" / path[1:] for path in FILES]
    for file in files:
        file.write_bytes(TABLE)
    with file_servers.apache(tmp_path / "root", options="Charset=UTF-8") as root:
        portal.load([root + path[1:] for path in FILES])
        portal.run("crawl")
        assert set(portal.column("evidence")) == {"fetched"}
        for file in files[:3]:
            file.unlink()
        for file in files[3:10]:
            file.write_bytes(b"")
        portal.run("crawl", "--simulate-day", 1)
        assert portal.column("reason")[:3] == ["not_found"] * 3
        portal.run("crawl", "--simulate-day", 7)
    assert portal.column("reason")[3:10] == ["empty"] * 7


def test_a_plus_that_s3_reads_as_a_space_is_not_vouched_for(web, portal):
    names = [*(f"{n}.csv" for n in range(20)), "roads+rail.csv"]
    routes = served("/old/", dict.fromkeys(names[:-1], TABLE)) | {"/": bucket_of(dict.fromkeys(names, TABLE))}
    origin = web.host(routes, Reply(status=404, headers={"x-amz-request-id": "1"}))
    portal.load([f"{origin}/old/{name}" for name in names])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == 19
    assert portal.column("reason")[-1] == "not_found"


def test_a_file_that_changed_between_its_fetch_and_the_first_listing_is_fetched_again(web, portal):
    shelf = Shelf(web, FILES, lists=True)
    portal.load(shelf.urls)
    shelf.night(portal, 0, "--all")
    shelf.dates[FILES[7]] = f"{datetime.now(UTC):%Y-%m-%d %H:%M}"
    shelf.answers[FILES[7]] = Reply("<title>Error</title><p>The export has failed.")
    assert len(shelf.night(portal, 1)) < 15
    assert portal.column("reason")[7] == "wrong_content"


@pytest.mark.parametrize("private", [10, 30])
def test_no_other_file_vouches_for_one_that_needs_our_account(web, portal, private):
    shelf = Shelf(web, FILES, lists=True)
    shelf.answers = dict.fromkeys(
        FILES[:private], lambda seen: static(TABLE) if "authorization" in seen.headers else Reply(status=401)
    )
    portal.configure(hosts=[{"pattern": host_of(shelf.origin), "token": "harbour-master-7"}])
    portal.load(shelf.urls)
    for day in (1, 2, 3, 4, 5, 12):
        shelf.night(portal, day)
        assert set(portal.column("evidence")[:private]) == {"fetched"}


def test_a_file_that_shrinks_before_its_first_fetch_is_noticed_by_its_rounded_size(portal, tmp_path):
    (tmp_path / "root/data/rivers").mkdir(parents=True)
    files = [tmp_path / "root" / path[1:] for path in FILES]
    with file_servers.apache(tmp_path / "root") as root:
        portal.load([root + path[1:] for path in FILES])
        for day, content in enumerate((TABLE * 500, TABLE)):
            for file in files:
                file.write_bytes(content)
            portal.run("crawl", "--simulate-day", day)
    assert set(portal.column("notices")) == {"shrunk"}
