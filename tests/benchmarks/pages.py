"""Times each page and route of a real `linkhealth serve`, idle and while another process stores checks.

python -m tests.benchmarks.pages --links 1000000 [--postgres] [--history-days 90]
"""

import argparse
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
from sqlalchemy import select

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.checks import Check, target_from
from linkhealth.store.results import Result, store_results
from linkhealth.store.schema import targets
from linkhealth.store.search import index_some
from linkhealth.store.stats import record_totals
from linkhealth.web.rendering import local_url
from tests.benchmarks.filling import LICENCE, LINKS_PER_RECORD, fill, settle
from tests.support.desk import BEARER, TOKEN
from tests.support.portal import Portal
from tests.support.postgres import Postgres
from tests.support.programs import LINKHEALTH, free_port, running

PAGE_MS, BADGE_MS = 200, 10
CHECKS_PER_SECOND = 500
FILTERS = [
    "",
    *(f"health={health}" for health in ("broken", "healthy", "unchecked")),
    *(f"view={view}" for view in ("unverifiable", "gated", "own", "snoozed")),
    *(f"health=healthy&sort={sort}" for sort in ("newest", "host")),
    "sort=longest",
    "role=thumbnail",
    "protocol=ftp",
    "protocol=wms&role=download",
    "protocol=http&role=service&source=national",
    "reason=dns",
    "source=small",
    "source=research",
    "source=research&health=healthy",
    "source=newcomer",
    "publisher=Publisher 0",
    "publisher=Publisher 2000",
    "host=host0.invalid&health=healthy",
    "host=host900.invalid",
    "source=national&flaw=untyped",
    "source=national&flaw=not_urls",
    "publisher=publisher 200",
    "q=nothingmatchesthis",
    "q=rivers",
    "q=survey&health=healthy",
    "q=rivers 1999",
    "q=host77.invalid/soil/data",
    f"q={LICENCE}",
]


def routes(client, link_count):
    """Each route's name, with a function that gives a URL to time."""
    chance = random.Random(2)
    cause = client.get("/api/incidents").json()["items"][0]["cause"]
    urls = [link["url"] for link in client.get("/api/links?health=healthy&limit=500").json()["items"]]
    fixed = [
        "/",
        "/publishers",
        "/incidents",
        local_url("/incident", cause=cause),
        "/repairs",
        "/decisions",
        "/changes",
    ]
    fixed += ["/activity", "/about", "/healthz", "/metrics", "/links/3", *(f"/links?{query}" for query in FILTERS)]
    fixed += [f"/api/{name}" for name in ("overview", "incidents", "publishers", "changes", "links?health=broken")]
    fixed += ["/records", "/records?state=marked", "/records?state=without_distribution&source=national"]
    fixed += ["/sources", "/runs", "/access"]
    found = {path: lambda path=path: path for path in fixed}
    deep = ""
    for _ in range(20):
        deep = client.get(f"/api/links?health=healthy&limit=500&after={deep}").json()["next"] or ""

    def record():
        return chance.randint(1, link_count // LINKS_PER_RECORD - 5)

    return found | {
        "/links?health=healthy&after=…": lambda: f"/links?health=healthy&after={deep}",
        "/links/N": lambda: f"/links/{record() * LINKS_PER_RECORD}",
        "/records/N": lambda: f"/records/{record()}",
        "/badge.svg?record=…": lambda: f"/badge.svg?record=record-{record()}",
        "/badge.json?url=…": lambda: local_url("/badge.json", url=chance.choice(urls)),
        "/badge.svg?url=(much shared)": lambda: local_url("/badge.svg", url=LICENCE),
    }


def percentile_95(client, next_path, times):
    taken = []
    for _ in range(times + 1):
        path, began = next_path(), time.perf_counter()
        client.get(path).raise_for_status()
        taken.append(1000 * (time.perf_counter() - began))
    return statistics.quantiles(taken[1:], n=20, method="inclusive")[-1]


def store_checks(portal, link_count):
    """What a busy crawl does to the database."""
    settings, chance = portal.settings, random.Random()
    with portal.database() as database:
        while True:
            first, now = chance.randint(1, link_count * 9 // 10), settings.clock()()
            with database.write() as connection:
                results = []
                for row in connection.execute(select(targets).where(targets.c.id.between(first, first + 99))).all():
                    reason = Reason(row.reason) if row.reason else Reason.TIMEOUT if chance.random() < 0.01 else None
                    verdict = Verdict(reason.outcome if reason else Outcome.OK, reason)
                    results.append(Result(row.id, target_from(row), Check(now, verdict)))
                store_results(connection, results, settings.health_rule)
            time.sleep(100 / CHECKS_PER_SECOND)


@contextmanager
def crawling(portal, link_count):
    writer = multiprocessing.Process(target=store_checks, args=(portal, link_count))
    writer.start()
    try:
        yield
    finally:
        writer.terminate()
        writer.join()


@contextmanager
def timed(doing):
    began = time.perf_counter()
    yield
    print(f"{doing}: {time.perf_counter() - began:.1f} s", file=sys.stderr)


def prepare(portal, link_count, history_days=0):
    portal.configure(server={"token": TOKEN}, own_hosts=["host5.invalid"])
    settings = portal.settings
    with portal.database() as database:
        with database.read() as connection:
            is_empty = not record_totals(connection).records
        if is_empty:
            with timed("filling"):
                fill(database, settings, link_count, history_days)
        with timed("indexing for search"):
            while index_some(database):
                pass
        settle(database)


def measure(portal, link_count, times):
    """Returns whether every route was within its limit."""
    port = free_port()
    with (
        running([*LINKHEALTH, "--config", portal.config, "serve", "--port", port], port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=BEARER, timeout=120, trust_env=False) as client,
    ):
        all_routes = routes(client, link_count)
        limits = {name: BADGE_MS if name.startswith("/badge") else PAGE_MS for name in all_routes}

        def each():
            return [percentile_95(client, all_routes[name], times * PAGE_MS // ms) for name, ms in limits.items()]

        idle = each()
        with crawling(portal, link_count):
            busy = each()
    print(f"{'95th percentile, in ms':<64}{'idle':>8}{'crawling':>10}")
    slow = {name for name, *taken in zip(limits, idle, busy, strict=True) if max(taken) > limits[name]}
    for name, at_rest, at_work in zip(limits, idle, busy, strict=True):
        print(f"{name[:63]:<64}{at_rest:>8.1f}{at_work:>10.1f}" + (f"  over {limits[name]}" if name in slow else ""))
    return not slow


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--links", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--history-days", type=int, default=0)
    parser.add_argument("--times", type=int, default=20, help="requests for each page")
    parser.add_argument("--folder", type=Path, help="keep the SQLite database here, and use it again")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        postgres = Postgres() if options.postgres else None
        if postgres:
            stack.callback(postgres.remove)
        portal = Portal(folder, postgres and postgres.new_database())
        prepare(portal, options.links, options.history_days)
        return 0 if measure(portal, options.links, options.times) else 1


if __name__ == "__main__":
    sys.exit(main())
