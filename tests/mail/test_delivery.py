"""The outbox, against a real mail server."""

import threading
from urllib.parse import quote

import pytest

from linkhealth.store.leases import LEASE_SECONDS, leases
from linkhealth.store.outbox import outbox
from linkhealth.store.schema import runs
from tests.mail.office import RIVERS, ROADS, A, B, C, row, to
from tests.support.programs import LINKHEALTH, eventually, running
from tests.support.smtp import certified, text_of

LOGIN = ("links@portal.example", "p@ss/word")


@pytest.fixture
def due(office):
    office.load(A)
    office.break_by(3, A)
    return office


def restart(office, scheme="smtp", login=None, **options):
    office.server.stop()
    office.server.start(login, **options)
    who = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
    office.portal.configure(mail={"smtp_url": f"{scheme}://{who}127.0.0.1:{office.server.port}"})


def sender(office, day):
    return running([*LINKHEALTH, "--config", office.portal.config, "notify", "--simulate-day", day])


def waiting_ids(office):
    with office.portal.database() as database, database.read() as connection:
        return [message.message_id for message in connection.execute(outbox.select()) if not message.sent_at]


@pytest.mark.parametrize(
    ("scheme", "option", "login"),
    [("smtp", "tls_context", LOGIN), ("smtps", "ssl_context", LOGIN), ("smtp", "tls_context", ("links", "pässwort"))],
)
def test_a_login_goes_over_verified_tls(due, tmp_path, scheme, option, login):
    context, authority = certified(tmp_path)
    restart(due, scheme, login, **{option: context})
    due.portal.configure(mail={"ca_bundle": authority})
    assert A in due.one(3)
    assert due.server.logins == [(*login, True)]


@pytest.mark.parametrize("fault", ["unknown authority", "another name", "no STARTTLS"])
def test_the_password_is_kept_from_a_server_that_cannot_be_verified(due, tmp_path, fault):
    context, authority = certified(tmp_path, "other.example" if fault == "another name" else "127.0.0.1")
    restart(due, login=LOGIN, tls_context=None if fault == "no STARTTLS" else context)
    if fault != "unknown authority":
        due.portal.configure(mail={"ca_bundle": authority})
    assert due.notify(3, exit_code=3) == due.server.logins == []
    assert ("STARTTLS" if fault == "no STARTTLS" else "certificate") in due.said.stderr


def test_a_wrong_password_is_never_shown_or_stored(due, tmp_path):
    context, authority = certified(tmp_path)
    restart(due, login=LOGIN, tls_context=context)
    due.portal.configure(mail={"ca_bundle": authority, "password": "not-the-one"})
    assert due.notify(3, exit_code=3) == []
    assert "rejects the login" in due.said.stderr
    assert "not-the-one" not in f"{due.said.output} {due.everything_stored()} {due.portal.settings!r}"


def test_a_relay_with_no_valid_certificate_can_be_used_without_a_login(due, tmp_path):
    restart(due, tls_context=certified(tmp_path)[0])
    assert due.notify(3, exit_code=3) == []
    due.portal.configure(mail={"starttls": False})
    assert A in due.one(3)


@pytest.mark.parametrize(
    ("mail", "complaint"),
    [
        ({"smtp_url": "smtp://me:12/hush@127.0.0.1"}, "percent-encoded"),
        ({"smtp_url": "smtp://me:hush#1@127.0.0.1"}, "percent-encoded"),
        ({"smtp_url": "smtp://me:hush@127.0.0.1", "starttls": False}, "in clear"),
        ({"smtp_url": "smtp://me@127.0.0.1"}, "password"),
        ({"smtp_url": "smtp://me:hush@mail.example"}, "rehearsal"),
        ({"webhook_url": "https://chat.example/hush"}, "rehearsal"),
        ({"webhook_url": "http://chat.example/?token=hush"}, "https://"),
        ({"sender_name": "Links\nX-Extra: 1"}, "sender_name"),
    ],
)
def test_unsafe_or_mistyped_settings_are_refused(due, mail, complaint):
    due.portal.configure(mail=mail)
    assert due.notify(3, exit_code=2) == []
    assert complaint in due.said.stderr and "hush" not in due.said.output


