"""A harvest's way to the network: blocking calls, with the source's credentials and patience."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from typing import Any, Self

from httpx import Headers

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.errors import InputError
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.messages import Answer, Ask, Sink
from linkhealth.net.network import Network
from linkhealth.net.observer import Observer
from linkhealth.net.robots import Robots, RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.records.parsing import parse_json
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources.credentials import Credentials

LARGEST_PAGE = 100_000_000
ANY_RECORDS = "application/json, application/ld+json;q=0.9, application/rdf+xml;q=0.9, text/turtle;q=0.9, */*;q=0.8"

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
    def __init__(self, url: str, cause: str, reason: Reason | None = None, answer: Answer | None = None) -> None:
        """`url` is where the last request went. With no `reason`, the host cannot be asked for now."""
        super().__init__(f"{url}: {cause}")
        self.url = url
        self.reason = reason
        self.status = answer.status if answer else None
        self.body = answer.body if answer else b""

    @property
    def is_lasting(self) -> bool:
        """There is nothing at that address for us, unlike when a host has a bad moment or blocks us."""
        return self.reason in _BARRIERS

    @property
    def is_about_request(self) -> bool:
        """Another request may fare better."""
        return self.reason in (Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SERVER_ERROR)


class _RobotsWatch(Observer):
    def __init__(self) -> None:
        self.unread: set[str] = set()

    async def last_robots(self, address: ParsedUrl) -> str:
        self.unread.add(address.origin)
        return ""


class Client:
    def __init__(self, source: Source, settings: Settings) -> None:
        home = parsed(source.location)
        if home.scheme == "ftp":
            raise InputError("records are not read over FTP; download them, and give the file")
        self.source = source
        self.credentials = Credentials(source, home)
        self.location = self.credentials.taken_from(home.url)
        patient = settings.model_copy(update={"crawl": settings.crawl.model_copy(update={"timeout": source.timeout})})
        self._robots = _RobotsWatch()
        self._rules_by_origin: dict[str, Robots] = {}
        self._runner = asyncio.Runner()
        self._network = Network(patient, self._robots, trusted=home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._network.__aexit__())

    def fetch(self, request: Request, sink: Callable[[], Sink] = BytesIO, limit: int = LARGEST_PAGE) -> Fetched:
        """From an API. With a sink of the caller's, the body is only its first bytes. Raises FetchError."""
        method = "GET" if request.content is None else "POST"
        ask = Ask(
            request.accept,
            limit,
            method=method,
            robots_policy=RobotsPolicy.ONLY_DELAY,
            sink=sink,
            content=request.content,
        )
        answer = self.get(request.url, replace(ask, headers=request.headers))
        body = answer.sink.getvalue() if isinstance(answer.sink, BytesIO) else answer.body
        return Fetched(self.credentials.taken_from(answer.address.url), body, answer.headers, answer.is_html)

    def get(self, url: str, ask: Ask) -> Answer:
        """A successful answer. Raises FetchError."""
        sent, headers = self.credentials.for_request(parsed(url))
        visit = Visit(self._network)
        try:
            answer = self._runner.run(
                visit.get(sent, replace(ask, headers={**ask.headers, **headers}, patience=_PATIENCE))
            )
        except CheckError as check_error:
            last = next((exchange.url for exchange in reversed(visit.evidence().exchanges)), url)
            raise FetchError(last, str(check_error).rstrip("."), check_error.reason) from None
        except Deferred as hindrance:
            raise FetchError(url, str(hindrance)) from None
        if answer.status not in (200, 203):  # 202, 204 and 206 are no error, but nor are they all that there is
            hint = "; check its credentials" if answer.status in (401, 403) else ""
            hint = "; try again later" if answer.reason and answer.reason.outcome is Outcome.UNDETERMINED else hint
            reason = answer.reason or Reason.EMPTY
            raise FetchError(answer.address.url, f"it answered with status {answer.status}{hint}", reason, answer)
        return answer

    def robots_text(self, url: str) -> str | None:
        """None if it could not be read."""
        address = parsed(url)
        text = self._rules(address).text
        return None if address.origin in self._robots.unread else text

    def may_crawl(self, url: str) -> bool:
        address = parsed(url)
        return self._rules(address).allows(address, RobotsPolicy.ALL)

    def _rules(self, address: ParsedUrl) -> Robots:
        try:
            if address.origin not in self._rules_by_origin:
                self._rules_by_origin[address.origin] = self._runner.run(self._network.robots(address))
            return self._rules_by_origin[address.origin]
        except CheckError as check_error:
            raise FetchError(address.url, str(check_error).rstrip("."), check_error.reason) from None

    def insist_on_credentials(self, url: str) -> None:
        """Without them a catalogue shows its public part, which would pass for the whole."""
        if self.credentials and not self.credentials.go_to(address := parsed(url)):
            raise InputError(f"it leads to {address.origin}, which is not sent its credentials; make that its location")


def parsed(url: str) -> ParsedUrl:
    try:
        return ParsedUrl.parse(url)
    except CheckError as check_error:
        raise FetchError(url, "it is not a web address", check_error.reason) from None
