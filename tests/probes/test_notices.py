"""Responses that report success, and tell of a loss."""

import pytest

from linkhealth.domain.placeholders import has_placeholder
from linkhealth.records.classify import typed_link
from tests.support.checking import essay, page, said
from tests.support.web import Reply, static


def shell(title):
    return Reply(f'<!doctype html><meta charset=utf-8><title>{title}</title><div id="root"></div><script></script>')


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (shell("Dropbox - Link Expired"), "soft_404"),
        (shell("Dropbox - Datei gelöscht"), "soft_404"),
        (shell("Transfer expired | WeTransfer"), "soft_404"),
        (shell("Dropbox - Tide tables"), "needs_browser"),
        (page("OneDrive", "This item might not exist or is no longer available."), "soft_404"),
        (page("Nextcloud", "This share does not exist or is no longer available"), "soft_404"),
        (page("Drive", "Sorry, the file you have requested does not exist."), "soft_404"),
        (page("SharePoint", "Désolé, ce lien a expiré."), "soft_404"),
        (page("Tides", "If the link has expired, write to the office."), "ok"),
        (page("Link expired"), "ok"),  # a long help page
        (page("Tides", f"<i>Deaccessioned</i>{essay(1, 90)}<b>Deaccession Reason</b>"), "soft_404"),
        (page("Tides", f"{essay(1, 90)}<p>This item has been withdrawn.</p>"), "soft_404"),
        (page("Tides", f"{essay(1, 90)}<p>It replaces a version that was deaccessioned.</p>"), "ok"),
        (page("Fields", f"{essay(1, 90)}<h2>Deaccession reason</h2>"), "ok"),
    ],
)
def test_lost_shares_and_tombstones_are_failed(web, answer, expected):
    assert said(web.url("/s/k7", answer)) == expected


@pytest.mark.parametrize("path", ["/app/tides", "/app/view?id=7", "/app/#/tides"])
def test_a_shell_that_serves_any_identifier_is_not_ok(web, path):
    origin = web.host({}, lambda seen: shell("Atlas") if seen.path.startswith("/app/") else Reply(status=404))
    assert said(origin + path, "documentation") == "needs_browser"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "wrong_content"),
        ("a.csv", "../.git/annex/objects/Xk/9q/MD5E-s9--00.csv", "wrong_content"),
        ("a.csv", "Could not connect to the database.", "wrong_content"),
        ("a.csv", "Es ist ein Fehler aufgetreten.", "wrong_content"),
        ("a.csv", "The server is busy, so try again later.", "unavailable"),
        ("a.csv", "Traceback (most recent call last):\n" + '  File "a", line 1\n' * 400, "wrong_content"),
        ("a.csv", "site,connection error\n", "ok"),
        ("a.csv", "site, depth, internal error\n", "ok"),
        ("a.geojson", "Export pending", "wrong_content"),
        ("a.xml", "Nothing here", "wrong_content"),
        ("a.json", "\ufeff \n[1]", "ok"),
        ("a.json", "42\n", "ok"),
        ("a.xml", "\ufeff<tides/>", "ok"),
    ],
)
def test_a_text_format_must_not_be_a_pointer_or_an_error(web, name, text, expected):
    assert said(web.url(f"/{name}", static(text.encode()))) == expected


@pytest.mark.parametrize(
    ("refresh", "text", "expected"),
    [
        ("5; url=/lost", "We have moved.", "not_found"),
        ("5; url=/new", "We have moved.", "ok"),
        ("5; url=/old?again", "Levels now.", "ok"),
        ("5; url=/turn", "Levels now.", "ok"),
        ("5; url=app:open", "Opening.", "ok"),
        ("900; url=/lost", "Levels now.", "ok"),
        ("5; url=/lost", None, "ok"),
    ],
)
def test_a_short_page_is_followed_to_where_it_soon_sends_the_browser(web, refresh, text, expected):
    def refreshing(title, text, refresh):
        return page(title, text, head=f'<meta http-equiv=refresh content="{refresh}">')

    routes = {"/old": refreshing("Old", text, refresh), "/turn": refreshing("Turn", "Winds now.", "5; url=/old")}
    assert said(web.host({**routes, "/new": page("New")}) + "/old", "documentation") == expected


LOGIN_BOX = "<h2>Log in</h2><input name=user><input type=password>"
ARTICLE = '<meta property="og:type" content="article">'


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("Spring tides", f"{LOGIN_BOX}<style>{' ' * 130_000}</style><h1>Spring tides</h1>", "ok"),
        ("Spring tides", f"{LOGIN_BOX}<p>{essay(1, 300)}</p>", "ok"),
        ("Spring tides", f"{ARTICLE}<h1>Spring tides</h1><p>A photo.</p><div class=g-recaptcha></div>", "ok"),
        ("Sign in", f"{ARTICLE}{LOGIN_BOX}<style>{' ' * 130_000}</style>", "needs_login"),
    ],
    ids=["long", "text", "captcha", "sign-in"],
)
def test_an_articles_login_box_or_captcha_is_no_wall(web, title, body, expected):
    assert said(web.url("/a", Reply(f"<!doctype html><title>{title}</title>{body}")), "documentation") == expected


@pytest.mark.parametrize(
    "end",
    [
        "?key=YOUR_API_KEY",
        "?a=1&token=<token>",
        "?apikey=%7Bapi_key%7D",
        "/YOUR-KEY/a.json",
        "?k=[VOTRE_CLE]",
        "?key=xxxx",
    ],
)
def test_a_url_with_a_placeholder_is_not_fetched(web, end):
    url = web.host() + "/tides" + end
    assert typed_link(url).protocol == "other"
    assert said(url) == "placeholder"
    assert not web.log


@pytest.mark.parametrize(
    "end", ["/docs/your-api-key", "?key=DEMO_KEY", "?q=your+key", "/{z}/{x}/{y}.png", "?filter[key]=a", "?sort=key"]
)
def test_other_urls_are_not_taken_for_placeholders(end):
    assert not has_placeholder(f"https://example.org{end}")
