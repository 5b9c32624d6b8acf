"""The custodian's page, unsubscribing, and the curators' view of the outbox."""

import html
import re
from urllib.parse import urlsplit

from linkhealth.domain.changes import manual
from linkhealth.domain.enums import Outcome
from linkhealth.domain.verdicts import Verdict
from linkhealth.services.custodians import PAGE_SIZE
from linkhealth.store.writes import record_writes
from tests.mail.office import CURATORS, RIVERS, ROADS, A, B, C, row, signed_link, to
from tests.support.browser import chromium
from tests.support.desk import BEARER, form_key, serving, sign_in, visiting
from tests.support.programs import eventually
from tests.support.smtp import html_of, text_of
from tests.support.web import static

PUBLIC = "https://links.portal.example"


def told(office):
    """Two custodians, who share one target. Returns their digests."""
    office.portal.configure(server={"public_url": PUBLIC})
    office.load(row(A, title="Gauges"), B, row(A, title="Bridges", custodian=ROADS), row(C, custodian=ROADS))
    office.break_by(3, A, B, C)
    return office.notify(3)


def link_ids(page):
    return sorted(set(re.findall(r'name="link" value="(\d+)"', page.text)))


def action(link, name):
    return link.replace("?", f"/{name}?")


def test_with_no_public_address_mail_has_no_signed_links(office):
    office.load(A)
    office.break_by(3, A)
    (message,) = office.notify(3)
    assert "token=" not in text_of(message) and message["List-Unsubscribe-Post"] is None


def test_a_custodian_sees_and_touches_their_own_links_alone(each_office):
    rivers, roads = (signed_link(message, "/custodian") for message in told(each_office))
    with visiting(each_office.portal, 3) as client:
        page = client.get(rivers)
        assert "Gauges" in page.text and B in page.text
        assert "Bridges" not in page.text and C not in page.text
        before = each_office.everything_stored()
        for other in link_ids(client.get(roads)):
            assert client.post(action(rivers, "check"), data={"link": other}).status_code == 400
            assert client.post(action(rivers, "propose"), data={"link": other, "url": B}).status_code == 400
        assert each_office.everything_stored()["proposals"] == before["proposals"]
        assert each_office.everything_stored()["check_requests"] == []


def test_revoked_links_open_nothing_and_the_next_mail_has_one_that_works(office):
    digest = told(office)[0]
    links = [signed_link(digest, path) for path in ("/custodian", "/unsubscribe")]
    with visiting(office.portal, 3) as client:
        office.portal.run("notify", "--revoke-links", "--dry-run", exit_code=2)
        assert all(client.get(link).is_success for link in links)
        office.portal.run("notify", "--revoke-links")
        assert all(client.get(link).is_client_error for link in links)
        office.break_by(20, A, B, C)
        assert client.get(signed_link(office.notify(20)[0], "/custodian")).is_success


def test_a_link_given_to_another_custodian_leaves_the_page(office):
    link = signed_link(told(office)[0], "/custodian")
    office.portal.configure(custodians=[{"host": "files.example", "address": ROADS}])
    with visiting(office.portal, 3) as client:
        assert "files.example" not in client.get(link).text


def test_the_page_says_that_nothing_is_broken_only_when_all_has_worked(office):
    link = signed_link(told(office)[0], "/custodian")
    with visiting(office.portal, 4) as client:
        office.fail(4, A, B, how="blocked")
        assert "We cannot tell whether 2 links" in client.get(link).text
        office.fail(4, A, B)
        office.act(4, A, "snooze", days=9)
        office.act(4, B, "retire")
        page = client.get(link).text
        assert "The curators have taken over 2 links" in page and "Nothing that" not in page
        office.mend(4, A, B)
        assert "Nothing that" in client.get(link).text


def test_only_a_whole_and_recent_token_of_the_right_kind_opens_the_page(office):
    rivers, roads = told(office)
    link = signed_link(rivers, "/custodian")
    spliced = f"{signed_link(roads, '/custodian').rpartition('.')[0]}.{link.rpartition('.')[2]}"
    other_kind = signed_link(rivers, "/unsubscribe").replace("/unsubscribe", "/custodian")
    with visiting(office.portal, 32) as client:
        assert client.get(link).status_code == 200
        for wrong in (link[:-5], spliced, other_kind, "/custodian", "/custodian?token=%00é.é"):
            assert client.get(wrong).status_code == 403
    with visiting(office.portal, 34) as client:
        assert "expired" in client.get(link).text
        assert client.post(action(link, "check")).status_code == 403
        assert client.get(signed_link(rivers, "/unsubscribe")).status_code == 200


def test_following_the_links_of_a_digest_changes_nothing(office):
    message, _ = told(office)
    mine = ("unsubscribed", "check_requests", "proposals", "outbox", "custodian_notices", "targets")
    before = office.everything_stored()
    with visiting(office.portal, 3) as client:
        page = signed_link(message, "/custodian")
        assert client.get(page).status_code == client.get(signed_link(message, "/unsubscribe")).status_code == 200
        assert client.get(action(page, "check")).status_code == 405
    after = office.everything_stored()
    assert [table for table in mine if before[table] != after[table]] == []


