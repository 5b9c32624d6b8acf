"""Takes the demo's catalogue through some days, ending today, by the real pipeline."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from linkhealth.crawl.scope import CrawlKind, CrawlScope
from linkhealth.demo.catalogue import ARCHIVE, FILES, MAPS, PUBLISHERS, write_records
from linkhealth.demo.hosts import running_hosts
from linkhealth.services import repairs
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl
from linkhealth.services.ingest import ingest
from linkhealth.settings import Settings


@contextmanager
def simulated_portal(days: int, say: Callable[[str], None]) -> Iterator[Context]:
    """The hosts go on answering until the block ends; then all is removed."""
    with TemporaryDirectory(prefix="linkhealth-demo-") as folder, running_hosts() as hosts:
        write_records(Path(folder, "records"), hosts.server_port)
        settings = _settings(Path(folder))
        with Context.open(settings, writes=True) as context:
            [harvested] = ingest(context)
            say(f"Read {harvested.counts.records} ISO 19139 records, whose links lead to 4 hosts on this machine.")
            for day in range(1, days + 1):
                hosts.days_ago = None if day == 1 else days - day
                that_day = replace(context, clock=settings.clock(day - days))
                say(f"Day {day}: {crawl(that_day, CrawlScope(CrawlKind.ALL))}")
            for group in repairs.groups(context, 1):
                say(f"Found unaided: {group.old} is now {group.new}, for {group.links} links.")
            yield context


def _settings(folder: Path) -> Settings:
    custodians = [
        {"publisher": PUBLISHERS[host], "address": f"data@{host.partition('.')[2]}.example"}
        for host in (FILES, MAPS, ARCHIVE)
    ]
    values = {
        "rehearsal": True,
        "identity": {"contact": "links@portal.example"},
        "crawl": {"host_delay": 0.002, "retry_wait": 0.01, "timeout": 5, "allow_networks": ["127.0.0.1/32"]},
        "health": {"decide_after_days": 14},
        "mail": {"smtp_url": "smtp://127.0.0.1", "sender": "links@portal.example"},  # only shown, never sent
        "custodians": custodians,
        "sources": [{"name": "geoportal", "location": "records", "public_contact": "help@portal.example"}],
    }
    return Settings.model_validate(values, context={"folder": folder})
