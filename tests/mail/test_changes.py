"""The changes that a custodian is asked to make, and their retractions."""

import pytest

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import manual
from linkhealth.store.actions import ActionRequest, take
from linkhealth.store.writes import record_writes
from tests.mail.office import RIVERS, ROADS, A, B, C, D, signed_link
from tests.support.correcting import decide, undo
from tests.support.desk import visiting
from tests.support.smtp import html_of, text_of
from tests.support.web import redirect, static


def leave_link_to_custodian(portal, link_id, new_url, day):
    with portal.context(day) as context, context.database.write() as connection:
        wanted = ActionRequest(ActionKind.RELOCATE, new_url=new_url)
        step = take(connection, wanted, [link_id], "a curator", context.clock())
        record_writes(connection, {(step.id, link_id, False): manual("edit_harvested")}, "a curator", context.clock())


@pytest.mark.parametrize(("day_asked", "day_undone"), [(2, 3), (3, 2)])
def test_a_retraction_and_a_change_for_two_records_with_one_address_are_both_mailed(each_office, day_asked, day_undone):
    office = each_office
    office.load(A, A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    assert B in office.one(1)
    leave_link_to_custodian(office.portal, 2, C, day=day_asked)
    undo(office.portal, 1, day=day_undone)
    subjects = [message["Subject"] for day in (4, 5, 6) for message in office.notify(day)]
    assert sorted(subjects) == ["Please correct 1 link to your data", "Please disregard our correction of 1 link"]


@pytest.mark.parametrize("is_a_change", [False, True], ids=["digest", "change"])
def test_released_mail_that_goes_late_does_not_stand_in_for_a_later_change(office, is_a_change):
    office.portal.configure(mail={"hold": True})
    office.load(A, A)
    office.break_by(3, A)
    if is_a_change:
        leave_link_to_custodian(office.portal, 1, B, day=3)
    office.server.refuses[RIVERS] = "451 Try again later"
    office.notify(3, "--release", "all", exit_code=3)
    office.server.refuses.clear()
    leave_link_to_custodian(office.portal, 2, C, day=4)
    mailed = office.notify(4) + office.notify(5, "--release", "all") + office.notify(6, "--release", "all")
    assert sum(C in text_of(message) for message in mailed) == 1


def test_a_change_is_retracted_though_the_one_that_replaced_it_was_undone_unsent(each_office):
    office = each_office
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    assert B in office.one(1)
    undo(office.portal, 1, day=2)
    leave_link_to_custodian(office.portal, 1, C, day=2)
    undo(office.portal, 2, day=2)
    retraction = office.one(3)
    assert "Do not change it to" in retraction and B in retraction and C not in retraction
    assert office.notify(4) == []


def test_a_change_that_was_never_mailed_is_not_retracted(office):
    office.load(A, A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    leave_link_to_custodian(office.portal, 2, C, day=0)
    undo(office.portal, 1, day=0)
    assert B not in office.one(1)
    assert office.notify(2) == []


def test_a_change_is_retracted_when_another_decision_replaces_it(each_office):
    office = each_office
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    office.act(2, A, "remove", note="That was another dataset.")
    assert "Do not change it to" in office.one(2)
    undo(office.portal, 2, day=3)
    assert "Change it to" in office.one(3)


def test_a_change_that_its_custodian_has_made_is_retracted_only_if_it_is_undone(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    office.load(B)
    assert office.notify(2) == []
    undo(office.portal, 1, day=3)
    assert "change it back" in office.one(3)


def test_a_release_does_not_cover_another_address_for_the_same_link(office):
    office.portal.configure(mail={"hold": True})
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.server.refuses[RIVERS] = "451 Try again later"
    office.notify(1, "--release", "all", exit_code=3)
    office.server.refuses.clear()
    leave_link_to_custodian(office.portal, 1, C, day=2)
    assert office.notify(2) == []
    assert C in office.one(2, "--release", "all")


def test_a_second_address_does_not_go_under_the_id_of_a_message_that_may_have_arrived(office):
    """Mailboxes drop a second message with the same id."""
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.server.hangs_up_on.add(RIVERS)
    (first,) = office.notify(1, exit_code=3)
    office.server.hangs_up_on.clear()
    leave_link_to_custodian(office.portal, 1, C, day=2)
    (second,) = office.notify(2)
    assert C in text_of(second) and second["Message-ID"] != first["Message-ID"]


def test_the_page_shows_a_change_once_it_is_mailed_though_no_digest_named_its_link(office):
    office.portal.configure(server={"public_url": "https://links.portal.example"})
    office.load(A, B, A + "?other")
    office.break_by(3, A + "?other")
    link = signed_link(office.notify(3)[0], "/custodian")
    office.fail(3, A, B)
    leave_link_to_custodian(office.portal, 1, C, day=3)
    office.one(4)
    leave_link_to_custodian(office.portal, 2, D, day=4)
    with visiting(office.portal, 4) as client:
        page = client.get(link).text
    assert C in page and D not in page


def ask_for_a_repair(office, web):
    """Returns the old address, the new one, and the files of the new host."""
    new = web.host(files := {"/a.zip": static()}) + "/a.zip"
    office.load(old := web.host({"/a.zip": redirect(new, 301)}) + "/a.zip")
    office.portal.crawl(0)
    step = decide(office.portal, old, "repair")
    with office.portal.context() as context, context.database.write() as connection:
        record_writes(connection, {(step.id, 1, False): manual("edit_harvested")}, "a curator", context.clock())
    assert new in office.one(1)
    return old, new, files


def test_a_repair_is_retracted_once_crawls_find_its_new_address_broken(each_office, web):
    _, _, files = ask_for_a_repair(each_office, web)
    files.clear()
    subjects = []
    for day in range(2, 7):
        each_office.portal.crawl(day)
        subjects.append([message["Subject"] for message in each_office.notify(day)])
    assert subjects == [[], [], ["Please disregard our correction of 1 link"], ["1 link to your data is broken"], []]


def test_a_repair_that_was_made_is_not_retracted_when_the_old_address_comes_back(office, web):
    old, new, _ = ask_for_a_repair(office, web)
    office.load(new)
    office.load(old)
    assert office.notify(2) == []


def in_doubt(office, day):
    """The message arrives, but the server's answer does not."""
    office.server.hangs_up_on.add(RIVERS)
    text = office.one(day, exit_code=3)
    office.server.hangs_up_on.clear()
    return text


def test_a_change_that_may_have_arrived_is_retracted(each_office):
    office = each_office
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    in_doubt(office, 1)
    undo(office.portal, 1, day=2)
    assert "Do not change it to" in office.one(2)
    assert office.notify(3) == []


def test_a_change_that_the_server_did_not_take_is_not_retracted(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.server.rejects[RIVERS] = "451 Try again later"
    office.notify(1, exit_code=3)
    office.server.rejects.clear()
    undo(office.portal, 1, day=2)
    assert office.notify(2) == []


def test_a_change_is_asked_for_again_if_its_retraction_may_have_arrived(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    office.act(2, A, "remove", note="That was another dataset.")
    assert "Do not change it to" in in_doubt(office, 2)
    undo(office.portal, 2, day=3)
    assert "Change it to" in office.one(3)


@pytest.mark.parametrize("then", ["applied", "not applied yet", "made"])
def test_a_change_that_is_undone_and_decided_again_is_no_news(office, then):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    undo(office.portal, 1, day=2)
    if then == "not applied yet":
        office.act(2, A, "relocate", new_url=B)
    else:
        leave_link_to_custodian(office.portal, 1, B, day=2)
    if then == "made":
        office.load(B)
    assert office.notify(2) == []
    undo(office.portal, 2, day=3)
    assert "Do not change it to" in office.one(3)


def test_a_change_is_asked_for_again_when_its_old_address_has_come_back(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    office.load(B)
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=2)
    assert "Change it to" in office.one(2)


def test_a_retraction_goes_to_whoever_was_asked_though_the_link_has_a_new_custodian(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    office.load(A, custodian=ROADS)
    leave_link_to_custodian(office.portal, 1, C, day=2)
    texts = {message.recipients[0]: text_of(message) for message in office.notify(2)}
    assert "Do not change it to" in texts[RIVERS] and C not in texts[RIVERS]
    assert C in texts[ROADS] and B not in texts[ROADS]


def test_a_replaced_change_is_retracted_though_a_harvest_shows_it_made_before_the_next_mail(office):
    office.load(A)
    leave_link_to_custodian(office.portal, 1, B, day=0)
    office.one(1)
    leave_link_to_custodian(office.portal, 1, C, day=2)
    office.load(B)
    assert "change it back" in office.one(2)


@pytest.mark.parametrize("query", ["?key=hunter2", ""])
def test_mail_and_page_say_what_to_put_for_a_masked_key(office, query):
    office.portal.configure(server={"public_url": "https://links.portal.example"})
    office.load(A)
    office.break_by(3, A)
    link = signed_link(office.notify(3)[0], "/custodian")
    leave_link_to_custodian(office.portal, 1, B + query, day=4)
    (message,) = office.notify(4)
    with visiting(office.portal, 4) as client:
        for text in (text_of(message), html_of(message), client.get(link).text):
            assert "hunter2" not in text and ("*** stands for a password or key" in text) is bool(query)