def test_a_proposed_address_goes_to_the_curators(each_office):
    link = signed_link(told(each_office)[0], "/custodian")
    new = "https://new.example/a.zip"
    with visiting(each_office.portal, 3) as client:
        first = link_ids(client.get(link))[0]
        assert client.post(action(link, "propose"), data={"link": first, "url": "javascript:1"}).status_code == 400
        assert new in client.post(action(link, "propose"), data={"link": first, "url": new, "note": "Moved"}).text
    each_office.portal.configure(mail={"curators": CURATORS})
    assert f"{A} → {new} ({RIVERS}) Moved" in each_office.one(4)


def test_a_custodian_has_a_mended_link_checked_and_gets_the_closing_note(each_office, web):
    url = web.url("/a.zip", static())
    each_office.portal.configure(server={"public_url": PUBLIC})
    each_office.load(url)
    each_office.break_by(3, url)
    link = signed_link(each_office.notify(3)[0], "/custodian")
    with visiting(each_office.portal, 4) as client:
        client.headers["Origin"] = str(client.base_url).rstrip("/")  # or cookies are for https alone
        assert "We are checking 1 link" in client.post(action(link, "check")).text
        eventually(lambda: "It works again" in client.get(link).text)
    assert "WORKING AGAIN" in each_office.one(4)


def test_a_long_page_goes_on_with_its_token(office):
    urls = [f"{A}?n={n}" for n in range(PAGE_SIZE + 3)]
    office.portal.configure(server={"public_url": PUBLIC})
    office.load(*urls)
    office.break_by(3, *urls)
    with visiting(office.portal, 3) as client:
        first = client.get(signed_link(office.notify(3)[0], "/custodian"))
        second = client.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert (len(link_ids(first)), len({*link_ids(first), *link_ids(second)})) == (PAGE_SIZE, len(urls))


def test_one_click_unsubscribes_and_curators_see_who(each_office):
    message, _ = told(each_office)
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    url = re.search(rf"\r\nList-Unsubscribe: <({PUBLIC}\S+)>\r\n", message.raw.decode())[1]
    with visiting(each_office.portal, 3, follow_redirects=False) as client:
        for _ in range(2):
            answer = client.post(f"/unsubscribe?{urlsplit(url).query}", data={"List-Unsubscribe": "One-Click"})
            assert answer.status_code == 200
        assert "By the link in a digest" in client.get("/mail", headers=BEARER).text
    each_office.portal.configure(mail={"curators": CURATORS})
    each_office.fail(17, A, B, C)
    messages = each_office.notify(17)
    assert to(messages) == [ROADS, CURATORS]
    assert RIVERS in text_of(messages[1]).partition("UNSUBSCRIBED")[2]
    with visiting(each_office.portal, 18) as client:
        client.post(signed_link(message, "/unsubscribe"), data={"undo": "true"})
    assert RIVERS in to(each_office.notify(18))


def test_a_curator_can_stop_and_resume_someones_mail(office):
    office.load(A)
    office.break_by(3, A)
    with visiting(office.portal, 3, headers=BEARER) as client:
        assert client.post("/mail/unsubscribe", data={"to": "nobody"}).status_code == 400
        client.post("/mail/unsubscribe", data={"to": RIVERS.upper()})
        assert office.notify(3) == []
        client.post("/mail/resubscribe", data={"to": RIVERS})
    assert to(office.notify(3)) == [RIVERS]


def test_a_curator_reads_and_releases_a_held_digest(each_office):
    each_office.portal.configure(mail={"hold": True})
    assert told(each_office) == []
    with visiting(each_office.portal, 3) as client:
        assert RIVERS not in client.get("/mail").text
        client.post("/mail/release", data={"to": "all"})
        client.headers["Origin"] = str(client.base_url).rstrip("/")  # or cookies are for https alone
        sign_in(client)
        client.post("/mail/release", data={"to": "all"})
        assert not any(message.released_by for message in each_office.everything_stored()["outbox"])
        digest = client.get("/mail/digest", params={"to": RIVERS}).text
        assert "Gauges" in digest and "token=***" in digest
        client.post("/mail/release", data={"to": RIVERS, "form_key": form_key(client, "/mail")})
        eventually(lambda: "Released by a curator" in client.get("/mail").text.partition("Sent lately")[2])
    assert to(each_office.notify(3)) == [RIVERS]


