import json
import logging
from base64 import b64encode
from urllib.parse import quote

import pytest

from linkhealth.domain.masking import MASK
from linkhealth.errors import UsageError
from linkhealth.net.url import ParsedUrl
from linkhealth.settings.sources import Source
from linkhealth.sources.credentials import Credentials
from tests.sources.simulated import Csw, as_json, by_page, data_json, exception, keys, turtle_page
from tests.support.web import Reply, redirect

SECRET = "s3cret-0f-ours"
BASIC = b64encode(f"reader:{SECRET}".encode()).decode()


def is_signed(seen):
    return any(form in f"{seen.target} {seen.headers}" for form in (SECRET, BASIC))


@pytest.fixture(params=["password", "token", "header", "environment", "user in the location", "key in the location"])
def signed(request, monkeypatch):
    """Gives the settings of a source at a URL, for each way of signing in."""
    monkeypatch.setenv("RIVERS_KEY", SECRET)
    return lambda url: {
        "password": {"location": url, "username": "reader", "password": SECRET},
        "token": {"location": url, "token": SECRET},
        "header": {"location": url, "headers": {"X-API-Key": SECRET}},
        "environment": {"location": url, "headers": {"Authorization": "Key ${RIVERS_KEY}"}},
        "user in the location": {"location": url.replace("://", f"://reader:{SECRET}@")},
        "key in the location": {"location": f"{url}?apikey={SECRET}"},
    }[request.param]


def test_they_go_with_every_request_and_turn_badges_off(run_harvest, portal, web, signed):
    server = Csw(keys(30))
    assert run_harvest(
        **signed(web.url("/csw", lambda seen: server if is_signed(seen) else Reply(status=401)))
    ).whole == keys(30)
    source = portal.settings.sources[0]
    assert (source.has_credentials, source.has_badges) == (True, False)


def test_they_go_to_no_other_host(run_harvest, web, signed):
    other = web.host({"/second.ttl": turtle_page(["b"], "/third.ttl"), "/third.ttl": turtle_page(["c"])})

    def first(seen):  # it copies our query into its link, as many do
        return turtle_page(["a"], f"{other}/second.ttl?{seen.target.partition('?')[2]}")

    assert run_harvest(**signed(web.url("/first.ttl", first))).whole == ["urn:a", "urn:b", "urn:c"]
    assert not any(map(is_signed, web.seen_by(other, robots=True)))


def test_a_dump_may_be_handed_out_by_another_host_which_gets_none(run_harvest, web, signed):
    store = web.url("/dump", as_json(data_json("ab")))
    assert run_harvest(**signed(web.url("/export", redirect(store)))).whole == ["a", "b"]
    assert not any(map(is_signed, web.seen_by(store, robots=True)))


def test_a_catalogue_that_has_moved_is_not_read_without_them(run_harvest, web, signed):
    moved = web.url("/catalog.ttl", by_page(turtle_page(["a"], "?page=2"), turtle_page(["b"])))
    harvested = run_harvest(**signed(web.url("/catalog.ttl", redirect(moved))))
    assert (harvested.keys, "not sent its credentials" in harvested.problem) == ([], True)


def test_they_reach_no_message_log_or_database(portal, web, signed, caplog):
    def quoting(seen):
        sent = seen.headers.get("authorization") or seen.headers.get("x-api-key") or seen.query["apikey"]
        return exception(f"Unknown: {sent}")

    def echoing(seen):
        return Reply(f"url\nhttps://files.example/a?{seen.target.partition('?')[2]}", type="text/csv")

    caplog.set_level(logging.DEBUG)
    host = web.host({"/csw": quoting, "/list": echoing, "/closed": Reply(status=401)})
    portal.configure(sources=[{"name": path, **signed(f"{host}/{path}")} for path in ("csw", "list", "closed")])
    said = portal.run("ingest", exit_code=3).output
    assert "Unknown: " in said and "check its credentials" in said and len(portal.export()) == 1
    stored = b"".join(file.read_bytes() for file in portal.folder.glob("linkhealth.db*")).decode("latin-1")
    for form in (SECRET, BASIC):
        assert form not in said + caplog.text + stored


def test_a_variable_that_is_not_set_fails_only_its_harvest(run_harvest, web):
    url = web.url("/csw", Csw(keys(3)))
    assert "NO_SUCH_KEY, which is not set" in run_harvest(url, token="${NO_SUCH_KEY}").problem
    assert web.seen_by(url, robots=True) == []


def test_a_token_that_cannot_be_sent_is_not_quoted(run_harvest, web):
    assert run_harvest(web.host(), token=f"{SECRET}\nX: y").problem == "its token should be one line of ASCII text"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"password": SECRET}, "needs a username"),
        ({"username": "reader", "token": SECRET}, "not both"),
        ({"headers": {"No spaces": SECRET}}, "headers"),
        ({"location": "dump.csv", "filter": {"q": "river"}}, "not for files"),
    ],
)
def test_settings_that_cannot_work_are_refused(portal, source, said):
    portal.configure(sources=[{"name": "rivers", "location": "https://catalogue.example/", **source}])
    with pytest.raises(UsageError, match=said) as refusal:
        _ = portal.settings
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("source", [{"location": "?apikey=a+b/c=="}, {"location": "", "headers": {"Key": "a+b/c=="}}])
def test_a_key_is_taken_out_of_links_however_it_is_echoed(run_harvest, web, source):
    dataset = {"title": "A", "distribution": [{"downloadURL": "https://files.example/a?n=1&api_key=a%2Bb%2Fc%3D%3D"}]}
    url = web.url("/data.json", as_json({"dataset": [dataset]}))
    [record] = run_harvest(**source | {"location": url + source["location"]}).records
    assert record.links[0].url == "https://files.example/a?n=1"


@pytest.mark.parametrize("echo", ["ab/cd+ef&12", r"ab\/cd\u002Bef\u002612", "ab%2fcd%2bef%2612", "ab/cd+ef&amp;12"])
def test_a_key_is_masked_in_a_message_however_it_is_escaped(echo):
    source = Source(name="rivers", location="https://catalogue.example/", token="ab/cd+ef&12")
    credentials = Credentials(source, ParsedUrl.parse(source.location))
    assert credentials.hidden_in(f'{{"given": "{echo}"}}') == f'{{"given": "{MASK}"}}'


def test_a_key_that_is_echoed_in_json_is_taken_out_of_a_record(run_harvest, web):
    echo = json.dumps({"apikey": SECRET})
    dataset = {"title": echo, "distribution": [{"downloadURL": f"https://files.example/a?n=1&state={quote(echo)}"}]}
    [record] = run_harvest(web.url("/data.json", as_json({"dataset": [dataset]})) + f"?apikey={SECRET}").records
    assert (record.title, record.links[0].url) == (json.dumps({"apikey": MASK}), "https://files.example/a?n=1")
