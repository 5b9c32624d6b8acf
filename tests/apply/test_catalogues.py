"""Correcting records through catalogues' APIs, with real servers where they can be had."""

import json
import re
from io import BytesIO

import httpx
import pytest
from lxml import etree

from linkhealth.services.apply import write_marks
from tests.support.browser import chromium
from tests.support.ckan import IN_CKAN_GROUP, ckan  # noqa: F401
from tests.support.correcting import change_list, relocate, undo
from tests.support.desk import BEARER, form_key, serving, sign_in, visiting
from tests.support.programs import PROJECT
from tests.support.pycsw import iso_record, pycsw
from tests.support.pygeoapi import ogc_record, pygeoapi
from tests.support.web import MISSING, Reply, static

OLD, NEW = "http://old.example/a.zip", "https://new.example/a.zip?a=1&b=2"


def harvest(portal, location, **source):
    portal.configure(sources=[{"name": "portal", "location": location, "write": True, **source}])
    portal.run("ingest")


def states(portal):
    return {change.record: change.state for change in change_list(portal)}


class MovingSite:
    def __init__(self, web):
        self._at_old, self._at_new = {f"/files/{name}.zip": static() for name in "ab"}, {"/": MISSING}
        self.old, self.new = web.host(self._at_old), web.host(self._at_new)
        self.old_urls, self.new_urls = ([host + path for path in self._at_old] for host in (self.old, self.new))
        self._at_old["/"] = MISSING

    def move(self):
        self._at_new.update(self._at_old)
        self._at_old.update(dict.fromkeys(self._at_old, MISSING))


def break_links(portal, site):
    portal.crawl(0)
    site.move()
    for day in (1, 2, 3):
        portal.crawl(day)
    assert set(portal.column("health")) == {"broken"}


def correct_on_the_desk(portal, site):
    with visiting(portal, 3) as desk:
        sign_in(desk, "the night shift")

        def send(path, **fields):
            answer = desk.post(path, data={"form_key": form_key(desk), **fields})
            assert answer.status_code == 200, answer.text
            return answer.text

        (incident,) = desk.get("/api/incidents", headers=BEARER).json()["items"]
        send("/moves", old_prefix=site.old + "/", new_prefix=site.new + "/")
        portal.crawl(4)
        send("/actions", kind="repair", cause=incident["cause"])
        preview = desk.get("/changes/preview").text
        assert preview.count(">Ready<") == 2
        decided_until = re.search(r'name="decided_until" value="(.+?)"', preview)[1]
        assert "Applied 2 changes." in send("/changes/apply", decided_until=decided_until)
        assert re.search(r"Applied to the catalogue on .* by the night shift: 2 links", desk.get("/activity").text)

        old_id = change_list(portal)[0].link_id
        portal.run("ingest")
        portal.crawl(5)
        assert sorted((row["url"], row["health"]) for row in portal.export()) == [(u, "healthy") for u in site.new_urls]
        assert change_list(portal) == desk.get("/api/incidents", headers=BEARER).json()["items"] == []
        assert "It was corrected to" in desk.get(f"/links/{old_id}").text


@IN_CKAN_GROUP
def test_a_ckan_is_marked_badged_and_corrected_after_a_site_has_moved(portal, web, ckan):  # noqa: F811
    site, organisation = MovingSite(web), ckan.organisation()
    dataset = ckan.dataset(
        organisation, [{"url": url, "name": "A file"} for url in site.old_urls], notes=site.old_urls[0]
    )
    harvest(portal, f"{ckan.url}/organization/{organisation}", token=ckan.token, badges=True, write_marks=True)
    break_links(portal, site)

    assert "Updated 2 health marks." in portal.run("apply").stderr
    assert "marks" not in portal.run("apply").stderr
    for resource in ckan.call("package_show", id=dataset["id"])["resources"]:
        assert resource["link_health"] == "broken"
        assert re.fullmatch(r"\d{4}-\d\d-\d\d", resource["link_last_ok"])
    assert_the_documented_badges_show(portal, ckan, dataset)

    correct_on_the_desk(portal, site)
    portal.run("apply")
    corrected = ckan.call("package_show", id=dataset["id"])
    assert corrected["notes"] == site.old_urls[0]
    assert [(r["id"], r["name"], r["url"], r.get("link_health")) for r in corrected["resources"]] == [
        (r["id"], "A file", url, None) for r, url in zip(dataset["resources"], site.new_urls, strict=True)
    ]


