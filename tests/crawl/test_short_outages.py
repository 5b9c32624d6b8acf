"""A fault of our own network that ends before the guards decide."""

import socket

import pytest

from linkhealth.crawl.scope import CrawlKind, CrawlScope
from linkhealth.services.crawl import crawl
from tests.support.agencies import OUTSIDE
from tests.support.web import MISSING, RESET, Reply, redirect, static

FORBIDDEN = Reply("<h1>Forbidden</h1>", 403)
NOTICE = Reply("<title>Stop</title><p>Access to this site is not allowed by policy.")
GIBBERISH = Reply(b"\x00\x01 not HTTP\r\n\r\n", raw=True)


@pytest.fixture
def blip(agencies, portal):
    """Starts an outage that is over as soon as a host that is not due is asked whether our network works."""
    portal.load([agencies.url(name) for name in OUTSIDE[1:]], "others")

    def begin(fault, afterwards=None):
        def ends(seen):
            agencies.faults = {OUTSIDE[0]: afterwards} if afterwards else {}
            return MISSING

        agencies.faults = dict.fromkeys(OUTSIDE[1:], ends) | {OUTSIDE[0]: fault}

    return begin


def files(agencies, count):
    folder = agencies.url(OUTSIDE[0])
    return [f"{folder}/{n}.zip" for n in range(count)]


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize(
    "fault",
    [RESET, FORBIDDEN, NOTICE, GIBBERISH, Reply("The proxy has failed", 500)],
    ids=["silence", "refusal", "notice", "gibberish", "proxy"],
)
def test_an_outage_that_has_ended_changes_no_link(agencies, portal, blip, fault, count):
    portal.load(files(agencies, count), "due")
    portal.crawl(0)
    blip(fault)
    portal.crawl(1, "--source", "due")
    assert set(portal.column("health")) == {"healthy"}


@pytest.mark.parametrize("lie", [None, ["127.200.0.1"]], ids=["no name", "private address"])
def test_what_our_resolver_said_in_the_outage_is_forgotten(agencies, portal, blip, monkeypatch, lie):
    portal.load(files(agencies, 8), "due")
    portal.crawl(0)
    blip(None)
    stub = socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        return stub("lie.example" if agencies.faults and host == OUTSIDE[0] else host, *rest, **options)

    agencies.names.update({"lie.example": lie} if lie else {})
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    portal.crawl(1, "--source", "due")
    assert set(portal.column("health")) == {"healthy"}


def test_a_host_that_links_redirect_to_is_asked_again_too(agencies, web, portal, blip):
    def answer(seen):
        if [other.path for other in web.seen_by(origin)].count(seen.path) > 1:
            agencies.faults.clear()
        return redirect(target, 302)

    target, origin = agencies.url(OUTSIDE[0]), web.host({"/robots.txt": MISSING}, answer)
    portal.load([f"{origin}/{n}.zip" for n in range(8)], "due")
    portal.crawl(0)
    web.log.clear()
    blip(RESET)
    portal.crawl(1, "--source", "due")
    assert set(portal.column("health")) == {"healthy"}


@pytest.mark.parametrize(("fault", "role"), [(FORBIDDEN, "download"), (NOTICE, "documentation")])
def test_a_broken_link_stays_broken(agencies, portal, blip, fault, role):
    portal.load([{"url": agencies.url(OUTSIDE[0]).removesuffix("a.zip"), "role": role}], "due")
    for day in range(3):
        agencies.faults = {OUTSIDE[0]: MISSING}
        portal.crawl(day)
    blip(fault, afterwards=MISSING)
    portal.crawl(3, "--source", "due")
    assert portal.column("health").count("broken") == 1


@pytest.mark.parametrize(("fault", "most"), [(RESET, 12), (FORBIDDEN, 84)], ids=["silence", "refusal"])
def test_a_host_that_really_fails_is_marked_that_night_for_one_more_check(agencies, web, portal, blip, fault, most):
    portal.load(files(agencies, 40), "due")
    portal.crawl(0)
    agencies.faults, requests = {OUTSIDE[0]: fault}, []
    for day in (1, 2):
        web.log.clear()
        portal.crawl(day, "--source", "due")
        assert portal.column("health").count("healthy") == 5
        requests.append(len([seen for seen in web.log if OUTSIDE[0] in seen.headers["host"]]))
    assert max(requests) <= most
    assert fault is RESET or requests[0] - requests[1] == 3  # robots.txt, and one link with and without a Range


