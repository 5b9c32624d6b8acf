"""What the second check of a changed link costs, and how soon it is made."""

import threading

from linkhealth.crawl.scope import CrawlScope
from linkhealth.services.crawl import crawl, request_urls
from tests.support.web import MISSING, SILENCE, Reply, redirect, static


def test_silent_hosts_behind_one_redirector_are_asked_again_side_by_side(web, portal):
    dead = [web.url("/a.zip", SILENCE) for _ in range(8)]
    origin = web.host({f"/{n}": redirect(url) for n, url in enumerate(dead)})
    portal.configure(crawl={"timeout": 1, "max_minutes": 0.2})
    portal.load([f"{origin}/{n}" for n in range(8)])
    portal.crawl(0)
    assert portal.column("reason") == ["timeout"] * 8


def test_pages_that_return_together_share_the_requests_that_tell_a_soft_404(web, portal):
    pages, names = {}, [first + last for first in "abcde" for last in "uvwxyz"]
    origin = web.host(otherwise=lambda seen: pages.get(seen.path, MISSING))
    portal.load([{"url": f"{origin}/reports/{name}", "role": "documentation"} for name in names])
    portal.crawl(0)
    pages.update({f"/reports/{name}": Reply(f"<title>Report {name}</title><p>All about {name}.") for name in names})
    web.log.clear()
    portal.crawl(1)
    assert set(portal.column("health")) == {"healthy"}
    assert len(web.log) <= 2 * len(names) + 6


def test_a_requested_check_on_a_busy_host_waits_for_no_others_of_its_kind(web, portal):
    stop, asked = threading.Event(), []

    def answer(seen):
        if len(web.log) == 5:
            with portal.context() as context:
                request_urls(context, [f"{origin}/399.zip"])
        return static()

    def empty(seen):
        asked.append(len(web.log))
        if len(asked) > 1:
            stop.set()
        return Reply(b"")

    origin = web.host({"/robots.txt": MISSING, "/399.zip": empty}, answer)
    portal.configure(crawl={"host_delay": 0.05})
    portal.load([f"{origin}/{n}.zip" for n in range(400)])
    with portal.context() as context:
        crawl(context, CrawlScope(), stop=stop)
    assert portal.column("reason").count("empty") == 1
    assert asked[1] - asked[0] < 100
