"""Who sets a host's pace, and who shares it."""

import time

from linkhealth.store import leases
from linkhealth.store.guests import guests_by_host
from linkhealth.store.runs import RunKind, recorded_run
from tests.support.web import Reply, static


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
