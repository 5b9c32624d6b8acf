"""Who may see and do what, and that other people's text stays text."""

import csv
import re
import subprocess
from io import StringIO

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from selectolax.lexbor import LexborHTMLParser

from linkhealth.domain.enums import Outcome
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Evidence, Exchange, Verdict
from linkhealth.web.app import create_app
from tests.support.desk import BEARER, TOKEN, form_key, sign_in, visiting
from tests.support.programs import LINKHEALTH, free_port, running

URL = "https://files.example/a.zip"
SNOOZE = {"kind": "snooze", "links": 1}
PUBLIC = {  # every other route that the app has must turn a stranger away
    *("/badge.svg", "/badge.json", "/badges.json", "/badges.js", "/about", "/healthz"),
    *("/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback"),
    *("/custodian", "/custodian/check", "/custodian/propose", "/unsubscribe"),
}


def test_strangers_get_nothing_from_any_route_for_curators(portal):
    portal.load([URL])
    with portal.context() as context:
        routes = {
            (method, route.path)
            for route in iter_route_contexts(create_app(context, token=TOKEN).routes)
            for method in route.methods or ()
        }
    assert {path for _, path in routes} > PUBLIC
    with visiting(portal, follow_redirects=False) as client:
        for method, path in (route for route in routes if route[1] not in PUBLIC):
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "linkhealth_session=made.up"}):
                answer = client.request(method, re.sub(r"{\w+}", "1", path), headers=headers)
                assert answer.status_code == 401 or answer.headers["location"].startswith("/sign-in"), path
        assert client.get("/healthz").json() == {"status": "ok"}


def test_signing_in_leads_back_to_our_own_pages_only(portal):
    with visiting(portal, follow_redirects=False) as client:
        assert client.post("/sign-in", data={"token": "wröng"}).status_code == 401
        for then, led_to in {
            "/links?q=a": "/links?q=a",
            "//a.example": "/",
            "/\\a.example": "/",
            "http://a": "/",
        }.items():
            assert client.post("/sign-in", data={"token": TOKEN, "then": then}).headers["location"] == led_to


def test_a_form_needs_the_key_of_its_own_session(portal):
    portal.load([URL])
    with visiting(portal) as client:
        sign_in(client)
        of_another_session = form_key(client)
        sign_in(client, "day shift")
        for key in ("", of_another_session):
            assert client.post("/actions", data={**SNOOZE, "form_key": key}).status_code == 403
        assert client.post("/api/actions", json={"kind": "snooze", "links": [1]}).status_code == 403
        assert "Snoozed: 1 link" in client.post("/actions", data={**SNOOZE, "form_key": form_key(client)}).text
        assert [action["taken_by"] for action in client.get("/api/actions").json()["items"]] == ["day shift"]
        client.post("/sign-out", data={"form_key": form_key(client)})
        assert client.get("/api/actions").status_code == 401


@pytest.mark.parametrize(("trusted", "status"), [("127.0.0.1", 200), ("192.0.2.1", 401)])
def test_only_a_trusted_proxy_can_name_a_curator(portal, trusted, status):
    portal.load([URL])
    portal.configure(server={"trusted_proxies": [trusted], "user_header": "X-User"})
    with visiting(portal, headers={"X-User": "day shift", "X-Forwarded-For": trusted}) as client:
        assert client.get("/api/openapi.json").status_code == status
        assert client.get("/api/openapi.json", headers={"X-User": ""}).status_code == 401
        assert [client.get(path).status_code for path in ("/api/links", "/metrics")] == [401, 401]
        if status == 200:
            assert client.post("/actions", data=SNOOZE).status_code == 403
            assert client.post("/actions", data={**SNOOZE, "form_key": form_key(client, "/links/1")}).is_success


def test_markup_formulas_and_secrets_in_records_are_harmless(portal):
    markup, secret = '"><script>alert(1)</script>', "https://user:hunter2@files.example/a/b.zip?token=hunter2"
    urls = [secret, "javascript:alert(1)"]
    links = [{"url": url, "role": "download"} for url in urls]
    record = {"record": secret, "title": f"={markup}", "publisher": markup, "landing_page": urls[1], "links": links}
    evidence = Evidence(f"curl '{secret}'", (Exchange("GET", secret, 404, 0.1, markup),), markup + secret)
    with visiting(portal, day=95, headers=BEARER) as client:
        client.put("/api/records", json={"source": markup, "records": [record]}).raise_for_status()
        for day in range(3):
            portal.observe(day, {secret: Verdict(Outcome.FAILED, Reason.NOT_FOUND, markup, (markup,), evidence)})
        cause = client.get("/api/incidents").json()["items"][0]["cause"]
        paths = ["/", "/publishers", "/incidents", f"/incident?cause={cause}", "/links", "/links/1", "/links/2"]
        texts = [client.get(path).raise_for_status().text for path in [*paths, "/records/1", "/decisions"]]
        client.post("/api/actions", json={"kind": "remove", "links": [1], "note": markup}).raise_for_status()
        texts += [client.get(path).raise_for_status().text for path in ("/changes", "/activity", "/links/1", "/api")]
        for text in texts:
            assert "hunter2" not in text
            assert not LexborHTMLParser(text).css('script:not([src="/static/desk.js"]), a[href^=javascript]')
        for path in ("/api/links", "/api/links/1", "/api/records/1", "/api/actions", "/links.csv"):
            assert "hunter2" not in client.get(path).raise_for_status().text
        for path in ("/links.csv", "/changes.csv"):
            assert {row["title"] for row in csv.DictReader(StringIO(client.get(path).text))} == {f"'={markup}"}


def test_the_command_prints_a_token_and_names_a_port_that_is_taken(portal):
    port = free_port()
    command = [*LINKHEALTH, "--config", portal.config, "serve", "--port", port]
    with running(command, port, stderr=subprocess.PIPE, text=True) as server:
        origin = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
        token = server.stderr.readline().split()[-1]
        document = httpx.get(f"{origin}/api/openapi.json", headers={"Authorization": f"Bearer {token}"}, timeout=60)
        assert "/api/links" in document.json()["paths"]
        assert f"Cannot listen on 127.0.0.1, port {port}" in portal.run("serve", "--port", port, exit_code=2).stderr


def test_the_api_masks_secrets_in_repairs_and_notices(portal):
    secret, moved = f"{URL}?token=hunter2", Repair(RepairKind.REDIRECT, URL, "https://files.example/b.zip")
    portal.load([secret])
    portal.observe(0, {secret: Verdict(Outcome.OK, notes=(Notice.NO_RANGE.message(),), repair=moved)})
    with visiting(portal, headers=BEARER) as client:
        for path in ("/api/repairs/groups", "/api/links/1/findings", "/api/notices/no_range"):
            text = client.get(path).raise_for_status().text
            assert "token=***" in text and "hunter2" not in text


def test_signing_in_leads_back_to_the_search_as_it_was_typed(portal):
    with visiting(portal) as client:
        form = LexborHTMLParser(client.get("/links", params={"q": f"{URL}?token=hunter2"}).text)
        signed_in = client.post("/sign-in", data={"token": TOKEN, "then": form.css_first("[name=then]").attrs["value"]})
    assert signed_in.url.params["q"] == f"{URL}?token=hunter2"
