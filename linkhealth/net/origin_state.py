"""How an origin has responded in this run. One port of a host may be dead while another lives."""

import asyncio
from dataclasses import dataclass

from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError

UNANSWERED_BEFORE_PING = 3
SERVER_ERRORS_BEFORE_PING = 40  # retries included, so those of about ten links


@dataclass(slots=True)
class OriginState:
    pause_reason: Reason | None = None  # the request for robots.txt was answered with a long pause
    has_answered: bool = False
    is_sampled: bool = False  # every request is sent, however many went unanswered
    reuses_robots: bool = False
    unanswered: int = 0  # consecutive requests that got no response
    server_errors: int = 0  # consecutive 5xx responses
    had_run_of_errors: bool = False  # though its root works
    honours_range: bool = False
    pinging: asyncio.Task[CheckError | None] | None = None  # a request for the root, once either count is high

    @property
    def keeps_failing(self) -> bool:
        return self.server_errors >= SERVER_ERRORS_BEFORE_PING and not self.is_sampled

    @property
    def needs_ping(self) -> bool:
        return self.keeps_failing or self.unanswered >= UNANSWERED_BEFORE_PING
