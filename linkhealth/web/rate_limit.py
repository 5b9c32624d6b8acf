"""Limits wrong guesses at a token, so that one client's guesses shut out as few others as possible.

Behind a reverse proxy all clients share one peer address, and X-Forwarded-For tells them apart. That header can be
forged, so the peer has a larger limit of its own, from which clients that have given the right token are exempt.
"""

import math
import threading
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from fastapi import HTTPException, Request

from linkhealth.domain.calendar import Clock
from linkhealth.locale import ngettext

WINDOW = timedelta(minutes=10)
GUESSES_PER_CLIENT = 10
GUESSES_PER_PEER = 100
_MOST_REMEMBERED = 10_000  # of guesses, and of clients that gave the right token


class TooManyGuesses(HTTPException):
    def __init__(self, wait: timedelta) -> None:
        seconds = math.ceil(wait.total_seconds())
        message = ngettext(
            "Too many wrong tokens came from your address. Try again in %(num)s minute.",
            "Too many wrong tokens came from your address. Try again in %(num)s minutes.",
            math.ceil(seconds / 60),
        )
        super().__init__(429, message, {"Retry-After": str(seconds)})


@dataclass(frozen=True, slots=True)
class _Guess:
    at: datetime
    peer: str
    client: str
    token_hash: int


class GuessLimiter:
    """Counts different wrong tokens: a script that repeats an outdated one learns nothing, and shuts nobody out."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._guesses: deque[_Guess] = deque(maxlen=_MOST_REMEMBERED)
        self._known_clients: set[tuple[str, str]] = set()

    def attempt(self, request: Request, token: str, is_right: bool) -> None:
        """Record an attempt. Past a limit even the right token raises, or the answer would still confirm a guess."""
        peer = _network(request.client.host if request.client else "")
        client = _network(",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2])
        with self._lock:
            now = self._clock()
            from_peer = [guess for guess in self._guesses if guess.peer == peer and now - WINDOW < guess.at <= now]
            from_client = [guess for guess in from_peer if guess.client == client]
            if len(from_client) >= GUESSES_PER_CLIENT:
                raise TooManyGuesses(from_client[-GUESSES_PER_CLIENT].at + WINDOW - now)
            if len(from_peer) >= GUESSES_PER_PEER and (peer, client) not in self._known_clients:
                raise TooManyGuesses(from_peer[-GUESSES_PER_PEER].at + WINDOW - now)
            if is_right:
                if len(self._known_clients) < _MOST_REMEMBERED:
                    self._known_clients.add((peer, client))
            elif all(guess.token_hash != hash(token) for guess in from_client):
                self._guesses.append(_Guess(now, peer, client, hash(token)))


def parse_ip(text: str) -> IPv4Address | IPv6Address | None:
    """The IP address in the text. An IPv4 address that is mapped into IPv6 comes back as IPv4."""
    try:
        ip = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ip


def _network(text: str) -> str:
    """What one party controls: an IPv4 address, or a whole /64 of IPv6."""
    ip = parse_ip(text)
    return str(ip_network((ip.packed, 32 if ip.version == 4 else 64), strict=False)) if ip else ""
