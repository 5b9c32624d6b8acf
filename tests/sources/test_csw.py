import random
import uuid
from itertools import count

import pytest

from tests.sources.simulated import Csw, exception, keys, shuffling
from tests.support.web import SILENCE, Reply


def uuids(how_many):
    chance = random.Random(1)
    return sorted(str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(how_many))


def test_a_sound_catalogue_is_read_once(run_harvest, web):
    server = Csw(keys(450), most=100)
    url = web.url("/csw?service=CSW", server)
    assert run_harvest(url).whole == keys(450)
    assert server.given < 460
    assert len(web.seen_by(url)) == 10


@pytest.mark.parametrize(
    "next_record",
    [lambda n, total: n if n <= total else 1, lambda n, total: n + 7, lambda n, total: 0, lambda n, total: None],
    ids=["wraps", "passes the total", "is 0 half-way", "is missing"],
)
def test_a_wrong_next_record_does_no_harm(run_harvest, web, next_record):
    assert run_harvest(web.url("/csw", Csw(keys(60), next_record=next_record))).whole == keys(60)


@pytest.mark.parametrize("most", [1, 2, 7])
def test_a_silent_cap_on_the_page_loses_nothing(run_harvest, web, most):
    assert run_harvest(web.url("/csw", Csw(keys(30), most=most))).whole == keys(30)


@pytest.mark.parametrize("kept", [slice(0), slice(3), slice(5, None), slice(0, None, 2)])
def test_an_empty_or_short_page_in_the_middle_loses_nothing(run_harvest, web, kept):
    late_pages = count()
    server = Csw(keys(80), spoil=lambda page, start: page[kept] if start > 20 and next(late_pages) == 0 else page)
    assert run_harvest(web.url("/csw", server)).whole == keys(80)


@pytest.mark.parametrize("bad", [[0], [37], [79], [3, 4, 5, 60]])
@pytest.mark.parametrize(
    "answer", [exception("Cannot serialise"), exception("Cannot serialise", 500), Reply("<cut", type="text/xml")]
)
def test_a_bad_record_costs_only_itself(run_harvest, web, bad, answer):
    spoilt = {keys(80)[n] for n in bad}
    harvested = run_harvest(
        web.url("/csw", Csw(keys(80), spoil=lambda page, start: answer if spoilt & set(page) else page))
    )
    assert harvested.keys == sorted(set(keys(80)) - spoilt)
    assert f"only {80 - len(bad)} of its 80 records came" in harvested.problem


def test_a_record_that_is_silently_left_out_is_a_gap(run_harvest, web):
    server = Csw(keys(60), spoil=lambda page, start: [key for key in page if key != "set-0030"])
    harvested = run_harvest(web.url("/csw", server))
    assert (len(harvested.keys), harvested.problem) == (59, "only 59 of its 60 records came")


def test_it_asks_for_an_order_so_that_pages_do_not_overlap(run_harvest, web):
    assert run_harvest(web.url("/csw", Csw(keys(90), order=shuffling()))).whole == keys(90)


def test_overlapping_pages_are_a_gap_though_the_count_is_right(run_harvest, web):
    harvested = run_harvest(web.url("/csw", Csw(keys(200), sorts="ignores", order=shuffling())))
    assert len(harvested.keys) == len(set(harvested.keys)) < 200
    assert f"only {len(harvested.keys)} of its 200" in harvested.problem


@pytest.mark.parametrize("manner", ["ignores", "refuses"])
def test_a_server_that_neither_sorts_nor_filters_is_read(run_harvest, web, manner):
    assert run_harvest(web.url("/csw", Csw(keys(60), sorts=manner, filters=manner))).whole == keys(60)


def test_a_server_that_ignores_the_position_is_given_up(run_harvest, web):
    url = web.url("/csw", Csw(keys(5000), filters="refuses", spoil=lambda page, start: keys(25)))
    assert "only 25 of its 5,000" in run_harvest(url).problem
    assert len(web.seen_by(url)) < 40


@pytest.mark.parametrize("caps_total", [True, False])
@pytest.mark.parametrize(
    "names",
    [uuids(330), keys(330), keys(101), sorted([*keys(120), *uuids(40), "s", "set", "Set*1", "ünï", "a b", "set-\\"])],
    ids=["uuids", "one prefix", "one too many", "odd ones"],
)
def test_every_record_comes_from_a_server_that_caps_paging_and_total(run_harvest, web, names, caps_total):
    server = Csw(names, most=100, window=100, caps_total=caps_total)
    assert run_harvest(web.url("/csw", server)).whole == names


def test_an_index_that_is_lost_during_a_split_search_is_a_gap(run_harvest, web):
    def losing(page, start):
        if page == ["b-59"]:
            server.keys = [key for key in server.keys if key < "c"][:90]
        return page

    names = [f"{letter}-{number:02}" for letter in "abcd" for number in range(60)]
    server = Csw(names, most=100, window=100, spoil=losing)
    assert "lost records" in run_harvest(web.url("/csw", server)).problem


