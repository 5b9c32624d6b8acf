"""Answers a probe's look-ups from the database."""

from collections.abc import Sequence

from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.enums import Outcome
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Guesses, Target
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

    async def was_restricted(self) -> bool:
        return await self._read(target_lookups.was_restricted, self._id)

    async def last_conclusive(self) -> Verdict | None:
        return await self._read(target_lookups.last_verdict, self._id, Outcome.OK, Outcome.FAILED)

    async def last_ok(self) -> Verdict | None:
        return await self._read(target_lookups.last_verdict, self._id, Outcome.OK)

    async def has_failed_with(self, reason: Reason) -> bool:
        return await self._read(target_lookups.has_failed_with, self._id, reason)

    async def fingerprint(self) -> Fingerprint | None:
        return await self._read(target_lookups.fingerprint, self._id)

    async def healthy_under(self, prefix: str, limit: int) -> Sequence[str]:
        return await self._read(target_lookups.healthy_under, self._target.host, prefix, limit)

    async def other_restricted(self, limit: int) -> Sequence[Target]:
        return await self._read(target_lookups.other_restricted, self._id, self._target.host, limit)
