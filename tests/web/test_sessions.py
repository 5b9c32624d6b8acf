"""Sessions end on the server, and a token cannot be guessed."""

from datetime import UTC, datetime, timedelta

import pytest
from fastapi import Request
from sqlalchemy import select

from linkhealth.services.sessions import Sessions
from linkhealth.store.sessions import sessions
from linkhealth.web.rate_limit import GuessLimiter, TooManyGuesses
from tests.support.desk import BEARER, TOKEN, form_key, sign_in, visiting


def status(client, token=TOKEN, ip="192.0.2.1"):
    return client.get("/api/links", headers={"Authorization": f"Bearer {token}", "X-Forwarded-For": ip}).status_code


def new_cookie(client):
    client.cookies.clear()
    sign_in(client)
    return {"Cookie": f"linkhealth_session={client.cookies['linkhealth_session']}"}


def test_signing_out_ends_that_session_alone_and_for_good(each_portal):
    with visiting(each_portal) as client:
        kept, ended = new_cookie(client), new_cookie(client)
        client.post("/sign-out", data={"form_key": form_key(client)})
        assert client.get("/api/links", headers=ended).status_code == 401
    for day, expected in ((13, [200, 401]), (15, [401, 401])):
        with visiting(each_portal, day) as client:
            assert [client.get("/api/links", headers=cookie).status_code for cookie in (kept, ended)] == expected


def test_neither_the_stored_row_nor_a_cookie_from_before_a_new_token_signs_in(portal):
    with portal.context() as context:
        cookie = Sessions(context, TOKEN).start("day shift")
        with context.database.read() as connection:
            row = connection.execute(select(sessions)).one()
        assert cookie not in str(row)
        assert Sessions(context, TOKEN).find(cookie).name == "day shift"
        assert not Sessions(context, TOKEN).find(row.digest)
        assert not Sessions(context, "a-new-token-for-tests").find(cookie)


def test_sessions_that_a_new_token_has_ended_are_not_listed_or_counted(each_portal):
    with each_portal.context() as context:
        Sessions(context, "an-older-token-for-tests").start("day shift")
    with visiting(each_portal, headers=BEARER) as api:
        assert api.get("/api/sessions").json() == []
        sign_in(api, "day shift")
        assert [session["name"] for session in api.get("/api/sessions").json()] == ["day shift"]
        assert api.post("/api/sessions/end", json={"name": "day shift"}).json() == {"ended": 1}
        assert api.get("/api/sessions").json() == []


def test_a_short_token_stops_the_server_and_nothing_else(portal):
    portal.configure(server={"token": "x"})
    portal.load(["https://files.example/a.zip"])
    assert "at least 16 characters" in portal.run("serve", "--port", 0, exit_code=2).stderr


def test_wrong_guesses_shut_out_their_client_but_no_session_and_no_other_client(portal):
    with visiting(portal, headers={"X-Forwarded-For": "192.0.2.1"}) as client:
        cookie = new_cookie(client)
        client.cookies.clear()
        for n in range(5):
            assert status(client, f"bearer{n}") == 401
            assert client.post("/sign-in", data={"token": f"form{n}"}).status_code == 401
        refused = client.post("/sign-in", data={"token": TOKEN})
        assert refused.status_code == status(client) == 429
        assert "Try again in 10 minutes" in refused.text and 0 < int(refused.headers["Retry-After"]) <= 600
        assert status(client, ip="192.0.2.2") == client.get("/api/links", headers=cookie).status_code == 200


def test_forged_addresses_meet_a_limit_that_spares_known_clients(portal):
    with visiting(portal) as client:
        assert status(client) == 200
        assert [status(client, f"guess{n}", f"198.51.100.{n}") for n in range(102)] == [401] * 100 + [429] * 2
        assert status(client) == 200


def test_a_script_with_an_outdated_token_shuts_nobody_out(portal):
    with visiting(portal) as client:
        assert {status(client, "outdated") for _ in range(15)} == {401}
        assert status(client) == 200


def test_the_limit_covers_an_ipv6_network_and_ends_with_its_window():
    now = datetime(2025, 1, 1, tzinfo=UTC)
    limiter = GuessLimiter(lambda: now)
    requests = [Request({"type": "http", "client": (f"2001:db8::{n}", 1), "headers": []}) for n in range(11)]
    for n in range(10):
        limiter.attempt(requests[n], str(n), False)
    now += timedelta(minutes=9)
    with pytest.raises(TooManyGuesses, match=r"in 1 minute\."):
        limiter.attempt(requests[10], TOKEN, True)
    now += timedelta(minutes=1)
    limiter.attempt(requests[10], TOKEN, True)
