"""What a custodian is told after the first digest."""

import pytest

from linkhealth.services.outbox import NewIncidentMessage, write_to_custodians
from linkhealth.services.reports import Scope, period_report
from linkhealth.store.actions import settle_proposal
from tests.apply.test_interplay import leave_to_custodian, undo
from tests.mail.office import RIVERS, ROADS, A, B, C, row, signed_link, to
from tests.support.browser import chromium
from tests.support.desk import serving, visiting
from tests.support.smtp import text_of


def tell(office):
    """Returns the link to the custodian's page."""
    office.portal.configure(server={"public_url": "https://links.portal.example"}, mail={"sender_name": "Geoportal"})
    office.load(A, B)
    office.break_by(3, A, B)
    return signed_link(office.notify(3)[0], "/custodian")


@pytest.mark.parametrize("days_failed", [0, 1, 2])
def test_all_is_not_well_until_the_new_address_works(each_office, days_failed):
    link = tell(each_office)
    each_office.load(C, B)
    each_office.mend(4, B)
    for day in range(days_failed):
        each_office.fail(4 + day, C)
    assert each_office.notify(5) == []
    with visiting(each_office.portal, 5) as client:
        page = client.get(link).text
        assert C in page and "Nothing that" not in page
    each_office.mend(6, C)
    assert each_office.notify(6)[0]["Subject"].startswith("All is well")


@pytest.mark.parametrize("addresses", [[C], [B, C]], ids=["at once", "after a slip"])
def test_a_closing_note_goes_when_the_only_broken_link_is_corrected(each_office, addresses):
    office = each_office
    office.load(row(A, record="weirs"))
    office.break_by(3, A)
    office.one(3)
    for address in addresses:
        office.load(row(address, record="weirs"))
    assert office.notify(4) == []
    office.mend(5, C)
    (note,) = office.notify(5)
    assert note["Subject"].startswith("All is well: 1 link") and C in text_of(note)
    assert office.notify(6) == []


@pytest.mark.parametrize("new_works", [True, False])
def test_the_custodian_of_a_host_that_a_link_has_left_hears_only_that_it_works(office, new_works):
    new = "https://new.example/a.zip"
    office.portal.configure(custodians=[{"host": "files.example", "address": ROADS}])
    office.load(row(A, record="weirs"))
    office.break_by(3, A)
    assert to(office.notify(3)) == [ROADS]
    office.load(row(new, record="weirs"))
    (office.mend if new_works else office.break_by)(7, new)
    assert to(office.notify(7)) == [ROADS if new_works else RIVERS]


def test_a_link_that_one_record_corrects_is_not_news_again_in_another(office):
    office.load(row(A, record="weirs"), row(A, record="locks"))
    office.break_by(3, A)
    office.one(3)
    office.load(row(C, record="weirs"), row(A, record="locks"), B)
    office.mend(4, C)
    office.break_by(7, A, B)
    assert A not in office.one(7)
    office.fail(8, A, B)
    assert office.notify(8) == []


@pytest.mark.parametrize("after_the_closing_note", [False, True])
def test_the_page_shows_a_link_that_fails_again(office, after_the_closing_note):
    link = tell(office)
    office.mend(4, A, B)
    if after_the_closing_note:
        office.one(4)
    office.fail(5, A)
    with visiting(office.portal, 5) as client:
        page = client.get(link).text
    assert A in page and "1 link has begun to fail" in page


def test_in_a_browser_a_proposal_stops_reminders_until_it_is_dismissed(office):
    link, new = tell(office), "https://new.example/a.zip"
    office.portal.configure(timezone="Europe/Paris")
    with serving(office.portal, 3) as origin, chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 700})
        for url, answer in ((A.replace("files", "FILES"), "has already"), (new, "It is with the curators")):
            page.goto(origin + link)
            card = page.get_by_role("article").filter(has_text=A)
            card.get_by_text("It has a new address").click()
            card.get_by_label("New address").fill(url)
            card.get_by_role("button", name="Propose it").click()
            page.get_by_text(answer).wait_for()
        assert "Geoportal" in page.locator("h1").inner_text() and "(Europe/Paris)" in card.inner_text()
        office.fail(18, A, B)
        reminder = office.one(18)
        assert B in reminder and A not in reminder
        with office.portal.database() as database, database.write() as connection:
            settle_proposal(connection, 1, False, "a curator", office.portal.settings.clock(18)())
        page.reload()
        card.get_by_text(f"did not take up the address that you proposed, {new}").wait_for()
    office.fail(33, A, B)
    assert f"proposed, {new}" in office.one(33)


def test_a_source_says_which_roles_its_custodians_hear_of(office):
    office.load(A, row(B, "documentation"), custodian_roles=["documentation"])
    office.break_by(3, A, B)
    (message,) = office.notify(3)
    assert message.recipients == [RIVERS] and B in text_of(message) and A not in text_of(message)


def test_the_page_does_not_excuse_a_custodian_from_a_change_that_only_they_can_make(office):
    link = tell(office)
    leave_to_custodian(office.portal, A, C, "edit_harvested")
    with visiting(office.portal, 4) as client:
        page = client.get(link).text
    assert "need do nothing" not in page and "Change it to" in page and C in page


def test_a_late_message_goes_to_nobody_who_no_longer_answers_for_its_links(office):
    office.load(A)
    office.break_by(3, A)
    with office.portal.context(3) as context:
        write_to_custodians(context, NewIncidentMessage(cause="folder https://files.example/data/"), "a curator")
    office.load(A, custodian=ROADS)
    assert to(office.notify(3)) == [ROADS]


