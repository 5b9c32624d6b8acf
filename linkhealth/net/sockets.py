"""Opens connections for httpcore2, through the SSRF guard."""

import asyncio
import errno
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import httpcore2

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, LocalNetworkError
from linkhealth.net.ssrf import SsrfGuard

T = TypeVar("T")


async def connect_to_any(
    guard: SsrfGuard, hostname: str, port: int, timeout: float, connect: Callable[[str, int], Awaitable[T]]
) -> T:
    """Try each of a name's permitted IP addresses. An address that hangs gets only a part of the time."""
    ips, errors = await guard.resolve(hostname, port), []
    for ip in ips:
        try:
            async with asyncio.timeout(None if ip == ips[-1] else timeout / 3):
                return await connect(ip, port)
        except OSError as error:
            errors.append(error)
    if ":" in ips[0] and errors[0].errno in (errno.ENETUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
        raise LocalNetworkError(f"{hostname} has only IPv6, and this machine has none")
    if _has_no_route(ips[0], port, errors[0]):
        raise LocalNetworkError(f"this machine has no route to {hostname}")
    raise errors[0]


def _has_no_route(ip: str, port: int, error: OSError) -> bool:
    """Whether the error is our kernel's own, and not a distant router's. Connecting by UDP sends no packet."""
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET, socket.SOCK_DGRAM) as udp:
        return udp.connect_ex((ip, port)) == error.errno
    return False


class GuardedBackend(httpcore2.AsyncNetworkBackend):
    def __init__(self, guard: SsrfGuard, timeout: float) -> None:
        self._guard = guard
        self._timeout = timeout

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        ends = await connect_to_any(self._guard, host, port, self._timeout, _open)
        return _Stream(*ends, peer=ends[1].get_extra_info("peername"))


class ProxyBackend(httpcore2.AsyncNetworkBackend):
    """The operator chose the proxy, so it may be anywhere; and if it cannot be reached, no link is to blame."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        try:
            async with asyncio.timeout(self._timeout / 2):
                return _Stream(*await _open(host, port))
        except OSError:
            raise LocalNetworkError(f"the proxy at {host}:{port} cannot be reached") from None


def _open(host: str, port: int) -> Awaitable[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    return asyncio.open_connection(host, port, limit=16_384)  # a small buffer: we often want only the first bytes


async def _is_outdated(peer: Any, name: str | None, ours: ssl.SSLContext) -> bool:
    """Whether the server picks a cipher that we do not offer. The connection is for the handshake only."""
    lenient = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    lenient.check_hostname, lenient.verify_mode = False, ssl.CERT_NONE
    lenient.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    lenient.set_ciphers("ALL:@SECLEVEL=0")
    try:
        _, writer = await asyncio.open_connection(*peer[:2], ssl=lenient, server_hostname=name)
    except OSError:
        return False
    cipher = writer.get_extra_info("cipher")
    writer.transport.abort()
    return bool(cipher) and all(known["name"] != cipher[0] for known in ours.get_ciphers())


class _Stream(httpcore2.AsyncNetworkStream):
    """A connection on asyncio's own streams, which cost far less than httpcore2's. The caller sets the deadline."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, peer: Any = None) -> None:
        self._peer = peer  # None for a proxy
        self._reader = reader
        self._writer = writer

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await self._reader.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer and not self._writer.is_closing():  # if it is closing, the next read says why
            self._writer.write(buffer)

    async def aclose(self) -> None:
        self._writer.transport.abort()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.AsyncNetworkStream:
        try:
            await self._writer.start_tls(ssl_context, server_hostname=server_hostname)
        except BaseException as error:
            await self.aclose()
            # Old servers hang up on a handshake that is too modern for them, just as broken ones do.
            if (
                isinstance(error, ConnectionResetError)
                and self._peer
                and await _is_outdated(self._peer, server_hostname, ssl_context)
            ):
                raise CheckError(Reason.TLS_CHAIN, message("outdated_tls")) from None
            raise
        return self

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable":  # httpcore2 asks it of an idle connection, to learn whether the server has left
            return self._reader.at_eof() or self._writer.is_closing()
        return self._writer.get_extra_info(info)
