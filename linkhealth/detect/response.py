"""An httpx response of which only the start was read, with what that start shows."""

import re
from functools import cached_property

import httpx

from linkhealth.detect.html_page import HtmlPage, refresh_within

_INSTANT_SECONDS = 1
_FEW_SECONDS = 30  # a longer wait is a session's timeout, or a reload
_SHORT_NOTICE = 600  # characters of a page's own text


class SniffedResponse(httpx.Response):
    head = b""  # the first bytes of the body, decoded
    is_whole = False  # whether the whole resource was read
    is_html = False

    @property
    def content(self) -> bytes:
        return self.head

    @property
    def is_part_of_page(self) -> bool:
        """Whether Range cut a page short, so that the page cannot be judged."""
        return self.is_html and self.status_code == 206 and not self.is_whole

    @cached_property
    def text(self) -> str:
        try:
            return self.head.decode(self._charset or "utf-8", "replace")
        except (LookupError, UnicodeError):  # the charset names no encoding of text
            return self.head.decode(errors="replace")

    @cached_property
    def page(self) -> HtmlPage:
        return HtmlPage(self.markup)

    @property
    def markup(self) -> str | bytes:
        """The page's source: bytes if only the page itself can declare its encoding."""
        return self.text if self._charset else self.head

    @property
    def refreshes_to(self) -> str | None:
        return self._refresh_within(_INSTANT_SECONDS)

    @property
    def soon_refreshes_to(self) -> str | None:
        """Where a short notice, such as "we have moved", sends the browser."""
        is_notice = self.is_html and self.is_whole and self.page.prose_length <= _SHORT_NOTICE
        return self._refresh_within(_FEW_SECONDS) if is_notice else None

    def _refresh_within(self, seconds: int) -> str | None:
        refreshes = [*self.headers.get_list("refresh"), *self.page.refreshes] if self.is_html else []
        return next(filter(None, (refresh_within(seconds, refresh) for refresh in refreshes)), None)

    @property
    def _charset(self) -> str | None:
        if self.head.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "utf-16"
        named = re.search(r"charset=[\"']?([\w.:-]+)", self.headers.get("content-type", ""), re.I)
        return named[1] if named else None