def test_with_no_mail_section_nothing_is_sent_and_it_says_so(due):
    del due.portal.values["mail"]
    due.portal.configure()
    assert due.notify(3) == []
    assert "no [mail] section" in due.said.stderr
    due.notify(3, "--dry-run")
    assert A in due.said.stdout


def test_mail_waits_for_the_server_and_drops_what_has_recovered(each_office):
    each_office.load(A, B, row(C, custodian=ROADS))
    each_office.break_by(3, A, B, C)
    each_office.server.stop()
    each_office.notify(3, exit_code=3)
    queued = waiting_ids(each_office)
    each_office.mend(4, B, C)
    each_office.server.start()
    (message,) = each_office.notify(4)
    assert message["Message-ID"] in queued
    assert A in text_of(message) and B not in text_of(message)
    assert waiting_ids(each_office) == []


def test_a_link_that_recovers_while_others_are_being_sent_is_not_mailed(each_office):
    rows = each_office.load_custodians(3)
    each_office.server.on_message = lambda: each_office.mend(3, rows[1]["url"])
    assert to(each_office.notify(3)) == ["c0@agency.example", "c2@agency.example"]


@pytest.mark.parametrize("stage", ["refuses", "rejects"])
def test_a_refused_address_holds_up_nobody_and_is_tried_once_a_day(each_office, stage):
    each_office.load_custodians(3)
    getattr(each_office.server, stage)["c0@agency.example"] = "550 5.1.1 No such user"
    assert to(each_office.notify(3, exit_code=3)) == ["c1@agency.example", "c2@agency.example"]
    assert "c0@agency.example was refused: 550 5.1.1 No such user" in each_office.said.stderr
    assert each_office.notify(4) == []
    getattr(each_office.server, stage).clear()
    assert each_office.notify(4) == []
    each_office.fail(5, f"{A}?n=0")
    assert to(each_office.notify(5)) == ["c0@agency.example"]


def test_a_deferred_message_goes_in_the_next_run(due):
    due.server.refuses[RIVERS] = "451 4.7.1 Greylisted"
    assert due.notify(3, exit_code=3) == []
    due.server.refuses.clear()
    assert A in due.one(3)


def test_a_server_that_limits_its_connections_gets_new_ones(office):
    office.load_custodians(5)
    office.server.per_connection = 2
    assert len(office.notify(3)) == 5


def test_the_cap_leaves_the_rest_for_later_runs(office):
    office.portal.configure(mail={"max_messages": 2})
    office.load_custodians(5)
    runs = [to(office.notify(3)) for _ in range(4)]
    assert list(map(len, runs)) == [2, 2, 1, 0]
    assert len({address for run in runs for address in run}) == 5


def test_a_message_that_may_have_arrived_gains_no_links_under_its_id(each_office):
    each_office.load(A, B)
    each_office.break_by(3, A)
    each_office.server.hangs_up_on = {RIVERS}
    (first,) = each_office.notify(3, exit_code=3)
    each_office.server.hangs_up_on = set()
    each_office.break_by(4, A, B)
    (again,) = each_office.notify(4)
    assert again["Message-ID"] == first["Message-ID"] and B not in text_of(again)
    (later,) = each_office.notify(5)
    assert later["Message-ID"] != first["Message-ID"] and B in text_of(later)


def test_a_server_that_never_acknowledges_does_not_get_a_copy_from_every_run(due):
    due.server.hangs_up_on = {RIVERS}
    copies = [len(due.notify(day, exit_code=code)) for day, code in [(3, 3), (3, 3), (3, 3), (3, 0), (4, 3), (4, 0)]]
    assert copies == [1, 1, 1, 0, 1, 0]


