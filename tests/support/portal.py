"""A portal's installation of linkhealth: a folder with a configuration and a database."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from click.testing import CliRunner
from sqlalchemy import select

from linkhealth.cli import main
from linkhealth.crawl.scope import CrawlScope
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Verdict
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl
from linkhealth.settings import load_settings
from linkhealth.store.checks import Check, target_from
from linkhealth.store.links import has_url
from linkhealth.store.results import Result, store_results
from linkhealth.store.retention import after_run
from linkhealth.store.schema import links, targets

COLUMNS = ["record", "title", "url", "role", "protocol", "layer", "format", "custodian"]
# Test hosts stand in 127.0.0.0/9. The rest of loopback plays the private network.
QUICK_CRAWL = {"host_delay": 0, "timeout": 5, "retry_wait": 0.01, "allow_networks": ["127.0.0.0/9"]}


class Portal:
    def __init__(self, folder, database_url=None):
        self.folder = folder
        self.config = folder / "linkhealth.toml"
        self.values = {"rehearsal": True, "identity": {"contact": "links@portal.example"}, "crawl": dict(QUICK_CRAWL)}
        self.configure(database_url=database_url or "sqlite:///linkhealth.db")

    def configure(self, **values):
        """Change settings. A table is merged into the one that is there."""
        for key, value in values.items():
            self.values[key] = {**self.values.get(key, {}), **value} if isinstance(value, dict) else value
        self.config.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in self.values.items()), "utf-8")

    @property
    def settings(self):
        return load_settings(self.config)

    def context(self, day=0):
        """As a command that writes has it, with the clock that many days ahead."""
        return Context.open(self.settings, writes=True, clock=lambda: datetime.now(UTC) + timedelta(days=day))

    def database(self):
        return self.context().database

    def catalogue(self, rows, name="catalogue", **source):
        """Write a CSV source. A row is a URL, or a dict of columns."""
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as out:
            writer = csv.DictWriter(out, COLUMNS)
            writer.writeheader()
            for n, row in enumerate(rows):
                cells = {"url": row, "role": "download"} if isinstance(row, str) else row
                writer.writerow({"record": f"r{n}", "title": f"Dataset {n}", **cells})
        others = [other for other in self.values.get("sources", []) if other["name"] != name]
        self.configure(sources=[*others, {"name": name, "location": f"{name}.csv", **source}])

    def load(self, rows, name="catalogue", **source):
        self.catalogue(rows, name, **source)
        self.run("ingest")

    def run(self, *words, exit_code=0):
        """Run a command in this process. The result has `stdout` and `stderr`."""
        result = CliRunner().invoke(main, ["--config", str(self.config), *map(str, words)], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def crawl(self, day, *words, exit_code=0):
        return self.run("crawl", "--all", "--simulate-day", day, *words, exit_code=exit_code)

    def crawl_in_shards(self, day):
        """Run the night's workers side by side, and return their summaries."""

        def work(_):
            with self.context(day) as context:
                return crawl(context, CrawlScope(nightly=True))

        with ThreadPoolExecutor(shards := self.settings.schedule.shards) as workers:
            return list(workers.map(work, range(shards)))

    def export(self):
        return [json.loads(line) for line in self.run("export").stdout.splitlines()]

    def column(self, name):
        return [row[name] for row in self.export()]

    def observe(self, day, found):
        """Store checks without making them. `found` maps a link's URL to "ok", a reason or a Verdict."""
        settings = self.settings
        now = settings.clock()() + timedelta(days=day)
        with self.database() as database:
            with database.write() as connection:
                results = {}
                for url, what in found.items():
                    for row in connection.execute(
                        select(targets).where(targets.c.id.in_(select(links.c.target_id).where(has_url(url))))
                    ):
                        results[row.id] = Result(row.id, target_from(row), Check(now, _verdict(what)))
                store_results(connection, list(results.values()), settings.health_rule)
            after_run(database, settings, now)


def _verdict(what):
    if isinstance(what, Verdict):
        return what
    return Verdict(Outcome.OK) if what == "ok" else Verdict(Reason(what).outcome, Reason(what))


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)
