"""One probe's visit: it follows redirects, retries temporary errors, and keeps the cookies and the evidence."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from string import punctuation
from urllib.parse import quote, unquote

import httpx

from linkhealth.detect.formats import is_text
from linkhealth.detect.walls import leads_to_sign_in, may_lead_to_sign_in
from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Evidence, Exchange
from linkhealth.net.cors import CorsCheck
from linkhealth.net.credentials import HostAccount, may_send_credentials
from linkhealth.net.errors import CheckError, HostPaused, HostUnreachable
from linkhealth.net.evidence import curl_command
from linkhealth.net.excerpt import excerpt
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions, build_request, url_of
from linkhealth.net.response import Response
from linkhealth.net.url import ParsedUrl

MOST_REDIRECTS = 10
RETRIES = 2
_REDIRECTS = (301, 302, 303, 307, 308)
_PERMANENT = (301, 308)


class Visit:
    def __init__(self, network: Network, account: HostAccount | None = None) -> None:
        self.network = network
        self.account = account
        self.cors: CorsCheck | None = None  # for a service that web maps read by script
        self.response: Response | None = None  # the last response that `get` returned
        self.chain: list[ParsedUrl] = []  # the URL that the last `get` requested, and each that it was redirected to
        self.moved_permanently = False  # whether `response` came after redirects, all of them permanent
        self._exchanges: list[Exchange] = []
        self._cookies: httpx.Cookies | None = None
        self._first_request: httpx.Request | None = None
        self._wall_excerpt = ""  # of the wall that ended the last `get`

    def branch(self) -> "Visit":
        """A visit that continues this one, for one of several targets that share the requests so far."""
        other = Visit(self.network, self.account)
        other._exchanges, other._cookies = list(self._exchanges), self._cookies
        other.cors = self.cors
        return other

    async def get(
        self,
        location: str,
        options: RequestOptions,
        *,
        retry: bool = True,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
    ) -> Response:
        """The response at the end of the redirects, whatever its status. Raises a CheckError or Deferred.

        `headers` may hold credentials, so they are not sent on to another origin.
        """
        self.response, self.chain, self._wall_excerpt = None, [], ""
        try:
            response = await self._follow(
                ParsedUrl.parse(location), options, retry, method, dict(headers or {}), content
            )
        except CheckError as error:
            self._wall_excerpt = error.excerpt
            if login := self._login_not_passed(in_loop=error.reason is Reason.REDIRECT_LOOP):
                raise _needs_login(login) from None
            raise
        is_file = not response.reason and not response.is_html and not is_text(response.content)
        if not is_file and (login := self._login_not_passed()):
            raise _needs_login(login)
        return response

    def _login_not_passed(self, in_loop: bool = False) -> ParsedUrl | None:
        """The login URL that the redirects led to, unless it sent us back, or on to a path that its query names."""
        for at, url in enumerate(self.chain[1:], 1):
            if may_lead_to_sign_in(_place(url)):
                wanted = {before.path for before in self.chain[:at]}
                onward = [after.path for after in self.chain[at + 1 :] if not may_lead_to_sign_in(_place(after))]
                named = unquote(url.query)
                if in_loop or not any(path in wanted or (path != "/" and unquote(path) in named) for path in onward):
                    return url
        return None

    async def _follow(
        self,
        url: ParsedUrl,
        options: RequestOptions,
        retry: bool,
        method: str,
        headers: dict[str, str],
        content: bytes | None,
    ) -> Response:
        seen, permanent, has_waited = set(), True, False
        for hops in range(MOST_REDIRECTS + 1):
            cookie = self._cookie_header(url)
            if (state := (str(url), cookie.get("Cookie"))) in seen:
                break
            seen.add(state)
            self.chain.append(url)
            signed_in = self.account.headers_for(url) if self.account else {}
            origin = self.cors.headers if self.cors else {}
            request = build_request(
                method, url, options, self.network.user_agent, headers | cookie | signed_in | origin, content
            )
            if not hops:
                self._first_request = request
            response = await self._send(request, retry)
            if self.cors and self.cors.is_refused(response):
                seen.remove(state)
                self.chain.pop()
                continue
            self._keep_cookies(response)
            next_url = _redirect_target(response)
            if not (next_url or has_waited):  # only once, as pages that take turns on a screen go round for ever
                next_url = _moved_notice_target(response)
                has_waited = bool(next_url)
            if next_url is None or not (options.leaves_origin or may_send_credentials(url, next_url)):
                self.response, self.moved_permanently = response, permanent and len(self.chain) > 1
                return response
            if leads_to_sign_in(_place(next_url)):
                raise _needs_login(next_url)
            permanent &= response.status_code in _PERMANENT
            if may_send_credentials(url, next_url):
                next_url = replace(next_url, credentials=next_url.credentials or url.credentials)
            else:
                headers = {name: value for name, value in headers.items() if name == "Content-Type"}
            if response.status_code == 303 and method == "POST":
                method, content = "GET", None
            url = next_url
        raise CheckError(Reason.REDIRECT_LOOP)

    def evidence(self) -> Evidence:
        curl = curl_command(self._first_request, self.network) if self._first_request else ""
        return Evidence(curl, tuple(self._exchanges), excerpt(self.response) if self.response else self._wall_excerpt)

    async def _send(self, request: httpx.Request, retry: bool) -> Response:
        wait, retries, alone = self.network.settings.crawl.retry_wait, 0, False
        result: Response | CheckError | None = None
        while True:
            try:
                result = await self.network.send(request, self._exchanges, alone)
            except (HostPaused, HostUnreachable):
                if result is None:
                    raise
                break  # the earlier attempt's result still stands
            except CheckError as error:
                result = error
            reason, response = result.reason, result if isinstance(result, Response) else None
            if not (retry and reason) or not self.network.is_worth_retrying(url_of(request)):
                break
            if retries < RETRIES and (reason is Reason.CONNECTION or reason.outcome is Outcome.UNDETERMINED):
                if not (response and response.retry_after):  # Retry-After has already paused the whole host
                    await asyncio.sleep(wait * 2**retries)
                retries += 1
            elif not alone and (reason is Reason.TIMEOUT or (response and response.status_code == 500)):
                await asyncio.sleep(wait)
                alone = True  # our own concurrent requests may have overloaded the server
            else:
                break
        if isinstance(result, CheckError):
            raise result
        return result

    def _cookie_header(self, url: ParsedUrl) -> dict[str, str]:
        if not self._cookies:
            return {}
        request = _for_cookies(url)
        self._cookies.set_cookie_header(request)
        return {name.decode(): value.decode() for name, value in request.headers.raw if name == b"Cookie"}

    def _keep_cookies(self, response: Response) -> None:
        if "set-cookie" in response.headers:
            self._cookies = self._cookies or httpx.Cookies()
            cookies = [(b"set-cookie", value.encode()) for value in response.headers.get_list("set-cookie")]
            self._cookies.extract_cookies(
                httpx.Response(200, headers=cookies, request=_for_cookies(response.parsed_url))
            )


def _place(url: ParsedUrl) -> str:
    return url.path + url.query + url.fragment


def _needs_login(url: ParsedUrl) -> CheckError:
    return CheckError(Reason.NEEDS_LOGIN, message("sign_in_redirect", origin=url.origin))


def _redirect_target(response: Response) -> ParsedUrl | None:
    if response.status_code in _REDIRECTS or (response.status_code == 300 and "location" in response.headers):
        if not (locations := response.headers.get_list("location")):
            raise CheckError(Reason.SERVER_ERROR, message("redirect_without_location"))
        # The header's bytes are escaped as they are, whatever their encoding, and existing escapes are left alone.
        return ParsedUrl.parse(quote(locations[0], safe=punctuation, encoding="latin-1"), response.parsed_url)
    if response.reason is None and (refresh := response.refreshes_to):
        next_url = ParsedUrl.parse(refresh, response.parsed_url)
        return next_url if next_url.url != str(response.parsed_url) else None
    return None


def _moved_notice_target(response: Response) -> ParsedUrl | None:
    """Where a short page sends the browser after a few seconds. A page that only reloads itself stays."""
    if response.reason or not (refresh := response.soon_refreshes_to):
        return None
    try:
        here, there = response.parsed_url, ParsedUrl.parse(refresh, response.parsed_url)
    except CheckError:
        return None
    return there if (there.origin, there.path) != (here.origin, here.path) else None


def _for_cookies(url: ParsedUrl) -> httpx.Request:
    request = httpx.Request("GET", httpx.URL(scheme=url.scheme, host=url.hostname, path=url.path))
    request.headers.encoding = "utf-8"
    return request
