import pytest

from linkhealth.store.origins import robots_with_delay
from tests.sources.simulated import CKAN_HOME, CKAN_SEARCH, as_json, ckan_answer, ckan_search, keys
from tests.support.web import Reply


@pytest.mark.parametrize("most", [3, 20, 1000])
def test_a_silent_cap_on_rows_loses_nothing(run_harvest, web, most):
    portal = web.host({"/": CKAN_HOME, CKAN_SEARCH: ckan_search(keys(130), most)})
    harvested = run_harvest(portal)
    assert harvested.whole == keys(130)
    assert harvested.records[0].landing_page == f"{portal}/dataset/set-0000"


@pytest.mark.parametrize("path", ["/data", "/data/api", "/data/api/3/action/", "/data/api/action/package_list"])
def test_it_is_found_from_its_api_or_from_a_home_page_that_does_not_name_it(run_harvest, web, path):
    portal = web.host({"/data": Reply("<h1>Open data</h1>"), f"/data{CKAN_SEARCH}": ckan_search(keys(3))})
    assert run_harvest(portal + path).whole == keys(3)


def test_a_page_in_another_language_names_the_root(run_harvest, web):
    page = Reply(CKAN_HOME.body.replace("<body>", '<body data-site-root="http://inside:5000/data/">'))
    portal = web.host({"/data/fr/about": page, f"/data{CKAN_SEARCH}": ckan_search(keys(3))})
    assert run_harvest(f"{portal}/data/fr/about").whole == keys(3)


def test_an_organisation_page_and_a_filter_narrow_the_search(run_harvest, web):
    portal = web.host({"/organization/rivers": CKAN_HOME, CKAN_SEARCH: ckan_search(keys(3))})
    wanted = {"tags": 'a "b"', "q": "flood", "fq": "a:1 OR b:2"}
    assert run_harvest(f"{portal}/organization/rivers?res_format=CSV", filter=wanted).whole == keys(3)
    assert {(seen.query["q"], seen.query["fq"]) for seen in web.seen_by(portal)[1:]} == {
        ("flood", r'+res_format:"CSV" +organization:"rivers" +tags:"a \"b\"" +(a:1 OR b:2)')
    }


def test_no_dataset_is_passed_over_when_some_go_and_others_come_meanwhile(run_harvest, web):
    names = keys(50)
    search = ckan_search(names, most=10)

    def changing(seen):
        if int(seen.query.get("start", 0)) > 20 and "set-0001" in names:
            names[1:3] = ["set-9998", "set-9999"]
        return search(seen)

    harvested = run_harvest(web.host({"/": CKAN_HOME, CKAN_SEARCH: changing}))
    assert set(harvested.keys) >= set(names)
    assert "changed meanwhile" in harvested.problem


def test_an_index_that_is_being_rebuilt_is_a_gap(run_harvest, web):
    def shrinking(seen):
        return ckan_search(keys(50 if seen.query["rows"] == "0" else 10))(seen)

    assert "only 10 of its 50" in run_harvest(web.host({"/": CKAN_HOME, CKAN_SEARCH: shrinking})).problem


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Reply(status=404), "status 404"),
        (Reply(status=502), "status 502"),
        (CKAN_HOME, "a web page"),
        (as_json({"help": "", "success": False, "error": {"message": "Solr is down"}}), "Solr is down"),
        (ckan_answer({"count": 0, "results": []}), "gave no records"),
        (ckan_answer([]), "not a search result"),
    ],
)
def test_a_portal_whose_search_fails_is_not_taken_for_a_web_site(run_harvest, web, answer, said):
    harvested = run_harvest(web.host({"/": CKAN_HOME, CKAN_SEARCH: answer}))
    assert (harvested.keys, said in harvested.problem) == ([], True)


def test_robots_txt_does_not_close_the_api(run_harvest, web):
    robots = Reply("User-agent: *\nDisallow: /api/", type="text/plain")
    assert run_harvest(
        web.host({"/": CKAN_HOME, "/robots.txt": robots, CKAN_SEARCH: ckan_search(keys(3))})
    ).whole == keys(3)


@pytest.mark.parametrize(("token", "is_whole"), [("good-token", True), ("expired-token", False)])
@pytest.mark.parametrize("in_header", [False, True])
def test_a_token_that_ckan_silently_ignores_is_a_gap(run_harvest, web, token, is_whole, in_header):
    def is_known(seen):
        return seen.headers.get("authorization") == "good-token"

    routes = {
        "/": CKAN_HOME,
        CKAN_SEARCH: lambda seen: ckan_search(keys(5 if is_known(seen) and seen.query["include_private"] else 3)),
        "/api/3/action/organization_list_for_user": lambda seen: ckan_answer([{"id": "rivers"}] * is_known(seen)),
    }
    harvested = run_harvest(
        web.host(routes), **({"headers": {"Authorization": token}} if in_header else {"token": token})
    )
    assert (harvested.keys, not harvested.problems) == (keys(5 if is_whole else 3), is_whole)


def test_a_meta_element_may_name_the_root(run_harvest, web):
    page = Reply('<meta name="generator" content="ckan 3"><meta name="site-root" content="http://inside/data/">')
    portal = web.host({"/data/fr/about": page, f"/data{CKAN_SEARCH}": ckan_search(keys(3))})
    assert run_harvest(f"{portal}/data/fr/about").whole == keys(3)


@pytest.mark.parametrize("action", ["package_list", "current_package_list_with_resources"])
def test_a_portal_with_no_search_is_read_from_its_lists(run_harvest, web, action):
    def package(name):
        return {"id": name, "name": name, "resources": [{"url": f"https://files.example/{name}.csv"}]}

    routes = {
        "package_list": ckan_answer(keys(3)),
        "current_package_list_with_resources": ckan_answer([list(map(package, keys(2)))]),
        "package_show": lambda seen: ckan_answer([package(seen.query["id"])]),
    }
    portal = web.host({f"/api/3/action/{name}": answer for name, answer in routes.items()})
    assert run_harvest(f"{portal}/api/3/action/{action}").whole == keys(3)


def test_a_harvest_stores_the_crawl_delay_for_the_first_plan(portal, web):
    robots = Reply("User-agent: *\nCrawl-delay: 0.1", type="text/plain")
    url = web.host({"/robots.txt": robots, CKAN_SEARCH: ckan_search(keys(1500))})
    portal.run("ingest", url + CKAN_SEARCH)
    assert [seen.query["rows"] for seen in web.seen_by(url) if seen.query][:3] == ["0", "1000", "501"]
    with portal.database() as database, database.read() as connection:
        assert list(robots_with_delay(connection)) == [(url, robots.body)]
