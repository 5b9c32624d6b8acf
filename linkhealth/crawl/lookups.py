"""Answers a probe's look-ups from the database."""

from collections.abc import Sequence

from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.targets import Guesses
from linkhealth.domain.verdicts import Verdict
from linkhealth.probes.lookups import Lookups
from linkhealth.records.protocols import guesses_behind
from linkhealth.store import target_lookups
from linkhealth.store.queue import DueTarget


class StoredLookups(Lookups):
    def __init__(self, writer: CrawlWriter, due: DueTarget) -> None:
        self._read, self._id, self._target = writer.read, due.id, due.target

    async def guesses(self) -> Guesses:
        return guesses_behind(await self._read(target_lookups.links_of, self._id))

    async def was_served(self) -> bool:
        return await self._read(target_lookups.was_served, self._id)

    async def last_conclusive(self) -> Verdict | None:
        return await self._read(target_lookups.last_conclusive, self._id)

    async def fingerprint(self) -> Fingerprint | None:
        return await self._read(target_lookups.fingerprint, self._id)

    async def healthy_under(self, prefix: str, limit: int) -> Sequence[str]:
        return await self._read(target_lookups.healthy_under, self._target.host, prefix, limit)
