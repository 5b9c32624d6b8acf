"""A harvest's way to the network: blocking calls, with the source's credentials and patience."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from typing import IO, Any, Self

from httpx import Headers

from linkhealth.domain.cached_file import Cache
from linkhealth.domain.enums import Outcome
from linkhealth.domain.masking import mask
from linkhealth.domain.reasons import Reason
from linkhealth.errors import InputError
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.network import Network
from linkhealth.net.observer import Observer
from linkhealth.net.request import RequestOptions, Sink
from linkhealth.net.response import Response
from linkhealth.net.robots import Robots, RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.records.parsing import parse_json
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources.credentials import Credentials

LARGEST_PAGE = 100_000_000
LARGEST_DOWNLOAD = 4_000_000_000
ANY_RECORDS = "application/json, application/ld+json;q=0.9, application/rdf+xml;q=0.9, text/turtle;q=0.9, */*;q=0.8"

_LOGIN = re.compile(r"\w+://[^/?#]*@")
_PATIENCE = 20  # how many times its `timeout` an answer may take while bytes keep coming
_BARRIERS = frozenset(
    {
        *(Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.NEEDS_LOGIN, Reason.ROBOTS, Reason.REDIRECT_LOOP),
        *(Reason.MALFORMED_URL, Reason.UNSUPPORTED_SCHEME, Reason.PRIVATE_ADDRESS),
    }
)


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    accept: str = ANY_RECORDS
    content: bytes | None = None  # makes it a POST
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fetched:
    url: str  # after redirects, and without credentials
    body: bytes
    headers: Headers
    is_html: bool

    @cached_property
    def json(self) -> Any:
        if self.is_html:
            raise InputError("it is a web page, where JSON was expected")
        return parse_json(self.body)


class FetchError(InputError):
    def __init__(self, url: str, cause: str, reason: Reason | None = None, response: Response | None = None) -> None:
        """`url` is where the last request went. With no `reason`, the host cannot be asked for now."""
        super().__init__(f"{url}: {cause}")
        self.url = url
        self.reason = reason
        self.status = response.status_code if response else None
        self.body = response.content if response else b""
        self.headers = response.headers if response else Headers()

    @property
    def is_lasting(self) -> bool:
        """Whether the URL has nothing for us, as opposed to a temporary error or a block."""
        return self.reason in _BARRIERS

    @property
    def is_about_request(self) -> bool:
        """Whether a different request might succeed."""
        return self.reason in (Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SERVER_ERROR)


class _HarvestObserver(Observer):
    def __init__(self, outer: Observer) -> None:
        self.unread: set[str] = set()  # the origins whose robots.txt could not be read
        self._outer = outer

    def read_robots(self, url: ParsedUrl, text: str) -> None:
        self._outer.read_robots(url, text)

    def sharers(self, host: str) -> int:
        return self._outer.sharers(host)

    async def may_send(self, host: str) -> bool:
        return await self._outer.may_send(host)

    async def last_robots(self, url: ParsedUrl) -> str:
        self.unread.add(url.origin)
        return ""


class Client:
    def __init__(
        self, source: Source, settings: Settings, cache: Cache | None = None, observer: Observer | None = None
    ) -> None:
        if _LOGIN.match(mask(source.location)) and not _LOGIN.match(source.location):
            raise InputError("its password has a /, ? or #; percent-encode that, or give username and password")
        home = parsed(source.location)
        if home.scheme == "ftp":
            raise InputError("records are not read over FTP; download them, and give the file")
        self.source = source
        self.cache = cache or Cache()
        self.credentials = Credentials(source, home)
        self.location = self.credentials.taken_from(home.url)
        patient = settings.model_copy(update={"crawl": settings.crawl.model_copy(update={"timeout": source.timeout})})
        self._robots = _HarvestObserver(observer or Observer())
        self._rules_by_origin: dict[str, Robots] = {}
        self._runner = asyncio.Runner()
        self._network = Network(patient, self._robots, trusted=home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._network.__aexit__())

    def fetch(self, request: Request, sink: Callable[[], Sink] = BytesIO, limit: int = LARGEST_PAGE) -> Fetched:
        """Fetch from an API. If the caller gives a sink, `body` has only the first bytes. Raises FetchError."""
        options = RequestOptions(request.accept, limit, robots_policy=RobotsPolicy.ONLY_DELAY, sink=sink)
        response = self.get(request.url, options, request.headers, request.content)
        body = response.sink.getvalue() if isinstance(response.sink, BytesIO) else response.content
        return Fetched(self.credentials.taken_from(str(response.parsed_url)), body, response.headers, response.is_html)

    def ask(self, request: Request) -> Fetched:
        """Fetch a page of a catalogue that shows more to those who sign in."""
        fetched = self.fetch(request)
        self.insist_on_credentials(fetched.url)
        return fetched

    def download(self, request: Request, file: IO[bytes]) -> Fetched:
        """Fetch what may be a dump of any size into a file."""

        def emptied_file() -> IO[bytes]:
            file.seek(0)
            file.truncate()
            return file

        try:
            fetched = self.fetch(request, emptied_file, LARGEST_DOWNLOAD)
            file.flush()
        except OSError as error:
            raise InputError(f"its download cannot be kept in the temporary folder: {error.strerror}") from None
        return fetched

    def get(
        self, url: str, options: RequestOptions, headers: Mapping[str, str] | None = None, content: bytes | None = None
    ) -> Response:
        """A successful response. `content` makes the request a POST. Raises FetchError."""
        sent, credentials = self.credentials.for_request(parsed(url))
        visit, options = Visit(self._network), replace(options, patience=_PATIENCE)
        method, headers = "GET" if content is None else "POST", {**(headers or {}), **credentials}
        try:
            response = self._runner.run(visit.get(sent, options, method=method, headers=headers, content=content))
        except CheckError as error:
            last = next((exchange.url for exchange in reversed(visit.evidence().exchanges)), url)
            raise FetchError(last, str(error).rstrip("."), error.reason) from None
        except Deferred as hindrance:
            raise FetchError(url, str(hindrance)) from None
        if response.status_code not in (200, 203):  # 202, 204 and 206 are no error, but nor are they all that there is
            hint = "; check its credentials" if response.status_code in (401, 403) else ""
            hint = "; try again later" if response.reason and response.reason.outcome is Outcome.UNDETERMINED else hint
            reason = response.reason or Reason.EMPTY
            raise FetchError(
                str(response.parsed_url), f"it answered with status {response.status_code}{hint}", reason, response
            )
        return response

    def robots_text(self, url: str) -> str | None:
        """The text of the origin's robots.txt, or None if it could not be read."""
        parsed_url = parsed(url)
        text = self._rules(parsed_url).text
        return None if parsed_url.origin in self._robots.unread else text

    def may_crawl(self, url: str) -> bool:
        parsed_url = parsed(url)
        return self._rules(parsed_url).allows(parsed_url, RobotsPolicy.ALL)

    def _rules(self, url: ParsedUrl) -> Robots:
        try:
            if url.origin not in self._rules_by_origin:
                self._rules_by_origin[url.origin] = self._runner.run(self._network.robots(url))
            return self._rules_by_origin[url.origin]
        except CheckError as error:
            raise FetchError(str(url), str(error).rstrip("."), error.reason) from None

    def insist_on_credentials(self, url: str) -> None:
        """Without credentials a catalogue shows its public part, which would pass for the whole."""
        if self.credentials and not self.credentials.go_to(parsed_url := parsed(url)):
            raise InputError(
                f"it leads to {parsed_url.origin}, which is not sent its credentials; make that its location"
            )


def parsed(url: str) -> ParsedUrl:
    try:
        return ParsedUrl.parse(url)
    except CheckError as error:
        raise FetchError(url, "it is not a web address", error.reason) from None
