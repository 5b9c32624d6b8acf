"""A web filter of our own that starts in the middle of a crawl, and redirects every request to one page."""

import time
from urllib.parse import urlsplit

import pytest

from tests.support.agencies import OUTSIDE
from tests.support.web import MISSING, Reply, redirect, static

NOTICE = "<html><title>Access denied</title><h1>Web page blocked</h1><p>Ask the help desk.</p></html>"


class Filter:
    """Named hosts, which answer for themselves until the filter is on."""

    def __init__(self, web, names):
        self.web, self.names, self.is_on = web, names, False
        self.page = web.host(otherwise=Reply(NOTICE))

    def urls(self, name, count=1, answer=lambda seen: static()):
        def filtered(seen):
            reply = None if self.is_on else answer(seen) if seen.path.endswith(".zip") else MISSING
            return reply or redirect(f"{self.page}/blocked?url={seen.path}", 302)

        host = urlsplit(self.web.host(otherwise=filtered))
        self.names[f"{name}.example"] = [host.hostname]
        return [f"http://{name}.example:{host.port}/{n}/a.zip" for n in range(count)]

    def towns(self, count=6, **options):
        return [url for n in range(count) for url in self.urls(f"town{n}", **options)]


@pytest.fixture
def web_filter(web, names):
    return Filter(web, names)


def test_a_hosts_own_empty_file_is_not_taken_for_the_filters_page(web_filter, portal):
    script = []

    def answer(seen):
        reply = script.pop(0) if script else static()
        web_filter.is_on = reply is None
        return reply

    portal.configure(crawl={"host_delay": 0.05})
    portal.load([*web_filter.urls("busy", 8, answer), *web_filter.towns()])
    portal.crawl(0)
    script += [Reply(b""), static(), static(), None]
    portal.run("crawl", "--all", "--simulate-day", 1, exit_code=3)
    assert "blocked" not in portal.column("reason")


def test_witnesses_show_the_filter_though_its_page_has_asked_for_a_pause(web_filter, web, portal):
    def answer(seen):
        web_filter.is_on = is_tonight
        return None if is_tonight else static()

    is_tonight = False
    portal.load(web_filter.urls("due", answer=answer), "due")
    portal.load(web_filter.towns(), "others")
    portal.crawl(0)
    pause = Reply(NOTICE, 503, headers={"Retry-After": "3600"})
    is_tonight, web_filter.page = True, web.host({"/robots.txt": MISSING}, pause)
    portal.crawl(1, "--source", "due", exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


def test_answers_that_were_on_their_way_when_the_filter_began_clear_nothing(web_filter, portal):
    under_way, is_tonight = set(), False

    def slow(seen):
        if not is_tonight:
            return static()
        under_way.add(seen.address)
        return Reply(b"PK\x03\x04", 206, headers={"Content-Range": "bytes 0-3/4"}, wait=1)

    def first_to_be_filtered(seen):
        if not is_tonight:
            return static()
        web_filter.is_on = len(under_way) == 6
        return None if web_filter.is_on else Reply(status=302, headers={"Location": f"/{time.time()}.zip"}, wait=0.2)

    portal.load([*web_filter.urls("first", answer=first_to_be_filtered), *web_filter.towns(answer=slow)])
    portal.crawl(0)
    is_tonight = True
    portal.crawl(1, exit_code=3)
    assert "blocked" not in portal.column("reason")


@pytest.mark.parametrize("refusal", [Reply(status=403), Reply("<h1>Forbidden</h1>", 403)], ids=["wordless", "stock"])
def test_a_filter_that_refuses_just_as_a_host_did_earlier_is_still_noticed(agencies, web, portal, refusal):
    asked_for = []

    def answer(seen):
        if not (agencies.faults or seen.path.endswith(".zip")):
            return MISSING
        if not is_tonight:
            return static()
        asked_for.append(seen.path)
        if len(asked_for) > 8:
            agencies.faults = dict.fromkeys(OUTSIDE, refusal)
        return refusal if agencies.faults or seen.path == asked_for[0] else static()

    is_tonight, busy = False, web.host(otherwise=answer)
    portal.configure(crawl={"host_delay": 0.05})
    portal.load([*(f"{busy}/{n}.zip" for n in range(20)), *map(agencies.url, OUTSIDE)])
    portal.crawl(0)
    is_tonight = True
    portal.crawl(1, exit_code=3)
    assert portal.column("reason").count("blocked") == 1


@pytest.mark.parametrize("known", [0, 2], ids=["first crawl", "new source"])
@pytest.mark.parametrize("status", [200, 403])
def test_a_filter_that_begins_while_hosts_get_their_first_visit_blames_nothing(agencies, web, portal, known, status):
    def answer(seen):
        if all(len(web.seen_by(f"http://{agencies.names[name][0]}")) > 4 for name in OUTSIDE):
            return Reply(NOTICE, status)
        return MISSING if seen.path == "/robots.txt" else static()

    if known:
        portal.load([agencies.url(f"town{n}.example") for n in range(known)], "known")
        portal.crawl(0)
    portal.configure(crawl={"host_delay": 0.02})
    portal.load([f"{folder}/{n}.zip" for folder in map(agencies.url, OUTSIDE) for n in range(30)])
    agencies.faults = dict.fromkeys(agencies.names, answer)
    portal.run("crawl", exit_code=3)
    assert set(portal.column("health")) == {"healthy", "unchecked"}


def test_new_hosts_that_begin_to_refuse_us_while_more_others_work_are_no_filter(agencies, web, portal):
    def answer(seen):
        if len(web.seen_by(f"http://{seen.address}")) > 2:
            return Reply(NOTICE, 403)
        return MISSING if seen.path == "/robots.txt" else static()

    towns = [agencies.url(f"town{n}.example") for n in range(10)]
    portal.load([*towns, *(f"{folder}/{n}.zip" for folder in map(agencies.url, OUTSIDE) for n in range(10))])
    agencies.faults = dict.fromkeys(OUTSIDE, answer)
    portal.run("crawl")
    assert portal.column("reason").count("blocked") == 6 * 8
