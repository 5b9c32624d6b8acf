"""A Prefect server on loopback. It is a thread of this process, so it can never be left behind."""

import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import uvicorn
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from linkhealth.errors import UsageError

_HOST = "127.0.0.1"


@contextmanager
def local_server(port: int, home: Path) -> Iterator[str]:
    """Yields a sentence on how to reach the server. Prefect reads its settings on import, so import it only later."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(
            f"Prefect cannot listen on port {port}: {os.strerror(error.errno or 0)}. If linkhealth schedule is not "
            "running already, set port under [schedule], or PREFECT_API_URL for a server that you have."
        ) from None
    with listener:
        password_file = _point_prefect_at(f"{_HOST}:{port}", home)
        from prefect.server.api.server import create_app

        app = _offline(create_app())
        config = uvicorn.Config(app, log_level="error", loop="asyncio", timeout_graceful_shutdown=3)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="prefect", daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise UsageError(f"Prefect did not start. Its folder, {home}, holds only its log of past runs.")
                time.sleep(0.1)
            yield f"Prefect is at http://{_HOST}:{port}, and its password is in {password_file}."
        finally:
            server.should_exit = True
            thread.join(15)


def _offline(prefect: ASGIApp) -> ASGIApp:
    """Prefect fetches its lists of integrations from GitHub. This answers for them with the copies that it ships."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        _, is_list, name = scope.get("path", "").partition("/collections/views/")
        if not is_list or scope["type"] != "http":
            return await prefect(scope, receive, send)
        copy = files("prefect.server.api") / "collections_data" / "views" / f"{name}.json"
        is_shipped = re.fullmatch(r"[a-z-]{1,99}", name) and copy.is_file()
        response = Response(copy.read_bytes(), media_type="application/json") if is_shipped else Response(None, 404)
        return await response(scope, receive, send)

    return app


def _point_prefect_at(address: str, home: Path) -> Path:
    # Whoever can reach the server can run code as us. On loopback that is every user here, and every page they open.
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    password_file = home / "password"
    with suppress(FileExistsError):
        password_file.touch(mode=0o600, exist_ok=False)
    if not (password := password_file.read_text().strip()):
        password_file.write_text(password := f"linkhealth:{secrets.token_urlsafe(24)}")
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"http://{address}/api",
        PREFECT_API_AUTH_STRING=password,
        PREFECT_SERVER_API_AUTH_STRING=password,
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "pages"),
        no_proxy=no_proxy if no_proxy == "*" else ",".join(filter(None, [no_proxy, address])),
    )
    return password_file
