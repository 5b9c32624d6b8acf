"""Hosts of unrelated domains, for tests of whose fault a failure is."""

from urllib.parse import urlsplit

from tests.support.web import MISSING, static

OUTSIDE = [f"data.agency{n}.example" for n in range(6)]


class Agencies:
    """Named hosts that work until they are given a fault."""

    def __init__(self, web, names):
        self.web, self.names, self.faults = web, names, {}

    def url(self, name):
        def answer(seen):
            return self.faults.get(name) or (MISSING if seen.path == "/robots.txt" else static())

        host = urlsplit(self.web.host(otherwise=answer))
        self.names[name] = [host.hostname]
        return f"http://{name}:{host.port}/a.zip"
