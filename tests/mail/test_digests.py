"""Who is told what, and when."""

import pytest
from sqlalchemy import event, select

from linkhealth.services.notify import notify
from linkhealth.settings.mail import clean_email
from linkhealth.store.schema import targets
from tests.mail.office import RIVERS, ROADS, A, B, C, D, row, to
from tests.support.smtp import html_of, text_of


def test_a_custodian_is_told_once_when_links_become_broken(each_office):
    each_office.load(A, B)
    for day in (1, 2):
        each_office.fail(day, A, B)
        assert each_office.notify(day) == []
    each_office.fail(3, A, B)
    (message,) = each_office.notify(3)
    assert message.recipients == [RIVERS]
    assert message["Subject"] == "2 links to your data are broken"
    assert A in text_of(message) and B in text_of(message)
    each_office.fail(4, A, B)
    assert each_office.notify(3) == each_office.notify(4) == []


def test_nothing_is_said_of_links_that_should_stay_quiet(office):
    quiet = {name: f"https://files.example/{name}.zip" for name in ("snoozed", "excluded", "withdrawn", "gated")}
    roles = [row(f"https://files.example/{role}", role) for role in ("documentation", "publisher", "thumbnail")]
    own = "https://portal.example/own.zip"
    office.portal.configure(own_hosts=["portal.example"])
    office.load(A, B, own, *roles, *quiet.values())
    office.break_by(3, A, own, *quiet.values(), *(each["url"] for each in roles))
    office.fail(3, B)
    office.fail(3, quiet["gated"], how="needs_login")
    office.act(3, quiet["snoozed"], "snooze", days=7)
    office.load(A, B, own, *roles, quiet["snoozed"], quiet["excluded"], exclude=["excluded"])
    text = office.one(3)
    assert A in text
    assert [url for url in (B, own, *quiet.values(), *(each["url"] for each in roles)) if url in text] == []


def test_a_snoozed_link_is_told_when_it_wakes_and_a_decided_one_never(each_office):
    each_office.load(A, B)
    each_office.break_by(3, A, B)
    each_office.act(3, A, "snooze", days=2)
    each_office.act(3, B, "retire")
    assert each_office.notify(3) == []
    each_office.fail(6, A, B)
    text = each_office.one(6)
    assert A in text and B not in text


def test_a_link_is_mailed_only_if_it_failed_in_the_last_two_days(office):
    office.load(A)
    office.break_by(3, A)
    assert office.notify(6) == []
    office.fail(6, A, how="throttled")
    assert office.notify(6) == []
    office.fail(7, A)
    assert A in office.one(7)


def test_days_of_bad_moments_that_broke_a_link_are_told(office):
    office.load(A)
    for day in range(1, 7):
        office.fail(day, A, how="unavailable")
    assert "Server errors: files.example" in office.one(6)


def test_news_on_the_same_day_waits_for_the_next(office):
    office.load(A, B)
    office.break_by(3, A)
    office.notify(3)
    office.break_by(3, B)
    assert office.notify(3) == []
    text = office.one(4)
    assert B in text and A not in text


def test_two_reminders_a_fortnight_apart_and_then_silence(each_office):
    each_office.load(A)
    each_office.break_by(3, A)
    subjects = {}
    for day in (3, 16, 17, 18, 30, 31, 45, 60):
        each_office.fail(day, A)
        for message in each_office.notify(day):
            subjects[day] = message["Subject"]
    assert subjects == {
        3: "1 link to your data is broken",
        17: "Reminder: 1 link to your data is still broken",
        31: "Last reminder: 1 link to your data is still broken",
    }


def test_links_that_broke_on_different_days_share_their_reminder(office):
    office.portal.configure(mail={"remind_after_days": 5})
    office.load(A, B)
    days = []
    for day in range(1, 13):
        office.fail(day, *([A, B] if day > 1 else [A]))
        days += [(day, A in text_of(message), B in text_of(message)) for message in office.notify(day)]
    assert days == [(3, True, False), (4, False, True), (9, True, True)]


def test_links_checked_weekly_do_not_trickle_in(office):
    urls = [f"{A}?n={n}" for n in range(20)]
    office.load(*urls)
    office.break_by(3, *urls)
    office.fail(20, *urls)
    calendar, start = office.portal.settings.calendar, office.portal.settings.clock()()
    counts = []
    for day in range(30, 65):  # mail is switched on late; each night checks only what is due
        with office.portal.database() as database, database.read() as connection:
            due = connection.scalars(select(targets.c.url).where(targets.c.due_day <= calendar.day(start) + day)).all()
        office.fail(day, *due[: 3 if day == 30 else None])
        counts += [text_of(message).count("  * ") for message in office.notify(day)]
    assert counts == [3, 17, 20, 20]


