"""Sends one HTTP request and reads its response, within one deadline."""

import asyncio
import ssl
import time
from collections.abc import Callable

import httpx

from linkhealth.domain.messages import Notes, message
from linkhealth.net.body import BodyReader
from linkhealth.net.error_mapping import NETWORK_ERRORS, proxy_refusal, translate
from linkhealth.net.errors import LocalNetworkError
from linkhealth.net.request import options_of
from linkhealth.net.response import Response
from linkhealth.net.transport import GuardedTransport

_WARN_OF_EXPIRY_DAYS = 14


async def send(
    transport: GuardedTransport,
    request: httpx.Request,
    timeout: float,
    on_sent: Callable[[], None],
    on_response: Callable[[], None],
) -> Response:
    request.extensions["on_sent"], body = on_sent, None
    try:
        async with asyncio.timeout(timeout) as deadline:
            raw = await transport.handle_async_request(request)
            assert isinstance(raw.stream, httpx.AsyncByteStream)
            try:
                response = Response(request, raw.status_code, raw.headers)
                url, status, headers = response.parsed_url, response.status_code, response.headers
                if status >= 400:
                    _raise_if_local(status, headers, by_proxy=url.scheme == "http" and bool(transport.proxy_for(url)))
                on_response()
                response.notes = _certificate_notes(raw) if url.scheme == "https" else ()
                body = BodyReader(options_of(request), status, headers)
                await body.read(raw.stream, deadline, timeout)
            finally:
                await raw.stream.aclose()
    except NETWORK_ERRORS as error:
        # A slow file is still a file, and browsers show a page that ends badly. A file that is cut off is lost.
        forgivable = body and (isinstance(error, TimeoutError) or body.is_html or status >= 300)
        if not (body and forgivable and body.has_enough):
            raise translate(error) from None
    response.head, response.is_html, response.sink = body.head, body.is_html, body.sink
    response.is_whole = body.whole and (status != 206 or _is_whole_range(headers))
    return response


def _raise_if_local(status: int, headers: httpx.Headers, by_proxy: bool) -> None:
    if status in (407, 511):
        raise LocalNetworkError(f"our network asks us to sign in (status {status})")
    if by_proxy:
        made_by_proxy = "x-squid-error" in headers or "error=" in headers.get("proxy-status", "")
        if made_by_proxy or headers.get("server", "").startswith("tinyproxy"):
            raise proxy_refusal(str(status))


def _is_whole_range(headers: httpx.Headers) -> bool:
    span, _, total = headers.get("content-range", "").partition("/")
    return total.isdecimal() and len(total) < 20 and span.endswith(f" 0-{int(total) - 1}")


def _certificate_notes(response: httpx.Response) -> Notes:
    tls = response.extensions["network_stream"].get_extra_info("ssl_object")
    if not tls or not (certificate := tls.getpeercert()):  # the server has closed the connection already
        return ()
    expires = ssl.cert_time_to_seconds(certificate["notAfter"])
    if expires - time.time() > _WARN_OF_EXPIRY_DAYS * 86400:
        return ()
    return (message("certificate_expires", date=time.strftime("%Y-%m-%d", time.gmtime(expires))),)
