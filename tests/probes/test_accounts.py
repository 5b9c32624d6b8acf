from ipaddress import ip_network

import pytest
from pydantic import ValidationError

from linkhealth.domain.urls import host_of
from linkhealth.net.credentials import HostAccount
from linkhealth.net.url import ParsedUrl
from linkhealth.settings.crawl import HostRule
from tests.support.checking import service, verdict_on, xml
from tests.support.desk import BEARER, visiting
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


def private_files(web, portal, names="ab", refusal=MISSING):
    """Links that have worked with the account. Returns their host's routes and URL."""
    routes = {f"/{name}.zip": guarded(static(), refusal) for name in names}
    url = web.host(routes)
    portal.configure(hosts=[{"pattern": host_of(url), "token": TOKEN}])
    portal.load([url + path for path in routes])
    portal.crawl(0)
    assert all(portal.column("restricted"))
    return routes, url


def health_after(portal, days):
    for day in days:
        portal.crawl(day)
    return portal.column("health")


@pytest.mark.parametrize("refusal", [MISSING, Reply(status=400), Reply("<title>Intranet</title><p>Hello.")])
@pytest.mark.parametrize(("account", "advice"), [({"token": "stale"}, "the account"), ({}, "the configuration")])
def test_an_expired_or_removed_account_breaks_no_link(web, portal, refusal, account, advice):
    _, url = private_files(web, portal, refusal=refusal)
    portal.configure(hosts=[{"pattern": host_of(url), **account}])
    assert health_after(portal, (1, 2, 3)) == ["unverifiable"] * 2
    with visiting(portal, day=3, headers=BEARER) as desk:
        assert f"Check {advice}." in desk.get("/links/1").text


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_that_only_an_expired_token_gets_breaks_no_link(web, portal, status):
    routes, _ = private_files(web, portal)
    routes.update(dict.fromkeys(routes, guarded(Reply(status=status))))
    assert health_after(portal, (1,)) == ["unverifiable"] * 2


@pytest.mark.parametrize(("names", "was", "now"), [("ab", 404, 404), ("a", 401, 401), ("a", 401, 404)])
def test_a_deleted_private_file_breaks_while_the_account_works(web, each_portal, names, was, now):
    routes, _ = private_files(web, each_portal, names, Reply(status=was))
    routes["/a.zip"] = guarded(MISSING, Reply(status=now))
    assert health_after(each_portal, (1, 2, 3, 400, 401)) == ["broken", "healthy"][: len(names)]


def test_the_account_is_tried_on_a_link_that_is_not_due(web, each_portal):
    routes, url = private_files(web, each_portal)
    each_portal.load([f"{url}/a.zip"], "due")
    del routes["/a.zip"]
    each_portal.crawl(1, "--source", "due")
    assert {row["url"]: row["health"] for row in each_portal.export()}[f"{url}/a.zip"] == "suspect"


def test_a_file_that_has_become_public_does_not_vouch_for_the_account(web, portal):
    routes, _ = private_files(web, portal)
    routes.update({"/a.zip": MISSING, "/b.zip": static()})
    assert health_after(portal, (1,)) == ["unverifiable", "healthy"]


def test_new_links_wait_for_an_expired_account_and_public_ones_do_not(web, portal):
    routes, url = private_files(web, portal)
    routes.update({"/open.zip": static(), "/new.zip": guarded(static(), MISSING)})
    portal.load(urls := [f"{url}/{name}.zip" for name in ("a", "b", "open")])
    portal.crawl(1)
    del routes["/open.zip"], routes["/a.zip"]
    portal.load([*urls, f"{url}/new.zip", f"{url}/mistyped.zip"])
    portal.configure(hosts=[{"pattern": host_of(url), "token": "stale"}])
    assert health_after(portal, (2,)) == ["unverifiable", "unverifiable", "suspect", "unverifiable", "unverifiable"]
    portal.configure(hosts=[{"pattern": host_of(url), "token": TOKEN}])
    assert health_after(portal, (3,)) == ["suspect", "healthy", "failing", "healthy", "suspect"]


@pytest.mark.parametrize("now", [Reply("<title>New site</title><p>Hello."), redirect("/"), Reply(status=400)])
def test_links_that_were_refused_openly_break_when_their_site_closes(web, portal, now):
    routes, _ = private_files(web, portal, refusal=Reply(status=401))
    routes.update(dict.fromkeys(routes, now), **{"/": Reply("<title>New site</title><p>Hello.")})
    assert health_after(portal, (1, 2, 3)) == ["broken"] * 2


