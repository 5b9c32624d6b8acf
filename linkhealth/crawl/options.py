"""What one crawl is given: its targets, its limits, and what earlier crawls learnt of the hosts."""

import threading
from dataclasses import dataclass

from linkhealth.crawl.budget import Budget
from linkhealth.domain.host_trouble import HostTrouble
from linkhealth.progress import Progress
from linkhealth.store.queue import Selection


@dataclass(frozen=True)
class CrawlOptions:
    selection: Selection
    counts: dict[str, int]  # targets by host
    worked: set[str]  # the hosts that worked at their last visit
    troubles: dict[str, HostTrouble]  # by host
    network_is_fine: bool
    hosts_at_once: int
    workers: int  # the crawls that are expected to share these hosts, this one included
    budget: Budget
    deadline: float  # time.monotonic()
    deadline_name: str
    stop: threading.Event
    progress: Progress

    def starting_order(self) -> list[str]:
        """The busiest hosts set a crawl's length, so they start first. They are dealt out to the workers like cards."""
        hosts = sorted(self.counts, key=self.counts.__getitem__, reverse=True)
        dealt = self.hosts_at_once * self.workers
        return [host for n in range(self.workers) for host in hosts[n : dealt : self.workers]] + hosts[dealt:]
