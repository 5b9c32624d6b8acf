"""A crawl's access to the store, off the event loop. It writes results in batches, and keeps the leases alive."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from linkhealth.domain.calendar import Clock
from linkhealth.domain.host_trouble import HostTrouble
from linkhealth.errors import StoreUnavailable
from linkhealth.net.url import ParsedUrl
from linkhealth.settings import Settings
from linkhealth.store import guests, hosts, leases, origins, queue
from linkhealth.store.database import Database, chunked
from linkhealth.store.results import Result, store_results

DATABASE_RETRY_SECONDS = 300  # with a database that is away
_MAX_PENDING = 4000
_LEASE_MARGIN_SECONDS = 4

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class _Pending:
    results: list[Result] = field(default_factory=list)
    answers: dict[str, origins.Answered] = field(default_factory=dict)
    pauses: dict[str, datetime] = field(default_factory=dict)
    troubles: dict[str, HostTrouble | None] = field(default_factory=dict)
    releases: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class SyncResult:
    """What a sync learns of other processes."""

    held: set[str]  # the hosts that are still ours
    crawlers: int
    paused: set[str]
    requested: set[str]  # hosts with checks that someone is waiting for
    guests: Counter[str]  # by host


class CrawlWriter:
    def __init__(self, database: Database, settings: Settings, clock: Clock, run_id: int) -> None:
        self._database, self._clock, self._run_id = database, clock, run_id
        self._rule = settings.health_rule
        self._reader, self._writer = ThreadPoolExecutor(1, "reader"), ThreadPoolExecutor(1, "writer")
        self._heartbeat = ExitStack()
        self._heartbeat.enter_context(leases.heartbeat(database, run_id))
        self._pending = _Pending()
        self._answered: set[str] = set()
        self._troubles: dict[str, HostTrouble | None] = {}  # of hosts that we still hold
        self._written = asyncio.Event()
        self._safe_until = 0.0
        self.retry_until = float("inf")  # set by a crawl that has been told to stop

    def close(self) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._writer.shutdown()
        self._heartbeat.close()

    def add(self, result: Result) -> None:
        self._pending.results.append(result)

    def answered(self, address: ParsedUrl, robots: str | None = None) -> None:
        if robots is not None or address.origin not in self._answered:
            self._answered.add(address.origin)
            self._pending.answers[address.origin] = origins.Answered(address.origin, address.scheme_port, robots)

    def pause(self, host: str, seconds: float) -> None:
        self._pending.pauses[host] = self._clock() + timedelta(seconds=seconds)

    def set_trouble(self, host: str, trouble: HostTrouble | None) -> None:
        self._troubles[host] = trouble

    def release(self, host: str, seconds_to_wait: float, outage: str | None) -> None:
        """The lease is released with the host's last results, so that the next holder finds none of them due."""
        self._pending.releases[host] = seconds_to_wait
        if outage:  # a night of our own outage says nothing of the host
            self._troubles.pop(host, None)
        elif host in self._troubles:
            self._pending.troubles[host] = self._troubles.pop(host)

    async def room(self) -> None:
        """Hold new work back while the store lags, or while our leases may have lapsed."""
        while len(self._pending.results) >= _MAX_PENDING or time.monotonic() > self._safe_until:
            await self._written.wait()

    async def leases_are_safe(self) -> bool:
        """If our leases may have lapsed, as when the process was frozen, wait for the next sync and return False."""
        if time.monotonic() <= self._safe_until:
            return True
        await self._written.wait()
        return False

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def work() -> T:
            with self._database.read() as connection:
                return query(connection, *args, **kwargs)

        return await self._retrying(self._reader, work)

    async def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Make a change at once. It may be repeated, if its commit is in doubt."""

        def work() -> T:
            with self._database.write() as connection:
                return change(connection, *args, **kwargs)

        return await self._retrying(self._writer, work)

    async def claim(self, hosts: list[str]) -> dict[str, float]:
        return await self.write(leases.claim, self._run_id, hosts)

    async def sync(self, selection: queue.Selection) -> SyncResult:
        """Write all that is waiting, and renew the leases."""
        pending, self._pending = self._pending, _Pending()

        def work() -> tuple[float, SyncResult]:
            for results in chunked(pending.results):
                with self._database.write() as connection:
                    store_results(connection, results, self._rule)
            with self._database.write() as connection:
                began, now = time.monotonic(), self._clock()
                origins.note_answers(connection, pending.answers.values(), now)
                hosts.update_hosts(
                    connection, self._rule.calendar.day(now), pending.results, pending.pauses, pending.troubles
                )
                leases.release(connection, self._run_id, pending.releases)
                leases.beat(connection, self._run_id)
                held = leases.held(connection, self._run_id)
                requested = queue.count_by_host(connection, requests_in(selection))
                crawlers = len(leases.live_crawls(connection))
                paused = hosts.paused_hosts(connection, now)
                return began, SyncResult(held, crawlers, paused, set(requested), guests.guests_by_host(connection))

        began, news = await self._retrying(self._writer, work)
        self._safe_until = began + leases.LEASE_SECONDS - _LEASE_MARGIN_SECONDS
        self._written.set()
        self._written.clear()
        return news

    async def _retrying(self, thread: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        give_up, warned = time.monotonic() + DATABASE_RETRY_SECONDS, False
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(thread, work)
            except StoreUnavailable as error:
                if time.monotonic() > min(give_up, self.retry_until):
                    raise
                if not warned:
                    log.warning("%s Trying again for up to %d s.", error, DATABASE_RETRY_SECONDS)
                warned = True
                await asyncio.sleep(0.5)


def requests_in(selection: queue.Selection) -> queue.Selection:
    """Whoever holds a host takes all of its requests, whatever else it was asked to check."""
    return replace(selection, requested=True, source_id=None, ids=None, troubled_since=None)
