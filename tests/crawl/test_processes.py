"""Crawls that are killed, stopped, doubled or cut off from their database."""

import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise

import pytest

from tests.support.portal import Portal
from tests.support.postgres import Postgres
from tests.support.programs import LINKHEALTH, eventually, running
from tests.support.web import SILENCE, static

DELAY = 0.04


def load(web, portal, per_host=50):
    origins = [web.host(otherwise=static()) for _ in range(3)]
    portal.configure(crawl={"host_delay": DELAY})
    portal.load([f"{origin}/{n}.zip" for origin in origins for n in range(per_host)])
    return origins


@contextmanager
def crawling(portal, *words):
    with running([*LINKHEALTH, "crawl", *words], cwd=portal.folder, stderr=subprocess.PIPE, text=True) as process:
        yield process


def repeats(web):
    asked = Counter((seen.address, seen.path) for seen in web.log if seen.path != "/robots.txt")
    return asked.total() - len(asked)


def all_healthy(portal):
    return set(portal.column("health")) == {"healthy"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_loses_nothing(web, portal, number):
    load(web, portal)
    with crawling(portal) as crawl:
        eventually(lambda: len(web.log) > 30)
        crawl.send_signal(number)
        assert "Interrupted" in crawl.communicate()[1]
    portal.run("crawl")
    assert all_healthy(portal)
    assert repeats(web) == 0


def test_a_killed_crawl_keeps_its_work_and_its_leases_lapse(web, each_portal):
    routes = {"/last.zip": SILENCE}  # keeps the crawl at each host, however long the store takes
    origins = [web.host(routes, static()) for _ in range(3)]
    each_portal.configure(crawl={"timeout": 120, "host_concurrency": 2})
    each_portal.load([f"{origin}/{name}.zip" for origin in origins for name in [*range(15), "last"]])
    with crawling(each_portal) as crawl:
        eventually(lambda: each_portal.column("health").count("healthy") == 45)
        crawl.kill()
        crawl.wait()
    routes.clear()
    web.log.clear()
    each_portal.run("crawl")
    assert all_healthy(each_portal)
    assert {seen.path for seen in web.log} == {"/robots.txt", "/last.zip"}


@pytest.mark.parametrize("words", [[], ["--all"]])
def test_two_crawls_at_once_check_nothing_twice(web, each_portal, words):
    origins = load(web, each_portal, per_host=90)
    with crawling(each_portal, *words) as one, crawling(each_portal, *words) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert all_healthy(each_portal)
    assert repeats(web) == 0
    requests = web.seen_by(origins[0])
    assert sum(b.at - a.at for a, b in pairwise(requests)) >= (len(requests) - 2) * DELAY


def test_a_crawl_that_was_frozen_sends_nothing_to_a_host_that_was_taken_over(web, postgres_portal):
    portal, origin = postgres_portal, web.host(otherwise=static())
    portal.configure(crawl={"host_delay": 0.5})
    portal.load([f"{origin}/{n}.zip" for n in range(100)])
    with crawling(portal) as frozen:
        eventually(lambda: len(web.log) > 2)
        time.sleep(0.2)  # between two requests
        frozen.send_signal(signal.SIGSTOP)
        try:
            portal.configure(identity={"contact": "other@portal.example"})
            with crawling(portal):
                eventually(lambda: "other@" in web.log[-1].headers["user-agent"])
                taken_over = len(web.log)
                frozen.send_signal(signal.SIGCONT)
                eventually(lambda: len(web.log) > taken_over + 4)
                assert all("other@" in seen.headers["user-agent"] for seen in web.log[taken_over:])
                frozen.terminate()
        finally:
            frozen.send_signal(signal.SIGCONT)


def test_a_check_on_demand_goes_to_the_crawl_that_holds_the_host(web, portal):
    [origin, *_] = load(web, portal, per_host=400)
    with crawling(portal) as crawl:
        eventually(lambda: web.log)
        assert "Checked by another crawl: 1" in portal.run("crawl", "--only", f"{origin}/399.zip").stderr
        assert crawl.poll() is None
    assert portal.column("health")[398:400] == ["unchecked", "healthy"]
    assert sum(seen.path == "/robots.txt" for seen in web.seen_by(origin, robots=True)) == 1


def test_max_minutes_ends_a_crawl_normally(web, portal):
    load(web, portal, per_host=200)
    portal.configure(crawl={"max_minutes": 0.02})
    assert "max_minutes" in portal.run("crawl").stderr
    assert set(portal.column("health")) == {"healthy", "unchecked"}


def test_postgresql_may_restart_under_a_crawl(web, tmp_path):
    postgres = Postgres()
    try:
        portal = Portal(tmp_path, postgres.new_database())
        load(web, portal, per_host=120)
        with crawling(portal) as crawl:
            eventually(lambda: len(web.log) > 30)
            postgres.stop()
            assert "Trying again" in crawl.stderr.readline()
            postgres.start()
            assert crawl.wait() == 0
        assert all_healthy(portal)
        assert repeats(web) == 0
    finally:
        postgres.remove()
