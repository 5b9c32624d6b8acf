"""One probe's visit: it follows redirects, retries bad moments, and keeps the cookies and the evidence."""

import asyncio
import shlex
from dataclasses import replace
from string import punctuation
from urllib.parse import quote

import httpx

from linkhealth.detect.walls import leads_to_sign_in
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Evidence, Exchange
from linkhealth.net.errors import CheckError, HostPaused, HostUnreachable
from linkhealth.net.messages import FIRST_BYTES, Answer, Ask
from linkhealth.net.network import Network
from linkhealth.net.url import ParsedUrl

MOST_REDIRECTS = 10
RETRIES = 2
_REDIRECTS = (301, 302, 303, 307, 308)
_PERMANENT = (301, 308)
_EXCERPT = 200


class Visit:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.answer: Answer | None = None  # the last that `get` returned
        self.way: list[ParsedUrl] = []  # what that asked for, and each place that it was sent on to
        self.moved_permanently = False  # it came after redirects, all of them permanent
        self._trail: list[Exchange] = []
        self._cookies: httpx.Cookies | None = None
        self._asked: tuple[ParsedUrl, Ask] | None = None

    @property
    def asked(self) -> ParsedUrl | None:
        """Where the last `get` began."""
        return self._asked and self._asked[0]

    def branch(self) -> "Visit":
        """Goes on from here, for one of several questions that share what was asked so far."""
        other = Visit(self.network)
        other._trail, other._cookies = list(self._trail), self._cookies
        return other

    async def get(self, url: str, ask: Ask, *, retry: bool = True) -> Answer:
        """The answer at the end of the redirects, whatever its status. Raises a CheckError or Deferred."""
        self.answer, self.way = None, []
        address = ParsedUrl.parse(url)
        self._asked = address, ask
        asked, permanent = set(), True
        for hops in range(MOST_REDIRECTS + 1):
            with_cookies = self._with_cookies(address, ask)
            if (state := (address.url, with_cookies.headers.get("Cookie"))) in asked:
                break
            asked.add(state)
            self.way.append(address)
            answer = await self._request(address, with_cookies, retry)
            self._keep_cookies(answer)
            if (onward := _onward(answer)) is None:
                self.answer, self.moved_permanently = answer, permanent and hops > 0
                return answer
            if leads_to_sign_in(onward):
                raise CheckError(Reason.NEEDS_LOGIN, f"It redirects to sign in at {onward.origin}.")
            permanent &= answer.status in _PERMANENT
            address, ask = _carried_over(address, onward, ask, answer.status)
        raise CheckError(Reason.REDIRECT_LOOP)

    def evidence(self) -> Evidence:
        curl = self._curl(*self._asked) if self._asked else ""
        return Evidence(curl, tuple(self._trail), _excerpt(self.answer) if self.answer else "")

    async def _request(self, address: ParsedUrl, ask: Ask, retry: bool) -> Answer:
        wait, retries, alone = self.network.settings.crawl.retry_wait, 0, False
        result: Answer | CheckError | None = None
        while True:
            try:
                result = await self.network.request(address, ask, self._trail, alone)
            except (HostPaused, HostUnreachable):
                if result is None:
                    raise
                break  # what we saw ourselves still stands
            except CheckError as check_error:
                result = check_error
            reason, answer = result.reason, result if isinstance(result, Answer) else None
            if not (retry and reason) or address.host in self.network.paused_hosts:
                break
            if retries < RETRIES and (reason is Reason.CONNECTION or reason.outcome is Outcome.UNDETERMINED):
                if not (answer and answer.retry_after):  # for that, the whole host is paused
                    await asyncio.sleep(wait * 2**retries)
                retries += 1
            elif not alone and (reason is Reason.TIMEOUT or (answer and answer.status == 500)):
                await asyncio.sleep(wait)
                alone = True  # in case it was our own load that it could not bear
            else:
                break
        if isinstance(result, CheckError):
            raise result
        return result

    def _with_cookies(self, address: ParsedUrl, ask: Ask) -> Ask:
        if not self._cookies:
            return ask
        request = _for_cookies(address)
        self._cookies.set_cookie_header(request)
        cookie = next((value.decode() for name, value in request.headers.raw if name == b"Cookie"), None)
        return replace(ask, headers={**ask.headers, "Cookie": cookie}) if cookie else ask

    def _keep_cookies(self, answer: Answer) -> None:
        if "set-cookie" in answer.headers:
            self._cookies = self._cookies or httpx.Cookies()
            cookies = [(b"set-cookie", value.encode()) for value in answer.headers.get_list("set-cookie")]
            self._cookies.extract_cookies(httpx.Response(200, headers=cookies, request=_for_cookies(answer.address)))

    def _curl(self, address: ParsedUrl, ask: Ask) -> str:
        """Like our own request, it downloads no file."""
        if address.scheme == "ftp":
            return shlex.join(["curl", "-gI", address.url])
        settings = self.network.settings
        words = ["curl", "-gLsS", "-b", "", "-m", f"{settings.crawl.timeout * ask.patience:g}"]
        words += ["-A", settings.identity.user_agent]
        if ask.accept != "*/*":
            words += ["-H", f"Accept: {ask.accept}"]
        if address.credentials:
            words += ["-u", "USER:PASSWORD"]
        if ask.method == "HEAD":
            words += ["-I"]
        elif ask.limit > FIRST_BYTES:
            words += ["-i", "--compressed"]
        else:
            words += ["-r", f"0-{ask.limit - 1}"] if ask.ranged else []
            words += ["--max-filesize", "1M", "-D", "-", "-o", "/dev/null"]
        return shlex.join([*words, address.url])


def _onward(answer: Answer) -> ParsedUrl | None:
    if answer.status in _REDIRECTS or (answer.status == 300 and "location" in answer.headers):
        if not (locations := answer.headers.get_list("location")):
            raise CheckError(Reason.SERVER_ERROR, "It redirects, but does not say where to.")
        # Its bytes are escaped as they are, whatever their encoding, and its escapes are left alone.
        return ParsedUrl.parse(quote(locations[0], safe=punctuation, encoding="latin-1"), answer.address)
    if answer.reason is None and (url := answer.refreshes_to):
        onward = ParsedUrl.parse(url, answer.address)
        return onward if onward.url != answer.address.url else None
    return None


def _carried_over(start: ParsedUrl, onward: ParsedUrl, ask: Ask, status: int) -> tuple[ParsedUrl, Ask]:
    """Credentials stay with their origin, or go with it from http to https."""
    upgraded = (start.scheme_port, onward.scheme_port) == ("http:80", "https:443") and start.hostname == onward.hostname
    if onward.origin == start.origin or upgraded:
        onward = replace(onward, credentials=onward.credentials or start.credentials)
    elif ask.headers:
        ask = replace(ask, headers={name: value for name, value in ask.headers.items() if name == "Content-Type"})
    return onward, replace(ask, method="GET", content=None) if status == 303 and ask.method == "POST" else ask


def _for_cookies(address: ParsedUrl) -> httpx.Request:
    request = httpx.Request("GET", httpx.URL(scheme=address.scheme, host=address.hostname, path=address.path))
    request.headers.encoding = "utf-8"
    return request


def _excerpt(answer: Answer) -> str:
    if answer.is_html:
        return ": ".join(filter(None, [answer.page.title, answer.page.text]))[:_EXCERPT]
    head = answer.body[: 2 * _EXCERPT]
    if b"\0" in head or head[:1] in b"\x89\xff" or head.startswith(b"%PDF"):
        return repr(head[:12])[2:-1]
    return " ".join(head.decode(errors="replace").split())[:_EXCERPT]
