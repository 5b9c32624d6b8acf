import gzip
import io
import json
import subprocess
import sys
import zipfile

import pytest

from tests.sources.simulated import CKAN_SEARCH, Csw, as_json, data_json, exception, keys
from tests.support.pycsw import iso_record
from tests.support.web import RESET, Reply, redirect

TABLE = "record,url\na,https://files.example/a.zip\nb,https://files.example/b.zip\n"
HOME = Reply('<title>Portal</title><a href="/about">About</a>')
ABOUT = Reply('<title>About</title><a href="https://files.example/a.zip">Data</a>')


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for key in "ab":
            archive.writestr(f"{key}.xml", iso_record(key))
    return content.getvalue()


@pytest.mark.parametrize(
    "body",
    [
        TABLE,
        gzip.compress(TABLE.encode(), mtime=0),
        zipped(),
        f"<dump>{iso_record('a')}{iso_record('b')}</dump>",
        json.dumps(data_json("ab")),
        "\n".join(map(json.dumps, data_json("ab")["dataset"])),
    ],
    ids=["csv", "gzip", "zip", "iso", "data.json", "json lines"],
)
def test_a_file_of_any_format_takes_one_request(run_harvest, web, body):
    url = web.host(otherwise=Reply(body, type="application/octet-stream")) + "/export/..%2Flatest"
    assert run_harvest(url).whole == ["a", "b"]
    assert len(web.seen_by(url)) == 1


@pytest.mark.parametrize(
    "answer",
    [
        Reply(f"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n{TABLE}", raw=True),
        Reply("", type="text/csv"),
        Reply("record,url\n", type="text/csv"),
        Reply(TABLE, 202, "text/csv"),
        Reply(TABLE, 206, "text/csv"),
        Reply(TABLE, type="text/csv", headers={"Link": "<?page=2>; rel=next"}),
        as_json({"dataset": []}),
        as_json({"error": "Later"}),
        Reply(json.dumps(data_json("ab"))[:-9], type="application/json"),
    ],
)
def test_a_file_that_is_cut_short_or_empty_is_not_complete(run_harvest, web, answer):
    assert run_harvest(web.url("/export", answer)).problem


@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"response": {"numFound": 9, "docs": data_json("a")["dataset"]}}),
        f"""<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords><record><metadata>{iso_record("a")}
        </metadata></record><resumptionToken cursor="0">more</resumptionToken></ListRecords></OAI-PMH>""",
    ],
    ids=["solr", "oai-pmh"],
)
def test_one_page_of_another_protocol_does_not_pass_for_the_whole(run_harvest, web, body):
    harvested = run_harvest(web.url("/search", Reply(body, type="text/plain")))
    assert (harvested.keys, bool(harvested.problem)) == (["a"], True)


def test_a_download_that_is_tried_again_starts_afresh(run_harvest, web):
    cut = Reply(f"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n{TABLE}" + "c,x\n" * 2000, raw=True)
    answers = iter([cut, Reply(TABLE, type="text/csv")])
    assert run_harvest(web.url("/export", lambda seen: next(answers))).whole == ["a", "b"]


@pytest.mark.parametrize("answer", [Reply(TABLE, type="text/csv"), as_json(data_json("ab")), HOME])
def test_a_filter_that_cannot_be_applied_is_refused(run_harvest, web, answer):
    harvested = run_harvest(web.url("/export", answer), filter={"q": "river"})
    assert (harvested.keys, "cannot be filtered" in harvested.problem) == ([], True)


@pytest.mark.parametrize(
    "routes",
    [
        {"/data.json": as_json(data_json(keys(3)))},
        {"/csw": Csw(keys(3))},
        {"/geonetwork/srv/eng/csw": Csw(keys(3))},
        {"/": redirect("/geo/srv/fre/catalog.search#/home"), "/geo/srv/fre/catalog.search": HOME}
        | {"/geo/srv/eng/csw": Csw(keys(3))},
    ],
    ids=["data.json", "csw", "geonetwork beside it", "geonetwork"],
)
def test_the_catalogue_behind_a_home_page_is_found(run_harvest, web, routes):
    assert run_harvest(web.host({"/": HOME, "/about": ABOUT, **routes})).whole == keys(3)


