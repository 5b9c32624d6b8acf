"""Looks up host names, and tells a name that is dead from a resolver that is in trouble."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, LocalNetworkError
from linkhealth.net.freshness import fresh_since

IPAddress = IPv4Address | IPv6Address
_Answer = list[IPAddress] | OSError | UnicodeError

_NO_SUCH_NAME = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}
_NAME_LIFETIME_SECONDS = 300
_MOST_NAMES_KEPT = 5000
# Dead names are slow to fail. In a small pool they would keep good ones waiting until those timed out.
_MOST_LOOKUPS_AT_ONCE = 256
_RETRIES = 6  # each waits twice as long as the last, so that together they outlast a quota of queries per minute
_REPEATS_FOR_EVIDENCE = 2
_CONTROL_NAMES = 3
_LEAST_GAP_SECONDS, _LONGEST_GAP_SECONDS = 0.02, 0.25  # between look-ups, once they are slowed
_SLOWING_SECONDS = 2  # for a slower rate to take effect
_RECOVERY = 0.995  # each name that resolves multiplies the gap by this


class Resolver:
    def __init__(self, retry_wait: float = 0, controls: Callable[[str], Awaitable[list[str]]] | None = None) -> None:
        """`controls` is the observer's method `control_names`."""
        self.is_trusted = False  # if so, a temporary failure is evidence at once
        self._retry_wait, self._controls = retry_wait, controls
        self._threads = ThreadPoolExecutor(_MOST_LOOKUPS_AT_ONCE, "dns")
        self._cache: dict[str, tuple[float, _Answer]] = {}
        self._lame: set[str] = set()  # names that keep failing temporarily while others resolve
        self._preparing: dict[str, asyncio.Task[None]] = {}
        self._control_name: str | None = None  # the last name that resolved
        self._control_lock, self._pacing_lock = asyncio.Lock(), asyncio.Lock()
        self._worked_at = self._failed_at = self._slowed_at = self._gap = 0.0

    def close(self) -> None:
        for task in self._preparing.values():
            task.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def prepare(self, hostname: str) -> None:
        """Cache the name's answer, with retries. Call it before a request's deadline starts, as it may take minutes."""
        if self._cached(hostname) is None:
            if hostname not in self._preparing:
                self._preparing[hostname] = asyncio.create_task(self._query_with_retries(hostname))
                self._preparing[hostname].add_done_callback(lambda _: self._preparing.pop(hostname))
            await asyncio.shield(self._preparing[hostname])

    async def addresses(self, hostname: str) -> list[IPAddress]:
        """Raises a CheckError if the name is dead, and a LocalNetworkError if the resolver may be at fault."""
        answer = self._cached(hostname) or self._remember(hostname, await self._query(hostname))
        if isinstance(answer, list):
            return answer
        if isinstance(answer, UnicodeError):
            raise CheckError(Reason.MALFORMED_URL, message("bad_host_name", host=hostname))
        if _is_temporary(answer) and not (self.is_trusted or hostname in self._lame):
            raise LocalNetworkError(f"our own resolver seems to be failing ({hostname}: {answer.strerror})")
        raise CheckError(Reason.DNS, message("dns_error", host=hostname, error=str(answer.strerror)))

    async def _query_with_retries(self, hostname: str) -> None:
        answer, repeats = await self._query(hostname), 0
        last_asked = time.monotonic()
        for retry in range(_RETRIES):
            if not _is_temporary(answer) or hostname in self._lame:
                break
            waiting_since = time.monotonic()
            await asyncio.sleep(self._retry_wait * 2**retry)
            worked_before = await self._others_resolve(hostname)
            if worked_before or not self._control_name:
                answer = await self._query(hostname)
                if not _is_temporary(answer):
                    self._note_failure(last_asked)
                    break
                last_asked = time.monotonic()
            if worked_before and await self._others_resolve(hostname) and self._failed_at < waiting_since:
                repeats += 1
                if repeats == _REPEATS_FOR_EVIDENCE:
                    self._lame.add(hostname)
            else:
                repeats = 0
        self._remember(hostname, answer)

    async def _others_resolve(self, failing: str) -> bool:
        """Whether the resolver answers for a control name from now on. Callers that ask together share a query."""
        asked_at = time.monotonic()
        async with self._control_lock:
            if max(self._worked_at, self._failed_at) < asked_at:
                names = [self._control_name] if self._control_name else []
                if not names and self._controls:
                    names = [name for name in await self._controls(failing) if name not in self._preparing]
                for name in names[:_CONTROL_NAMES]:
                    answer = await self._query(name)
                    if isinstance(answer, list) or (name.endswith(".") and not _is_temporary(answer)):
                        self._worked_at = time.monotonic()
                        return True
                self._note_failure(time.monotonic())
            return self._worked_at >= asked_at

    def _note_failure(self, at: float) -> None:
        """The resolver itself failed then. It may be limiting our rate, so look-ups slow down, unless they just did."""
        self._failed_at = time.monotonic()
        if self._control_name and at > self._slowed_at + _SLOWING_SECONDS:
            self._slowed_at = self._failed_at
            self._gap = min(max(self._gap * 2, _LEAST_GAP_SECONDS), _LONGEST_GAP_SECONDS)

    async def _query(self, hostname: str) -> _Answer:
        if hostname.rstrip(".").endswith(".invalid"):  # by RFC 6761 no such name exists, and no resolver is asked
            return socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        if self._gap > _LEAST_GAP_SECONDS / 2:
            async with self._pacing_lock:
                await asyncio.sleep(self._gap)
        try:
            answers = await asyncio.get_running_loop().run_in_executor(self._threads, _look_up, hostname)
        except (OSError, UnicodeError) as error:
            return error.with_traceback(None)
        self._control_name, self._worked_at, self._gap = hostname, time.monotonic(), self._gap * _RECOVERY
        return sorted(dict.fromkeys(answers), key=lambda ip: ip.version)  # IPv6 is more often broken

    def _cached(self, hostname: str) -> _Answer | None:
        at, answer = self._cache.get(hostname, (0, None))
        return answer if max(time.monotonic() - _NAME_LIFETIME_SECONDS, fresh_since.get()) < at else None

    def _remember(self, hostname: str, answer: _Answer) -> _Answer:
        self._cache.pop(hostname, None)
        if len(self._cache) >= _MOST_NAMES_KEPT:
            del self._cache[next(iter(self._cache))]
        self._cache[hostname] = time.monotonic(), answer
        return answer


def _look_up(hostname: str) -> list[IPAddress]:
    try:
        answers = socket.getaddrinfo(hostname, None, socket.AF_UNSPEC, socket.SOCK_STREAM)
    except OSError as error:
        if _is_temporary(error):
            raise
        # glibc also says that there is no address when the query for IPv4 failed and the one for IPv6 found none.
        answers = socket.getaddrinfo(hostname, None, socket.AF_INET, socket.SOCK_STREAM)
    return [ip_address(answer[4][0]) for answer in answers]


def _is_temporary(answer: _Answer) -> bool:
    return isinstance(answer, OSError) and answer.errno not in _NO_SUCH_NAME
