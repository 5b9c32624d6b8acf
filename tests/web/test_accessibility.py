"""Every page, as axe-core and a phone find it."""

from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from linkhealth.services.custodians import tokens
from linkhealth.web.app import create_app
from tests.support.browser import node_modules, sign_in
from tests.support.desk import BEARER, TOKEN, serving

URLS = [f"http://files.example/data/{name}.zip" for name in ("a", "long" * 60, "c", "d", "e")]
OWNER = "data@portal.example"
_AXE = """async () => {
    document.querySelectorAll("details").forEach((each) => { each.removeAttribute("name"); each.open = true; });
    const { violations } = await axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] });
    return violations.map((found) => `${found.id}: ${found.nodes[0].html}`);
}"""


def is_page(headers):
    return "text/html" in headers["content-type"] and "content-disposition" not in headers


@pytest.fixture
def pages(portal, page):
    """The URLs of all pages, of a desk that has something to show on each."""
    mail = {"smtp_url": "smtp://127.0.0.1:1", "sender": "links@portal.example"}
    portal.configure(health={"decide_after_days": 1}, mail=mail, server={"public_url": "http://127.0.0.1"})
    portal.load(URLS, custodian=OWNER)
    portal.observe(0, dict.fromkeys(URLS, "ok"))
    mendable = Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=Repair(RepairKind.HTTPS, "http://", "https://"))
    for day in (1, 2, 3):
        portal.observe(day, dict(zip(URLS, [mendable, "not_found", "not_found", "needs_login"], strict=False)))
    cause = "folder http://files.example/data/"
    with portal.context(5) as context:
        signed = tokens(context)
        queries = {
            "/incident": f"?cause={cause}",
            "/links": "?q=data&health=broken",
            "/custodian": f"?token={signed.for_page(OWNER, context.clock() + timedelta(days=1))}",
            "/unsubscribe": f"?token={signed.for_unsubscribing(OWNER)}",
            "/mail/digest": f"?to={OWNER}",
        }
        routes = [route for route in iter_route_contexts(create_app(context, token=TOKEN).routes) if route.methods]
    paths = [
        route.path.format_map(dict.fromkeys(route.param_convertors, 1)) for route in routes if "GET" in route.methods
    ]
    with serving(portal, day=5) as site:
        for path, body in {
            "actions": {"kind": "relocate", "links": [3], "new_url": "https://new.example/c.zip", "note": "by mail"},
            "notes": {"cause": cause, "text": "Told them, ticket 123."},
            "tokens": {"name": "dashboard"},
        }.items():
            assert page.request.post(f"{site}/api/{path}", data=body, headers=BEARER).ok
        sign_in(page, site)
        found = [site + path + queries.get(path, "") for path in [*paths, "/links/3", "/links/4"]]
        answers = {url: page.request.get(url) for url in found if "/api/" not in url}
        assert [url for url, answer in answers.items() if answer.status >= 500] == []
        yield [url for url, answer in answers.items() if is_page(answer.headers)]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_no_page_breaks_wcag_aa_or_is_wider_than_the_screen(pages, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    page.add_init_script(path=node_modules() / "axe-core/axe.min.js")
    faults = {}
    for url in pages:
        page.goto(url)
        too_wide = ["too wide"] * (page.evaluate("document.documentElement.scrollWidth") > width)
        if found := page.evaluate(_AXE) + too_wide:
            faults[url] = found
    assert len(pages) > 20
    assert faults == {}
