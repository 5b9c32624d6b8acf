"""Scripted HTTP hosts, each on a loopback address of its own, with a log of what they were asked."""

import asyncio
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http import HTTPStatus
from io import BytesIO
from urllib.parse import parse_qsl, unquote, urlsplit
from zipfile import ZipFile, ZipInfo

import pytest


def zipped(content):
    with ZipFile(out := BytesIO(), "w") as archive:
        archive.writestr(ZipInfo("data"), content)
    return out.getvalue()


ARCHIVE = zipped(bytes(range(256)) * 40)


@dataclass
class Seen:
    """A request, as the host saw it."""

    address: str
    method: str
    target: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)
    in_flight: int = 0  # on its host, counting itself

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        """Names are in lower case."""
        return {name.lower(): value for name, value in parse_qsl(urlsplit(self.target).query, True)}


@dataclass
class Reply:
    """`body` is text, bytes, or an iterable of bytes that is sent until it ends or the client leaves."""

    body: object = b""
    status: int = 200
    type: str = "text/html"
    headers: dict = field(default_factory=dict)
    wait: float = 0  # before the answer
    pause: float = 0  # after each piece of the body
    raw: bool = False  # the body is all that is sent


SILENCE = Reply(wait=3600)
RESET = Reply(raw=True)
MISSING = Reply("<h1>Not Found</h1>", 404)


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def static(content=ARCHIVE, type="application/octet-stream", **options):
    """A file on a server that honours Range."""

    def answer(seen):
        if not (asked := re.fullmatch(r"bytes=(0?)-(\d+)", seen.headers.get("range", ""))):
            return Reply(content, type=type, **options)
        if not content:
            return Reply(status=416)
        part = content[: int(asked[2]) + 1] if asked[1] else content[-int(asked[2]) :]
        start = 0 if asked[1] else len(content) - len(part)
        span = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
        return Reply(part, 206, type, {"Content-Range": span}, **options)

    return answer


class Web:
    def __init__(self):
        self.log = []
        self._servers = []
        self._busy = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.unplug()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def next_address(self, private=False):
        n = len(self._servers)
        return f"127.{200 if private else 7}.{n // 200}.{n % 200 + 1}"

    def host(self, routes=None, otherwise=MISSING, *, tls=None, private=False, port=0):
        """Start a host and return its origin. A route is a path with a Reply, or with a function of the request."""
        address = self.next_address(private)

        def handler(seen):
            found = (routes or {}).get(seen.path, otherwise)
            while callable(found):
                found = found(seen)
            return found

        start = asyncio.start_server(lambda *ends: self._serve(handler, address, *ends), address, port, ssl=tls)
        try:
            self._servers.append(self._call(start))
        except OSError:
            if sys.platform != "linux":
                pytest.skip("needs all of 127.0.0.0/8 on the loopback interface, as on Linux")
            raise
        return f"{'https' if tls else 'http'}://{address}:{self._servers[-1].sockets[0].getsockname()[1]}"

    def url(self, path, answer, **options):
        """The URL of one route on a new host."""
        return self.host({path.partition("?")[0]: answer}, **options) + path

    def seen_by(self, url, robots=False):
        address = urlsplit(url).hostname
        return [seen for seen in self.log if seen.address == address and (robots or seen.path != "/robots.txt")]

    def unplug(self):
        """All hosts refuse connections from now on."""

        async def close():
            for server in self._servers:
                server.close()
            connections = asyncio.all_tasks() - {asyncio.current_task()}
            for connection in connections:
                connection.cancel()
            await asyncio.gather(*connections, return_exceptions=True)

        self._call(close())

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _serve(self, handler, address, reader, writer):
        try:
            while True:
                if not (first := await reader.readexactly(1)).isalpha():  # such as a TLS handshake
                    return
                start, *lines = (first + await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                seen = Seen(address, *start.split(" ")[:2], headers, body)
                self.log.append(seen)
                reply = handler(seen)
                self._busy[address] = seen.in_flight = self._busy.get(address, 0) + 1
                try:
                    if reply.wait and await _client_leaves(reader, reply.wait):
                        return
                finally:
                    self._busy[address] -= 1
                if not await _send(reply, seen, writer):
                    return
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()


async def _client_leaves(reader, seconds):
    try:
        return not await asyncio.wait_for(reader.read(1), seconds)
    except TimeoutError:
        return False


async def _send(reply, seen, writer):
    """Returns whether the connection can be used again."""
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    sized = isinstance(body, bytes)
    if not reply.raw:
        length = {"Content-Length": len(body)} if sized else {"Connection": "close"}
        phrase = HTTPStatus(reply.status).phrase if reply.status in list(HTTPStatus) else "No"
        headers = {"Content-Type": reply.type, **length, **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
        writer.write("\r\n".join([*lines, "", ""]).encode())
    for piece in () if seen.method == "HEAD" else [body] if sized else body:
        writer.write(piece)
        await writer.drain()
        await asyncio.sleep(reply.pause)
    return sized and not reply.raw
