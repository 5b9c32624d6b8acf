"""Records are other people's input, so we connect only to public addresses and to those that are allowed."""

import asyncio
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.url import ParsedUrl

IPAddress = IPv4Address | IPv6Address

_LOOPBACK: list[IPAddress] = [IPv4Address("127.0.0.1"), IPv6Address("::1")]
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAME_LIFETIME_SECONDS = 300
_MOST_NAMES_KEPT = 5000
# Dead names are slow to fail. In a small pool they would keep good ones waiting until those timed out.
_MOST_LOOKUPS_AT_ONCE = 256


class SsrfGuard:
    def __init__(self, allowed: Sequence[IPv4Network | IPv6Network], trusted: ParsedUrl | None = None) -> None:
        """`trusted` comes from the operator, not from a record. That host may be private, on that port only."""
        self._allowed = allowed
        upgrade = (443,) if trusted and trusted.scheme_port == "http:80" else ()
        self._trusted = {(trusted.hostname, port) for port in (trusted.port, *upgrade)} if trusted else set()
        self._names: dict[str, tuple[float, list[IPAddress]]] = {}
        self._lookups = ThreadPoolExecutor(_MOST_LOOKUPS_AT_ONCE, "dns")
        self._permits = lru_cache(_MOST_NAMES_KEPT)(self._is_public_or_allowed)

    def close(self) -> None:
        self._lookups.shutdown(wait=False, cancel_futures=True)

    def check_literal(self, hostname: str, port: int) -> None:
        """Refuse a private address that is plain from the URL itself."""
        literal = _literal_ip(hostname)
        if literal and (hostname, port) not in self._trusted and not self._permits(literal):
            raise CheckError(Reason.PRIVATE_ADDRESS, message("private_ip", host=hostname))

    async def resolve(self, hostname: str, port: int) -> list[str]:
        """The IP addresses that may be connected to. The socket must open to one of these, never to the name."""
        self.check_literal(hostname, port)
        literal = _literal_ip(hostname)
        found = _LOOPBACK if is_localhost(hostname) else [literal] if literal else await self._look_up(hostname)
        permitted = [str(ip) for ip in found if (hostname, port) in self._trusted or self._permits(ip)]
        if not permitted:
            raise _resolves_to_private(hostname)
        return permitted

    async def check_for_proxy(self, hostname: str, port: int) -> None:
        """The proxy picks the address, so all must be permitted. It may also know names that we do not."""
        self.check_literal(hostname, port)
        if (hostname, port) in self._trusted or _literal_ip(hostname):
            return
        try:
            found = await self._look_up(hostname)
        except CheckError:
            found = self._remember(hostname, [])
        if not all(map(self._permits, found)):
            raise _resolves_to_private(hostname)

    async def _look_up(self, hostname: str) -> list[IPAddress]:
        expires, known = self._names.get(hostname, (0, []))
        if time.monotonic() < expires:
            return known
        try:
            answers = await asyncio.get_running_loop().run_in_executor(
                self._lookups, socket.getaddrinfo, hostname, None, socket.AF_UNSPEC, socket.SOCK_STREAM
            )
        except socket.gaierror as error:
            raise CheckError(Reason.DNS, message("dns_error", host=hostname, error=str(error.strerror))) from None
        except UnicodeError:
            raise CheckError(Reason.MALFORMED_URL, message("bad_host_name", host=hostname)) from None
        found = dict.fromkeys(ip_address(answer[4][0]) for answer in answers)
        return self._remember(hostname, sorted(found, key=lambda ip: ip.version))  # IPv6 is more often broken

    def _remember(self, hostname: str, found: list[IPAddress]) -> list[IPAddress]:
        if len(self._names) >= _MOST_NAMES_KEPT:
            self._names.clear()
        self._names[hostname] = time.monotonic() + _NAME_LIFETIME_SECONDS, found
        return found

    def _is_public_or_allowed(self, ip: IPAddress) -> bool:
        if isinstance(ip, IPv6Address):  # some IPv6 addresses only wrap an IPv4 address
            ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)
        is_public = ip.is_global and not ip.is_multicast and (ip.version == 4 or ip in _GLOBAL_UNICAST)
        return is_public or any(ip in network for network in self._allowed)


def is_localhost(hostname: str) -> bool:
    """By RFC 6761 these names mean this machine, whatever DNS says."""
    return hostname.rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(_MOST_NAMES_KEPT)
def _literal_ip(hostname: str) -> IPAddress | None:
    if is_localhost(hostname):
        return _LOOPBACK[0]
    try:
        return ip_address(hostname)
    except ValueError:
        return None


def _resolves_to_private(hostname: str) -> CheckError:
    detail = message("resolves_to_private", host=hostname)
    return CheckError(Reason.PRIVATE_ADDRESS, detail, outcome=Outcome.UNVERIFIABLE)
