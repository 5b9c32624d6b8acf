"""The ways in which a visit ends without an answer to judge."""

from dataclasses import dataclass

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason


@dataclass(frozen=True, slots=True)
class NoResponse:
    """A request that got no answer. That could be our network's fault as well as the host's."""

    host: str
    scheme_port: str | None  # None if the scheme and port can have had no part in it
    at: float  # time.monotonic()


class CheckError(Exception):
    """Evidence about the link: it becomes a verdict."""

    def __init__(self, reason: Reason, detail: str = "", *, outcome: Outcome | None = None) -> None:
        super().__init__(detail or reason.explanation)
        self.reason = reason
        self.detail = detail
        self.outcome = outcome or reason.outcome
        self.no_response: NoResponse | None = None


class HostUnreachable(CheckError):
    """The host is known not to answer, so no request was sent."""


class Deferred(Exception):
    """No evidence about the link: it stays due."""


class HostPaused(Deferred):
    """The host asked for a long pause, or may be blocking us."""


class LocalNetworkError(Deferred):
    """The trouble is on our side, such as a proxy that we cannot use."""
