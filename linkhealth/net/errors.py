"""The ways in which a visit ends without a response to judge."""

from dataclasses import dataclass

from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import Text, declare_messages, message
from linkhealth.domain.reasons import Reason

declare_messages(
    proxy_forbids="Our own proxy forbids requests to {origin}.",
    host_serves_nothing="{origin} has served neither its root nor this folder for {nights} nights, "
    "so this link was not requested. The evidence is another request's.",
)


@dataclass(frozen=True, slots=True)
class NoResponse:
    """A request that got no response. That could be our network's fault as well as the host's."""

    host: str
    scheme_port: str | None  # None if the scheme and port can have had no part in it
    at: float  # time.monotonic()
    by_proxy: bool = False  # our proxy forbade the request, which says something only if it serves others


class CheckError(Exception):
    """An error that is evidence about the link, and becomes its verdict."""

    def __init__(self, reason: Reason, detail: Text = "", *, outcome: Outcome | None = None) -> None:
        self.summary = detail or message(f"reason_{reason}")
        super().__init__(self.summary)
        self.reason = reason
        self.detail = detail
        self.outcome = outcome or reason.outcome
        self.no_response: NoResponse | None = None
        self.excerpt = ""  # of a wall, which is raised in place of its response


class HostUnreachable(CheckError):
    """The host is known not to answer, so no request was sent."""


class Deferred(Exception):
    """An error that is no evidence about the link, which stays due."""


class HostPaused(Deferred):
    """The host asked for a long pause, or may be blocking us."""

    def __init__(self, host: str, why: str) -> None:
        super().__init__(f"{host} {why}")
        self.host = host


class HostBusy(Deferred):
    """A redirect leads to a host for which many requests are waiting already."""


class LocalNetworkError(Deferred):
    """The trouble is on our side, such as a proxy that we cannot use."""


class ProxyForbids(LocalNetworkError):
    """The proxy forbids this request: for its port or its host, or because it serves us nothing at all."""
