"""Who sets a host's pace, and who shares it."""

import time
from collections import defaultdict
from contextlib import ExitStack

from linkhealth.domain.urls import host_of
from linkhealth.store import leases
from linkhealth.store.guests import guests_by_host
from linkhealth.store.runs import RunKind, recorded_run
from tests.apply.test_catalogues import ScriptedCkan, harvest
from tests.support.web import Reply, redirect, static


def test_a_check_beside_a_crawl_announces_itself_and_halves_its_pace(web, each_portal):
    portal, guests = each_portal, []
    portal.configure(crawl={"host_delay": 0.1})
    with portal.context() as context, recorded_run(context.database, RunKind.CRAWL, context.clock) as run:

        def answer(seen):
            with context.database.read() as connection:
                guests.append(guests_by_host(connection)[seen.address])
            return static()

        origin = web.host(otherwise=answer)
        with leases.holding(context.database, run.id, origin.split(":")[1][2:]):
            portal.run("check", *(f"{origin}/{n}.bin" for n in range(5)))
        with context.database.read() as connection:
            assert not guests_by_host(connection)
    assert set(guests) == {1}
    assert web.log[-1].at - web.log[0].at > 0.8


def test_apply_shares_the_pace_of_the_catalogue_and_of_each_new_host(web, portal):
    guests = defaultdict(list)

    def noting(answer):
        def note(seen):
            with portal.database() as database, database.read() as connection:
                guests[seen.address].append(guests_by_host(connection)[seen.address])
            return answer(seen)

        return note

    new = [web.url("/a.zip", noting(static())) for _ in range(2)]
    ckan = ScriptedCkan(web, "ab", lambda ckan, key, _: ckan.accept(key, new["ab".index(key)]))
    ckan.routes.update({path: noting(answer) for path, answer in ckan.routes.items() if "revise" in path})
    for package, url in zip(ckan.packages.values(), new, strict=True):
        package["resources"][0]["url"] = web.url("/a.zip", redirect(url, 301))
    harvest(portal, ckan.url, token="an-editors-token")
    portal.crawl(0)
    guests.clear()
    hosts = [host_of(url) for url in (*new, ckan.url)]
    with portal.context() as context, ExitStack() as crawl:
        run = crawl.enter_context(recorded_run(context.database, RunKind.CRAWL, context.clock))
        for host in hosts:
            crawl.enter_context(leases.holding(context.database, run.id, host))
        assert "Applied 2 changes" in portal.run("apply", "--all-verified").stderr
    assert {host: set(counts) for host, counts in guests.items()} == {host: {1} for host in hosts}


def test_a_check_makes_no_database(web, portal):
    portal.run("check", web.url("/a.bin", static()))
    assert not list(portal.folder.glob("*.db"))


def test_an_own_hosts_crawl_delay_does_not_bind(web, portal):
    origin = web.host({"/robots.txt": Reply("User-agent: *\nCrawl-delay: 3600", type="text/plain")}, static())
    portal.configure(own_hosts=["127.*"])
    portal.load([f"{origin}/{n}.bin" for n in range(3)])
    began = time.monotonic()
    portal.run("crawl")
    assert time.monotonic() - began < 60
    assert portal.column("health") == ["healthy"] * 3
