"""Tries candidates with the link's own probe, and has those that work assessed."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import md5
from io import BytesIO
from typing import NamedTuple

from linkhealth.crawl.symptoms import Symptom, is_evidence, symptom_of
from linkhealth.detect.formats import promised_extension
from linkhealth.domain.calendar import Clock
from linkhealth.domain.enums import Health, Outcome, Protocol
from linkhealth.domain.file_types import extension_of
from linkhealth.domain.fingerprints import Fingerprint, contradiction, is_identical, is_unrecognisable
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import host_of, pair_name, pairs_of, path_of, with_pairs, without_query
from linkhealth.domain.verification import (
    ANSWERS_ANY_NAME,
    UNTESTED,
    Assessment,
    Candidate,
    Voucher,
    assess,
    replaced,
    vouched,
)
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.visit import Visit
from linkhealth.probes.fingerprints import fingerprint_of
from linkhealth.probes.prober import check_job
from linkhealth.probes.results import ProbeInput, ProbeResult
from linkhealth.probes.soft_404 import made_up_name
from linkhealth.store.database import chunked
from linkhealth.store.repair_search import LostTarget
from linkhealth.store.repairs import Finding

AT_ONCE = 8
# Doubts about an address that end once it has been verified.
_SETTLED = (
    "other_edition", "other_date", "nothing_to_compare", "same_start", "same_sample", "bytes_not_compared",
    "was_replaced",
)  # fmt: skip
_WHOLE = RequestOptions(limit=5_000_000, sink=BytesIO)
_MOST_READ_WHOLE = 200_000_000  # bytes, in one host's search


class Attempt(NamedTuple):
    outcome: Outcome  # of the probe at the new address
    finding: Finding | None = None
    is_final: bool = False  # whether asking again would be of no use


class Verifier:
    def __init__(
        self, network: Network, clock: Clock, is_hosts_own: Callable[[str, Symptom], Awaitable[bool]] | None = None
    ) -> None:
        """`is_hosts_own` says whether our own network is not what causes a symptom. Without it, it always may be."""
        self._network, self._clock, self._is_hosts_own = network, clock, is_hosts_own
        self._credible: dict[tuple[str, Symptom], bool] = {}
        self._answers_any_name: dict[object, bool | None] = {}
        self._bytes_left = _MOST_READ_WHOLE

    async def attempt(self, proposals: Sequence[tuple[LostTarget, Candidate]]) -> list[Attempt]:
        attempts = []
        inputs = [_probe_input(lost, candidate.repair) for lost, candidate in proposals]
        for (lost, candidate), asked, result in zip(proposals, inputs, await self._probe(inputs), strict=True):
            if not result or result.verdict.outcome is Outcome.UNDETERMINED:
                attempts.append(Attempt(Outcome.UNDETERMINED))
                continue
            if result.verdict.outcome is not Outcome.OK:
                may_pass = result.no_response or result.verdict.reason is Reason.SERVER_ERROR
                is_final = not may_pass and await self._is_credible(asked.target, result)
                attempts.append(Attempt(result.verdict.outcome, None, is_final))
                continue
            after = result.verdict.fingerprint
            assessment = await self._assess(lost, candidate, after)
            if assessment and not assessment.is_verified:
                assessment = await self.with_made_up_name(lost, candidate, assessment)
            if not assessment or assessment == UNTESTED:
                attempts.append(Attempt(Outcome.UNDETERMINED))
            else:
                finding = Finding(candidate, assessment, self._clock()) if assessment != ANSWERS_ANY_NAME else None
                attempts.append(Attempt(Outcome.OK, finding, True))
        return attempts

    async def recheck(self, targets: Sequence[LostTarget]) -> dict[int, Finding | None]:
        """Try these targets' findings again. One with no clear answer is left out, and a dead one is None."""
        known = [(lost, lost.finding) for lost in targets if lost.finding]
        inputs = [_probe_input(lost, finding.candidate.repair) for lost, finding in known]
        found: dict[int, Finding | None] = {}
        for (lost, finding), asked, result in zip(known, inputs, await self._probe(inputs), strict=True):
            if not result or result.verdict.outcome is Outcome.UNDETERMINED:
                continue
            renewed = None
            if result.verdict.outcome is Outcome.OK:
                assessment = await self._reassess(lost, finding, result.verdict.fingerprint)
                renewed = Finding(finding.candidate, assessment, self._clock())
            if (renewed and renewed.assessment == finding.assessment) or await self._is_credible(asked.target, result):
                found[lost.id] = renewed
        return found

    async def _is_credible(self, target: Target, result: ProbeResult) -> bool:
        """Whether bad news of a candidate comes from its host, and not from an outage or a web filter of ours."""
        symptom = is_evidence(result) and symptom_of(result, target.expectation)
        if not symptom or (result.verdict.reason is Reason.LAYER_MISSING and not result.no_response):
            return True
        if (key := (target.host, symptom)) not in self._credible:
            self._credible[key] = bool(self._is_hosts_own and await self._is_hosts_own(*key))
        return self._credible[key]

    async def with_made_up_name(self, lost: LostTarget, candidate: Candidate, assessment: Assessment) -> Assessment:
        """Ask the new place for a name that cannot exist, once for each rewrite and type of file."""
        real = _probe_input(lost, candidate.repair)
        target, path = real.target, path_of(real.target.url)
        # A link that redirects has shown where its own query leads. For any other, the query may be the name.
        by_query = candidate.voucher is not Voucher.REDIRECT and not (target.job or promised_extension(path))
        by_query = by_query and bool(pairs_of(target.url))
        key = candidate.rewrite, target.protocol, target.expectation, extension_of(path), by_query, real.may_use_account
        if key not in self._answers_any_name:
            [result] = await self._probe([replace(real, target=_made_up(target, by_query), layer_was_found=True)])
            is_clear = result and not result.no_response and result.verdict.outcome is not Outcome.UNDETERMINED
            self._answers_any_name[key] = result.verdict.outcome is Outcome.OK if result and is_clear else None
        if (answers := self._answers_any_name[key]) is None:
            return assessment
        return ANSWERS_ANY_NAME if answers else vouched(candidate.voucher) if assessment == UNTESTED else assessment

    async def _reassess(self, lost: LostTarget, finding: Finding, after: Fingerprint | None) -> Assessment:
        before = lost.fingerprint
        if not (finding.assessment.is_verified and before and after):
            return finding.assessment
        if is_unrecognisable(before, after):
            return replaced(before, after)
        # A healthy link redirects there, so it has changed along with its repair.
        if lost.health is Health.HEALTHY or not before.identifies:
            return finding.assessment
        is_untouched = bool(after.modified and after.modified < finding.worked_at.timestamp())
        assessment = await self._assess(lost, finding.candidate, after, may_read_whole=not is_untouched)
        return assessment if assessment and assessment.evidence.code not in _SETTLED else finding.assessment

    async def _assess(
        self, lost: LostTarget, candidate: Candidate, after: Fingerprint | None, may_read_whole: bool = True
    ) -> Assessment | None:
        """Read more of a candidate if its check has not settled whether it is the old file. None: try again later."""
        before, url = lost.fingerprint, candidate.repair.url(lost.target.url)
        is_open = before and after and not (contradiction(before, after) or is_identical(before, after))
        if before and after and is_open and before.size and before.size == after.size:
            if may_read_whole and before.checksum and before.size <= min(_WHOLE.limit, self._bytes_left):
                self._bytes_left -= before.size
                if (checksum := await self._checksum(url)) is None:
                    return None
                after = replace(after, checksum=checksum)
            if before.digest and before.from_end != after.from_end and not after.checksum:
                options = RequestOptions(limit=FIRST_BYTES, ranged=True, from_end=before.from_end)
                with suppress(CheckError, Deferred):
                    after = fingerprint_of(await Visit(self._network).get(url, options)) or after
        return assess(lost.target, candidate, before, after)

    async def _checksum(self, url: str) -> str | None:
        """Empty if the file cannot be read whole, as over FTP or without our account. None if the trouble may pass."""
        try:
            response = await Visit(self._network).get(url, _WHOLE, retry=False)
        except CheckError as error:
            return "" if error.reason is Reason.NEEDS_LOGIN else None
        except Deferred:
            return None
        if isinstance(response.sink, BytesIO):
            return md5(response.sink.getvalue(), usedforsecurity=False).hexdigest()
        return None if response.is_server_trouble else ""

    async def _probe(self, inputs: list[ProbeInput]) -> list[ProbeResult | None]:
        """The layers of one service share their requests. A check that is deferred gives None."""
        results: list[ProbeResult | None] = [None] * len(inputs)
        jobs = defaultdict(list)
        for index, probe_input in enumerate(inputs):
            jobs[probe_input.target.job or index].append(index)

        async def run(job: list[int]) -> None:
            with suppress(Deferred):
                async for position, result in check_job(self._network, [inputs[index] for index in job]):
                    results[job[position]] = result

        await asyncio.gather(*map(run, jobs.values()))
        return results


