"""Badges on a catalogue's page, in a browser."""

from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from linkhealth.domain.badges import BadgeInput
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from tests.support.browser import chromium
from tests.support.desk import serving, visiting
from tests.support.web import Reply

SPACED, ACCENTED = "https://files.example/files/Annual report.zip", "https://files.example/files/donn%c3%a9es.zip"
FINE, STALE = "https://fine.example", "https://stale.example/a.zip#part"
CONTACT = "https://agency.example/" + "contact" * 20


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def load(portal):
    portal.load([SPACED, ACCENTED, FINE, STALE], public_contact=CONTACT)
    portal.observe(0, dict.fromkeys([SPACED, ACCENTED, STALE], "ok"))
    for day in (1, 2, 3):
        portal.observe(day, {STALE: "not_found"})
        portal.observe(day + 30, {SPACED: "not_found", ACCENTED: "not_found", FINE: "ok"})


@pytest.fixture
def show(portal, browser, web):
    """Opens a catalogue's page on a phone. `{site}` in its body stands for our origin."""
    load(portal)
    with serving(portal, 33) as site, browser.new_page(viewport={"width": 390, "height": 700}) as page:

        def opened(*urls, body=""):
            head = f'<!doctype html><meta charset="utf-8"><script async src="{site}/badges.js"></script>'
            anchors = "".join(f'<p><a href="{url}">link</a></p>' for url in urls)
            page.goto(web.url("/dataset", Reply(f"{head}<main>{anchors}{body.format(site=site)}</main>")))
            return page, page.locator(".linkhealth-badge")

        yield opened


def test_a_url_is_found_in_any_spelling_that_a_browser_takes_for_it(each_portal):
    load(each_portal)
    spellings = {
        "https://files.example/files/Annual%20report.zip": "broken",
        "HTTPS://Files.Example:443/x/../files/données.zip#top": "broken",
        "https://files.example/%66iles/donn%C3%A9es.zip": "broken",
        "https://fine.example/": "healthy",
        "https://stale.example/a.zip": "unchecked",
        "https://files.example/files/annual report.zip": None,
        "https://fine.example/?a": None,
    }
    with visiting(each_portal, 33) as client:
        found = client.post("/badges.json", json={"urls": list(spellings)}).json()
        assert [badge and badge["health"] for badge in found] == list(spellings.values())
        assert (
            client.get("/badge.json", params={"url": quote(SPACED, ":/"), "record": "r0"}).json()["health"] == "broken"
        )


def test_one_request_gives_each_link_a_badge_that_says_its_state_in_words(show):
    page, badges = show(
        "//unknown.example/",
        "/menu",
        FINE + "/#top",
        STALE,
        body='<base href="https://files.example/"><a href="files/données.zip">a</a>',
    )
    expect(badges).to_contain_text(["✓ last worked", "not checked lately; last worked", "broken; last worked"])
    assert page.evaluate("performance.getEntriesByType('resource').filter(r => /badges.json/.test(r.name)).length") == 1
    page.evaluate("url => document.querySelector('a[href$=top]').setAttribute('href', url)", SPACED)
    expect(badges).to_contain_text(["broken", "not checked lately", "broken"])


def test_a_page_that_appends_with_inner_html_keeps_one_badge_for_each_link(show):
    page, badges = show(SPACED)
    for count in (2, 3):
        expect(badges).to_have_count(count - 1)
        page.evaluate("url => { document.querySelector('main').innerHTML += `<p><a href='${url}'>link</a></p>` }", FINE)
        expect(page.locator("p:last-child .linkhealth-badge")).to_have_count(1)
        assert badges.count() == count


def test_a_broken_badge_links_to_the_archive_and_the_contact_and_fits_a_phone(show):
    page, badges = show(SPACED)
    expect(badges.get_by_role("link", name="ask")).to_have_attribute("href", CONTACT)
    archived = badges.get_by_role("link", name="archived copy").get_attribute("href")
    assert archived.startswith("https://web.archive.org/web/2") and archived.endswith(SPACED)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_an_embedded_badge_tells_a_screen_reader_its_state(show):
    page, _ = show(body='<object type="image/svg+xml" data="{site}/badge.svg?record=r0"></object>')
    label = page.frames[1].locator("svg").get_attribute("aria-label")
    assert label.startswith("Link broken: last worked") and page.locator("object").bounding_box()["height"] == 20


@pytest.mark.parametrize("allowed", [False, True])
def test_a_verified_new_address_is_offered_only_if_the_source_allows_it(portal, web, browser, allowed):
    portal.load([old := "http://files.example/a.zip"], public_repairs=allowed)
    for day in (1, 2, 3):
        portal.observe(
            day,
            {old: Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=Repair(RepairKind.HTTPS, "http://", "https://"))},
        )
    with serving(portal, 3) as site, browser.new_page() as page:
        page.goto(web.url("/", Reply(f'<script src="{site}/badges.js"></script><a href="{old}">a</a>')))
        offer = page.locator(".linkhealth-badge a")
        expect(offer).to_have_text("new address" if allowed else "look for an archived copy")
        assert (offer.get_attribute("href") == "https://files.example/a.zip") == allowed


def test_a_link_that_works_only_with_our_credentials_is_shown_as_restricted():
    now = datetime.now(UTC)
    badge = BadgeInput(Health.HEALTHY, False, 7, now, now, restricted=True).badge(now)
    assert (badge.health, badge.message(UTC)) == ("restricted", f"restricted; last worked {now:%Y-%m-%d}")
