"""Several curators at once, and forms that are sent twice or late."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.desk import BEARER, form_key, serving, visiting
from tests.support.desk import sign_in as sign_client_in
from tests.support.web import redirect, static

URLS = [f"http://files.example/data/{n}.zip" for n in range(5)]
CAUSE = "folder http://files.example/data/"


def break_links(portal, urls, verdict="not_found", days=(1, 2, 3)):
    for day in days:
        portal.observe(day, dict.fromkeys(urls, verdict))


def items(site, path):
    return httpx.get(f"{site}/api/{path}", headers=BEARER, timeout=60).json()["items"]


def take_step(page, title, button, note="a note"):
    page.locator("summary", has_text=title).click()
    page.locator("details[open]").get_by_label("Note").fill(note)
    page.locator("details[open]").get_by_role("button", name=button).click()


def test_accepting_all_passes_over_what_another_curator_has_decided(postgres_portal, web, page, other_page):
    moved = {f"/old/{n}.zip": redirect(f"/new/{n}.zip", 301) for n in range(3)}
    origin = web.host(moved | {f"/new/{n}.zip": static() for n in range(3)})
    postgres_portal.load([origin + path for path in moved])
    with ThreadPoolExecutor(1) as beside:  # the browser's event loop has this thread
        list(beside.map(postgres_portal.crawl, (1, 2, 3)))
    with serving(postgres_portal, day=3) as site:
        sign_in(page, f"{site}/repairs")
        sign_in(other_page, f"{site}/links/1", "night shift")
        take_step(other_page, "Retire the record", "Add to the change list")
        other_page.goto(f"{site}/links/2")
        take_step(other_page, "Remove the distribution", "Add to the change list")
        expect(other_page.get_by_role("status")).to_be_visible()

        page.get_by_role("button", name="Accept all 3").click()
        expect(page.get_by_role("status")).to_contain_text("Repair accepted: 1 link")
        expect(page.get_by_role("status")).to_contain_text("/old/0.zip (night shift chose “Retire the record”")
        assert [change["change"] for change in items(site, "changes")] == ["retire", "remove", "repair"]


def test_an_incident_is_decided_only_for_the_links_that_it_showed(each_portal, page):
    each_portal.load(URLS)
    break_links(each_portal, URLS[:2])
    with serving(each_portal, day=6) as site:
        sign_in(page, f"{site}/incident?cause={CAUSE}")
        break_links(each_portal, URLS, days=(4, 5, 6))
        take_step(page, "Retire the records", "Add to the change list")
        expect(page.get_by_role("status")).to_contain_text("Retire the record: 2 links")
        expect(page.get_by_role("status")).to_contain_text("Passed over 3 links")
        assert [change["url"] for change in items(site, "changes")] == URLS[:2]


def test_an_incident_that_grew_in_another_way_is_refused(portal):
    portal.load(URLS)
    break_links(portal, URLS[:2])
    break_links(portal, URLS[2:], "server_error")
    with visiting(portal, day=4, headers=BEARER) as api:
        seen = api.get("/api/seen").json()
        break_links(portal, URLS, days=[4])
        assert api.post("/api/actions", json={"kind": "retire", "cause": CAUSE, "shown": 2, **seen}).status_code == 409
        assert api.get("/api/actions").json()["items"] == []


def test_a_form_that_is_sent_many_times_at_once_is_acted_on_once(each_portal):
    each_portal.load(URLS)
    break_links(each_portal, URLS)
    with visiting(each_portal, day=3, follow_redirects=False) as client, ThreadPoolExecutor(4) as senders:
        sign_client_in(client)
        form = {"kind": "retire", "cause": CAUSE, "back": "/incidents", "form_key": form_key(client)}
        answers = list(senders.map(lambda _: client.post("/actions", data=form), range(4)))
        assert [answer.headers["location"] for answer in answers] == ["/incidents"] * 4
        client.post("/actions/1/undo", data={"form_key": form["form_key"]})
        client.post("/actions", data=form)  # a late copy must not take the step again
        assert [action["state"] for action in client.get("/api/actions").json()["items"]] == ["undone"]


def test_a_step_that_is_taken_again_after_going_back_is_stored_once(portal, page):
    portal.load(URLS[:1])
    with serving(portal) as site:
        sign_in(page, f"{site}/links/1")
        for _ in range(2):
            take_step(page, "Remove the distribution", "Add to the change list")
            expect(page.get_by_role("status")).to_contain_text("1 link")
            page.go_back()
            page.reload()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("status")).to_contain_text("Undone")
        assert items(site, "changes") == []


def test_what_was_typed_outlasts_an_error_and_the_end_of_a_session(portal, page, other_page):
    portal.load(URLS[:1])
    with serving(portal) as site:
        sign_in(page, f"{site}/links/1")
        page.get_by_text("Give a new location").click()
        page.get_by_label("New address").fill(URLS[0])
        page.locator("details[open]").get_by_label("Note").fill('ticket "123"')
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("has already")

        sign_in(other_page, f"{site}/access", "night shift")
        other_page.get_by_role("row", name="day shift").get_by_role("button").click()
        expect(other_page.get_by_role("status")).to_contain_text("Ended 1 session")
        page.get_by_label("New address").fill(URLS[1])
        page.get_by_role("button", name="Send it again").click()
        expect(page.get_by_text("Your session has ended")).to_be_visible()
        sign_in(page, page.url)
        page.get_by_role("button", name="Send it again").click()
        expect(page.get_by_role("status")).to_contain_text("New location")
        assert [(change["new_url"], change["note"]) for change in items(site, "changes")] == [(URLS[1], 'ticket "123"')]


def test_activity_tells_what_became_of_each_step(each_portal, page):
    each_portal.load([URLS[0], URLS[0], URLS[0], URLS[1], URLS[2]])
    with visiting(each_portal, headers=BEARER) as api:
        for step in (
            {"kind": "snooze", "links": [1], "days": 1},
            {"kind": "retire", "links": [4]},
            {"kind": "relocate", "links": [4], "new_url": URLS[4]},
            {"kind": "remove", "links": [5], "note": "gone"},
        ):
            api.post("/api/actions", json=step).raise_for_status()
    each_portal.load([URLS[0], URLS[0], URLS[0], URLS[1], URLS[3]])
    with serving(each_portal, day=2) as site:
        states = [(action["state"], action["size"]) for action in items(site, "actions")]
        assert states == [("finished", 1), ("standing", 1), ("replaced", 1), ("ended", 3)]
        sign_in(page, f"{site}/activity")
        expect(page.get_by_role("row").nth(2)).to_contain_text(URLS[4])
        expect(page.get_by_role("button", name="Undo")).to_have_count(1)
        page.get_by_role("link", name="3", exact=True).click()
        expect(page.get_by_role("rowheader")).to_have_count(3)
