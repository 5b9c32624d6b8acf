"""Signing in to SMTP by OAuth 2, against a local token endpoint and mail server."""

import json
from urllib.parse import parse_qsl

import pytest

from tests.mail.office import A
from tests.support.smtp import certified
from tests.support.web import Reply

USER = "links@portal.example"


@pytest.fixture
def sign_in_with(office, web, tmp_path):
    def configure(answer, status=200, **settings):
        context, authority = certified(tmp_path)
        office.server.stop()
        office.server.start(tls_context=context, auth_required=True)
        office.server.bearer = (USER, "good-token")
        endpoint = web.url("/token", Reply(json.dumps(answer), status=status))
        url = f"smtp://links%40portal.example@127.0.0.1:{office.server.port}"
        oauth = {"oauth_token_url": endpoint, "oauth_client_id": "app", "oauth_client_secret": "hush", **settings}
        office.portal.configure(mail={"smtp_url": url, "ca_bundle": authority, **oauth})
        office.load(A)
        office.break_by(3, A)
        return endpoint

    return configure


@pytest.mark.parametrize(
    ("settings", "grant"),
    [
        ({"oauth_scope": "mail"}, {"grant_type": "client_credentials", "scope": "mail"}),
        ({"oauth_refresh_token": "lasting"}, {"grant_type": "refresh_token", "refresh_token": "lasting"}),
    ],
)
def test_mail_goes_with_a_token_from_either_grant(office, web, sign_in_with, settings, grant):
    endpoint = sign_in_with({"access_token": "good-token", "token_type": "Bearer", "expires_in": 3599}, **settings)
    assert A in office.one(3)
    (asked,) = web.seen_by(endpoint)
    assert dict(parse_qsl(asked.body.decode())) == {"client_id": "app", "client_secret": "hush", **grant}


@pytest.mark.parametrize(
    ("answer", "status", "complaint"),
    [
        ({"error": "invalid_client", "error_description": "hush is wrong"}, 401, "invalid_client"),
        ({"access_token": "hush-token", "token_type": "Bearer"}, 200, "rejects the login"),
        ("a page", 200, "no access token"),
        ({}, 503, "token endpoint cannot be used"),
    ],
)
def test_a_failed_sign_in_names_its_cause_and_no_secret(office, sign_in_with, answer, status, complaint):
    sign_in_with(answer, status)
    assert office.notify(3, exit_code=3) == []
    assert complaint in office.said.stderr and "hush" not in office.said.output


def test_the_secret_never_travels_in_clear(office):
    office.portal.configure(mail={"oauth_token_url": "http://login.example/token"})
    office.notify(3, exit_code=2)
    assert "https://" in office.said.stderr
