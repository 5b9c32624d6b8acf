import pytest

from tests.support.checking import said, xml
from tests.support.web import redirect, static


def error(status, code, text="See the code."):
    return xml(f"<Error><Code>{code}</Code><Message>{text}</Message></Error>", status)


DENIED = error(403, "AccessDenied", "Access Denied")


@pytest.mark.parametrize(
    ("query", "answer", "expected"),
    [
        ("", error(409, "PublicAccessNotPermitted"), "needs_login"),
        ("", error(409, "BlobArchived"), "needs_login"),
        ("", error(404, "ResourceNotFound"), "needs_login"),
        ("", error(400, "UserProjectMissing"), "needs_login"),
        ("", error(404, "BlobNotFound"), "not_found"),
        ("", DENIED, "blocked"),
        ("", error(403, "AccessDenied", "Request has expired"), "withdrawn_access"),
        ("", error(400, "ExpiredToken"), "withdrawn_access"),
        ("", error(403, "AuthenticationFailed", "Signature not valid in the specified time frame"), "withdrawn_access"),
        ("?Expires=1500000000&Signature=ab", DENIED, "withdrawn_access"),
        ("?Expires=99999999999&Signature=ab", DENIED, "blocked"),
    ],
)
def test_a_stores_code_counts_before_its_status(web, query, answer, expected):
    assert said(web.url(f"/bucket/a.zip{query}", answer)) == expected


def test_a_refused_file_is_withdrawn_only_while_its_own_bucket_serves_others(web, each_portal):
    portal, paths = each_portal, ["/open/a.zip", "/open/b.zip", "/closing/a.zip", "/closing/b.zip"]
    routes = dict.fromkeys(paths, static())
    origin = web.host(routes, DENIED)
    portal.load([origin + path for path in (*paths, "/open/private.zip")])
    portal.crawl(0)
    for path in ("/open/a.zip", "/closing/a.zip", "/closing/b.zip"):
        del routes[path]
    for day in (1, 2, 3):
        portal.crawl(day)
        assert portal.column("reason") == ["withdrawn_access", None, "blocked", "blocked", "blocked"]
    assert portal.column("health")[0] == "broken"


def test_a_file_behind_a_redirect_is_withdrawn_too(web, portal):
    routes = dict.fromkeys(["/bucket/a.zip", "/bucket/b.zip"], static())
    store = web.host(routes, DENIED)
    origin = web.host({f"/get/{name}.zip": redirect(f"{store}/bucket/{name}.zip") for name in "ab"})
    portal.load([f"{origin}/get/a.zip", f"{origin}/get/b.zip"])
    portal.crawl(0)
    del routes["/bucket/a.zip"]
    portal.crawl(1)
    assert portal.column("reason") == ["withdrawn_access", None]
