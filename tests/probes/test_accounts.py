from ipaddress import ip_network

import pytest
from pydantic import ValidationError

from linkhealth.domain.urls import host_of
from linkhealth.net.credentials import HostAccount
from linkhealth.net.url import ParsedUrl
from linkhealth.settings.crawl import HostRule
from tests.support.checking import verdict_on
from tests.support.web import MISSING, Reply, redirect, static

TOKEN = "harbour-master-7"


def guarded(answer, refusal=Reply(status=401)):  # noqa: B008
    return lambda seen: answer if seen.headers.get("authorization") == f"Bearer {TOKEN}" else refusal


def signed_in(url, token=TOKEN):
    return verdict_on(url, hosts=[{"pattern": host_of(url), "token": token}])


@pytest.mark.parametrize("refusal", [Reply(status=401), Reply(status=403), MISSING, redirect("/login")])
def test_what_works_only_with_the_account_is_restricted(web, refusal):
    verdict = signed_in(web.url("/a.csv", guarded(static(b"name,salary\n"), refusal)))
    assert (verdict.outcome, verdict.restricted, verdict.evidence.excerpt) == ("ok", True, "")


def test_an_open_link_is_sent_no_credentials(web):
    assert not signed_in(web.url("/a.zip", static())).restricted
    assert not any("authorization" in seen.headers for seen in web.log)


def test_a_loss_behind_the_sign_in_is_found_and_the_token_is_not_kept(web):
    verdict = signed_in(web.url("/a.csv", guarded(Reply(f"Error: nothing for {TOKEN}", type="text/plain"))))
    assert verdict.reason == "wrong_content"
    assert TOKEN not in repr(verdict)


def test_credentials_do_not_follow_a_redirect_to_another_origin(web):
    elsewhere = web.url("/b.zip", static())
    assert signed_in(web.url("/a.zip", guarded(redirect(elsewhere)))).restricted
    assert [seen.headers.get("authorization") for seen in web.seen_by(elsewhere)] == [None]


@pytest.mark.parametrize(("token", "words"), [("stale", "refused too"), ("${NO_SUCH_TOKEN}", "NO_SUCH_TOKEN")])
def test_an_account_that_does_not_work_fails_no_link(web, token, words):
    verdict = signed_in(web.url("/a.zip", guarded(static())), token)
    assert verdict.reason == "needs_login"
    assert words in str(verdict.detail)


def test_credentials_for_a_public_host_go_only_over_https_to_its_origin():
    rule, home = HostRule(pattern="example.org", token=TOKEN), ParsedUrl.parse("http://example.org")
    account = HostAccount(rule, home, [ip_network("10.0.0.0/8")])
    urls = ["https://example.org/a", "http://example.org/a", "https://example.org:8443/a", "https://a.example.org/"]
    assert [bool(account.headers_for(ParsedUrl.parse(url))) for url in urls] == [True, False, False, False]


def test_credentials_cannot_be_given_to_a_wildcard():
    with pytest.raises(ValidationError, match="one host"):
        HostRule(pattern="*.example.org", token=TOKEN)


def test_the_words_of_a_page_behind_the_sign_in_are_not_kept(web):
    page = Reply("<!doctype html><title>Salaries</title><h1>Salaries</h1><p>" + "north south east west " * 30)
    url = web.url("/pay", guarded(page))
    verdict = verdict_on(url, hosts=[{"pattern": host_of(url), "token": TOKEN}])
    assert verdict.restricted and verdict.fingerprint.identifies
    assert "Salaries" not in repr(verdict)


def test_a_soft_404_behind_the_sign_in_is_found(web):
    page = Reply("<!doctype html><title>Intranet</title><h1>Welcome</h1><p>" + "north south east west " * 30)
    url = web.host(otherwise=guarded(page)) + "/reports/lost"
    assert verdict_on(url, "documentation", hosts=[{"pattern": host_of(url), "token": TOKEN}]).reason == "soft_404"


@pytest.mark.parametrize("path", ["/b.zip?pass=4fjord", "/4fjord/b.zip"])
def test_the_address_to_which_only_the_account_is_led_is_not_kept(web, path):
    store = web.host(otherwise=static())
    verdict = signed_in(web.url("/a.zip", guarded(redirect(store + path))))
    assert verdict.restricted and store in repr(verdict)
    assert "4fjord" not in repr(verdict)


@pytest.mark.parametrize(
    ("role", "protocol", "answer"),
    [
        ("service", "ogcapi", Reply('[{"name": "4fjord", "salary": 1}]', type="application/json")),
        ("documentation", "http", redirect("/404?session=4fjord")),
    ],
)
def test_a_failure_behind_the_sign_in_quotes_nothing(web, role, protocol, answer):
    url = web.host({"/pay": guarded(answer), "/404": Reply("<title>Intranet</title><p>Hello.")}) + "/pay"
    verdict = verdict_on(url, role, protocol, hosts=[{"pattern": host_of(url), "token": TOKEN}])
    assert verdict.outcome == "failed" and "4fjord" not in repr(verdict)
