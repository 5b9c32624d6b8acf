"""Checks and crawls that are asked for through the server."""

from linkhealth.store.check_requests import MOST_PER_HOST_AND_DAY
from tests.support.desk import BEARER, visiting
from tests.support.programs import eventually
from tests.support.web import static


def health(api):
    return [link["health"] for link in api.get("/api/links").json()["items"]]


def test_check_now_checks_that_link_alone(each_portal, web):
    origin = web.host(otherwise=static())
    each_portal.load([f"{origin}/a.zip", f"{origin}/b.zip"])
    with visiting(each_portal, headers=BEARER) as api:
        assert api.post("/api/checks", json={"links": [2]}).json() == {"accepted": 1, "over_cap": 0}
        eventually(lambda: "healthy" in health(api))
    assert [seen.path for seen in web.seen_by(origin)] == ["/b.zip"]


def test_checks_on_demand_are_capped_for_each_host(portal, web):
    origin = web.host(otherwise=static())
    count = MOST_PER_HOST_AND_DAY + 2
    portal.load([f"{origin}/{n}.zip" for n in range(count)])
    with visiting(portal, headers=BEARER) as api:
        asked = api.post("/api/checks", json={"links": list(range(1, count + 1))})
        assert asked.json() == {"accepted": MOST_PER_HOST_AND_DAY, "over_cap": 2}
        eventually(lambda: health(api).count("healthy") == MOST_PER_HOST_AND_DAY)
        assert api.post("/api/checks", json={"links": [count]}).status_code == 429
    assert len(web.seen_by(origin)) == MOST_PER_HOST_AND_DAY


def test_a_second_request_joins_the_crawl_even_on_another_server(portal, web):
    url = web.url("/a.zip", static(wait=3))
    portal.load([url])
    with visiting(portal, headers=BEARER) as api, visiting(portal, headers=BEARER) as other:
        assert api.post("/api/crawls").json() == {"joined": False}
        eventually(lambda: web.seen_by(url))
        assert api.post("/api/crawls").json() == other.post("/api/crawls").json() == {"joined": True}
        eventually(lambda: not api.get("/api/crawls").json()["running"])
        assert health(api) == ["healthy"]
    assert len(web.seen_by(url)) == 1


def test_a_moved_site_becomes_repairs_only_where_the_new_address_works(portal, web):
    origin = web.host({"/new/a.zip": static()})
    portal.load([f"{origin}/old/a.zip", f"{origin}/old/b.zip"])
    for day in (1, 2):
        portal.crawl(day)
    with visiting(portal, day=2, headers=BEARER) as api:
        moved = api.post("/api/moves", json={"old_prefix": f"{origin}/old/", "new_prefix": f"{origin}/new"})
        assert moved.json() == {"targets": 2}
        api.post("/api/crawls")
        eventually(lambda: not api.get("/api/crawls").json()["running"])
        repairs = api.get("/api/links?view=repairs").json()["items"]
    assert [link["repair_url"] for link in repairs] == [f"{origin}/new/a.zip"]


def test_the_overview_warns_when_runs_have_stopped(portal, web):
    portal.load([web.url("/a.zip", static())])
    portal.crawl(0)
    for day, has_stopped in ((1, False), (3, True)):
        with visiting(portal, day, headers=BEARER) as client:
            assert ("Runs have stopped" in client.get("/").text) is has_stopped