@IN_CKAN_GROUP
def test_a_resource_loses_its_mark_in_the_run_that_corrects_it(portal, ckan):  # noqa: F811
    organisation = ckan.organisation()
    dataset = ckan.dataset(organisation, [OLD, other := OLD + "2"])
    harvest(portal, f"{ckan.url}/organization/{organisation}", token=ckan.token, write_marks=True)
    for day in range(3):
        portal.observe(day, dict.fromkeys([OLD, other], "not_found"))

    def marks_after(*words):
        portal.run("apply", *words)
        return [each.get("link_health") for each in ckan.call("package_show", id=dataset["id"])["resources"]]

    assert marks_after() == ["broken", "broken"]
    relocate(portal, {OLD: NEW})
    assert marks_after() == [None, "broken"]
    assert marks_after("--undo", 1) == ["broken", "broken"]
    relocate(portal, {OLD: NEW})
    assert marks_after() == [None, "broken"]
    ckan.call("resource_patch", id=dataset["resources"][0]["id"], url=OLD)
    portal.run("ingest")
    with portal.context() as context:
        assert write_marks(context).marks == 1


def assert_the_documented_badges_show(portal, ckan, dataset):  # noqa: F811
    manual = (PROJECT / "docs" / "badges-and-api.md").read_text("utf-8")
    recipes = re.findall(r"`templates/(package/\S+\.html)`[^`]*```jinja\n(.*?)```", manual, re.S)
    assert len(recipes) == 2
    with serving(portal, 3) as origin, chromium() as browser:
        for name, recipe in recipes:
            (ckan.templates / name).write_text(recipe.replace("https://links.portal.example", origin))
        page = browser.new_page()
        page.goto(f"{ckan.url}/dataset/{dataset['name']}")
        assert "/badge.svg" in page.locator("object").first.get_attribute("data")
        assert page.frames[1].locator("svg").get_attribute("aria-label").startswith("Link broken")
        page.goto(f"{ckan.url}/dataset/{dataset['name']}/resource/{dataset['resources'][0]['id']}")
        assert "broken" in page.locator(".linkhealth-badge").first.inner_text()


@IN_CKAN_GROUP
def test_ckan_keeps_others_edits_its_uploads_and_its_harvested_datasets(portal, ckan):  # noqa: F811
    organisation = ckan.organisation()
    plain, edited = (ckan.dataset(organisation, [OLD], url=OLD) for _ in range(2))
    harvested = ckan.dataset(organisation, [OLD], extras=[{"key": "harvest_source_id", "value": "elsewhere"}])
    uploaded = ckan.dataset(organisation, [{"url": "a.zip", "url_type": "upload"}])
    harvest(portal, f"{ckan.url}/organization/{organisation}", token=ckan.token)
    relocate(portal, {OLD: NEW, uploaded["resources"][0]["url"]: NEW})
    ckan.call("resource_patch", id=edited["resources"][0]["id"], url="https://theirs.example/")
    assert f"{OLD} becomes {NEW}" in portal.run("apply", "--dry-run", exit_code=3).stderr

    def urls(dataset):
        now = ckan.call("package_show", id=dataset["id"])
        return now["url"], now["resources"][0]["url"]

    assert urls(plain) == (OLD, OLD)
    portal.run("apply", exit_code=3)
    assert (urls(plain), urls(edited)) == ((NEW, NEW), (NEW, "https://theirs.example/"))
    assert (urls(harvested)[1], urls(uploaded)[1]) == (OLD, uploaded["resources"][0]["url"])
    assert (states(portal)[harvested["id"]], states(portal)[uploaded["id"]]) == ("manual", "manual")
    portal.run("apply", "--undo", 1)
    assert urls(plain) == (OLD, OLD)