def test_a_recovery_goes_with_the_next_digest_and_the_last_brings_a_closing_note(each_office):
    each_office.load(A, B, C)
    each_office.break_by(3, A, B)
    each_office.notify(3)
    each_office.mend(4, A)
    assert each_office.notify(4) == []
    each_office.break_by(6, C)
    broken, recovered = each_office.one(6).split("WORKING AGAIN")
    assert C in broken and A in recovered and B not in broken + recovered
    each_office.mend(7, B, C)
    (note,) = each_office.notify(7)
    assert note["Subject"] == "All is well: 2 links to your data work again"
    assert each_office.notify(8) == []


def test_all_is_not_well_while_a_snoozed_or_decided_link_is_broken(each_office):
    each_office.load(A, B)
    each_office.break_by(3, A, B)
    each_office.notify(3)
    each_office.act(3, A, "snooze", days=30)
    each_office.mend(4, B)
    assert each_office.notify(4) == []
    each_office.act(5, A, "relocate", new_url=C)
    (note,) = each_office.notify(5)
    assert note["Subject"] == "1 link to your data works again"
    for body in (text_of(note), html_of(note)):
        assert "The curators have taken over" in body and "Nothing that" not in body and A not in body


def test_only_an_ok_is_a_recovery(office):
    office.load(A)
    office.break_by(3, A)
    office.notify(3)
    office.fail(4, A, how="blocked")
    assert office.notify(4) == []
    office.fail(5, A)
    assert office.notify(5) == []


def test_a_link_that_breaks_again_after_working_is_news(office):
    office.load(A)
    office.break_by(3, A)
    office.notify(3)
    office.mend(4, A)
    office.fail(5, A)
    assert office.notify(5) == []
    office.break_by(8, A)
    assert "NEWLY BROKEN" in office.one(8)


def test_a_link_that_leaves_its_source_and_returns_is_no_news(office):
    office.load(A, B)
    office.break_by(3, A)
    office.notify(3)
    office.load(C, B)
    assert office.notify(4) == []
    office.load(A, B)
    office.fail(5, A)
    assert office.notify(5) == []


def test_custodians_of_one_target_each_see_their_own_record(each_office):
    each_office.load(row(A, title="Gauges"), row(A, title="Bridges", custodian=ROADS), row(B, custodian=RIVERS.upper()))
    each_office.break_by(3, A, B)
    rivers, roads = each_office.notify(3)
    assert to([rivers, roads]) == [RIVERS, ROADS]
    assert B in text_of(rivers) and b"Bridges" not in rivers.raw
    assert "Bridges" in text_of(roads) and b"Gauges" not in roads.raw and B not in text_of(roads)


def test_a_row_overrides_a_rule_which_overrides_the_source(office):
    mapped = "https://maps.example/m.zip"
    office.portal.configure(custodians=[{"host": "maps.example", "address": "maps@agency.example"}])
    office.load(A, mapped, row(mapped + "?2", custodian=f"Roads <{ROADS}>"), row(D, custodian="josé@agency.example"))
    office.break_by(3, A, D, mapped, mapped + "?2")
    counts = {message["To"]: text_of(message).count("  * ") for message in office.notify(3)}
    assert counts == {RIVERS: 2, "maps@agency.example": 1, ROADS: 1}


@pytest.mark.parametrize(("opted_in", "expected"), [(False, RIVERS), (True, "author@agency.example")])
def test_a_records_contact_is_written_to_only_if_the_source_opts_in(office, opted_in, expected):
    office.load(A, write_to_record_contacts=opted_in)
    office.describe_records(contact="mailto:author@agency.example")
    office.break_by(3, A)
    assert to(office.notify(3)) == [expected]


def test_a_publisher_is_matched_in_any_case_and_spacing(office):
    office.portal.configure(custodians=[{"publisher": "Roads Agency", "address": ROADS}])
    office.load(A)
    office.describe_records(publisher="ROADS  agency")
    office.break_by(3, A)
    assert to(office.notify(3)) == [ROADS]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (" Data@Agency.Example; ", "data@agency.example"),
        ('"Desk, Data" <data@agency.example>', "data@agency.example"),
        ("o'neill+gis@straße.example", "o'neill+gis@xn--strae-oqa.example"),
        ("a@agency.example, b@agency.example", None),
        ("a@agency.example\r\nX-Extra: 1", None),
        ("a@agency.example\0.other", None),
        ("=?utf-8?q?b?=@agency.example", None),
        ("josé@agency.example", None),
        ("a@", None),
    ],
)
def test_addresses_are_taken_as_people_type_them_or_not_at_all(text, address):
    assert clean_email(text) == address


def test_the_number_of_queries_does_not_grow_with_the_links(office):
    def queries(number, day):
        urls = [f"{A}?n={day}-{n}" for n in range(number)]
        office.load(*urls)
        office.break_by(day, *urls)
        made = []
        with office.portal.context(day) as context:
            event.listen(context.database.engine, "before_cursor_execute", lambda *call: made.append(call[2]))
            assert notify(context).sent == 2
        return len([query for query in made if "heartbeat" not in query and query != "BEGIN IMMEDIATE"])

    office.portal.configure(mail={"curators": "curators@portal.example"})
    few, many = queries(3, 3), queries(300, 6)
    assert many <= few + 2