def test_two_senders_at_once_send_each_message_once(each_office):
    rows = each_office.load_custodians(8)
    both_started = threading.Event()
    each_office.server.on_message = lambda: both_started.wait(60)
    with sender(each_office, 3) as first, sender(each_office, 3) as second:
        eventually(lambda: [run.kind for run in each_office.everything_stored()["runs"]].count("notify") == 2)
        both_started.set()
        assert first.wait(60) == second.wait(60) == 0
    assert sorted(to(each_office.server.take())) == [each["custodian"] for each in rows]


def test_a_sender_killed_half_way_loses_nothing(each_office):
    rows = each_office.load_custodians(6)
    with sender(each_office, 3) as process:
        each_office.server.on_message = lambda: len(each_office.server.inbox) == 3 and (process.kill(), process.wait())
        assert process.wait(60) != 0
    before = each_office.server.take()
    each_office.server.on_message = lambda: None
    with each_office.portal.database() as database, database.write() as connection:  # rather than wait it out
        connection.execute(runs.update().values(heartbeat=runs.c.heartbeat - LEASE_SECONDS))
    after = each_office.notify(3)
    assert sorted(set(to(before + after))) == [each["custodian"] for each in rows]
    # The one that was never acknowledged goes again, and its mailbox can tell that it is the same.
    assert (len(before + after), len({message["Message-ID"] for message in before + after})) == (7, 6)


def test_a_sender_that_has_lost_its_lease_stops(office):
    def take_over():
        with office.portal.database() as database, database.write() as connection:
            connection.execute(leases.update().values(run_id=None))

    office.load_custodians(3)
    office.server.on_message = take_over
    assert to(office.notify(3, exit_code=3)) == ["c0@agency.example"]
    office.server.on_message = lambda: None
    assert to(office.notify(3)) == ["c1@agency.example", "c2@agency.example"]


def test_a_dry_run_shows_exactly_what_goes_and_changes_nothing(each_office):
    each_office.portal.configure(mail={"curators": "curators@portal.example", "max_messages": 2})
    each_office.load_custodians(3)
    before = each_office.everything_stored()
    assert each_office.notify(3, "--dry-run") == []
    shown = each_office.said.stdout
    assert each_office.everything_stored() == before
    sent = each_office.notify(3)
    assert len(sent) == shown.count("\nSubject: ") == 3
    for message in sent:
        assert f"To: {message['To']}\nSubject: {message['Subject']}\n\n{text_of(message)}".replace("\r", "") in shown


def test_held_digests_go_only_when_released(each_office):
    each_office.portal.configure(mail={"hold": True})
    each_office.load(A, B, row(C, custodian=ROADS))
    each_office.break_by(3, A, C)
    assert each_office.notify(3) == []
    assert "Held for a curator to release: 2" in each_office.said.stderr
    each_office.break_by(4, A, B, C)
    assert to(each_office.notify(4, "--release", RIVERS)) == [RIVERS]
    assert each_office.notify(5) == []
    assert each_office.notify(5, "--release", "nobody@agency.example", exit_code=2) == []
    assert to(each_office.notify(5, "--release", "all")) == [ROADS]


@pytest.mark.parametrize("after_a_real_run", [False, True])
@pytest.mark.parametrize("whose", [RIVERS, "all"])
def test_a_release_sends_what_the_dry_run_showed(office, whose, after_a_real_run):
    office.portal.configure(mail={"hold": True})
    office.load(A, B)
    office.break_by(3, A)
    if after_a_real_run:
        office.notify(3)
    office.break_by(4, A, B)
    office.notify(4, "--dry-run")
    shown = office.said.stdout
    text = office.one(4, "--release", whose)
    assert A in text and B in text
    assert " ".join(text.split()) in " ".join(shown.split())


def test_a_released_digest_gains_no_links_while_it_waits(office):
    office.portal.configure(mail={"hold": True})
    office.load(A, B)
    office.break_by(3, A)
    office.server.refuses[RIVERS] = "451 4.7.1 Greylisted"
    office.notify(3, "--release", "all", exit_code=3)
    office.server.refuses.clear()
    office.break_by(4, A, B)
    text = office.one(4)
    assert A in text and B not in text
