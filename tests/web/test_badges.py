from datetime import timedelta
from xml.etree import ElementTree

import pytest

from tests.support.desk import visiting
from tests.support.web import static

STORIES = {  # what was found on each day
    "broken": ["ok", "not_found", "not_found", "not_found"],
    "stillborn": ["dns"] * 4,
    "failing": [None, "ok", "not_found", "not_found"],
    "fine": ["ok"] * 4,
    "doubtful": [None, None, None, "not_found"],
    "walled": ["blocked"] * 4,
    "new": [None] * 4,
}


def url(name):
    return f"https://{name}.example/a.zip"


def tell(portal, rows, **source):
    portal.load(rows, **source)
    for day in range(4):
        portal.observe(day, {url(name): story[day] for name, story in STORIES.items() if story[day]})


def on(portal, day):
    return f"{portal.settings.clock()() + timedelta(days=day):%Y-%m-%d}"


def shown(client, **query):
    badge = client.get("/badge.json", params=query).json()
    assert badge["message"] in "".join(ElementTree.fromstring(client.get("/badge.svg", params=query).text).itertext())
    return badge["health"], badge["message"]


def test_the_public_sees_four_states(each_portal):
    tell(each_portal, [url(name) for name in STORIES], public_contact="ask <us> & \x07co")
    with visiting(each_portal, day=3) as client:
        assert {name: shown(client, url=url(name)) for name in [*STORIES, "unknown"]} == {
            "broken": ("broken", f"last worked {on(each_portal, 0)}"),
            "stillborn": ("broken", "never seen working"),
            "failing": ("healthy", f"last worked {on(each_portal, 1)}"),
            "fine": ("healthy", f"last worked {on(each_portal, 3)}"),
            "doubtful": ("unchecked", "no result yet"),
            "walled": ("unverifiable", "cannot be checked"),
            "new": ("unchecked", "no result yet"),
            "unknown": ("unchecked", "no result yet"),
        }
        assert client.get("/badge.json?record=r0").json()["public_contact"] == "ask <us> & \x07co"


def test_a_record_shows_the_first_state_of_its_distributions_with_the_oldest_date(each_portal):
    records = {"a": ["fine", "broken"], "b": ["fine", "failing", "walled"], "c": ["new", "walled"]}
    rows = [{"record": key, "url": url(name), "role": "download"} for key, names in records.items() for name in names]
    tell(each_portal, [*rows, {"record": "b", "url": url("stillborn"), "role": "documentation"}])
    with visiting(each_portal, day=3) as client:
        assert shown(client, record="a") == ("broken", f"last worked {on(each_portal, 0)}")
        assert shown(client, record="b", source="catalogue") == ("healthy", f"last worked {on(each_portal, 1)}")
        assert shown(client, record="c")[0] == "unverifiable"
        assert shown(client, record="a", source="another")[0] == "unchecked"
        assert shown(client, record="a", url=url("fine"))[0] == "healthy"


def test_one_lost_layer_does_not_break_the_badge_of_its_endpoint(portal):
    service = "https://maps.example/wms"
    lost, kept = ({"url": service, "protocol": "wms", "layer": name, "record": name} for name in ("lost", "kept"))
    portal.load([lost, kept, {**lost, "url": f"{service}#lost", "record": "the same target"}])
    portal.observe(0, {service: "ok"})
    for day in (1, 2, 3):
        portal.observe(day, {f"{service}#lost": "layer_missing"})
    with visiting(portal, day=3) as client:
        assert shown(client, url=service)[0] == "healthy"
        assert shown(client, url=service, record="lost")[0] == "broken"


def test_a_badge_turns_grey_after_two_cadences_without_a_check(portal):
    tell(portal, [url("fine")])
    for day, health, stale in ((16, "healthy", ""), (18, "unchecked", "not checked lately; ")):
        with visiting(portal, day) as client:
            assert shown(client, record="r0") == (health, f"{stale}last worked {on(portal, 3)}")


def test_own_hosts_reach_no_badge(portal):
    portal.configure(own_hosts=["broken.example"])
    tell(portal, [url("broken")])
    with visiting(portal, day=3) as client:
        assert shown(client, record="r0") == ("unchecked", "no result yet")