def test_an_outage_breaks_no_link_whose_account_was_removed_long_ago(web, each_portal):
    routes, url = private_files(web, each_portal)
    each_portal.configure(hosts=[{"pattern": host_of(url)}], health={"keep_checks_days": 7})
    health_after(each_portal, range(1, 10))
    before = dict(routes)
    routes.update(dict.fromkeys(routes, Reply(status=500)))
    assert health_after(each_portal, (10,)) == ["suspect"] * 2
    routes.update(before)
    assert health_after(each_portal, (11, 12)) == ["unverifiable"] * 2


def test_an_outage_breaks_no_new_link_while_the_account_is_expired(web, portal):
    routes, url = private_files(web, portal)
    portal.configure(hosts=[{"pattern": host_of(url), "token": "stale"}])
    routes["/new.zip"] = Reply(status=500)
    portal.load([url + path for path in routes])
    assert health_after(portal, (1,))[-1] == "suspect"
    routes["/new.zip"] = guarded(static(), MISSING)
    assert health_after(portal, (2, 3)) == ["unverifiable"] * 3


def test_a_private_file_stays_broken_once_its_last_good_check_is_pruned(web, each_portal):
    routes, _ = private_files(web, each_portal, "a", Reply(status=401))
    each_portal.configure(health={"keep_checks_days": 7})
    del routes["/a.zip"]
    assert health_after(each_portal, range(1, 12)) == ["broken"]


@pytest.mark.parametrize(("token", "status"), [("stale", 401), ("stale", 403), ("${NO_SUCH_TOKEN}", 401)])
def test_dead_public_links_stay_broken_when_the_account_is_refused(web, portal, token, status):
    routes, url = private_files(web, portal, "a")
    routes.update({"/open.zip": static(), "/mistyped.zip": MISSING})
    portal.load(urls := [url + path for path in routes])
    portal.crawl(1)
    routes["/open.zip"] = MISSING
    assert health_after(portal, (2, 3, 4)) == ["healthy", "broken", "broken"]
    portal.configure(hosts=[{"pattern": host_of(url), "token": token}])
    for path in (*routes, "/new.zip"):
        routes[path] = lambda seen: Reply(status=status) if "authorization" in seen.headers else MISSING
    portal.load([*urls, f"{url}/new.zip"])
    assert health_after(portal, (5,)) == ["unverifiable", "broken", "broken", "unverifiable"]


def test_a_hidden_link_that_broke_for_want_of_an_account_tells_of_a_new_one_that_is_unusable(web, portal):
    portal.load([url := web.url("/a.zip", guarded(static(), MISSING))])
    assert health_after(portal, (0, 1, 2)) == ["broken"]
    portal.configure(hosts=[{"pattern": host_of(url), "token": "${NO_SUCH_TOKEN}"}])
    assert health_after(portal, (3,)) == ["unverifiable"]


def test_public_layers_that_were_only_listed_do_not_wait_for_an_expired_account(web, portal):
    routes, url = private_files(web, portal, "a")
    routes["/ows"] = service("wms 1.3.0", layers := [f"layer{n}" for n in range(30)])
    rows = [{"url": f"{url}/ows", "role": "service", "protocol": "wms", "layer": layer} for layer in layers]
    portal.load([f"{url}/a.zip", *rows])
    portal.crawl(1)
    assert "listed" in portal.column("evidence")
    routes["/ows"] = service("wms 1.3.0", ["another"])
    portal.configure(hosts=[{"pattern": host_of(url), "token": "stale"}])
    assert health_after(portal, (2, 3, 4)) == ["unverifiable"] + ["broken"] * 30


@pytest.mark.parametrize("account", [{"token": "stale"}, {}])
def test_an_expired_or_removed_account_withdraws_no_private_file_of_an_open_bucket(web, portal, account):
    denied = xml("<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", 403)
    url = web.host(routes := {"/bucket/open.zip": static(), "/bucket/private.zip": guarded(static(), denied)})
    portal.configure(hosts=[{"pattern": host_of(url), "token": TOKEN}])
    portal.load([url + path for path in routes])
    portal.crawl(0)
    portal.configure(hosts=[{"pattern": host_of(url), **account}])
    assert health_after(portal, (1, 2, 3)) == ["healthy", "unverifiable"]
