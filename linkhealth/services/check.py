"""Checks a few links at once, and stores nothing."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from linkhealth.domain.enums import ROLES, Role
from linkhealth.domain.records import Link
from linkhealth.domain.targets import Guesses, Target
from linkhealth.domain.verdicts import Verdict
from linkhealth.errors import StoreError, UsageError
from linkhealth.net.errors import Deferred
from linkhealth.net.network import Network
from linkhealth.net.observer import Observer
from linkhealth.probes.lookups import Lookups
from linkhealth.probes.prober import JobGatherer, check_job
from linkhealth.probes.results import ProbeInput
from linkhealth.records.classify import typed_link
from linkhealth.records.protocols import guesses_behind
from linkhealth.settings import Settings

_MAX_CONCURRENT_JOBS = 100


async def check_urls(
    settings: Settings, urls: Sequence[str], role: str | None = None, protocol: str = "", layer: str = ""
) -> list[tuple[Link, Verdict | Deferred]]:
    """Each URL as a typed link, with its verdict or the reason why it could not be checked now."""
    if role and role not in ROLES:
        raise UsageError(f"The role should be one of: {', '.join(ROLES)}.")
    links = [typed_link(url, Role(role) if role else None, protocol, layer) for url in urls]
    if layer and not all(link.layer for link in links):
        raise UsageError("--layer needs a service. Say which kind it is with --protocol.")
    sharing: dict[Target, list[Link]] = {}
    for link in links:
        sharing.setdefault(link.target, []).append(link)
    guesses = {target: guesses_behind(its_links) for target, its_links in sharing.items()}
    found = await check_targets(settings, list(sharing), guesses)
    return [(link, found[link.target]) for link in links]


async def check_targets(
    settings: Settings, targets: Sequence[Target], guesses: Mapping[Target, Guesses] | None = None
) -> dict[Target, Verdict | Deferred]:
    found: dict[Target, Verdict | Deferred] = {}
    gatherer: JobGatherer[ProbeInput] = JobGatherer()
    inputs = [ProbeInput(target, lookups=Lookups((guesses or {}).get(target))) for target in dict.fromkeys(targets)]
    jobs = [job for probe_input in inputs if (job := gatherer.add(probe_input.target, probe_input))]
    slots = asyncio.Semaphore(_MAX_CONCURRENT_JOBS)

    async def run(network: Network, job: list[ProbeInput]) -> None:
        try:
            async with slots:
                async for index, result in check_job(network, job):
                    found[job[index].target] = result.verdict
        except Deferred as why:
            found.update({probe_input.target: why for probe_input in job if probe_input.target not in found})

    with _beside_crawls(settings) as guest:
        async with Network(settings, guest) as network:
            await asyncio.gather(*(run(network, job) for job in jobs + gatherer.rest()))
    return found


@contextmanager
def _beside_crawls(settings: Settings) -> Iterator[Observer | None]:
    """Share each host's pace with a crawl that holds it. A check needs no database, and creates none."""
    with ExitStack() as stack:
        guest, path = None, settings.database_url.removeprefix("sqlite:///")
        if path == settings.database_url or Path(path).exists():
            from linkhealth.crawl.guest import Guest
            from linkhealth.store.database import Database

            with suppress(StoreError, UsageError):
                guest = stack.enter_context(Guest(stack.enter_context(Database(settings.database_url, as_found=True))))
        yield guest