@pytest.mark.parametrize(("switch", "health"), [({}, "unchecked"), ({"badges": True}, "broken")])
def test_a_source_with_credentials_has_badges_only_if_they_are_switched_on(portal, switch, health):
    tell(portal, [url("broken")])
    location = "https://harvester:secret@catalogue.example/csw"
    portal.configure(sources=[{"name": "catalogue", "location": location, "public_contact": "us", **switch}])
    with visiting(portal, day=3) as client:
        assert shown(client, record="r0")[0] == shown(client, url=url("broken"))[0] == health
        if not switch:
            assert client.get("/badge.json?record=r0").text == client.get("/badge.json?record=nobody").text
            assert client.post("/badges.json", json={"urls": [url("broken")]}).json() == [None]


def test_badges_can_be_cached_and_read_from_any_origin(portal):
    with visiting(portal) as client:
        for path in ("/badge.svg?record=a", "/badge.json?record=a", "/badges.js"):
            headers = client.get(path).headers
            assert (headers["access-control-allow-origin"], headers["cache-control"]) == ("*", "public, max-age=600")
            assert client.get(path, headers={"If-None-Match": headers["etag"]}).status_code == 304
        assert client.get("/badge.json").status_code == 400
        assert client.post("/badges.json", json={"urls": ["a"] * 301}).status_code == 422
        assert client.post("/badges.json", content=b"[" * 100_000).status_code == 413
        assert client.post("/badges.json", content=b"[" * 10_000).status_code == 422


def test_the_about_page_is_made_from_the_settings(portal):
    crawl = {"host_delay": 2.5, "window": "23:00-04:30"}
    portal.configure(crawl=crawl, server={"checker_addresses": ["192.0.2.7"]}, timezone="Europe/Paris")
    with visiting(portal) as client:
        text = client.get("/about").text
    for fact in ("2.5 s apart", "23:00 and 04:30", "Europe/Paris", "192.0.2.7", "mailto:links@portal.example"):
        assert fact in text


def test_the_user_agent_links_to_the_about_page_unasked(portal, web):
    portal.configure(server={"public_url": "https://portal.example/links"})
    portal.load([link := web.url("/a.zip", static())])
    portal.crawl(0)
    assert "(+https://portal.example/links/about; " in web.seen_by(link)[0].headers["user-agent"]


def test_a_private_source_stays_private_when_it_leaves_the_configuration(portal):
    portal.load([url := "https://files.example/a.zip"], badges=False)
    portal.observe(0, {url: "ok"})
    portal.configure(sources=[])
    with visiting(portal) as client:
        assert client.get("/badge.json?record=r0").json()["health"] == "unchecked"


def test_a_url_is_found_with_the_parameters_that_its_source_strips(each_portal):
    tracked = url("fine") + "?utm_source=portal"
    each_portal.load([url("broken")], name="unstripped")
    tell(each_portal, [tracked], strip_params=["utm_*"])
    with visiting(each_portal, day=3) as client:
        assert shown(client, url=tracked)[0] == shown(client, url=tracked, record="r0")[0] == "healthy"
        badges = client.post("/badges.json", json={"urls": [tracked, url("broken") + "?utm_source=portal"]}).json()
        assert [badge and badge["health"] for badge in badges] == ["healthy", None]


def test_the_picture_says_its_state_once(portal):
    url = "https://files.example/walled.zip"
    portal.load([url])
    portal.observe(0, {url: "ok"})
    portal.observe(1, {url: "needs_login"})
    with visiting(portal, 1) as client:
        picture = client.get("/badge.svg", params={"url": url, "lang": "de"}).text
    label, message = (text.text for text in ElementTree.fromstring(picture).iterfind(".//{*}text"))
    assert label == "Link" and message.startswith("nicht prüfbar; ")


def test_private_links_neither_hide_a_public_one_nor_show_through_it(each_portal):
    shared = "https://files.example/shared.zip"
    each_portal.load([shared] * 120 + [f"{shared}#internal"], "staff", badges=False)
    each_portal.load([shared], "open")
    each_portal.observe(0, {shared: "ok"})
    with visiting(each_portal) as client:
        assert [shown(client, url=shared + fragment)[0] for fragment in ("", "#internal", "#other")] == ["healthy"] * 3
        assert shown(client, url=shared, source="staff")[0] == "unchecked"
