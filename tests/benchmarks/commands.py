"""Times every command on a large catalogue with 90 days of history.

uv run python -m tests.benchmarks.commands --links 1000000 [--postgres] [--pages]
"""

import argparse

from sqlalchemy import func

from linkhealth.store.schema import targets
from tests.benchmarks import pages
from tests.benchmarks.filling import HOSTS, SOURCES, settle
from tests.benchmarks.timing import scratch_portal, timed
from tests.support.web import MISSING, Web, static

CRAWL_SECONDS = 20


def main(link_count, on_postgres, with_pages):
    with Web() as web, scratch_portal(on_postgres) as portal:
        sources = [{"name": name, "location": f"{name}.csv", "custodian": f"{name}@portal.example"} for name in SOURCES]
        portal.configure(sources=sources, crawl={"host_delay": 1, "max_minutes": CRAWL_SECONDS / 60})
        pages.prepare(portal, link_count, history_days=90)
        for words in ("--help", "report", "plan", "export", "export --format=csv", "notify --dry-run"):
            print(f"{words:<22}{timed(portal.folder, 'linkhealth', *words.split())}", flush=True)

        if with_pages:
            pages.measure(portal, link_count, times=20)

        origins = {
            f"host{n}.invalid": web.host({"/robots.txt": MISSING}, static())
            for n in range(min(HOSTS, link_count // 50))
        }
        url = next(iter(origins.values())) + "/a.zip"
        for words in ("check", "crawl --only"):
            print(f"{words:<22}{timed(portal.folder, 'linkhealth', *words.split(), url)}", flush=True)
        move_to_loopback(portal, origins)
        for words in ("crawl", "crawl --all"):
            web.log.clear()
            cost = timed(portal.folder, "linkhealth", *words.split())
            print(f"{words:<22}{cost}: first request at {web.log[0].at - cost.began:.2f} s, {len(web.log):,} in all")


def move_to_loopback(portal, origins):
    """Make every target a file on one of our hosts, so that a crawl looks up no name."""
    with portal.database() as database:
        with database.write() as connection:
            for host, origin in origins.items():
                url = func.replace(targets.c.url, f"https://{host}", origin)
                moved = {"host": origin.split("/")[2].partition(":")[0], "url": url, "protocol": "http", "job": None}
                connection.execute(targets.update().where(targets.c.host == host).values(moved))
            connection.execute(targets.update().where(targets.c.host.like("%.invalid")).values(active=False))
        settle(database)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--pages", action="store_true", help="time the pages too, on the same database")
    arguments = parser.parse_args()
    main(arguments.links, arguments.postgres, arguments.pages)
