"""The settings of the crawler's identity, its requests, and the health rule."""

import re
from datetime import time
from ipaddress import IPv4Network, IPv6Network
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from linkhealth.domain.enums import Role
from linkhealth.settings.account import Account
from linkhealth.settings.section import Days, HostPattern, LocalPath, Patterns, Section

HeaderText = Annotated[str, Field(pattern=r"^[ -~]+$")]
_DAYS, _DAYS_BY_ROLE = TypeAdapter(Days), TypeAdapter(dict[Role, Days])
_WEEKLY = 7


def _cadence(value: object) -> int | dict[Role, int]:
    """A union would report a mistake once for each of its members."""
    return _DAYS_BY_ROLE.validate_python(value) if isinstance(value, dict) else _DAYS.validate_python(value)


Cadence = Annotated[int | dict[Role, int], BeforeValidator(_cadence)]


class Identity(Section):
    contact: HeaderText | None = None
    """Whom a host's owner can write to. It goes in the User-Agent."""
    info_url: HeaderText | None = None
    """A page about this checker. It goes in the User-Agent. The default is `/about` under `public_url`."""


class Crawl(Section):
    host_concurrency: PositiveInt = 2
    """Requests in flight to one host."""
    host_delay: NonNegativeFloat = 1.0
    """Seconds between the starts of two requests to one host."""
    timeout: PositiveFloat = 20
    """Seconds that one request may take."""
    retry_wait: NonNegativeFloat = 4
    """Seconds before the first retry. The second waits twice as long."""
    window: tuple[time, time] = (time(22), time(6))
    """When scheduled crawls run, in `timezone`. A day turns when it opens."""
    cadence_days: Cadence = _WEEKLY
    """Days between the checks of a link that works; or a table of them by role, such as `{ documentation = 28 }`."""
    priority: Patterns = ()
    """URL patterns that are due every night."""
    max_minutes: PositiveFloat = 480
    """The longest that a crawl may run."""
    max_checks: PositiveInt | None = None
    """The most targets that a crawl may check. A request for a listing or a repair counts as one."""
    allow_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    """Private networks that links may lead to."""
    ca_bundle: LocalPath | None = None
    """A PEM file of authorities to trust, besides the usual ones."""
    request_log: LocalPath | None = None
    """A file to which each request adds a line of JSON."""

    def cadence_of(self, role: Role, override: Cadence | None = None) -> int:
        """A role's cadence in days. `override` is a source's."""
        given = (days.get(role) if isinstance(days, dict) else days for days in (override, self.cadence_days))
        return next(filter(None, given), _WEEKLY)

    @field_validator("window", mode="before")
    @classmethod
    def _hours(cls, window: object) -> object:
        if not (found := re.fullmatch(r"\s*(\d\d?):(\d\d)\s*[-–]\s*(\d\d?):(\d\d)\s*", str(window))):
            raise ValueError('should look like "22:00-06:00"')
        clock = ["00:00" if found[n] + found[n + 1] == "2400" else f"{found[n]:0>2}:{found[n + 1]}" for n in (1, 3)]
        return tuple(map(time.fromisoformat, clock))


class HostRule(Account):
    """Settings for the hosts that match a pattern. The first rule that matches is used."""

    pattern: HostPattern
    """`data.example.org` is that host. `*.example.org` is `example.org` and every host below it."""
    host_delay: NonNegativeFloat | None = None
    """Overrides the crawl's."""
    host_concurrency: PositiveInt | None = None
    """Overrides the crawl's."""
    method: Literal["get", "head"] = "get"
    """How downloads are first asked for: `get` or `head`."""
    ignore_robots: bool = False
    """Do not read its robots.txt. For hosts whose owners have agreed."""
    listings: bool = True
    """Read the listings of its folders, which spares it most requests for files."""
    exclude: bool = False
    """Never contact it, and hide its links."""

    @model_validator(mode="after")
    def _account_is_for_one_host(self) -> Self:
        if self.has_account and "*" in self.pattern:
            raise ValueError("credentials are for one host, so its pattern cannot have a *")
        return self


class HealthSettings(Section):
    failing_after: PositiveInt = 2
    """Failed days until a link is failing."""
    broken_after: PositiveInt = 3
    """Failed days until a link is broken."""
    keep_checks_days: Days = 90
    """Older checks are pruned. Changes of health are kept for good."""
    decide_after_days: Days = 90
    """Days broken until a link joins the decision queue."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.failing_after > self.broken_after:
            raise ValueError("failing_after should not be more than broken_after")
        return self
