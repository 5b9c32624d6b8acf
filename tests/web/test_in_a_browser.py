from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from tests.support.browser import sign_in
from tests.support.desk import serving

MOVED, LOST = "http://files.example/data/a.zip", f"http://files.example/data/{'long' * 60}.zip"
FINE = "https://fine.example"  # a browser would add a slash


@pytest.fixture
def site(portal):
    portal.configure(health={"decide_after_days": 1})
    portal.load([MOVED, LOST, FINE], public_contact="<b>the data desk</b>")
    portal.observe(0, dict.fromkeys([MOVED, LOST, FINE], "ok"))
    mendable = Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=Repair(RepairKind.HTTPS, "http://", "https://"))
    for day in (1, 2, 3):
        portal.observe(day, {MOVED: mendable, LOST: "not_found"})
    with serving(portal, day=5) as origin:
        yield origin


def press(page, words):
    """Reach a control with the Tab key alone, and use it."""
    page.wait_for_load_state()
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").startswith(words):
            return page.keyboard.press("Enter")
    raise AssertionError(f"the keyboard does not reach {words}")


def test_a_curator_reviews_an_incident_and_accepts_its_repair_by_keyboard(site, page):
    sign_in(page, f"{site}/incidents")
    expect(page.get_by_role("heading", level=1)).to_have_text("Incidents")
    press(page, "Moved or removed")
    expect(page.get_by_text(Reason.NOT_FOUND.advice)).to_be_visible()
    press(page, "Accept 1 repair")
    expect(page.get_by_role("status")).to_contain_text("Repair accepted: 1 link")

    press(page, "Remove the distributions")
    page.keyboard.press("Tab")
    page.keyboard.type("No longer published")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing is left to do here")

    press(page, "Changes")
    expect(page.get_by_role("row").nth(1)).to_contain_text("https://files.example/data/a.zip")
    expect(page.get_by_role("row").nth(2)).to_contain_text("No longer published")
    press(page, "Activity")
    expect(page.get_by_role("row").nth(1)).to_contain_text("day shift")
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")


def test_the_filter_form_narrows_the_list(site, page):
    sign_in(page, f"{site}/links")
    page.get_by_label("Search").fill("dataset")
    page.get_by_label("Health").select_option("healthy")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("rowheader")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    _, row = download.value.path().read_text("utf-8").splitlines()
    assert FINE in row


def test_every_page_fits_a_phone_and_loads_nothing_from_elsewhere(site, page):
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, site)
    paths = ["", "incidents", f"incident?cause={quote('folder http://files.example/data/')}", "links", "links/2"]
    for path in [*paths, "records/2", "publishers", "repairs", "decisions", "changes", "activity", "api", "about"]:
        assert page.goto(f"{site}/{path}").ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert complaints == []
    assert all(url.startswith(site) for url in requested)