@pytest.mark.parametrize(("day", "is_kept"), [(4, True), (8, False)])
def test_a_curators_message_waits_a_week_for_links_that_a_cut_list_has_withdrawn(office, day, is_kept):
    office.load("https://other.example/", A)
    office.break_by(3, A)
    with office.portal.context(3) as context:
        message = NewIncidentMessage(cause="folder https://files.example/data/", message="Is the disk full?")
        write_to_custodians(context, message, "a curator")
    office.load("https://other.example/")
    assert office.notify(day) == []
    office.load("https://other.example/", A)
    office.fail(day, A)
    assert ("Is the disk full?" in office.one(day)) is is_kept


def test_the_default_sender_is_named_in_the_mails_language(office):
    office.load(A, language="de")
    office.break_by(3, A)
    (message,) = office.notify(3)
    assert "Linkprüfer" in message["From"] and "Link checker" not in text_of(message)


def test_a_thumbnail_that_shares_a_services_target_is_not_said_to_have_been_told_of(each_office):
    office, service = each_office, "https://maps.example/wms?service=WMS"
    office.portal.configure(server={"public_url": "https://links.portal.example"})
    office.load(*(row(service, role, protocol="wms", layer="rivers") for role in ("service", "thumbnail")))
    office.break_by(3, service)
    with visiting(office.portal, 3) as client:
        assert "1 link that we wrote" in client.get(signed_link(office.notify(3)[0], "/custodian")).text
    office.fail(18, service)
    assert office.notify(18)[0]["Subject"].startswith("Reminder: 1 link")


def test_a_report_does_not_take_mail_about_an_earlier_failure_for_mail_about_this_one(office):
    def told():
        with office.portal.context(8) as context:
            return [incident.told for incident in period_report(context, None, None).longest_incidents]

    tell(office)
    office.mend(4, A, B)
    office.break_by(7, A)
    assert told() == [[RIVERS], []]
    office.mend(8, A)
    assert told() == [[RIVERS], []]


def test_a_report_on_a_part_names_no_custodian_of_another_part_that_shares_a_link(each_office):
    def told(source):
        with office.portal.context(5) as context:
            return [each.told for each in period_report(context, None, None, Scope(source)).longest_incidents]

    office = each_office
    office.load(A)
    office.load(row(A, "documentation", custodian="parks@agency.example"), name="parks")
    office.load(A, name="roads", custodian=ROADS)
    office.break_by(3, A)
    assert to(office.notify(3)) == [RIVERS, ROADS]
    expected = [[[RIVERS]], [[]], [[RIVERS, ROADS]]]
    assert [told(source) for source in ("rivers", "parks", None)] == expected
    office.mend(4, A)
    office.load(A, custodian="successor@agency.example")
    assert [told(source)[0] for source in ("roads", "parks")] == [[ROADS], []]


def test_a_curators_message_does_not_stand_in_for_a_retraction(office):
    office.load(row(A, "documentation"))
    office.break_by(3, A)
    leave_to_custodian(office.portal, A, C, "edit_harvested", day=3)
    assert C in office.one(3)
    undo(office.portal, 1, day=4)
    with office.portal.context(4) as context:
        write_to_custodians(context, NewIncidentMessage(cause="folder https://files.example/data/"), "a curator")
    assert C not in office.one(4)
    assert "Do not change it to" in office.one(5)


def test_all_is_not_well_while_the_replacement_of_a_link_in_a_curators_message_is_broken(office):
    def load(page):
        office.load(row(A, record="weirs"), row(page, "documentation", record="weirs"))

    load(B)
    office.break_by(3, A, B)
    with office.portal.context(3) as context:
        write_to_custodians(context, NewIncidentMessage(cause="folder https://files.example/data/"), "a curator")
    assert B in office.one(3)
    load(C)
    office.break_by(7, C)
    office.mend(7, A)
    told = office.one(7)
    assert C in told
    assert "All is well" not in told


def test_a_custodian_who_had_no_curators_message_is_not_told_of_a_replacement_in_another_role(office):
    office.load(row(A, record="weirs"), row(B, "documentation", record="weirs"))
    office.break_by(3, A, B)
    with office.portal.context(3) as context:
        write_to_custodians(context, NewIncidentMessage(cause="folder https://files.example/data/"), "a curator")
    assert to(office.notify(3)) == [RIVERS]
    office.load(row(A, record="weirs"), row(C, "documentation", record="weirs", custodian=ROADS))
    office.break_by(7, C)
    assert ROADS not in to(office.notify(7))


@pytest.mark.parametrize(("most", "sent"), [(9, 3), (2, 2)])
def test_curators_messages_that_wait_for_one_custodian_go_in_one_run(office, most, sent):
    office.portal.configure(mail={"max_messages": most})
    office.load(A)
    office.break_by(3, A)
    words = ["Is the disk full?", "Or has it moved?", "Never mind the disk."]
    with office.portal.context(3) as context:
        for text in words:
            message = NewIncidentMessage(cause="folder https://files.example/data/", message=text)
            write_to_custodians(context, message, "a curator")
    assert office.notify(3, "--dry-run") == [] and office.said.stdout.count(f"To: {RIVERS}") == sent
    messages = office.notify(3)
    assert len(messages) == sent
    messages += office.notify(3)
    assert all(text in text_of(message) for text, message in zip(words, messages, strict=True))
    assert len({message["Message-ID"] for message in messages}) == 3
