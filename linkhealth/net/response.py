"""The response that probes and harvesters receive."""

from datetime import UTC, datetime
from functools import cached_property

import httpx

from linkhealth.detect.http_dates import http_date
from linkhealth.detect.listings import Entry
from linkhealth.detect.response import SniffedResponse
from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import Notes
from linkhealth.domain.reasons import Reason, reason_for_status
from linkhealth.net.request import Sink, url_of
from linkhealth.net.url import ParsedUrl

LONGEST_PAUSE_SECONDS = 24 * 3600
FTP_LISTING = "text/ftp-dir"  # a request that accepts this type gets the entries of an FTP folder


class Response(SniffedResponse):
    sink: Sink | None = None  # holds the body, if the request's options named a sink
    notes: Notes = ()
    entries: list[Entry] | None = None  # of an FTP folder, if the request accepts FTP_LISTING

    def __init__(self, request: httpx.Request, status_code: int, headers: httpx.Headers | None = None) -> None:
        super().__init__(status_code, headers=headers, stream=httpx.ByteStream(b""), request=request)
        self.headers.encoding = "latin-1"  # so that a header's bytes survive, whatever their encoding
        self.parsed_url: ParsedUrl = url_of(request)

    @property
    def is_bodiless(self) -> bool:
        """Whether no body was requested."""
        return self.request.method == "HEAD" or self.parsed_url.scheme == "ftp"

    @cached_property
    def reason(self) -> Reason | None:
        is_rate_limit = self.status_code == 403 and "retry-after" in self.headers  # as code hosts send it
        return Reason.THROTTLED if is_rate_limit else reason_for_status(self.status_code)

    @property
    def is_server_trouble(self) -> bool:
        """Whether the status is a server error or a temporary one, which says nothing of the resource."""
        return self.status_code >= 500 or bool(self.reason and self.reason.outcome is Outcome.UNDETERMINED)

    @property
    def retry_after(self) -> float | None:
        """Retry-After in seconds. A date is measured against the server's own Date header, if there is one."""
        value = self.headers.get("retry-after", "").strip()
        if value.isdecimal():
            return min(int(value[:12]), LONGEST_PAUSE_SECONDS)
        if not (until := http_date(value)):
            return None
        now = http_date(self.headers.get("date", "")) or datetime.now(UTC)
        return min(max((until - now).total_seconds(), 0), LONGEST_PAUSE_SECONDS)
