"""Records are other people's input, so we connect only to public addresses and to those that are allowed."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, LocalNetworkError
from linkhealth.net.resolver import IPAddress, Resolver
from linkhealth.net.url import ParsedUrl

_LOOPBACK: list[IPAddress] = [IPv4Address("127.0.0.1"), IPv6Address("::1")]
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Cloud platforms serve a machine's own metadata at addresses that Python may take for public ones.
_INTERNAL = (
    IPv4Network("168.63.129.16/32"),  # Azure
    IPv4Network("192.0.0.0/24"),  # IETF protocol assignments, where Oracle's is
    IPv4Network("192.88.99.0/24"),  # the former relays of 6to4
    IPv6Network("2001::/23"),  # IETF protocol assignments, such as Teredo, which wraps an IPv4 address
    IPv6Network("3fff::/20"),  # documentation
)
_MOST_NAMES_KEPT = 5000


class SsrfGuard:
    def __init__(
        self,
        allowed: Sequence[IPv4Network | IPv6Network],
        trusted: ParsedUrl | None = None,
        resolver: Resolver | None = None,
    ) -> None:
        """`trusted` comes from the operator, not from a record. That host may be private, on that port only."""
        self._allowed = allowed
        upgrade = (443,) if trusted and trusted.scheme_port == "http:80" else ()
        self._trusted = {(trusted.hostname, port) for port in (trusted.port, *upgrade)} if trusted else set()
        self.resolver = resolver or Resolver()
        self._permits = lru_cache(_MOST_NAMES_KEPT)(self._is_public_or_allowed)

    def close(self) -> None:
        self.resolver.close()

    def check_literal(self, hostname: str, port: int) -> None:
        """Refuse a private address that is plain from the URL itself."""
        literal = literal_ip(hostname)
        if literal and (hostname, port) not in self._trusted and not self._permits(literal):
            raise CheckError(Reason.PRIVATE_ADDRESS, message("private_ip", host=hostname))

    async def resolve(self, hostname: str, port: int) -> list[str]:
        """The IP addresses that may be connected to. The socket must open to one of these, never to the name."""
        self.check_literal(hostname, port)
        literal = literal_ip(hostname)
        found = (
            _LOOPBACK if is_localhost(hostname) else [literal] if literal else await self.resolver.addresses(hostname)
        )
        permitted = [str(ip) for ip in found if (hostname, port) in self._trusted or self._permits(ip)]
        if not permitted:
            raise _resolves_to_private(hostname)
        return permitted

    async def check_for_proxy(self, hostname: str, port: int) -> None:
        """The proxy picks the address, so all must be permitted. It may also know names that we do not."""
        self.check_literal(hostname, port)
        if (hostname, port) in self._trusted or literal_ip(hostname):
            return
        try:
            found = await self.resolver.addresses(hostname)
        except (CheckError, LocalNetworkError):
            return
        if not all(map(self._permits, found)):
            raise _resolves_to_private(hostname)

    def _is_public_or_allowed(self, ip: IPAddress) -> bool:
        if isinstance(ip, IPv6Address):  # some IPv6 addresses only wrap an IPv4 address
            ip = ip.ipv4_mapped or ip.sixtofour or (IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip)
        is_public = ip.is_global and not ip.is_multicast and (ip.version == 4 or ip in _GLOBAL_UNICAST)
        is_public = is_public and not any(ip in network for network in _INTERNAL)
        return is_public or any(ip in network for network in self._allowed)


def is_localhost(hostname: str) -> bool:
    """By RFC 6761 these names mean this machine, whatever DNS says."""
    return hostname.rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(_MOST_NAMES_KEPT)
def literal_ip(hostname: str) -> IPAddress | None:
    if is_localhost(hostname):
        return _LOOPBACK[0]
    try:
        return ip_address(hostname)
    except ValueError:
        return None


def _resolves_to_private(hostname: str) -> CheckError:
    detail = message("resolves_to_private", host=hostname)
    return CheckError(Reason.PRIVATE_ADDRESS, detail, outcome=Outcome.UNVERIFIABLE)
