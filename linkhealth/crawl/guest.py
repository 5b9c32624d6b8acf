"""Lets a harvest, a single check or `apply` share a host's pace with a crawl that runs beside it."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Self

from linkhealth.domain.calendar import Clock
from linkhealth.errors import StoreError
from linkhealth.net.observer import Observer
from linkhealth.net.url import ParsedUrl
from linkhealth.store import guests, leases, origins
from linkhealth.store.database import Database

_REFRESH_SECONDS = 1
_NOTICE_SECONDS = 0.6  # by when the crawl has synced, and has slowed down


class Guest(Observer):
    """While a crawl holds the host, each of the two leaves twice the delay. It keeps the robots.txt that it reads."""

    def __init__(self, database: Database) -> None:
        self._database, self._name = database, secrets.token_hex(8)
        self._sharers: dict[str, int] = {}
        self._refreshed: dict[str, float] = {}
        self._robots: dict[str, origins.Answered] = {}
        self._has_announced = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_announced:
            with suppress(StoreError), self._database.write() as connection:
                guests.leave(connection, self._name)

    def store_robots(self, clock: Clock) -> None:
        """Store what was read, so that `plan` knows a Crawl-delay before the first crawl."""
        if self._robots:
            with self._database.write() as connection:
                origins.note_answers(connection, self._robots.values(), clock())

    def read_robots(self, url: ParsedUrl, text: str) -> None:
        self._robots[url.origin] = origins.Answered(url.origin, url.scheme_port, text)

    def sharers(self, host: str) -> int:
        return self._sharers.get(host, 1)

    async def may_send(self, host: str) -> bool:
        if host in self._refreshed and time.monotonic() < self._refreshed[host] + _REFRESH_SECONDS:
            return True
        before, self._refreshed[host] = self.sharers(host), time.monotonic()
        with suppress(StoreError):
            self._sharers[host] = await asyncio.to_thread(self._join, host)
        if self.sharers(host) > before:
            await asyncio.sleep(_NOTICE_SECONDS)
        return True

    def _join(self, host: str) -> int:
        with self._database.read() as connection:
            if not leases.is_held(connection, host):
                return 1
        with self._database.write() as connection:
            guests.announce(connection, host, self._name)
            self._has_announced = True
            return 1 + guests.guests_by_host(connection)[host]
