"""What is done to every request, whatever its route: its path prefix and its response's headers."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def without_path_prefix(app: ASGIApp) -> ASGIApp:
    """Middleware that takes the path of `public_url` off a request's path, unless a proxy has done so."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        prefix = scope["app"].state.context.settings.server.path_prefix
        if scope["type"] == "http" and f"{scope['path']}/".startswith(f"{prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(prefix) or "/"}
        await app(scope, receive, send)

    return wrapped


def with_default_headers(app: ASGIApp) -> ASGIApp:
    """Middleware that adds the security and cache headers, except those that a route has set itself."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers.setdefault("Cache-Control", "no-cache")
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, sending)

    return wrapped