def test_an_outage_that_meets_the_second_check_does_not_count_either(web, portal):
    script = [Reply(b""), FORBIDDEN, FORBIDDEN]
    portal.load([web.url("/a.zip", lambda seen: script.pop(0) if script else Reply(b""))])
    portal.crawl(0)
    assert (script, portal.column("reason")) == ([], ["empty"])


@pytest.mark.parametrize("fault", [FORBIDDEN, NOTICE], ids=["refusal", "notice"])
def test_a_robots_txt_that_the_outage_hid_is_obeyed_afterwards(agencies, web, portal, blip, fault):
    rules = Reply("User-agent: *\nDisallow: /", type="text/plain")
    portal.crawl(0)
    portal.load(files(agencies, 3), "due")
    blip(fault, afterwards=lambda seen: asked_for.append(seen.path) or rules)
    asked_for = []
    portal.crawl(1, "--source", "due")
    assert asked_for == ["/robots.txt"]
    assert portal.column("reason").count("robots") == 3


def test_a_host_that_does_not_fit_its_night_has_its_failures_stored(web, portal):
    origin = web.host({"/robots.txt": MISSING}, lambda seen: static() if len(web.log) > 50 else Reply(b""))
    portal.configure(crawl={"host_delay": 0.1, "max_minutes": 0.05})
    portal.load([f"{origin}/{n}.zip" for n in range(100)])
    portal.crawl(0)
    assert "empty" in portal.column("reason")


def test_answers_that_we_cannot_read_from_most_hosts_are_our_fault(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(OUTSIDE, GIBBERISH)
    assert "that we cannot read" in portal.crawl(1, exit_code=3).stderr
    assert set(portal.column("health")) == {"healthy"}
    agencies.faults = {OUTSIDE[0]: GIBBERISH}
    portal.crawl(2)
    assert portal.column("reason") == ["bad_response"] + [None] * 5


def test_a_filters_answer_for_a_made_up_address_does_not_restore_a_soft_404(web, portal):
    catch_all, filtered = Reply("<html><title>Town hall</title><h1>Welcome</h1><p>News of the town and its people."), []
    origin = web.host(otherwise=lambda seen: filtered.pop() if filtered and "linkhealth" in seen.path else catch_all)
    portal.load([{"url": f"{origin}/reports/2019", "role": "documentation"}])
    portal.crawl(0)
    assert portal.column("reason") == ["soft_404"]
    filtered.append(NOTICE)
    portal.crawl(1)
    assert (filtered, portal.column("reason")) == ([], ["soft_404"])


@pytest.mark.parametrize("fault", [RESET, FORBIDDEN], ids=["silence", "refusal"])
@pytest.mark.parametrize("nightly", [False, True], ids=["by hand", "within a night's budget"])
def test_a_crawl_that_loses_the_network_goes_on_when_it_returns(agencies, web, portal, caplog, fault, nightly):
    def answer(seen):
        if len(web.log) < 30 or "Trying again" in caplog.text:
            return MISSING if seen.path == "/robots.txt" else static()
        return fault

    portal.load([f"{folder}/{n}.zip" for folder in map(agencies.url, OUTSIDE) for n in range(20)])
    portal.crawl(0)
    web.log.clear()
    agencies.faults = dict.fromkeys(OUTSIDE, answer)
    portal.configure(crawl={"max_checks": 1000})
    with portal.context(1) as context:
        summary = crawl(context, CrawlScope(CrawlKind.ALL, nightly=nightly))
    assert "Trying again" in caplog.text
    assert (summary.problem, summary.left_due, summary.checked) == (None, 0, 120)
    assert set(portal.column("health")) == {"healthy"}


def test_an_outage_in_the_first_crawl_blames_nothing_though_our_own_host_answers(agencies, web, portal):
    def answer(seen):
        if len(web.log) > 60:
            return RESET
        return MISSING if seen.path == "/robots.txt" else static()

    portal.configure(own_hosts=["portal.example"])
    portal.load([f"{folder}/{n}.zip" for folder in map(agencies.url, [*OUTSIDE, "portal.example"]) for n in range(19)])
    agencies.faults = dict.fromkeys(OUTSIDE, answer)
    portal.run("crawl", exit_code=3)
    assert set(portal.column("health")) == {"healthy", "unchecked"}
