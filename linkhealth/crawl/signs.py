"""What a crawl has last heard of each registered domain, which tells how our own network fares."""

import math
from collections import Counter
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from linkhealth.crawl.symptoms import Symptom

FEWEST_DOMAINS = 2  # that say anything of our network
MOST_DOMAINS = 50  # that need to work, however many others fail


class Sign(NamedTuple):
    symptom: Symptom | None  # even a page that is ok has one, as it may be a web filter's notice
    is_ok: bool
    at: float  # when its request began, by time.monotonic(): a slow answer says nothing of the time since


class Signs:
    def __init__(self) -> None:
        self.latest: dict[str, Sign] = {}  # by domain
        self.alike: Counter[Symptom | None] = Counter()  # how many domains have each symptom

    def note(self, domain: str, sign: Sign) -> None:
        if domain in self.latest and sign.at < self.latest[domain].at:
            return
        self._forget(domain)
        self.latest[domain] = sign
        self.alike[sign.symptom] += 1

    def forget_failure(self, domain: str, symptom: Symptom) -> None:
        if (sign := self.latest.get(domain)) and sign.symptom == symptom and not sign.is_ok:
            self._forget(domain)

    def works(self, sign: Sign) -> bool:
        """A page counts only if no other domain sends it too."""
        return not sign.symptom or (sign.is_ok and self.alike[sign.symptom] <= 1)

    def working(self) -> list[Sign]:
        """The newest first."""
        return sorted(filter(self.works, self.latest.values()), key=attrgetter("at"), reverse=True)

    def cleared_until(self, symptom: Symptom, unheard: int, working: list[Sign]) -> float:
        """The time since which as many domains have worked as have the symptom, or are unheard and may yet have it."""
        needed = min(max(self.alike[symptom] + unheard, FEWEST_DOMAINS), MOST_DOMAINS)
        times = (sign.at for sign in working if sign.symptom != symptom)
        return next(islice(times, needed - 1, None), -math.inf)

    def _forget(self, domain: str) -> None:
        if sign := self.latest.pop(domain, None):
            self.alike[sign.symptom] -= 1
            if not self.alike[sign.symptom]:
                del self.alike[sign.symptom]