def batches(targets: Sequence[LostTarget]) -> Iterator[list[LostTarget]]:
    """A few jobs at a time. The layers of one service are one job."""
    return ([lost for job in jobs for lost in job] for jobs in chunked(jobs_of(targets), AT_ONCE))


def jobs_of(targets: Sequence[LostTarget]) -> list[list[LostTarget]]:
    jobs = defaultdict(list)
    for lost in targets:
        jobs[lost.target.job or lost.id].append(lost)
    return list(jobs.values())


def _probe_input(lost: LostTarget, repair: Repair) -> ProbeInput:
    """Only a link that needed our account may use it, and never at an address that somebody's page has chosen."""
    target = _repaired(lost.target, repair)
    is_own_host = host_of(target.url) == lost.target.host and repair.kind is not RepairKind.FOUND
    may_use_account = lost.was_restricted and (is_own_host or repair.kind is RepairKind.MOVE)
    return ProbeInput(target, layer_was_found=lost.layer_was_found, may_use_account=may_use_account)


def _repaired(target: Target, repair: Repair) -> Target:
    if repair.is_of_layer:
        return replace(target, layer=repair.new)
    url = repair.url(target.url)
    if target.protocol is Protocol.OTHER or (target.protocol is Protocol.FTP) != url.startswith("ftp:"):
        from linkhealth.records.classify import typed_link

        return typed_link(url).target
    return replace(target, url=url, capabilities_url=target.capabilities_url and repair.url(target.capabilities_url))


def _made_up(target: Target, by_query: bool) -> Target:
    name = made_up_name()
    if target.layer:
        return replace(target, layer=name)
    if by_query:
        pairs = [f"{pair_name(pair)}={name}" for pair in pairs_of(target.url)]
        return replace(target, url=with_pairs(target.url, pairs))
    base, extension = without_query(target.url).rstrip("/"), extension_of(path_of(target.url))
    folder = base if path_of(base) == "/" else base.rpartition("/")[0]
    return replace(target, url=f"{folder}/{name}" + (extension and f".{extension}"), capabilities_url=None)
