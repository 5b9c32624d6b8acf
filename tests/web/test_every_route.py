"""What must hold of every route that the app has, so that a new one cannot forget it."""

import pytest
from fastapi.routing import iter_route_contexts

from linkhealth.domain.enums import Outcome
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Evidence, Exchange, Verdict
from linkhealth.web.app import create_app
from tests.support.desk import BEARER, TOKEN, visiting
from tests.web.test_access import PUBLIC

OWNER = "data@portal.example"


def secret(name):
    return (
        f"http://user:hunter2@files.example/data/{name}?token=hunter2&via=ftp%3A%2F%2Fuser%3Ahunter2%40files.example%2F"
    )


@pytest.fixture
def routes(portal):
    with portal.context() as context:
        found = iter_route_contexts(create_app(context, token=TOKEN).routes)
        return [route for route in found if route.methods and route.path not in PUBLIC]


def path_of(route, **values):
    return route.path.format_map(dict.fromkeys(route.param_convertors, 1) | values)


def test_every_route_of_the_api_refuses_an_unknown_parameter(portal, routes):
    with visiting(portal, headers=BEARER) as api:
        answers = {
            (method, route.path): api.request(method, path_of(route), params={"dry_rum": 1}).text
            for route in routes
            if route.path.startswith("/api/") and route.path != "/api/openapi.json"
            for method in route.methods
        }
    assert len(answers) > 40
    assert [route for route, text in answers.items() if "dry_rum: There is no such parameter" not in text] == []


def test_no_route_shows_a_viewer_a_secret_or_a_held_digest(portal, routes):
    mail = {"smtp_url": "smtp://127.0.0.1:1", "sender": "links@portal.example", "hold": True, "links_in_body": 1}
    portal.configure(health={"decide_after_days": 1}, mail=mail, server={"public_url": "http://127.0.0.1"})
    portal.load([secret("mailed")], custodian=OWNER)
    names = ["mailed", "repaired", "decided", "noticed", "gated"]
    about = dict.fromkeys(("record", "title", "publisher", "landing_page"), secret("record"))
    record = {**about, "links": [{"url": secret(name), "role": "download", "custodian": OWNER} for name in names]}
    evidence = Evidence(f"curl '{secret('a')}'", (Exchange("GET", secret("a"), 404, 0.1, ""),), secret("a"))
    lost = Verdict(Outcome.FAILED, Reason.NOT_FOUND, secret("detail"), (), evidence)
    moved = Repair(RepairKind.REDIRECT, secret("repaired"), secret("new"))
    mendable = Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=moved)
    verdicts = [lost, mendable, lost, Verdict(Outcome.OK, notes=(Notice.NO_RANGE.message(),)), "needs_login"]
    with visiting(portal, day=4, headers=BEARER) as api:
        api.put("/api/records", json={"source": "pushed", "records": [record]}).raise_for_status()
        for day in (1, 2, 3):
            portal.observe(day, dict(zip(map(secret, names), verdicts, strict=True)))
        cause = api.get("/api/incidents").json()["items"][0]["cause"]
        for path, body in {
            "actions": {"kind": "relocate", "links": [4], "new_url": secret("chosen"), "note": secret("note")},
            "notes": {"cause": cause, "text": secret("note")},
        }.items():
            api.post(f"/api/{path}", json=body).raise_for_status()
        (group,) = api.get("/api/repairs/groups").json()["items"]
        assert api.get("/api/mail/attachment", params={"to": OWNER}).is_success
        token = api.post("/api/tokens", json={"name": "dashboard", "read_only": True}).json()["token"]
        api.headers["Authorization"] = f"Bearer {token}"
        queries = {"incident": {"cause": cause}, "withdrawn": {"q": "data"}, "digest": {"to": OWNER}}
        queries |= {"attachment": {"to": OWNER}, "records": {"record": secret("record")}}
        answers = {
            path: api.get(path, params=queries.get(path.rpartition("/")[2]))
            for route in routes
            if "GET" in route.methods
            for n in range(1, 7)
            for path in [path_of(route, link_id=n, record_id=2, key=group["key"], kind="no_range")]
            if n == 1 or "{link_id}" in route.path
        }
    assert [path for path, answer in answers.items() if "hunter2" in answer.text] == []
    assert {path for path, answer in answers.items() if not answer.is_success} == {
        *("/access", "/api/sessions", "/api/tokens", "/api/changes", "/changes/preview", "/resend/1"),
        *("/mail/digest", "/mail/attachment", "/api/mail/digest", "/api/mail/attachment"),
    }


def test_a_program_with_a_wrong_token_is_not_given_the_sign_in_page_as_its_download(portal):
    with visiting(portal, headers={"Authorization": "Bearer revoked"}) as api:
        assert [api.get(path).status_code for path in ("/links.csv", "/report.html")] == [401, 401]


def test_a_scraper_may_add_parameters_of_its_own(portal):
    with visiting(portal, headers=BEARER) as api:
        assert "linkhealth_records" in api.get("/metrics", params={"format": "prometheus"}).text
