from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from tests.support.checking import page
from tests.support.programs import free_port
from tests.support.web import MISSING, Reply, static

QUERY = """SELECT r.title, d.url, d.health, d.last_ok_at, d.last_checked_at, d.consecutive_failures
           FROM record r JOIN distribution d USING (identifier)"""


def rows(portal, query):
    with portal.database() as database, database.read() as connection:
        return connection.execute(text(query)).all()


def test_a_dead_url_is_suspect_then_broken_then_healthy_at_once(web, each_portal):
    portal, port = each_portal, free_port()
    url = f"http://127.7.0.1:{port}/a.zip"

    def standing_on(day):
        portal.run("crawl", "--only", url, "--simulate-day", day)
        [row] = rows(portal, QUERY)
        return row.url, row.health, row.consecutive_failures, row.last_ok_at is not None

    assert standing_on(0) == standing_on(0) == (url, "suspect", 1, False)
    assert standing_on(1) == (url, "failing", 2, False)
    assert standing_on(2) == (url, "broken", 3, False)
    web.host(otherwise=static(), port=port)
    assert standing_on(2) == (url, "healthy", 0, True)
    assert rows(portal, "SELECT new_health FROM transitions ORDER BY id") == [
        ("suspect",),
        ("failing",),
        ("broken",),
        ("healthy",),
    ]
    assert rows(portal, "SELECT count(*) FROM checks") == [(5,)]


def test_old_checks_are_pruned_and_changes_of_health_are_not(web, each_portal):
    each_portal.load([web.url("/a.zip", MISSING)])
    for day in (0, 1, 2, 92, 100, 108):
        each_portal.crawl(day)
    assert rows(each_portal, "SELECT count(*) FROM transitions") == [(3,)]
    assert rows(each_portal, "SELECT count(*) FROM checks") == [(3,)]


def test_simulated_days_need_a_rehearsal(portal):
    portal.configure(rehearsal=False)
    assert "rehearsal = true" in portal.crawl(1, exit_code=2).stderr


def test_working_links_are_checked_weekly_and_others_nightly(web, portal):
    origin = web.host({"/dead.zip": Reply(status=401), "/lost.zip": MISSING}, static())
    portal.configure(crawl={"priority": ["/key.zip"]})
    portal.load([f"{origin}/{name}.zip" for name in ("good", "dead", "lost", "key")])
    portal.load([f"{origin}/often.zip"], name="fast", cadence_days=2)
    portal.run("crawl")
    web.log.clear()
    for day in range(1, 15):
        portal.run("crawl", "--simulate-day", day)
    checks = [seen.path for seen in web.log if "range" in seen.headers]
    assert [checks.count(f"/{name}.zip") for name in ("good", "dead", "lost", "key", "often")] == [2, 2, 14, 14, 7]


def test_downloads_go_before_pages_however_overdue(web, portal):
    origin = web.host(otherwise=static())
    portal.configure(crawl={"host_concurrency": 1, "max_checks": 2})
    portal.load([{"url": f"{origin}/a.pdf", "role": "documentation"}, f"{origin}/b.zip", f"{origin}/c.zip"])
    assert "max_checks" in portal.run("crawl").stderr
    portal.run("crawl", "--simulate-day", 8)
    assert sorted(seen.path for seen in web.seen_by(origin)) == ["/b.zip", "/b.zip", "/c.zip", "/c.zip"]
    portal.run("crawl", "--simulate-day", 8)
    assert web.seen_by(origin)[-1].path == "/a.pdf"


def test_a_crawl_can_be_kept_to_one_source(web, portal):
    portal.load([web.url("/a.zip", static())], name="a")
    portal.load([web.url("/b.zip", static())], name="b")
    portal.run("crawl", "--source", "b")
    assert portal.column("health") == ["unchecked", "healthy"]
    assert "Known: a, b" in portal.run("crawl", "--source", "c", exit_code=2).stderr


def test_the_daytime_run_tries_three_links_and_the_rest_only_if_one_works(web, portal):
    night = {"is": True}
    sleeper = web.host(otherwise=lambda _: Reply(status=500) if night["is"] else static())
    dead = web.host()
    portal.load([f"{origin}/{n}.zip" for origin in (sleeper, dead) for n in range(8)])
    portal.crawl(1)
    portal.crawl(2)
    night["is"] = False
    web.log.clear()
    portal.run("crawl", "--confirm", "--simulate-day", 2)
    assert portal.column("health") == ["healthy"] * 8 + ["failing"] * 8
    assert len({seen.path for seen in web.seen_by(dead)}) == 3


def test_outside_its_window_a_scheduled_crawl_sends_nothing(web, portal):
    now = datetime.now(UTC)
    portal.configure(crawl={"window": f"{now + timedelta(hours=2):%H:%M}-{now + timedelta(hours=3):%H:%M}"})
    portal.load([web.url("/a.zip", static())])
    assert "is closed: it is" in portal.run("crawl", "--in-window", exit_code=2).stderr
    assert not web.log


def test_a_page_that_is_word_for_word_what_passed_before_needs_no_made_up_address(web, portal):
    rivers, others = page("Rivers"), [Reply(status=500)]
    routes = {"/robots.txt": MISSING, "/about/rivers": rivers}
    portal.load([{"url": web.host(routes, lambda _: others[0]) + "/about/rivers", "role": "documentation"}])

    def made_up_on(day):
        web.log.clear()
        portal.crawl(day)
        return sum("linkhealth-check" in seen.path for seen in web.log)

    assert made_up_on(0) == 1  # which gives no clear answer
    others[0] = MISSING
    assert [made_up_on(1), made_up_on(2)] == [1, 0]
    others[0] = routes["/about/rivers"] = page("Welcome")
    assert [made_up_on(3), made_up_on(4)] == [2, 1]  # a new failure is checked a second time
    assert portal.column("reason") == ["soft_404"]