def test_a_feature_catalogue_counts_but_is_no_record(run_harvest, web):
    assert run_harvest(web.url("/csw", Csw(["attributes-1", *keys(5)]))).whole == keys(5)


def test_a_cap_is_found_even_where_the_server_cannot_sort(run_harvest, web):
    assert run_harvest(web.url("/csw", Csw(uuids(150), window=70, sorts="ignores"))).whole == uuids(150)


def test_a_filter_holds_in_every_part_of_a_split_search(run_harvest, web):
    url = web.url("/csw", Csw([*keys(150), *uuids(50)], window=100))
    assert run_harvest(url, filter={"dc:identifier": "set*"}).whole == keys(150)


@pytest.mark.parametrize("manner", ["ignores", "refuses"])
def test_a_cap_that_cannot_be_got_round_is_a_gap(run_harvest, web, manner):
    harvested = run_harvest(web.url("/csw", Csw(keys(150), window=100, filters=manner)))
    assert harvested.keys == keys(100)
    assert "read it in parts" in harvested.problem


def test_a_second_pass_from_the_other_end_does_not_hide_a_cap(run_harvest, web):
    pages = count()
    server = Csw(
        keys(250), window=70, filters="refuses", spoil=lambda page, start: page[::2] if next(pages) == 2 else page
    )
    assert "caps its total" in run_harvest(web.url("/csw", server)).problem


def test_a_round_total_that_cannot_be_tested_is_a_gap(run_harvest, web):
    server = Csw(keys(1100), most=100, window=1000, sorts="refuses", filters="refuses")
    assert "exactly 1,000 records" in run_harvest(web.url("/csw", server)).problem


def test_pages_are_made_smaller_for_a_slow_server(run_harvest, web):
    server = Csw(keys(120), most=100, spoil=lambda page, start: SILENCE if len(page) > 50 else page)
    assert run_harvest(web.url("/csw", server), timeout=0.5).whole == keys(120)


@pytest.mark.parametrize("answer", [Reply(status=503), Reply("<h1>Back soon</h1>"), exception("Indexing"), []])
def test_a_catalogue_that_fails_half_way_withdraws_nothing(portal, web, answer):
    server = Csw(keys(15), most=5)
    portal.configure(sources=[{"name": "rivers", "location": web.url("/csw", server)}])
    portal.run("ingest")
    server.spoil = lambda page, start: page if start < 5 and page[0] < "set-0005" else answer
    assert "nothing was withdrawn" in portal.run("ingest", exit_code=3).stderr
    assert sorted(portal.column("record")) == keys(15)


def test_a_catalogue_that_comes_back_empty_withdraws_nothing_but_one_that_shrinks_does(portal, web):
    server = Csw(keys(5))
    portal.configure(sources=[{"name": "rivers", "location": web.url("/csw", server)}])
    portal.run("ingest")
    server.keys = []
    assert "gave no records" in portal.run("ingest", exit_code=3).stderr
    assert sorted(portal.column("record")) == keys(5)
    server.keys = keys(4)
    portal.run("ingest")
    assert sorted(portal.column("record")) == keys(4)


def test_the_endpoint_keeps_its_own_parameters(run_harvest, web):
    url = web.url("/cgi?map=a%2Fb&SERVICE=CSW&REQUEST=GetCapabilities", Csw(keys(3)))
    assert run_harvest(url).whole == keys(3)
    assert all(seen.target.startswith("/cgi?map=a%2Fb") for seen in web.seen_by(url))


def test_more_records_than_the_limit_end_the_harvest(run_harvest, web):
    harvested = run_harvest(web.url("/csw", Csw(keys(60))), max_records=30)
    assert (len(harvested.keys), "raise max_records" in harvested.problem) == (30, True)


@pytest.mark.parametrize("manner", ["fails the page", "leaves them out"])
def test_records_with_no_iso_form_come_in_dublin_core(run_harvest, web, manner):
    server, plain_only = Csw(keys(60)), {"set-0007", "set-0040"}

    def in_iso(page, start):
        kept = [key for key in page if key not in plain_only]
        return kept if kept == page or manner == "leaves them out" else exception("OutputSchema is not supported")

    def answer(seen):
        server.spoil = in_iso if b'outputSchema="http://www.isotc211.org' in seen.body else lambda page, start: page
        return server

    assert run_harvest(web.url("/csw", answer)).whole == keys(60)


@pytest.mark.parametrize("second", [11, 25])
def test_two_records_may_share_an_identifier(portal, web, second):
    server, first = Csw(keys(30)), f"set-{second - 1:04}"

    def answer(seen):
        reply = server(seen)
        reply.body = reply.body.replace(f">set-{second:04}<", f">{first}<")
        return reply

    portal.run("ingest", web.url("/csw", answer))
    assert (len(portal.export()), portal.column("record").count(first)) == (30, 2)
