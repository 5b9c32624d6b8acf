import pytest

from tests.support.checking import essay, page, said
from tests.support.web import Reply, redirect, static

PASSWORD = '<form><input name="u"><input type="PASSWORD" name="p"></form>'


@pytest.mark.parametrize(
    "wall",
    [
        Reply(status=503, headers={"cf-mitigated": "challenge"}),
        Reply(status=202, headers={"x-amzn-waf-action": "captcha"}),
        Reply("<html><title>Just a moment...</title><script>window._cf_chl_opt={}</script>", 503),
        Reply("<html><h1>Access Denied</h1>You don't have permission to access this server. Reference #18.2f"),
        Reply('<html><iframe src="/_Incapsula_Resource?x=1"></iframe>'),
        Reply("<html><body>The requested URL was rejected. Ask your administrator."),
        Reply("<html><title>Making sure you&#39;re not a bot!</title><p>Loading"),
        Reply(f"<html><title>Bitte warten</title><p>{essay(1, 40)}<script id=anubis_challenge></script>"),
        Reply("<html><title>Prüfung</title><img src=/c.php><input name=captcha_code>"),
        Reply("<html><script>document.cookie='pass=1'; location.reload()</script>"),
        Reply('<html><p>One more step<div class="h-captcha"></div>'),
    ],
)
def test_a_bot_wall_is_not_a_failure_and_is_not_asked_again(web, wall):
    behind = web.url("/b.zip", wall)
    assert said(web.url("/a.zip", redirect(behind))) == "blocked"
    assert len(web.seen_by(behind)) == 1


@pytest.mark.parametrize(
    "answer",
    [
        page("Members", PASSWORD),
        page("Karibu", essay(1, 50) + PASSWORD),
        Reply(f"<html><title>Coast: Login</title><div>{f'<a href=/>{essay(2, 9)}</a>' * 90}</div>{PASSWORD}"),
        page("Sign in to your account", '<input type="email">'),
        Reply('<html><form method="post"><input type="hidden" name="SAMLRequest"></form><script></script>'),
        static(page("Log in", PASSWORD, head=f"<style>{' ' * 9000}</style>").body.encode(), "text/html"),
    ],
)
def test_a_sign_in_page_in_place_of_a_file(web, answer):
    assert said(web.url("/a.zip", answer)) == "needs_login"


@pytest.mark.parametrize(
    "place",
    ["/auth?client_id=1&response_type=code", "/sso?SAMLRequest=abc"],
)
def test_a_redirect_to_sign_in_is_not_followed(web, place):
    provider = web.host()
    assert said(web.url("/a.zip", redirect(provider + place))) == "needs_login"
    assert not web.seen_by(provider, robots=True)


@pytest.mark.parametrize("place", ["/cas/login?service=x", "/users/sign_in", "/#/login", "/user/login?came_from=/a"])
@pytest.mark.parametrize("answer", [page("Karibu"), Reply(status=404), redirect("/welcome")])
def test_a_login_address_that_does_not_send_us_back_needs_a_login(web, place, answer):
    provider = web.host({"/welcome": page("Welcome"), "/robots.txt": Reply(status=404)}, answer)
    assert said(web.url("/a.zip", redirect(provider + place))) == "needs_login"


@pytest.mark.parametrize(
    ("cookie", "answer", "expected"),
    [("guest=1", static(), "ok"), ("guest=1", Reply(status=404), "not_found"), ("", static(), "needs_login")],
)
def test_a_login_address_that_lets_strangers_through(web, cookie, answer, expected):
    routes = {
        "/a.zip": lambda seen: answer if "guest" in seen.headers.get("cookie", "") else redirect("/login"),
        "/login": redirect("/a.zip", **({"Set-Cookie": cookie} if cookie else {})),
    }
    assert said(web.host(routes) + "/a.zip") == expected


def test_a_silent_look_for_a_session_is_followed(web):
    provider = web.host({"/cas/login": redirect(web.url("/b.zip", static()))})
    assert said(web.url("/a.zip", redirect(f"{provider}/cas/login?service=x&gateway=true"))) == "ok"


def test_a_login_box_on_an_error_page_does_not_hide_the_error(web):
    assert said(web.url("/a.zip", page("Hakuna", PASSWORD, status=404))) == "not_found"
