"""Check now finishes the job, and says how far it has come."""

from playwright.sync_api import expect

from linkhealth.services.actions import LinkSelection, request_checks
from linkhealth.store.check_requests import MOST_PER_HOST_AND_DAY
from tests.support.browser import sign_in
from tests.support.desk import BEARER, serving, visiting
from tests.support.programs import LINKHEALTH, eventually, running
from tests.support.web import SILENCE, static


def incident_of(portal, origin, count):
    urls = [f"{origin}/data/{n}.zip" for n in range(count)]
    portal.load(urls)
    for day in (1, 2, 3):
        portal.observe(day, dict.fromkeys(urls, "refused"))


def check_the_incident(page, site):
    sign_in(page, f"{site}/incidents")
    page.get_by_role("link", name="Host down").click()
    page.get_by_role("button", name="Check now").click()


def test_after_a_fix_all_the_links_of_an_incident_are_checked(each_portal, web, page):
    origin = web.host(otherwise=static())
    incident_of(each_portal, origin, 130)
    with serving(each_portal, day=4) as site:
        check_the_incident(page, site)
        expect(page.get_by_role("heading", level=1)).to_have_text("Nothing is left to do here", timeout=90_000)
    assert each_portal.column("health") == ["healthy"] * 130


def test_without_a_fix_the_cap_holds_and_the_page_says_until_when(portal, web, page):
    origin = web.host()
    incident_of(portal, origin, MOST_PER_HOST_AND_DAY + 5)
    with serving(portal, day=4) as site:
        check_the_incident(page, site)
        expect(page.get_by_text("Waiting until")).to_contain_text("5 checks", timeout=90_000)
    assert len({seen.path for seen in web.seen_by(origin) if seen.path[6:-4].isdigit()}) == MOST_PER_HOST_AND_DAY


def test_the_result_appears_beside_a_crawl_in_another_process(each_portal, web, page):
    origin = web.host(otherwise=static())
    each_portal.configure(crawl={"host_delay": 0.5})
    each_portal.load([f"{origin}/{n}.zip" for n in range(300)])
    with serving(each_portal) as site, running([*LINKHEALTH, "--config", each_portal.config, "crawl"]) as crawl:
        eventually(lambda: web.seen_by(origin))
        sign_in(page, f"{site}/links/300")
        page.get_by_role("button", name="Check now").click()
        expect(page.get_by_text("It worked at the last check.")).to_be_visible()
        assert crawl.poll() is None
    assert [seen.path for seen in web.seen_by(origin)].count("/299.zip") == 1


def test_waiting_checks_survive_a_restart_and_a_hanging_host_holds_up_no_other(portal, web):
    hanging, working = web.url("/a.zip", SILENCE), web.url("/b.zip", static())
    portal.configure(crawl={"timeout": 300})
    portal.load([hanging, working])
    with portal.context() as context:
        request_checks(context, LinkSelection(links=[1]))
    with visiting(portal, headers=BEARER) as api:
        eventually(lambda: web.seen_by(hanging))
        api.post("/api/checks", json={"links": [2]})
        eventually(lambda: api.get("/api/links/2").json()["link"]["health"] == "healthy")
        assert api.get("/api/links/1").json()["waiting"]["requested"] == 1
