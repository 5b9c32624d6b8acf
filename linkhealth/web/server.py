"""Runs the web server until it is interrupted."""

import secrets
import socket
import sys

import uvicorn

from linkhealth.errors import UsageError
from linkhealth.services.configuration import ConfigurationFile
from linkhealth.services.context import Context
from linkhealth.signals import stop_on_signals
from linkhealth.tuning import quick_thread_switches
from linkhealth.web.app import create_app


def serve(context: Context, *, port: int | None = None, file: ConfigurationFile | None = None) -> None:
    """Serve on the port, or on any free one for 0. The server's URL and a generated token go to standard error."""
    server = context.settings.server
    token = secrets.token_urlsafe(24)
    app = create_app(context, token=token, file=file)
    with _listen(server.host, server.port if port is None else port) as listener:
        host = f"[{server.host}]" if ":" in server.host else server.host
        print(
            f"Serving at http://{host}:{listener.getsockname()[1]}{server.path_prefix}/ (Ctrl+C stops it).",
            file=sys.stderr,
        )
        if not server.token and not server.oidc:
            print(f"Sign in with this token, or set [server] token to keep one: {token}", file=sys.stderr)
        # The access log is off, as URLs hold secrets. Proxy headers are off, as trust goes by the peer's IP address.
        config = uvicorn.Config(
            app,
            lifespan="on",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        # uvicorn stops, and then raises the signal again. No badge may queue behind a thread that crawls or indexes.
        with stop_on_signals(), quick_thread_switches():
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
