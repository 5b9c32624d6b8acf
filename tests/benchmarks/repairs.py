"""What the search for repairs costs: for one large move, and for many dead links with no clue.

python -m tests.benchmarks.repairs [--links 20000] [--delay 0.01] [--postgres]
"""

import argparse

from tests.benchmarks.timing import scratch_portal, timed
from tests.support.web import MISSING, Web, redirect, static, zipped


def crawl(portal, day):
    return timed(portal.folder, "linkhealth", "crawl", "--all", "--simulate-day", day)


def one_move(web, portal, options):
    has_moved = False

    def serve(seen):
        number = seen.path.rpartition("/")[2].removesuffix(".zip")
        return static(zipped(number.encode() * 2000)) if number.isdecimal() else MISSING

    def old_site(seen):
        return serve if not has_moved else redirect(f"{new}/gis/0.zip", 301) if seen.path == "/old/0.zip" else MISSING

    new, old = web.host(otherwise=serve), web.host(otherwise=old_site)
    portal.load([f"{old}/old/{n}.zip" for n in range(options.links)])
    crawl(portal, 0)
    has_moved = True
    crawl(portal, 1)
    web.log.clear()
    cost, searching = crawl(portal, 2), web.seen_by(new)
    found, seconds = sum(map(bool, portal.column("repair_url"))), searching[-1].at - searching[1].at
    print(f"one move: {found:,} of {options.links:,} verified with {len(searching):,} requests; the crawl took {cost}")
    print(f"  verifying took {seconds:.1f} s, {seconds / (len(searching) * options.delay):.2f} times the host's pace")


def no_clue(web, portal, options):
    origin = web.host()
    urls = {f"{origin}/Data/{n // 100}/File{n}.zip" for n in range(options.links)}
    portal.load(sorted(urls))
    searching = []
    for day in range(8):
        web.log.clear()
        timed(portal.folder, "linkhealth", "crawl", "--simulate-day", day)
        searching.append(sum(origin + seen.path not in urls for seen in web.seen_by(origin)))
    listing, *searching = searching  # nothing is searched for on the night of a first failure
    print(f"no clue: {listing} requests for listings, then {sum(searching)} of searching in a week: {searching}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=20_000)
    parser.add_argument("--delay", type=float, default=0.01)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    for scene, delay in ((one_move, arguments.delay), (no_clue, 0)):
        with Web() as hosts, scratch_portal(arguments.postgres) as scratch:
            scratch.configure(crawl={"host_delay": delay})
            scene(hosts, scratch, arguments)
