"""What a probe asks for, and what it gets."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import Protocol

from httpx import Headers

from linkhealth.detect.html_page import HtmlPage, instant_refresh
from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason, reason_for_status
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl

FIRST_BYTES = 4096
PAGE_BYTES = 120_000
LONGEST_PAUSE_SECONDS = 24 * 3600


class Sink(Protocol):
    """Takes a long body piece by piece. It may raise a CheckError to hang up."""

    def write(self, piece: bytes, /) -> object: ...


@dataclass(frozen=True, slots=True)
class Ask:
    accept: str = "*/*"
    limit: int = PAGE_BYTES  # decoded bytes to read. HTML is always read as far as a page
    ranged: bool = False  # ask for `limit` bytes only
    method: str = "GET"
    robots_policy: RobotsPolicy = RobotsPolicy.ALL
    # For a body of any length. A successful answer that is not HTML goes to a new sink, and `limit` is a hard one.
    sink: Callable[[], Sink] | None = None
    patience: float = 1  # how many times `timeout` it may take while bytes keep coming
    headers: Mapping[str, str] = field(default_factory=dict)  # for the first host only, never where it redirects to
    content: bytes | None = None


@dataclass(frozen=True)
class Answer:
    address: ParsedUrl
    status: int
    headers: Headers
    body: bytes = b""  # its first bytes, decoded
    whole: bool = False  # the body, or the sink, has all of the resource
    is_html: bool = False
    bodiless: bool = False  # no body was asked for: HEAD, or FTP
    sink: Sink | None = None
    notes: tuple[str, ...] = ()

    @property
    def reason(self) -> Reason | None:
        is_rate_limit = self.status == 403 and "retry-after" in self.headers  # as code hosts send it
        return Reason.THROTTLED if is_rate_limit else reason_for_status(self.status)

    @property
    def tells_of_trouble(self) -> bool:
        """A server's error or a bad moment, which says nothing of what is at the address."""
        return self.status >= 500 or bool(self.reason and self.reason.outcome is Outcome.UNDETERMINED)

    @property
    def is_part_of_page(self) -> bool:
        """Range cut it short, so it cannot be judged as a page."""
        return self.is_html and self.status == 206 and not self.whole

    @cached_property
    def text(self) -> str:
        try:
            return self.body.decode(self._charset or "utf-8", "replace")
        except (LookupError, UnicodeError):  # it names no encoding of text
            return self.body.decode(errors="replace")

    @cached_property
    def page(self) -> HtmlPage:
        return HtmlPage(self.markup)

    @property
    def markup(self) -> str | bytes:
        """Bytes if only the page itself can say how it is encoded."""
        return self.text if self._charset else self.body

    @property
    def refreshes_to(self) -> str | None:
        refreshes = [*self.headers.get_list("refresh"), *self.page.refreshes] if self.is_html else []
        return next(filter(None, map(instant_refresh, refreshes)), None)

    @property
    def _charset(self) -> str | None:
        if self.body.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "utf-16"
        named = re.search(r"charset=[\"']?([\w.:-]+)", self.headers.get("content-type", ""), re.I)
        return named[1] if named else None

    @property
    def retry_after(self) -> float | None:
        """In seconds. A date is reckoned by the server's own clock, if it gives that."""
        value = self.headers.get("retry-after", "").strip()
        try:
            if value.isdecimal():
                return min(int(value[:12]), LONGEST_PAUSE_SECONDS)
            if not (until := parsedate_tz(value)):
                return None
            now = parsedate_tz(self.headers.get("date", ""))
            return min(max(mktime_tz(until) - (mktime_tz(now) if now else time.time()), 0), LONGEST_PAUSE_SECONDS)
        except (ValueError, OverflowError):
            return None
