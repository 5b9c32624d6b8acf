"""Two ingests, two crawls and `serve` at once on a large PostgreSQL: are the leases kept, and the pages quick?

python -m tests.benchmarks.load --links 5000000 [--database-url URL]

With a URL, the database is filled only if it is empty. It also times a change of health of a much-shared target.
"""

import argparse
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

import httpx
from sqlalchemy import func, select

from linkhealth.store.dialect import database_time
from linkhealth.store.leases import LEASE_SECONDS
from linkhealth.store.links import has_url
from linkhealth.store.schema import links, runs
from tests.benchmarks import pages
from tests.benchmarks.filling import LICENCE
from tests.support.desk import BEARER
from tests.support.portal import Portal
from tests.support.postgres import Postgres
from tests.support.programs import LINKHEALTH, free_port, running
from tests.support.web import MISSING, Web, static

INGESTED_LINKS = 200_000
CRAWLED_HOSTS, LINKS_PER_HOST = 100, 150


def main(portal, web, link_count):
    pages.prepare(portal, link_count)
    stamp = f"{time.time():.0f}"
    hosts = [web.host({"/robots.txt": MISSING}, static()) for _ in range(CRAWLED_HOSTS)]
    for name, some in ("a", hosts[:60]), ("b", hosts[40:]):  # each crawl has hosts of its own, and some are shared
        files = [f"{host}/{name}{stamp}/{n}.zip" for host in some for n in range(LINKS_PER_HOST)]
        portal.load(files, f"live{name}{stamp}")
    for name in "ab":
        urls = (f"https://{name}{n % 500}.invalid/{stamp}/{n}.zip" for n in range(INGESTED_LINKS))
        portal.catalogue([{"record": f"r{n // 4}", "url": url} for n, url in enumerate(urls)], name + stamp)
    portal.configure(crawl={"host_delay": 1}, schedule={"shards": 2})
    command, port, ages, taken = [*LINKHEALTH, "--config", portal.config], free_port(), [0], {}
    with ExitStack() as stack:
        database = stack.enter_context(portal.database())
        stack.enter_context(running([*command, "serve", "--port", port], port))
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=BEARER, timeout=120, trust_env=False)
        routes = pages.routes(stack.enter_context(client), link_count)
        idle = {name: pages.percentile_95(client, route, 3) for name, route in routes.items()}
        jobs = [["ingest", name + stamp] for name in "ab"]
        jobs += [["crawl", "--source", f"live{name}{stamp}"] for name in "ab"]
        crawlers_and_ingests = [stack.enter_context(running(command + job, stdout=subprocess.DEVNULL)) for job in jobs]

        def is_busy():
            return any(process.poll() is None for process in crawlers_and_ingests[:2])

        def watch_heartbeats():
            while is_busy():
                with database.read() as connection:
                    ages.append(connection.scalar(select(func.max(database_time(connection) - runs.c.heartbeat))) or 0)
                time.sleep(0.2)

        threading.Thread(target=watch_heartbeats).start()
        while is_busy():
            for name, route in routes.items():
                began = time.perf_counter()
                client.get(route()).raise_for_status()
                taken.setdefault(name, []).append(1000 * (time.perf_counter() - began))
        assert [process.wait() for process in crawlers_and_ingests[:2]] == [0, 0]
    for name, times in taken.items():
        print(f"{name[:63]:<64}{idle[name]:>8.0f} ms idle{max(times):>8.0f} ms at worst under load")
    every = [ms for name, times in taken.items() if not name.startswith("/badge") for ms in times]
    print(f"95th percentile of {len(every)} pages under load: {quantiles(every, n=20)[-1]:.0f} ms")
    print(f"Oldest heartbeat: {max(ages):.1f} s, of the {LEASE_SECONDS} s after which a lease lapses")
    with portal.database() as database, database.read() as connection:
        sharing = connection.scalar(select(func.count()).select_from(links).where(has_url(LICENCE)))
    for found in ("ok", "not_found"):
        with pages.timed(f"storing {found} for a healthy target that {sharing:,} links share"):
            portal.observe(0, {LICENCE: found})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--database-url")
    options = parser.parse_args()
    with ExitStack() as resources:
        if not (url := options.database_url):
            resources.callback((postgres := Postgres()).remove)
            url = postgres.new_database()
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        main(Portal(folder, url), resources.enter_context(Web()), options.links)
