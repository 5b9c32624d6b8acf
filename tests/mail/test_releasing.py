"""What goes is what the curator was shown."""

import re

import pytest

from tests.mail.office import CURATORS, RIVERS, ROADS, A, B, C, row, to
from tests.support.browser import chromium
from tests.support.desk import BEARER, serving, visiting
from tests.support.programs import eventually
from tests.support.smtp import html_of, text_of


def hold(office):
    office.portal.configure(mail={"hold": True})
    office.load(A, B, row(C, custodian=ROADS))
    office.break_by(3, A, C)
    assert office.notify(3) == []
    return office


@pytest.fixture
def held(office):
    return hold(office)


def preview(client):
    return client.get("/api/mail/digest", params={"to": RIVERS})


def test_in_a_browser_a_digest_that_changes_after_it_was_read_is_not_released(held):
    with serving(held.portal, 4) as origin, chromium() as browser:
        page = browser.new_page(extra_http_headers=BEARER)
        page.goto(f"{origin}/mail/digest?to={RIVERS}")
        page.get_by_role("heading", name="1 link to your data is broken").wait_for()
        held.break_by(4, A, B, C)
        page.get_by_role("button", name="Release").click()
        page.get_by_text("has changed since it was shown").wait_for()
        assert held.server.inbox == []
        page.goto(f"{origin}/mail")
        assert "Newly broken 2 links" in " ".join(page.get_by_role("row").filter(has_text=RIVERS).inner_text().split())
        page.get_by_role("button", name="Release all (2)").click()
        page.get_by_text("Sending has begun").wait_for()
        eventually(lambda: len(held.server.inbox) == 2)
    assert held.server.take()[0]["Subject"] == "2 links to your data are broken"


def test_the_preview_counts_the_links_that_the_digest_does_not_name(each_office):
    office = hold(each_office)
    office.break_by(3, B)
    office.notify(3, "--release", RIVERS)
    office.mend(4, A)
    with visiting(office.portal, 4, headers=BEARER) as client:
        assert preview(client).status_code == 404
        office.act(4, B, "retire")
        shown = preview(client).json()
        assert shown["subject"] == "1 link to your data works again"
        released = client.post("/api/mail/release", json={"to": RIVERS, "shown": shown["version"]})
        assert released.json() == {"released": 1, "going": 1}
        eventually(lambda: office.server.inbox)
    (message,) = office.server.take()
    assert (message["Subject"], text_of(message).split()) == (shown["subject"], shown["text"].split())


def test_a_released_note_that_would_now_say_something_else_is_held_again(held):
    held.notify(3, "--release", RIVERS)
    held.mend(4, A)
    held.server.refuses[RIVERS] = "451 4.7.1 Greylisted"
    held.notify(4, "--release", RIVERS, exit_code=3)
    held.server.refuses.clear()
    held.break_by(7, A)
    assert held.notify(7) == []
    assert "NEWLY BROKEN" in held.one(7, "--release", RIVERS)


def test_the_command_can_release_the_version_that_the_dry_run_showed(held):
    held.notify(3, "--dry-run")
    first, second = re.findall(r"version (\w+)", held.said.stdout)
    held.break_by(3, B)
    assert held.notify(3, "--release", RIVERS, "--shown", first, exit_code=2) == []
    assert to(held.notify(3, "--release", ROADS, "--shown", second)) == [ROADS]


def test_nothing_is_released_to_someone_who_has_unsubscribed(held):
    with visiting(held.portal, 3, headers=BEARER) as client:
        client.post("/api/mail/unsubscribe", json={"to": RIVERS})
        assert [item["to"] for item in client.get("/api/mail").json()["waiting"]] == [ROADS]
        answer = client.post("/mail/release", data={"to": RIVERS}).text
        assert "has unsubscribed" in answer and "Sending has begun" not in answer
        client.post("/api/mail/resubscribe", json={"to": RIVERS})
        assert preview(client).json()["is_held"]


def test_the_mail_page_counts_links_opens_attachments_and_says_when_it_tries_again(office):
    office.portal.configure(mail={"links_in_body": 1})
    office.load(A, A, B)
    office.break_by(3, A, B)
    office.server.refuses[RIVERS] = "550 5.1.1 No such user"
    office.notify(3, exit_code=3)
    with visiting(office.portal, 3, headers=BEARER) as client:
        page = client.get("/mail").text
        assert "3 links" in page and f"Tried again on {office.portal.settings.clock(4)():%Y-%m-%d}" in page
        assert "/mail/attachment" in client.get("/mail/digest", params={"to": RIVERS}).text
        assert client.get("/mail/attachment", params={"to": RIVERS}).text.count("\nnew,") == 3


def test_an_incident_goes_at_once_to_each_custodian_with_their_own_links(each_office):
    office = each_office
    office.portal.configure(mail={"hold": True})
    office.load(A, row(B, "documentation"), row(C, custodian=ROADS))
    office.break_by(3, A, B, C)
    with visiting(office.portal, 3, headers=BEARER) as client:
        (incident,) = client.get("/api/incidents").json()["items"]
        answer = client.post("/incident/send", data={"cause": incident["cause"], "message": "Is <b> it gone?"})
        assert "on its way to 2 custodians" in answer.text
        eventually(lambda: len(office.server.inbox) == 2)
    rivers, roads = office.server.take()
    assert rivers["Subject"] == "A message about 2 links to your data"
    assert "Is <b> it gone?" in text_of(rivers) and "Is &lt;b&gt; it gone?" in html_of(roads)
    assert B in text_of(rivers) and C not in text_of(rivers)
    assert office.notify(4, "--release", "all") == []


def test_curators_get_last_months_report_once(office):
    office.portal.configure(mail={"curators": CURATORS, "monthly_report": True})
    office.load(A)
    office.mend(0, A)
    day = next(day for day in range(1, 33) if office.portal.settings.clock(day)().day == 1)
    (message,) = office.notify(day)
    assert [part.get_content_type() for part in message.iter_attachments()] == ["text/html"]
    assert office.notify(day + 1) == []


def test_all_is_not_well_while_a_link_of_a_curators_message_is_broken_in_any_role(office):
    office.load(A, row(B, "documentation"))
    office.break_by(3, A, B)
    with visiting(office.portal, 3, headers=BEARER) as client:
        (incident,) = client.get("/api/incidents").json()["items"]
        client.post("/api/incidents/send", json={"cause": incident["cause"]})
        eventually(lambda: office.server.inbox)
    office.server.take()
    office.mend(5, A)
    office.fail(5, B)
    assert office.notify(5) == []
    office.mend(6, B)
    (message,) = office.notify(6)
    assert message["Subject"] == "All is well: 2 links to your data work again"
