"""How soon breakages are marked, and at what cost, over five weeks on a catalogue where nothing can be listed.

    uv run python -m tests.benchmarks.season [--links 3000] [--seed 1] [--program PATH]

A link that dies before night N can be broken on night N + 2. Each night after that is a night late.
"""

import argparse
import json
import random
import subprocess
from collections import Counter, defaultdict
from functools import cache
from statistics import mean

from tests.benchmarks.timing import BIN, scratch_portal
from tests.support.checking import page
from tests.support.web import MISSING, RESET, Web, static

NIGHTS = 36
_page = cache(page)


class Catalogue:
    """Mostly the landing pages of three repositories, with some files and many small sites."""

    def __init__(self, web, size, chance):
        self.rows, self.deaths, self.night = [], {}, 0  # a death is a kind and a night
        self._web, self._chance, self._answers = web, chance, {}
        collections = [f"/collection/{n % 10}/item/{n}" for n in range(size * 4 // 10)]
        self._kill("a section goes", [url for url in self._site(collections) if "/collection/3/" in url])
        self._site([f"/purl/{n}/about" for n in range(size * 3 // 10)])
        self._kill("a site's pages go", self._site([f"/record/{n}/view" for n in range(size // 10)]))
        self._site([f"/files/{n % 5}/{n}.pdf" for n in range(size // 10)])
        for n in range(size // 50):
            urls = self._site([f"/about/{k}" for k in range(5)])
            if n % 15 == 0:
                self._kill("a small host dies", urls, RESET)
        for row in chance.sample([row for row in self.rows if row["url"] not in self.deaths], size // 100):
            self._kill("a lone link goes", [row["url"]])
        self._urls = {row["url"] for row in self.rows}

    def purpose(self, seen):
        url = f"http://{seen.headers['host']}{seen.path}"
        if url in self.deaths:
            return f"links that die ({self.deaths[url][0]})"
        if url in self._urls:
            return "living links"
        if "linkhealth-check" in url:
            return "made-up addresses"
        return "robots.txt" if seen.path == "/robots.txt" else "listings, roots and repairs"

    def _site(self, paths):
        known = {"/", *paths}

        def answer(seen):
            url = origin + seen.path
            for dead in (origin, url):
                if dead in self._answers and self.night >= self._answers[dead][0]:
                    return self._answers[dead][1]
            return MISSING if seen.path not in known else static(b"%PDF-1.4\0") if url.endswith(".pdf") else _page(url)

        origin = self._web.host(otherwise=answer)
        self.rows += [
            {"url": origin + path, "role": "documentation" if "." not in path else "download"} for path in paths
        ]
        return [origin + path for path in paths]

    def _kill(self, kind, urls, answer=MISSING):
        night = self._chance.randint(9, 24)
        for url in urls:
            self.deaths[url] = kind, night
            self._answers["/".join(url.split("/")[:3]) if answer is RESET else url] = night, answer


def main(size, seed, program):
    with Web() as web, scratch_portal() as portal:

        def run(*words):
            return subprocess.run(
                [program, *map(str, words)], cwd=portal.folder, capture_output=True, check=True
            ).stdout

        catalogue, broken_on = Catalogue(web, size, random.Random(seed)), {}
        portal.catalogue(catalogue.rows)
        run("ingest")
        for night in range(1, NIGHTS + 1):
            catalogue.night = night
            run("crawl", "--simulate-day", night)
            if night == 1:
                web.log.clear()
            for row in map(json.loads, run("export").splitlines()):
                if row["health"] == "broken":
                    broken_on.setdefault(row["url"], night)
    late = defaultdict(list)
    for url, (kind, night) in catalogue.deaths.items():
        for group in (kind, "all"):
            late[group].append(broken_on.get(url, NIGHTS + 1) - night - 2)
    for kind, nights in sorted(late.items()):
        print(f"{kind:<20}{len(nights):>6,} links, {mean(nights):.1f} nights late")
    print(f"{len(broken_on.keys() - catalogue.deaths.keys())} living links were broken")
    link_weeks = len(catalogue.rows) * (NIGHTS - 1) / 7
    print(f"{len(web.log) / link_weeks:.2f} requests for each link and week, of which")
    for purpose, count in Counter(map(catalogue.purpose, web.log)).most_common():
        print(f"{count / link_weeks:>8.3f} for {purpose}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default=BIN / "linkhealth", help="another release, to compare with")
    arguments = parser.parse_args()
    main(arguments.links, arguments.seed, arguments.program)
