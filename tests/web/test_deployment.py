"""What an IT department asks for: its own sign-in, a path behind its proxy, tokens, and no restarts."""

import re
from contextlib import contextmanager

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from linkhealth.web.app import create_app
from tests.support.browser import node_modules, sign_in
from tests.support.desk import BEARER, TOKEN, serving, visiting
from tests.support.programs import LINKHEALTH, PROJECT, eventually, free_port, need, running
from tests.web.test_access import PUBLIC

URL = "https://files.example/a.zip"


@contextmanager
def nginx(folder, port, location):
    program = need("nginx", "install nginx (Debian: nginx)", ["/usr/sbin"])
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    server = f"server {{ listen 127.0.0.1:{port}; {location} location / {{ return 404; }} }}"
    config = (
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} {server} }}"
    )
    (folder / "nginx.conf").write_text(config)
    with running([program, "-p", folder, "-e", "nginx.log", "-c", "nginx.conf"], port):
        yield


@pytest.mark.parametrize("rest", ["", "/"], ids=["path passed on", "path taken off"])
def test_the_desk_works_under_a_path_behind_nginx(portal, page, rest):
    port = free_port()
    public = f"http://127.0.0.1:{port}/tools/health"
    portal.configure(server={"public_url": public})
    portal.load([URL])
    failed = []
    page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    with serving(portal) as site, nginx(portal.folder, port, f"location /tools/health/ {{ proxy_pass {site}{rest}; }}"):
        sign_in(page, f"{public}/links/1")
        page.get_by_text("Snooze", exact=True).first.click()
        page.get_by_role("button", name="Snooze").click()
        expect(page.get_by_role("status")).to_contain_text("Snoozed")
        assert page.url == f"{public}/links/1"
        for url in [
            f"{public}/records/1",
            *page.locator("header a, footer a").evaluate_all("all => all.map(a => a.href)"),
        ]:
            page.goto(url)
            named = page.locator("[href], [src], form").evaluate_all("all => all.map(e => e.href || e.src || e.action)")
            assert [url for url in named if f":{port}" in url and not url.startswith(public)] == []
        assert {cookie["path"] for cookie in page.context.cookies()} == {"/tools/health"}
        page.goto(f"{public}/")
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{public}/sign-in")
    assert failed == []


def test_the_documented_sign_in_proxy_lets_no_stranger_in(portal):
    (config,) = re.findall(r"```nginx\n([^`]*auth_basic[^`]*)```", (PROJECT / "docs/deploying.md").read_text())
    port = free_port()
    public = f"http://127.0.0.1:{port}/linkhealth"
    portal.configure(server={"public_url": public, "trusted_proxies": ["127.0.0.1"], "user_header": "X-Forwarded-User"})
    portal.load([URL])
    (portal.folder / "curators.htpasswd").write_text("night-shift:{PLAIN}right\n")
    with portal.context() as context:
        routes = iter_route_contexts(create_app(context, token=TOKEN).routes)
        paths = {re.sub("{.*?}", "1", route.path) for route in routes if "GET" in (route.methods or ())}
    with (
        serving(portal) as site,
        nginx(portal.folder, port, config.replace("http://127.0.0.1:8000", site)),
        httpx.Client(base_url=public, headers={"X-Forwarded-User": "night-shift"}) as client,
    ):
        for login in (None, ("night-shift", "wrong")):
            opened = {path for path in paths if client.get(path, auth=login).status_code != 401}
            assert opened <= {*PUBLIC, "/api/openapi.json"} and {"/custodian", "/unsubscribe", "/badge.svg"} <= opened
        assert "night-shift" in client.get("/links", auth=("night-shift", "right")).text
        assert client.get("/api/links", headers=BEARER).is_success


