import gc
import tracemalloc

import pytest

from linkhealth.records.raw import RawRecord
from linkhealth.sources import harvest
from tests.sources.simulated import as_json, by_page, data_json, keys, turtle_page
from tests.support.web import MISSING, Reply

A, B, C = keys(6)[:2], keys(6)[2:4], keys(6)[4:]
URNS = [f"urn:{key}" for key in keys(6)]


def test_hydra_pages_are_followed_past_an_empty_one(run_harvest, web):
    pages = turtle_page(A, "?page=2", 6), turtle_page([], "?page=3", 6), turtle_page(B + C, None, 6)
    assert run_harvest(web.url("/catalog.ttl", by_page(*pages))).whole == URNS


def test_rdf_xml_and_json_ld_are_paged_too(run_harvest, web):
    first = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dcat="http://www.w3.org/ns/dcat#"
      xmlns:hydra="http://www.w3.org/ns/hydra/core#">
      <dcat:Dataset rdf:about="urn:a"><dcat:landingPage rdf:resource="https://files.example/a"/></dcat:Dataset>
      <hydra:PartialCollectionView><hydra:next rdf:resource="?page=2"/></hydra:PartialCollectionView></rdf:RDF>"""
    second = {"@graph": [{"@id": "urn:b", "@type": "dcat:Dataset", "dct:title": "B"}, {"hydra:next": "?page=3"}]}
    pages = Reply(first, type="application/rdf+xml"), as_json(second), turtle_page(["c"])
    assert run_harvest(web.url("/catalog", by_page(*pages))).whole == ["urn:a", "urn:b", "urn:c"]


def test_data_json_is_paged_by_its_link_header(run_harvest, web):
    pages = as_json(data_json(A), Link='</data.json?page=2>; rel="next"'), as_json(data_json(B))
    assert run_harvest(web.url("/data.json", by_page(*pages))).whole == A + B


@pytest.mark.parametrize("end", [as_json([]), as_json(data_json(B)["dataset"]), MISSING])
def test_numbered_pages_with_no_links_are_read_to_their_end(run_harvest, web, end):
    pages = as_json(data_json(A)["dataset"]), as_json(data_json(B)["dataset"]), end
    assert run_harvest(web.url("/dcat.json", by_page(*pages))).whole == A + B


@pytest.mark.parametrize("total", [None, 6])
@pytest.mark.parametrize("back", ["?page=1", "?page=2"])
def test_a_loop_ends_with_a_gap(run_harvest, web, back, total):
    url = web.url("/catalog.ttl", by_page(turtle_page(A, "?page=2", total), turtle_page(B, back, total)))
    harvested = run_harvest(url)
    assert (harvested.keys, "circle" in harvested.problem) == (URNS[:4], True)
    assert len(web.seen_by(url)) <= 3


def test_a_loop_after_the_last_record_is_no_gap(run_harvest, web):
    pages = turtle_page(A, "?page=2", 4), turtle_page(B, "?page=2", 4)
    assert run_harvest(web.url("/catalog.ttl", by_page(*pages))).whole == URNS[:4]


def test_endless_pages_with_nothing_new_end_with_a_gap(run_harvest, web):
    url = web.url("/catalog.ttl", lambda seen: turtle_page(A, f"?page={int(seen.query.get('page', 1)) + 1}"))
    assert "nothing new" in run_harvest(url).problem


@pytest.mark.parametrize("path", ["/catalog.ttl?page=2", "/second.ttl"])
def test_a_next_link_that_names_an_internal_host_is_asked_of_the_public_one(run_harvest, web, path):
    inside = web.host(otherwise=turtle_page(["secret"]), private=True)
    pages = by_page(turtle_page(A, inside + path), turtle_page(B))
    portal = web.host({"/data/catalog.ttl": pages, "/second.ttl": turtle_page(B)})
    assert run_harvest(f"{portal}/data/catalog.ttl").whole == URNS[:4]
    assert web.seen_by(inside, robots=True) == []


@pytest.mark.parametrize(
    "second", [MISSING, Reply(status=500), Reply("<h1>Oops</h1>"), Reply("<a> <b"), Reply(status=204)]
)
def test_a_page_that_fails_is_a_gap(run_harvest, web, second):
    harvested = run_harvest(web.url("/catalog.ttl", by_page(turtle_page(A, "?page=2"), second)))
    assert (harvested.keys, "page=2" in harvested.problem) == (URNS[:2], True)


def test_pages_that_end_short_of_their_total_are_a_gap(run_harvest, web):
    assert "only 2 of its 6" in run_harvest(web.url("/catalog.ttl", turtle_page(A, None, 6))).problem


@pytest.mark.parametrize(("total", "said"), [(4, "only 3 of its 4"), (None, "overlap")])
def test_overlapping_pages_are_a_gap(run_harvest, web, total, said):
    pages = turtle_page(A, "?page=2", total), turtle_page([A[1], B[0]], None, total)
    assert said in run_harvest(web.url("/catalog.ttl", by_page(*pages))).problem


def test_a_second_pass_brings_what_overlapping_pages_hid(run_harvest, web):
    seconds = iter([[A[1], B[0]], B])
    pages = by_page(turtle_page(A, "?page=2", 4), lambda seen: turtle_page(next(seconds), None, 4))
    assert run_harvest(web.url("/catalog.ttl", pages)).whole == URNS[:4]


def test_a_dataset_that_an_earlier_page_mentions_keeps_its_links(portal, web):
    shared = '<urn:set-0002> a dcat:Dataset ; <http://purl.org/dc/terms/title> "Later" .'
    shared += "<urn:api> a dcat:DataService ; dcat:endpointURL <https://files.example/api> ."
    pages = turtle_page(A, "?page=2", more=shared), turtle_page(B, more=shared)
    portal.run("ingest", web.url("/catalog.ttl", by_page(*pages)))
    assert sorted(portal.column("url")) == [f"https://files.example/{key}" for key in ["api", *A, *B]]


def test_a_filter_goes_into_the_query(run_harvest, web):
    url = web.url(
        "/catalog.ttl", lambda seen: turtle_page(A, None, 2) if "q" in seen.query else turtle_page(B, "?p", 6)
    )
    assert run_harvest(url, filter={"q": "river"}).whole == URNS[:2]


def test_pages_are_not_kept(portal, web):
    def page(seen):
        number = int(seen.query.get("page", 1))
        return as_json(
            {"dataset": [{"identifier": f"n{number}", "title": "x" * 100_000}]},
            **({"Link": f"<?page={number + 1}>; rel=next"} if number < 60 else {}),
        )

    portal.configure(sources=[{"name": "live", "location": web.url("/data.json", page)}])
    held = {}
    tracemalloc.start()
    try:
        for find in harvest(portal.settings.sources[0], portal.settings):
            if isinstance(find, RawRecord) and find.key in ("n10", "n60"):
                gc.collect()
                held[find.key] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held["n60"] - held["n10"] < 1_000_000  # the pages between hold 5 MB


@pytest.mark.parametrize("can_page", [True, False])
def test_records_with_a_total_and_no_next_link_are_paged_by_startindex(run_harvest, web, can_page):
    def items(seen):
        start = int(seen.query.get("startindex", 0)) * can_page
        found = [{"id": key, "type": "Feature", "links": []} for key in keys(25)[start : start + 10]]
        return as_json({"features": found, "numberMatched": 25})

    harvested = run_harvest(web.url("/collections/main/items", items))
    assert (harvested.keys, not harvested.problems) == (keys(25 if can_page else 10), can_page)


def test_a_bad_literal_loses_one_statement_and_not_the_pages_after_it(run_harvest, web):
    bad = turtle_page(["b"], "?page=3", more='<urn:x> <urn:note> "C:\\data" .')
    harvested = run_harvest(web.url("/catalog.ttl", by_page(turtle_page(["a"], "?page=2"), bad, turtle_page(["c"]))))
    assert (harvested.keys, "not valid Turtle" in harvested.problem) == (["urn:a", "urn:b", "urn:c"], True)
