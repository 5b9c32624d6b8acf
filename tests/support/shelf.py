"""A host whose files come and go, and the nightly crawls of it."""

from tests.support.web import MISSING, Reply, static

TABLE = b"station,depth\nnorth,12\n"


class Shelf:
    def __init__(self, web, paths, lists=False):
        self.dates = dict.fromkeys(paths, "04-Mar-2021 13:05")  # of the files that are there
        self.answers = {}  # by path, in place of a file that is still listed
        self.outage = None
        self._web, self._lists = web, lists
        self.origin = web.host(otherwise=self._answer)
        self.urls = [self.origin + path for path in paths]

    def remove(self, paths):
        for path in paths:
            del self.dates[path]

    def night(self, portal, day, *words):
        """Crawl what is due, and return the paths that were asked for."""
        self._web.log.clear()
        portal.run("crawl", "--simulate-day", day, *words)
        return [seen.path for seen in self._web.seen_by(self.origin)]

    def column(self, portal, name):
        return {row["url"].removeprefix(self.origin): row[name] for row in portal.export()}

    def _answer(self, seen):
        if answer := self.outage or self.answers.get(seen.path):
            return answer
        if seen.path in self.dates:
            return static(TABLE, "text/csv")
        here = {path.removeprefix(seen.path): date for path, date in self.dates.items() if path.startswith(seen.path)}
        if not (self._lists and here):
            return MISSING
        rows = "".join(f'<a href="{name}">{name}</a>  {date}  {len(TABLE)}\n' for name, date in here.items())
        return Reply(f"<html><title>Index of {seen.path}</title><pre>{rows}</pre></html>")


def folder(name, count):
    return [f"/data/{name}/{n}.csv" for n in range(count)]
