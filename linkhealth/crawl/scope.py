"""What a crawl is asked to do, and what it did."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from linkhealth.domain.enums import Outcome


class CrawlKind(StrEnum):
    DUE = "due"
    ALL = "all"
    REQUESTED = "requested"  # checks that someone is waiting for
    CONFIRM = "confirm"  # by day, a few of each host's failing and newly broken targets


@dataclass(frozen=True)
class CrawlScope:
    kind: CrawlKind = CrawlKind.DUE
    source: str | None = None
    target_ids: Collection[int] | None = None
    within_window: bool = False  # the crawl ends when the window closes, and does nothing if it is closed
    nightly: bool = False  # the crawl shares the hosts and max_checks with the night's other workers
    network_is_fine: bool = False  # the operator says so, and no failure is put down to our own network


@dataclass
class CrawlSummary:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    requests: int = 0
    left_due: int = 0
    checked_by_others: int = 0  # by a crawl that held their hosts
    paused_hosts: int = 0  # among those with links left
    seconds: float = 0
    stopped_by: str | None = None  # the limit that ended it early; that is a normal end
    was_interrupted: bool = False
    problem: str | None = None  # why it was only partly done, such as our network being down

    @property
    def checked(self) -> int:
        return self.outcomes.total()

    def __str__(self) -> str:
        if not (self.checked or self.left_due or self.checked_by_others or self.problem):
            return "Nothing was due. To check everything anyway, use: linkhealth crawl --all"
        outcomes = ", ".join(f"{self.outcomes[outcome]:,} {outcome}" for outcome in Outcome if self.outcomes[outcome])
        sentences = [f"Checked {self.checked:,} in {self.seconds:,.1f} s, with {self.requests:,} requests"]
        sentences[0] += f": {outcomes}." if outcomes else "."
        if self.was_interrupted or self.stopped_by:
            sentences.append("Interrupted." if self.was_interrupted else f"Stopped at the limit of {self.stopped_by}.")
        if self.problem:
            sentences.append(f"Only partly done: {self.problem}. No link is blamed for that.")
        if self.checked_by_others:
            sentences.append(f"Checked by another crawl: {self.checked_by_others:,}.")
        if self.left_due:
            sentences.append(f"Left for a later run: {self.left_due:,}.")
        if self.paused_hosts:
            sentences.append(f"Hosts that have asked for a pause: {self.paused_hosts:,}.")
        return " ".join(sentences)