def test_in_a_browser_a_custodian_follows_the_digest_proposes_an_address_and_unsubscribes(office):
    digest = html_of(told(office)[0])
    with serving(office.portal, 3) as origin, chromium() as browser:
        mailbox = browser.new_page(viewport={"width": 375, "height": 700})
        mailbox.set_content(digest.replace(PUBLIC, origin))
        assert mailbox.evaluate("document.documentElement.scrollWidth") <= 375
        page = browser.new_page()
        page.goto(mailbox.get_by_role("link", name="Open your links").get_attribute("href"))
        card = page.get_by_role("article").filter(has_text="Gauges")
        card.get_by_text("It has a new address").click()
        card.get_by_label("New address").fill("https://new.example/a.zip")
        card.get_by_role("button", name="Propose it").click()
        card.get_by_text("You proposed https://new.example/a.zip").wait_for()
        page.goto(mailbox.get_by_role("link", name="Unsubscribe").get_attribute("href"))
        page.get_by_role("button", name="Unsubscribe").click()
        page.get_by_role("heading", name="You are unsubscribed").wait_for()
    assert [each.address for each in office.everything_stored()["unsubscribed"]] == [RIVERS]


def test_in_a_browser_the_result_of_a_check_appears_by_itself(office, web):
    office.portal.configure(server={"public_url": PUBLIC})
    office.load(url := web.url("/a.zip", static()))
    office.break_by(3, url)
    link = signed_link(office.notify(3)[0], "/custodian")
    with serving(office.portal, 4) as origin, chromium() as browser:
        page = browser.new_page()
        page.goto(origin + link)
        page.get_by_role("button", name="Check it now").click()
        page.get_by_text("It works again").wait_for()


def test_a_curator_cannot_accept_an_address_that_was_proposed_after_they_looked(each_office):
    propose = action(signed_link(told(each_office)[0], "/custodian"), "propose")
    with visiting(each_office.portal, 3, headers=BEARER) as client:
        client.post(propose, data={"link": 1, "url": "https://new.example/a.zip"})
        (seen,) = client.get("/api/proposals").json()["items"]
        client.post(propose, data={"link": 1, "url": "https://other.example/a.zip"})
        assert client.post(f"/api/proposals/{seen['id']}/accept").status_code == 400
        (waiting,) = client.get("/api/proposals").json()["items"]
        assert waiting["url"] == "https://other.example/a.zip"


def test_an_address_that_was_copied_with_its_mask_is_refused(office):
    propose = action(signed_link(told(office)[0], "/custodian"), "propose")
    with visiting(office.portal, 3, headers=BEARER) as client:
        for url in ("https://new.example/a.zip?key=***", "https://reader:***@new.example/a.zip"):
            proposed = client.post(propose, data={"link": 1, "url": url})
            decided = client.post("/api/actions", json={"kind": "relocate", "links": [1], "new_url": url})
            assert [(answer.status_code, "Put the real one" in answer.text) for answer in (proposed, decided)] == [
                (400, True)
            ] * 2


def test_a_proposal_stays_with_a_link_that_changes_its_role(each_office):
    each_office.portal.configure(server={"public_url": PUBLIC})
    each_office.load(A)
    each_office.break_by(3, A)
    link = signed_link(each_office.notify(3)[0], "/custodian")
    with visiting(each_office.portal, 3, headers=BEARER) as client:
        client.post(action(link, "propose"), data={"link": 1, "url": B})
        for role, link_id in (("service", 2), ("download", 1), ("service", 2)):
            each_office.load(row(A, role))
            (proposal,) = client.get("/api/proposals").json()["items"]
            assert (proposal["link_id"], proposal["url"]) == (link_id, B)
            assert "It is with the curators" in client.get(link).text


def test_a_link_that_comes_back_only_for_our_account_is_not_said_to_work_for_all(office):
    link = signed_link(told(office)[0], "/custodian")
    office.portal.observe(4, {A: "ok", B: Verdict(Outcome.OK, restricted=True)})
    with visiting(office.portal, 4) as client:
        page = client.get(link).text
    (note,) = office.notify(4)
    for text in (page, text_of(note), html_of(note)):
        assert text.count("only with our account") == 1 and text.index("only with our account") > text.index(B)
    assert page.count("It works again.") == 1


def test_a_proposal_that_is_made_again_is_settled_when_it_is_accepted_again(office):
    propose = action(signed_link(told(office)[0], "/custodian"), "propose")
    with visiting(office.portal, 4, headers=BEARER) as client:
        for proposal_id in (1, 2):
            assert client.post(propose, data={"link": 1, "url": C}).is_success
            assert client.post(f"/api/proposals/{proposal_id}/accept").json()["id"] == 1
            assert client.get("/api/proposals").json()["items"] == []
            with office.portal.context(4) as context, context.database.write() as connection:
                record_writes(connection, {(1, 1, False): manual("edit_harvested")}, "a curator", context.clock())


def test_a_decision_settles_only_the_proposals_that_its_curator_could_see(office):
    propose = action(signed_link(told(office)[0], "/custodian"), "propose")
    with visiting(office.portal, 3, headers=BEARER) as client:
        client.post(propose, data={"link": 1, "url": C})
        seen = client.get("/api/seen").json()
        client.post(propose, data={"link": 2, "url": C})
        for _ in range(2):
            removal = {"kind": "remove", "note": "Gone", "links": [1, 2], **seen}
            assert client.post("/api/actions", json=removal).is_success
            assert [each["link_id"] for each in client.get("/api/proposals").json()["items"]] == [2]