def sign_in_at_provider(page, url, account):
    page.context.clear_cookies()
    page.goto(url)
    page.get_by_role("link", name="Sign in with your account").click()
    page.locator("[name=login]").fill(account)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def test_an_openid_provider_signs_in_curators_by_group_and_viewers_by_address(portal, page):
    port, provider_port = free_port(), free_port()
    public = f"http://127.0.0.1:{port}/health"
    oidc = {
        "issuer": f"http://127.0.0.1:{provider_port}",
        "client_id": "desk",
        "client_secret": "the-secret-of-the-desk",
    }
    people = {"curators": ["data-curators"], "viewers": ["*@portal.example"]}
    portal.configure(server={"public_url": public, "oidc": oidc | people})
    portal.load([URL])
    script = PROJECT / "tests/support/openid_provider.mjs"
    provider = [
        need("node", "install Node.js"),
        script,
        node_modules(),
        provider_port,
        f"{public}/sign-in/oidc/callback",
    ]
    page.route(lambda url: not url.startswith("http://127."), lambda route: route.abort())  # the provider's web font
    with running(provider, provider_port), serving(portal, port=port):
        assert httpx.get(f"{public}/api/links", headers=BEARER).status_code == 401  # no token is configured
        sign_in_at_provider(page, f"{public}/links/1", "editor")
        page.get_by_text("Snooze", exact=True).first.click()
        page.get_by_role("button", name="Snooze").click()
        expect(page.get_by_role("row").first).to_contain_text("editor@portal.example")

        sign_in_at_provider(page, f"{public}/links/1", "reader")
        expect(page.get_by_role("banner")).to_contain_text("viewer")
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        page.evaluate("document.querySelector('form[action$=undo]').submit()")
        expect(page.get_by_role("alert")).to_contain_text("You may look")

        sign_in_at_provider(page, public, "unverified")
        expect(page.get_by_role("alert")).to_contain_text("neither a curator nor a viewer")
        page.goto(f"{public}/sign-in/oidc")  # an attempt whose cookie is then used with another state
        assert page.goto(f"{public}/sign-in/oidc/callback?code=made-up&state=made-up").status >= 400
        assert page.request.get(f"{public}/api/links").status == 401


def test_a_token_has_a_name_and_can_be_revoked(each_portal, page):
    each_portal.load([URL])
    with serving(each_portal) as site:
        sign_in(page, f"{site}/access")
        page.get_by_label("Name").fill("nightly script")
        page.get_by_label("It may").select_option("read and write")
        page.get_by_role("button", name="Create the token").click()
        headers = {"Authorization": f"Bearer {page.locator('.notice code').inner_text()}", "X-Curator": "another"}
        with httpx.Client(base_url=site, headers=headers) as api:
            assert (
                api.post("/api/actions", json={"kind": "snooze", "links": [1]}).json()["taken_by"] == "nightly script"
            )
            assert api.post("/api/tokens", json={"name": "its child"}).status_code == 403
            page.get_by_role("button", name="Revoke").click()
            expect(page.get_by_role("status")).to_contain_text("revoked")
            assert api.get("/api/links").status_code == 401


def test_a_read_only_token_is_refused_by_every_route_that_writes(portal):
    portal.load([URL])
    with portal.context() as context:
        routes = [route for route in iter_route_contexts(create_app(context, token=TOKEN).routes) if route.methods]
    with visiting(portal, headers=BEARER) as api:
        token = api.post("/api/tokens", json={"name": "dashboard", "read_only": True}).json()["token"]
        api.headers["Authorization"] = f"Bearer {token}"
        assert api.get("/api/links").status_code == 200
        for route in (route for route in routes if route.path not in {*PUBLIC, "/sign-out"}):
            for method in route.methods - {"GET", "HEAD"}:
                assert (
                    api.request(method, route.path.format_map(dict.fromkeys(route.param_convertors, 1))).status_code
                    == 403
                )


def test_a_running_server_takes_up_its_changed_configuration_and_outlives_a_wrong_one(portal):
    port = free_port()
    portal.configure(server={"token": TOKEN})
    portal.load([URL])
    command = [*LINKHEALTH, "--config", portal.config, "serve", "--port", port, "--simulate-day", 400]
    with running(command, port), httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=BEARER, timeout=60) as api:
        taken = api.post("/api/actions", json={"kind": "retire", "links": [1]}).json()
        assert taken["taken_at"][:4] > str(portal.settings.clock()().year)
        portal.configure(own_hosts=["files.example"])
        eventually(lambda: api.get("/api/links/1").json()["link"]["own"])
        portal.configure(timezone="Nowhere")
        eventually(lambda: "is not a time zone" in api.get("/").text)
        portal.configure(timezone="Europe/Oslo")
        eventually(lambda: "Times are in Europe/Oslo" in api.get("/").text)
        assert "not in use" not in api.get("/").text
