"""Writers on PostgreSQL take no global lock. The fixture checks the read model after each test."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sqlalchemy import select

from linkhealth.domain.actions import ActionKind
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.services import actions, queries
from linkhealth.services.ingest import put_records
from linkhealth.store import leases
from linkhealth.store.runs import RunKind, recorded_run
from linkhealth.store.schema import targets

URLS = [f"https://files.example/{n % 3}/{n}.zip" for n in range(40)]


def record(key, urls, publisher=""):
    return RawRecord(key, key, [RawLink(url, "url") for url in urls], publisher)


def test_ingests_crawls_and_curators_at_once_keep_the_read_model_right(each_portal):
    portal = each_portal
    portal.load(URLS[:10])

    def ingest(source, chance):
        for _ in range(12):
            batch = [record(f"r{n}", chance.sample(URLS, 3), chance.choice("AB")) for n in chance.sample(range(20), 8)]
            put_records(context, source, batch)

    def crawl(chance):
        for day in range(8):
            portal.observe(day, {url: chance.choice(["ok", "not_found", "not_found", "blocked"]) for url in URLS})

    def curate(chance):
        for _ in range(12):
            kind = chance.choice([ActionKind.SNOOZE, ActionKind.REMOVE, ActionKind.RETIRE])
            action = actions.take(
                context, actions.NewAction(kind=kind, links=chance.sample(range(1, 11), 3), note="x"), "c"
            )
            if chance.random() < 0.7:
                actions.undo(context, action.id, "c")

    with portal.context() as context, ThreadPoolExecutor(6) as pool:
        work = [pool.submit(ingest, source, random.Random(n)) for n, source in enumerate("aab")]
        work += [pool.submit(job, random.Random(n)) for n, job in enumerate([crawl, crawl, curate])]
        for done in work:
            done.result()
        assert queries.overview(context, False).links.total == len(portal.export())


def test_a_writer_does_not_wait_for_one_that_holds_other_rows(postgres_portal):
    postgres_portal.load(URLS[:2])
    with postgres_portal.context() as context, context.database.write() as other:
        other.execute(select(targets).where(targets.c.url == URLS[0]).with_for_update())
        assert put_records(context, "more", [record("a", URLS[1:5])]).added == 1


def test_each_lease_goes_to_one_of_the_runs_that_claim_it_at_once(each_portal):
    names = [f"host{n}.example" for n in range(300)]
    with each_portal.context() as context, ExitStack() as stack:
        runs = [stack.enter_context(recorded_run(context.database, RunKind.CRAWL, context.clock)) for _ in range(4)]
        for run in runs:
            stack.enter_context(leases.heartbeat(context.database, run.id))

        def claim(run):
            with context.database.write() as connection:
                return list(leases.claim(connection, run.id, random.Random(run.id).sample(names, 290)))

        claimed = [name for some in stack.enter_context(ThreadPoolExecutor(4)).map(claim, runs) for name in some]
    assert sorted(claimed) == sorted(names)