def test_a_pycsw_is_corrected_after_a_site_has_moved(portal, web, tmp_path):
    site = MovingSite(web)
    record = iso_record("roads", "Roads", site.old_urls).replace("<gmd:dateStamp>", "<!-- kept --><gmd:dateStamp>")
    with pycsw(tmp_path / "pycsw", [record], transactions=True) as url:
        harvest(portal, url)
        break_links(portal, site)
        correct_on_the_desk(portal, site)
        query = {"service": "CSW", "version": "2.0.2", "request": "GetRecordById", "id": "roads"}
        query |= {"elementSetName": "full", "outputSchema": "http://www.isotc211.org/2005/gmd"}
        stored = etree.fromstring(httpx.get(url, params=query).content)[0]
        assert canonical(etree.tostring(stored, encoding=str)) == canonical(record.replace(site.old, site.new))


def canonical(xml):
    return etree.canonicalize(xml, with_comments=True, strip_text=True)


def test_a_csw_record_is_not_written_in_another_schema_or_without_transactions(portal, tmp_path):
    dublin_core = f"""<csw:Record xmlns:csw="http://www.opengis.net/cat/csw/2.0.2" xmlns:dc="http://purl.org/dc/elements/1.1/"
      xmlns:dct="http://purl.org/dc/terms/"><dc:identifier>dc</dc:identifier><dc:title>T</dc:title>
      <dc:type>dataset</dc:type><dct:references scheme="WWW:DOWNLOAD">{OLD}</dct:references></csw:Record>"""
    with pycsw(tmp_path / "pycsw", [iso_record("iso", links=[OLD]), dublin_core]) as url:
        harvest(portal, url)
        relocate(portal, {OLD: NEW})
        assert "it reports an error" in portal.run("apply", exit_code=3).stderr
        assert states(portal) == {"iso": "failed", "dc": "manual"}


