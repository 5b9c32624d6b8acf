"""Reads a host's listings each night, and lets them stand in for most fetches of the files that they list."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from linkhealth.crawl.host_queue import HostQueue, Jobs, each
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.detect.listings import Entry
from linkhealth.domain.cadence import PRIORITY
from linkhealth.domain.calendar import Clock
from linkhealth.domain.causes import shared_folder
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.listed import FILE_ONLY_LISTED, LEAST_LINKS
from linkhealth.domain.verdicts import Evidence
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.listings import Failure, Lister, ListingKind, NoListing, read_listing
from linkhealth.net.network import Network
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.results import ProbeResult, ok_result
from linkhealth.store import listings
from linkhealth.store.database import chunked
from linkhealth.store.listings import Place, PlaceState, folder_of
from linkhealth.store.queue import DueTarget, QueuePart

DAYS_AFTER_REFUSAL = 30
_MOST_PAGES = 1000
_FEW_NAMES, _MOST_NAMES = 100, 100_000
_MOST_UNAVAILABLE = 3  # listings in one night, after which the host's others are not asked for
_LISTED_OK = ok_result((FILE_ONLY_LISTED,), Evidence())


class _NamesInMemory:
    """Limits how many files' names and entries a crawl holds, as it may be at a thousand hosts' listings at once."""

    def __init__(self, _: Network) -> None:
        self._held = 0

    @asynccontextmanager
    async def holding(self, count: int) -> AsyncIterator[None]:
        while count > _FEW_NAMES and self._held and self._held + count > _MOST_NAMES:
            await asyncio.sleep(0.2)
        self._held += count
        try:
            yield
        finally:
            self._held -= count


class ListedFiles:
    """One night's listings of one host."""

    def __init__(self, network: Network, writer: CrawlWriter, clock: Clock, host: str, queue: HostQueue) -> None:
        self._network, self._writer, self._clock, self._host, self._queue = network, writer, clock, host, queue
        self._today = network.settings.calendar.day(clock())
        self._files: Mapping[str, Sequence[int]] = {}  # by folder
        self._listed: set[str] = set()  # the folders whose listing has been read tonight
        self._fetch_worked: dict[str, bool] = {}  # by folder, of the latest fetch of a listed file
        self._unavailable = 0
        self._refusals: dict[Place, PlaceState] = {}  # of places that gave a listing until tonight
        self._has_results = False
        # Only a fetch shows whether a file is open to the public.
        has_account = network.settings.host_rule(host).has_account
        self._well = (Health.HEALTHY,) if has_account else (Health.HEALTHY, Health.UNCHECKED)

    async def read(self, is_out_of_time: Callable[[], bool]) -> bool:
        """Read the listings, which makes due the files that have left or changed. Returns whether any was read."""
        url, known = await self._writer.read(listings.survey, self._host)
        if url and self._network.settings.host_rule(self._host).listings:
            with suppress(CheckError):  # the host's first request need not wait for the reading of all its links
                await self._network.robots(ParsedUrl.parse(url))
            self._files = await self._writer.read(listings.files_by_folder, self._host)
        places = _places(self._files)
        if unused := known.keys() - places.keys():
            await self._writer.write(listings.forget_places, self._host, unused)
        covered: set[str] = set()
        with suppress(Deferred):
            for place, folders in places.items():
                if self._unavailable >= _MOST_UNAVAILABLE or is_out_of_time():
                    break
                if covered.isdisjoint(folders) and await self._settle(place, folders, known.get(place)):
                    covered.update(folders)
        self._files = {folder: self._files[folder] for folder in self._listed}
        return bool(self._listed)

    async def save_refusals(self, is_credible: Callable[[], Awaitable[bool]]) -> None:
        """Give a listing up only once the host's checks show that it was not our own web filter that refused."""
        if self._refusals and self._has_results and await is_credible():
            for place, state in self._refusals.items():
                await self._writer.write(listings.save_place, self._host, place, state)

    def note(self, due: DueTarget, result: ProbeResult) -> None:
        self._has_results = True
        if due.is_listed and result is not _LISTED_OK:
            self._fetch_worked[folder_of(due.target.url)] = (
                result.verdict.outcome is Outcome.OK and not result.verdict.restricted
            )

    def to_fetch(self) -> Jobs:
        """The listed files that must be fetched tonight. They go first, as they show how their folders fare."""
        return self._queue.jobs(QueuePart.LISTED, lambda due: not self._may_stand_in(due))

    async def vouch(
        self, report: Callable[[DueTarget, ProbeResult], None], run: Callable[[Jobs], Awaitable[None]]
    ) -> AsyncIterator[list[DueTarget]]:
        """Report the other listed files as ok. After each that is fetched instead, an empty job lets widening in."""
        async for job in self._queue.jobs(QueuePart.LISTED):
            if self._network.stopping or self._host in self._network.paused_hosts:
                return
            due = job[0]
            self._queue.in_progress.update(due.id for due in job)
            if self._may_stand_in(due) and await self._folder_works(due) and await self._is_allowed(due):
                await self._writer.room()
                report(due, _LISTED_OK)
            else:  # the folder's next file depends on this one's result
                await run(each([job]))
                yield []

    def _may_stand_in(self, due: DueTarget) -> bool:
        is_well = due.health in self._well and due.reason is None
        has_turn = due.requested or due.cadence_days == PRIORITY
        has_turn |= due.fetch_due_day is not None and due.fetch_due_day <= self._today
        return due.is_listed and is_well and not has_turn and folder_of(due.target.url) in self._listed

    async def _folder_works(self, due: DueTarget) -> bool:
        if (folder := folder_of(due.target.url)) not in self._fetch_worked:
            since = self._clock() - timedelta(days=due.cadence_days)
            worked = await self._writer.read(listings.latest_fetch_worked, self._files[folder], since)
            self._fetch_worked.setdefault(folder, worked)
        return self._fetch_worked[folder]

    async def _is_allowed(self, due: DueTarget) -> bool:
        try:
            url = ParsedUrl.parse(due.target.url)
            return (await self._network.robots(url)).allows(url, RobotsPolicy.ALL)
        except CheckError:
            return False

    async def _settle(self, place: Place, folders: list[str], state: PlaceState | None) -> bool:
        """Read a place's listing if it is time to. Returns whether the folders in it need no listing of their own."""
        if state is None or not 0 <= self._today - state.asked_day < (1 if state.pages else DAYS_AFTER_REFUSAL):
            ids = [target_id for folder in folders for target_id in self._files[folder]]
            async with self._network.per_run(_NamesInMemory).holding(len(ids)):
                state = await self._ask(place, ids, state)
            if not state:
                return True
            await self._writer.write(listings.save_place, self._host, place, state)
        if state.pages:
            self._listed.update(folders)
        return state.kind is not None

    async def _ask(self, place: Place, ids: Sequence[int], state: PlaceState | None) -> PlaceState | None:
        """The place's new state, or None if its server is in trouble or its refusal is in doubt."""
        names = await self._writer.read(listings.names_below, place.folder, ids)
        lister = Lister(ListingKind(state.kind), state.root) if state and state.pages and state.kind else None
        most_pages, wanted = min(len(ids) // LEAST_LINKS, _MOST_PAGES), set(names.values())
        try:
            listing = await read_listing(
                self._network, place.folder, lister, deep=place.deep, most_pages=most_pages, keep=wanted.__contains__
            )
        except NoListing as error:
            if error.failure is Failure.UNAVAILABLE:
                self._unavailable += 1
                return None
            if lister and error.failure is Failure.MISSING:
                await self._note_entries(names, {})
            elif lister and error.failure is Failure.REFUSED:
                self._refusals[place] = PlaceState(self._today, error.store)
                return None
            return PlaceState(self._today, error.store)
        if place.deep and listing.lister.kind is ListingKind.INDEX:
            return PlaceState(self._today)
        entries = listing.entries
        if listing.lister.kind is ListingKind.S3:  # S3 reads a plus in a URL as a space, and its look-alikes may not
            entries = {name: entry for name, entry in entries.items() if "+" not in name}
        await self._note_entries(names, entries)
        return PlaceState(self._today, *listing.lister, listing.pages)

    async def _note_entries(self, names: Mapping[int, str], entries: Mapping[str, Entry]) -> None:
        for some in chunked(list(names)):
            await self._writer.write(listings.note_entries, {each: entries.get(names[each]) for each in some})


def _places(files: Mapping[str, Sequence[int]]) -> dict[Place, list[str]]:
    """The places with enough links to be worth a listing, each with its folders: whole buckets first, then folders."""
    by_first_step = defaultdict(list)
    for folder in files:
        by_first_step[tuple(folder.split("/")[:4])].append(folder)
    places = {
        Place(shared_folder(folders), deep=True): folders
        for folders in by_first_step.values()
        if len(folders) > 1 and not folders[0].startswith("ftp:")
    }
    places |= {Place(folder, deep=False): [folder] for folder in sorted(files)}
    return {
        place: folders
        for place, folders in places.items()
        if sum(len(files[folder]) for folder in folders) >= LEAST_LINKS
    }