@pytest.mark.parametrize("path", [CKAN_SEARCH, "/data.json", "/csw"])
@pytest.mark.parametrize("answer", [Reply(status=500), Reply(status=503), Reply(status=429), RESET])
def test_a_bad_moment_behind_a_home_page_does_not_make_it_a_web_site(run_harvest, web, path, answer):
    host = web.host({"/": HOME, "/about": ABOUT, path: answer})
    harvested = run_harvest(host)
    assert (harvested.keys, "web_site = true" in harvested.problem) == ([], True)
    assert run_harvest(host, web_site=True).whole == [f"{host}/", f"{host}/about"]


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_csw_that_only_complains_is_quoted(run_harvest, web, status):
    assert "Database is down" in run_harvest(web.url("/service", exception("Database is down", status))).problem


@pytest.mark.parametrize("path", ["/csw", "/srv/eng/csw-inspire", "/api/v1", "/catalog.rdf", "/x?service=CSW"])
def test_a_page_at_the_address_of_an_api_is_not_a_web_site(run_harvest, web, path):
    harvested = run_harvest(web.host({"/about": ABOUT, path.partition("?")[0]: HOME}) + path)
    assert (harvested.keys, "web page" in harvested.problem) == ([], True)


@pytest.mark.parametrize(
    ("routes", "otherwise"),
    [
        ({}, Reply('<h1>Hetkinen</h1><a href="/a">a</a><a href="/b">b</a><a href="https://files.example/">c</a>')),
        ({"/": Reply('<h1>Hetkinen</h1><a href="https://files.example/">Status</a>')}, Reply(status=404)),
        ({"/": Reply('<h1>Down for maintenance</h1><a href="/about">About</a>'), "/about": ABOUT}, Reply(status=404)),
        ({}, Reply('<html><div id="app"></div><script src="/app.js"></script></html>')),
    ],
    ids=["one page everywhere", "one thin page", "says so", "script shell"],
)
def test_a_stand_in_page_is_not_a_web_site(run_harvest, web, routes, otherwise):
    harvested = run_harvest(web.host(routes, otherwise))
    assert (harvested.keys, bool(harvested.problem)) == ([], True)


def test_a_missing_address_is_reported_as_it_was_given(run_harvest, web):
    url = web.host() + "/nothing"
    assert run_harvest(url).problem == f"{url}: it answered with status 404"


def test_requests_keep_the_pace_of_the_host(run_harvest, portal, web):
    portal.configure(crawl={"host_delay": 0.05})
    url = web.url("/csw", Csw(keys(3)))
    assert run_harvest(url).whole == keys(3)
    seen = web.seen_by(url, robots=True)
    assert seen[-1].at - seen[0].at > 0.05 * (len(seen) - 2)
    assert all("links@portal.example" in request.headers["user-agent"] for request in seen)


def test_a_source_has_its_own_timeout(run_harvest, portal, web):
    portal.configure(crawl={"timeout": 0.05})
    url = web.url("/export", Reply(TABLE, type="text/csv", wait=0.3))
    assert run_harvest(url).whole == ["a", "b"]
    assert run_harvest(url, timeout=0.1).problem


def test_reading_a_file_needs_no_network_stack(portal):
    portal.catalogue(["https://files.example/a.zip"])
    code = f"""
import sys
from linkhealth.sources import harvest
from linkhealth.settings import load_settings
settings = load_settings({str(portal.config)!r})
print(len(list(harvest(settings.sources[0], settings))), {{"httpx", "owslib", "linkhealth.net"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1 set()"
