"""What the writers to catalogues' APIs share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from io import BytesIO

from linkhealth.domain.changes import conflict
from linkhealth.domain.text import printable
from linkhealth.errors import InputError
from linkhealth.net.errors import CheckError, Deferred
from linkhealth.net.request import RequestOptions, Sink
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.records.raw import RawRecord
from linkhealth.sources.client import LARGEST_PAGE, Client, Fetched, FetchError, Request, parsed
from linkhealth.sources.writers.base import NotWrittenError, Writer

_LONGEST_CAUSE = 400
_MOST_SEARCHED = 100_000  # bytes of an error's body, masked before its excerpt can cut a secret in two
_MOST_OUTAGES = 3  # in a row
# A proxy that compresses an answer alters its ETag, which then matches no write.
_AS_STORED = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}


class WritingClient(Client):
    last_fetched: Fetched | None = None
    _outages = 0

    def fetch(self, request: Request, sink: Callable[[], Sink] = BytesIO, limit: int = LARGEST_PAGE) -> Fetched:
        self.last_fetched = super().fetch(request, sink, limit)
        return self.last_fetched

    def send(self, method: str, request: Request) -> Fetched:
        """One request to the source's own host, never repeated. Any 2xx is a success. Raises InputError."""
        if not self.credentials.go_to(url := parsed(request.url)):
            raise InputError(f"the source leads to {url.origin}, which is never written to; make that its location")
        if self._outages >= _MOST_OUTAGES:
            raise InputError("the catalogue has stopped answering")
        sent, credentials = self.credentials.for_request(url)
        # The catalogue's owner has asked for these requests, so the delay that it sets for crawlers does not apply.
        options = RequestOptions(
            request.accept, LARGEST_PAGE, robots_policy=RobotsPolicy.NONE, sink=BytesIO, leaves_origin=False
        )
        headers = {**request.headers, **credentials}
        self._outages += 1
        try:
            response = self._runner.run(
                Visit(self._network).get(
                    sent, options, retry=False, method=method, headers=headers, content=request.content
                )
            )
        except (CheckError, Deferred) as error:
            raise FetchError(request.url, str(error).rstrip(".")) from None
        if response.status_code not in (429, 502, 503, 504):
            self._outages = 0
        if not 200 <= response.status_code < 300:
            hint = "; check its credentials" if response.status_code in (401, 403) else ""
            hint = "; a redirect to another host is never followed" if 300 <= response.status_code < 400 else hint
            text = self.credentials.hidden_in(response.content[:_MOST_SEARCHED].decode(errors="replace"))
            said = "" if response.is_html else f": {text[:2000]}".rstrip(": ")
            cause = f"it answered with status {response.status_code}{hint}{said}"
            raise FetchError(request.url, cause, response.reason, response)
        body = response.sink.getvalue() if isinstance(response.sink, BytesIO) else response.content
        return Fetched(request.url, body, response.headers, response.is_html)


class RemoteWriter(Writer):
    def __init__(self, client: WritingClient, url: str) -> None:
        super().__init__(client.source)
        self.client, self.url = client, url

    @abstractmethod
    def read(self, data: bytes) -> Iterable[RawRecord]:
        """The records in one of the API's documents."""

    def records(self, name: str, data: bytes) -> Iterable[RawRecord]:
        for record in self.read(data):
            self.client.credentials.take_from_record(record)
            yield record

    def get_record(self, url: str, accept: str) -> Fetched:
        try:
            return self.client.send("GET", Request(url, accept, headers=_AS_STORED))
        except FetchError as error:
            if error.status in (404, 410):
                raise NotWrittenError(conflict("edit_record_gone")) from None
            raise

    def insist_unchanged(self, name: str, before: bytes) -> None:
        """For an API that has no conditional write, this is the last moment to look."""
        if self.load(name) != before:
            raise NotWrittenError(conflict("edit_raced"))

    def describe(self, error: InputError) -> str:
        return printable(" ".join(self.client.credentials.hidden_in(str(error)).split())[:_LONGEST_CAUSE])