def test_an_ogc_api_record_is_replaced_without_the_links_that_its_server_adds(portal, tmp_path):
    with pygeoapi(tmp_path / "api", [ogc_record("a", downloads=[OLD, OLD + ".md5"])], editable=True) as url:
        harvest(portal, url)
        relocate(portal, {OLD: NEW})
        portal.run("apply")
    (stored,) = json.loads((tmp_path / "api" / "catalogue.tinydb").read_text())["_default"].values()
    assert stored["links"] == ogc_record("a", downloads=[NEW, OLD + ".md5"])["links"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"], ids=["its own address", "another address"])
def test_an_ogc_api_record_keeps_its_links_to_the_servers_other_records_and_collections(portal, tmp_path, host):
    with pygeoapi(tmp_path / "api", editable=True) as url:
        items, record = f"{url}/collections/catalogue/items", ogc_record("a", downloads=[OLD])
        related = [
            {"rel": "collection", "href": f"{url}/collections/gauges"},
            {"rel": "alternate", "href": f"{url}/collections/gauges/items?f=csv"},
            {"rel": "parent", "href": f"{items}/series"},
            {"rel": "prev", "href": f"{items}/last-year"},
            {"rel": "self", "href": "https://origin.example/collections/catalogue/items/a"},
            {"rel": "collection", "href": "https://origin.example/collections/catalogue"},
        ]
        record["links"] += related
        httpx.post(items, json=record, headers={"Content-Type": "application/geo+json"}).raise_for_status()
        harvest(portal, items.replace("127.0.0.1", host))
        relocate(portal, {OLD: NEW})
        portal.run("apply")
    (stored,) = json.loads((tmp_path / "api" / "catalogue.tinydb").read_text())["_default"].values()
    assert stored["links"] == ogc_record("a", downloads=[NEW])["links"] + related


def test_an_ogc_api_record_is_not_given_the_neighbours_that_its_database_names(portal, web):
    record, written = ogc_record("a b", downloads=[OLD]) | {"next": "c"}, []

    def item(seen):
        if seen.method == "PUT":
            written.append(json.loads(seen.body))
            return Reply(status=204)
        added = {"self": "/collections/c/items/a%20b.json", "root": "/", "next": "/collections/c/items/c?f=json"}
        kept = written[-1] if written else record
        links = kept["links"] + [{"rel": rel, "href": href} for rel, href in added.items()]
        return Reply(json.dumps(kept | {"links": links}), type="application/geo+json")

    items = Reply(json.dumps({"type": "FeatureCollection", "features": [record]}), type="application/geo+json")
    host = web.host({"/collections/c/items": items, "/collections/c/items/a b": item})
    harvest(portal, f"{host}/collections/c/items")
    relocate(portal, {OLD: NEW})
    portal.run("apply")
    assert [each["links"] for each in written] == [ogc_record("a b", downloads=[NEW])["links"]]


def test_pygeoapi_still_finds_a_corrected_record_by_its_words(portal, tmp_path):
    with pygeoapi(tmp_path / "api", [ogc_record("a", "Forêts", [OLD]), ogc_record("b")], editable=True) as url:
        harvest(portal, url)
        relocate(portal, {OLD: NEW})
        portal.run("apply")
        (found,) = httpx.get(f"{url}/collections/catalogue/items", params={"q": "forêts"}).json()["features"]
    assert found["properties"] == ogc_record("a", "Forêts")["properties"]
    assert found["links"][0]["href"] == NEW


class ScriptedCkan:
    """For what a real one cannot be made to do at the right moment."""

    def __init__(self, web, keys, revise):
        self.packages = {key: {"id": key, "resources": [{"id": f"{key}-0", "url": OLD}]} for key in keys}
        self.routes = {
            "/api/3/action/package_search": lambda _: result(
                {"count": len(keys), "results": [*self.packages.values()]}
            ),
            "/api/3/action/organization_list_for_user": result([{"name": "ours"}]),
            "/api/3/action/package_show": lambda seen: result(self.packages[seen.query["id"]]),
            "/api/3/action/package_revise": lambda seen: revise(self, json.loads(seen.body)["match__id"], seen),
        }
        self.url = web.host(self.routes) + "/api/3/action/package_search"

    def accept(self, key, url=NEW):
        self.packages[key]["resources"][0]["url"] = url
        return result({})


def result(value):
    return Reply(json.dumps({"success": True, "result": value}), type="application/json")


def test_one_refused_record_does_not_stop_the_others_and_no_cause_holds_the_token(portal, web):
    def revise(catalogue, key, seen):
        errors = {"a": {"notes": [f"Bad for {seen.headers['authorization']}"]}, "b": {"match": ["resources"]}}
        if key in errors:
            return Reply(json.dumps({"success": False, "error": errors[key]}), 409, "application/json")
        return result({}) if key == "c" else catalogue.accept(key)

    harvest(portal, ScriptedCkan(web, "abcd", revise).url, token="a-secret-token")
    relocate(portal, {OLD: NEW})
    said = portal.run("apply", exit_code=3).stderr
    assert states(portal) == {"a": "failed", "b": "conflict", "c": "failed", "d": "applied"}
    assert ("Bad for" in said, "does not show it" in said, "a-secret-token" in said) == (True, True, False)


def test_a_catalogue_that_goes_down_is_left_alone_and_the_next_run_finishes(portal, web):
    def revise(catalogue, key, _):
        if key == "b" and not working:
            working.update(catalogue.routes)
            catalogue.routes.update(dict.fromkeys(catalogue.routes, Reply(status=502)))
            catalogue.accept(key)  # its answer is lost
            return Reply(status=502)
        return catalogue.accept(key)

    working = {}
    catalogue = ScriptedCkan(web, "abcdefgh", revise)
    harvest(portal, catalogue.url)
    relocate(portal, {OLD: NEW})
    assert "Applied 1 change. Failed: 7." in portal.run("apply", exit_code=3).stderr
    assert not any(seen.query.get("id") == "h" for seen in web.log)
    catalogue.routes.update(working)
    portal.run("apply")
    assert set(states(portal).values()) == {"applied"}
    assert sum(seen.method == "POST" for seen in web.log) == 8


def test_credentials_do_not_follow_a_redirect_to_another_host(portal, web):
    other = web.host(otherwise=result({}))
    catalogue = ScriptedCkan(web, "a", lambda *_: Reply(status=307, headers={"Location": other + "/revise"}))
    harvest(portal, catalogue.url, token="a-secret-token")
    relocate(portal, {OLD: NEW})
    portal.run("apply", exit_code=3)
    assert not any("authorization" in seen.headers for seen in web.seen_by(other))


@pytest.mark.parametrize(("harvested", "state"), [("n", "applied"), ("y", "manual")])
def test_geonetwork_is_sent_an_xpath_that_holds_the_old_address(portal, web, harvested, state):
    record = etree.parse(BytesIO(iso_record("a", OLD + "'s", [OLD + "'s", OLD]).encode())).getroot()
    info = etree.SubElement(record, "{http://www.fao.org/geonetwork}info")
    etree.SubElement(info, "isHarvested").text = harvested
    csw = 'xmlns="http://www.opengis.net/cat/csw/2.0.2"'

    def search(seen):
        if seen.method == "GET":
            return Reply(f"<Capabilities {csw}/>", type="application/xml")
        results = f'<SearchResults numberOfRecordsMatched="1">{etree.tostring(record, encoding=str)}</SearchResults>'
        return Reply(f"<GetRecordsResponse {csw}>{results}</GetRecordsResponse>", type="application/xml")

    def edit(seen):
        assert (seen.method, seen.query["uuids"]) == ("PUT", "a")
        assert seen.headers["cookie"] == f"XSRF-TOKEN={seen.headers['x-xsrf-token']}"
        for change in json.loads(seen.body):
            (element,) = record.xpath(change["xpath"])
            element.text = change["value"]
            assert not record.xpath(change["xpath"])
        return Reply("{}", 201, "application/json")

    routes = {"/gn/srv/eng/csw": search, "/gn/srv/api/records/batchediting": edit}
    routes["/gn/srv/api/records/a/formatters/xml"] = lambda _: Reply(etree.tostring(record), type="application/xml")
    harvest(portal, web.host(routes) + "/gn/srv/eng/csw?service=CSW")
    relocate(portal, {OLD + "'s": NEW})
    portal.run("apply")
    assert states(portal) == {"a": state}
    assert [url.text for url in record.iter("{*}URL")] == [NEW if state == "applied" else OLD + "'s", OLD]


@IN_CKAN_GROUP
def test_a_swap_in_ckan_is_undone_in_one_run(portal, ckan):  # noqa: F811
    dataset = ckan.dataset(organisation := ckan.organisation(), [OLD, NEW])
    harvest(portal, f"{ckan.url}/organization/{organisation}", token=ckan.token)
    relocate(portal, {OLD: NEW, NEW: OLD})
    portal.run("apply")
    undo(portal, 1, 2)
    assert "Applied 2 changes." in portal.run("apply").stderr
    assert [each["url"] for each in ckan.call("package_show", id=dataset["id"])["resources"]] == [OLD, NEW]


@pytest.mark.parametrize("is_raced", [False, True])
@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_an_ogc_api_write_is_conditional_where_the_server_allows(portal, web, validator, is_raced):
    kept = [ogc_record("a", downloads=[OLD])]

    def item(seen):
        if seen.method == "PUT" and is_raced:
            kept.append(ogc_record("a", downloads=[OLD, OLD + ".md5"]))
        version = f'"{len(kept)}"' if validator == "ETag" else f"Mon, 01 Jan 2024 00:00:0{len(kept)} GMT"
        if seen.method == "GET":
            if validator == "ETag" and "gzip" in seen.headers["accept-encoding"]:  # as Apache's mod_deflate does
                version = f'"{len(kept)}-gzip"'
            return Reply(json.dumps(kept[-1]), type="application/geo+json", headers={validator: version})
        if seen.headers.get("if-match" if validator == "ETag" else "if-unmodified-since", version) != version:
            return Reply(status=412)
        kept.append(json.loads(seen.body))
        return Reply(status=204)

    items = Reply(json.dumps({"type": "FeatureCollection", "features": kept}), type="application/geo+json")
    harvest(portal, web.host({"/collections/c/items": items, "/collections/c/items/a": item}) + "/collections/c/items")
    relocate(portal, {OLD: NEW})
    portal.run("apply", exit_code=3 if is_raced else 0)
    assert kept[-1] == ogc_record("a", downloads=[OLD, OLD + ".md5"] if is_raced else [NEW])


@pytest.mark.parametrize("indent", [0, 1980])
def test_a_token_that_an_error_repeats_is_hidden_even_where_the_excerpt_ends(portal, web, indent):
    catalogue = ScriptedCkan(
        web, ["a"], lambda _, __, seen: Reply(" " * indent + seen.headers["authorization"], 500, "text/plain")
    )
    harvest(portal, catalogue.url, token="secret-" * 6)
    relocate(portal, {OLD: NEW})
    assert "secret" not in portal.run("apply", exit_code=3).stderr + str(change_list(portal))
