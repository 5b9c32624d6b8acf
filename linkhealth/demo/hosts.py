"""The demo's four hosts, and what goes wrong on them. One server plays them all, by their names."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit
from zipfile import ZipFile, ZipInfo

from linkhealth.demo.catalogue import ARCHIVE, FILES, LAYERS, MAPS

_PNG = b"\x89PNG\r\n\x1a\n" + bytes(60)


class _Reply(NamedTuple):
    status: int
    body: bytes = b""
    location: str = ""


class Hosts(ThreadingHTTPServer):
    request_queue_size = 64
    days_ago: int | None = None  # None is the first day, when all is well

    def has_happened(self, days_ago: int) -> bool:
        return self.days_ago is not None and self.days_ago <= days_ago

    def answer(self, host: str, path: str, query: dict[str, str]) -> _Reply | None:
        """None hangs up."""
        if host.startswith(ARCHIVE):
            return None if self.has_happened(5) else _file(path)
        if host.startswith(MAPS):
            return self._maps(query) if path == "/ows" else _Reply(404)
        return self._files(path) if host.startswith(FILES) else self._parks(path)

    def _files(self, path: str) -> _Reply:
        if path.startswith("/floods/2019/") and self.has_happened(18):
            # They have moved, and only one redirects. The search learns the rest from that.
            return _Reply(301, location=f"/archive{path}") if path.endswith("/north.zip") else _Reply(404)
        if path.startswith("/restricted/") and self.has_happened(12):
            return _Reply(401)
        if path == "/gauges/east.csv" and self.days_ago in (22, 21, 20, 19, 2):  # it came back by itself
            return _Reply(500)
        if path == "/gauges/south.csv" and self.has_happened(3):
            return _Reply(200, b"id,name\n")
        if path == "/gauges/west.csv" and self.has_happened(0):
            return _Reply(200)
        return _page("How we measure", "Levels are read each hour.") if path == "/about/method" else _file(path)

    def _parks(self, path: str) -> _Reply:
        if path == "/open-data/trails.csv":
            return _Reply(301, location="/data/trails.csv")
        if path == "/open-data/campsites.csv" and self.has_happened(1):
            return _page("Our new web site", "Welcome to the parks.")
        if path == "/guides/reserves" and self.has_happened(14):
            return _page("Page not found", "Try the search.")  # with a 200
        return _page("A guide", f"All about {path[8:]}.") if path.startswith("/guides/") else _file(path)

    def _maps(self, query: dict[str, str]) -> _Reply:
        names = [f"geology:{name}" if name == "soils" and self.has_happened(7) else f"base:{name}" for name in LAYERS]
        is_wms, layer = query.get("service") == "WMS", query.get("layers") or query.get("typenames")
        if query.get("request") == "GetCapabilities":
            root, item = ("WMS_Capabilities", "Layer") if is_wms else ("WFS_Capabilities", "FeatureType")
            listed = "".join(
                f"<{item}><Name>{name}</Name><Title>{name.partition(':')[2]}</Title></{item}>" for name in names
            )
            return _Reply(200, f"<{root}>{listed}</{root}>".encode())
        if layer not in names:
            return _exception("LayerNotDefined", "There is no such layer.")
        if layer == "base:parcels" and self.has_happened(10):
            return _exception("NoApplicableCode", "Table parcels_2024 does not exist.")
        return _Reply(200, _PNG if is_wms else b"<FeatureCollection/>")


class _Handler(BaseHTTPRequestHandler):
    server: Hosts

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        reply = self.server.answer(self.headers.get("Host", ""), url.path, dict(parse_qsl(url.query)))
        if reply:
            self.send_response(reply.status)
            if reply.location:
                self.send_header("Location", reply.location)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_: object) -> None:
        """The crawl says what happened."""


@contextmanager
def running_hosts() -> Iterator[Hosts]:
    with Hosts(("127.0.0.1", 0), _Handler) as hosts:
        threading.Thread(target=hosts.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hosts
        finally:
            hosts.shutdown()


def _file(path: str) -> _Reply:
    """A file's content depends on its name alone, so it stays the same when it moves."""
    name, _, extension = path.rpartition("/")[2].partition(".")
    if name.startswith("linkhealth-check") or extension not in ("zip", "csv"):
        return _Reply(404)
    table = f"id,name\n1,{name}\n2,second\n3,third\n".encode()
    if extension == "csv":
        return _Reply(200, table)
    with ZipFile(archive := BytesIO(), "w") as members:
        members.writestr(ZipInfo(f"{name}.csv"), table)
    return _Reply(200, archive.getvalue())


def _page(title: str, text: str) -> _Reply:
    return _Reply(200, f"<!doctype html><title>{title}</title><h1>{title}</h1><p>{text}".encode())


def _exception(code: str, text: str) -> _Reply:
    report = (
        f'<ServiceExceptionReport><ServiceException code="{code}">{text}</ServiceException></ServiceExceptionReport>'
    )
    return _Reply(200, report.encode())
