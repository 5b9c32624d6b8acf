"""Times a month's report, and what keeping its history costs a run.

python -m tests.benchmarks.periods --links 1000000 [--postgres]
"""

import argparse
import sys
import time
from datetime import timedelta

from sqlalchemy import case, literal, select

from linkhealth.domain.enums import Health
from linkhealth.store.availability import availability
from linkhealth.store.dialect import UtcDateTime
from linkhealth.store.downtimes import backfill_downtimes, update_downtimes
from linkhealth.store.schema import targets, transitions
from linkhealth.store.shares import backfill_shares, record_shares
from tests.benchmarks.filling import fill, settle
from tests.benchmarks.timing import scratch_portal, timed

LIMIT_SECONDS = 5
DAYS = 31
OPTIONS = ("--format=text", "--format=json", "--format=html", "--source=national", "--publisher=Publisher 0")


def add_a_month(database, now):
    """Each day, one in a thousand healthy targets breaks for four days, and every host and service is checked."""
    changed = ["target_id", "changed_at", "old_health", "new_health", "reason"]
    steps = [("healthy", "suspect", 0), ("suspect", "failing", 1), ("failing", "broken", 2), ("broken", "healthy", 6)]
    service = case((targets.c.protocol == "http", ""), else_=targets.c.url).label("service")
    places = select(targets.c.host, service).distinct()
    with database.write(for_long=True) as connection:
        places = connection.execute(places).all()
        for back in range(DAYS):
            day = (now - timedelta(days=back)).date()
            rows = [(day, host, url, (n + back) % 50 > 0) for n, (host, url) in enumerate(places)]
            connection.execute(
                availability.insert(), [dict(zip(availability.c.keys(), row, strict=True)) for row in rows]
            )
            for old, new, later in steps:
                at = literal(now - timedelta(days=back + 7 - later), UtcDateTime)
                change = select(targets.c.id, at, literal(old), literal(new), literal("not_found"))
                chosen = change.where(targets.c.health == Health.HEALTHY, targets.c.id % 1000 == back)
                connection.execute(transitions.insert().from_select(changed, chosen))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--links", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with scratch_portal(options.postgres) as portal:
        now = portal.settings.clock()()
        with portal.database() as database:
            fill(database, portal.settings, options.links)
            add_a_month(database, now)
            began = time.perf_counter()
            with database.write(for_long=True) as connection:
                backfill_shares(connection)
                backfill_downtimes(connection)
            print(f"history from the transitions, once at an upgrade: {time.perf_counter() - began:.2f} s")
            settle(database)
            began = time.perf_counter()
            update_downtimes(database, now)
            with database.write() as connection:
                record_shares(connection, now)
            print(f"history after a run in which nothing changed: {time.perf_counter() - began:.2f} s")
        month = ("report", "--from", (now - timedelta(days=DAYS - 1)).date(), "--to", now.date())
        slowest = 0
        for option in OPTIONS:
            cost = timed(portal.folder, "linkhealth", *month, option)
            print(f"{option}: {cost}")
            slowest = max(slowest, cost.seconds)
    return 0 if slowest <= LIMIT_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
