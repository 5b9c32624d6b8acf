"""What tonight's crawl will cost each host, and whether every host fits in its cadence."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from linkhealth.domain.cadence import nightly_samples, nights_of_service
from linkhealth.domain.enums import HAS_DATA_SAMPLED, Protocol
from linkhealth.domain.urls import host_of
from linkhealth.net.robots import Robots
from linkhealth.settings import Settings
from linkhealth.store import origins, queue
from linkhealth.store.database import Database
from linkhealth.store.hosts import paused_hosts
from linkhealth.store.listings import pages_by_host

_SAMPLED = (*HAS_DATA_SAMPLED, Protocol.ARCGIS)


@dataclass
class HostPlan:
    host: str
    delay: float
    delay_is_theirs: bool  # their robots.txt asks for more than we would leave
    is_paused: bool
    due: int = 0
    requests: int = 0  # tonight, if all goes well
    requests_per_night: float = 0  # on average, to keep its cadence
    other_roles_per_night: float = 0  # those of them that are for documentation, publishers and thumbnails
    saved_per_night: float = 0  # by listings, less the requests for the listings

    @property
    def seconds(self) -> float:
        return self.requests * self.delay

    @property
    def seconds_per_night(self) -> float:
        return self.requests_per_night * self.delay

    def stretch(self, seconds_allowed: float) -> float | None:
        """How many cadences its other roles take, as downloads and services go first. None if those fill the night."""
        others = self.other_roles_per_night * self.delay
        left = seconds_allowed - (self.seconds_per_night - others)
        return max(others / left, 1) if left > 0 else None


@dataclass(frozen=True)
class Plan:
    opens: datetime
    seconds_allowed: float
    limited_by: str  # the setting that gives that
    hosts: list[HostPlan]  # the busiest first
    checks_per_night: float


def make_plan(database: Database, settings: Settings, now: datetime) -> Plan:
    calendar = settings.calendar
    day = calendar.tonight(now)
    their_delays: dict[str, float] = defaultdict(float)
    with database.read() as connection:
        loads = queue.loads(connection, day, now)
        pages = pages_by_host(connection)
        paused = paused_hosts(connection, max(now, calendar.opening(day)))
        for origin, text in origins.robots_with_delay(connection):
            if not (settings.host_rule(host := host_of(origin)).ignore_robots or settings.is_own_host(host)):
                their_delays[host] = max(their_delays[host], Robots(text).crawl_delay)
    hosts: dict[str, HostPlan] = {}
    for load in loads:
        if load.host not in hosts:
            ours, theirs = settings.host_delay(load.host), their_delays[load.host]
            hosts[load.host] = HostPlan(load.host, max(ours, theirs), theirs > ours, load.host in paused)
        plan = hosts[load.host]
        if load.host and load.due:
            plan.requests += _tonight(load) + (not plan.due)  # the first also reads robots.txt
        if load.host:
            plan.requests_per_night += _per_night(load)
            plan.other_roles_per_night += 0 if load.protocol else load.other_roles_per_night
        if not load.protocol and load.host in pages and settings.host_rule(load.host).listings:
            plan.saved_per_night = load.listed_per_night - pages[load.host]
            plan.requests_per_night -= plan.saved_per_night
            plan.requests += pages[load.host] - load.due_listed
        plan.due += load.due
    allowed = min((calendar.length(day).total_seconds(), "window"), (settings.crawl.max_minutes * 60, "max_minutes"))
    busiest = sorted(hosts.values(), key=lambda plan: (-plan.seconds, -plan.requests, plan.host))
    return Plan(calendar.opening(day).astimezone(calendar.zone), *allowed, busiest, sum(n.per_night for n in loads))


def _tonight(load: queue.Load) -> int:
    if load.protocol not in _SAMPLED:
        return 1 if load.protocol else load.due
    return 1 + min(load.due, max(load.due - load.due_unsampled, nightly_samples(load.due, load.cadence_days)))


def _per_night(load: queue.Load) -> float:
    if not load.protocol:
        return load.per_night
    capabilities = min(nights_of_service(load.targets, load.cadence_days) * load.per_night / load.targets, 1)
    return capabilities + load.per_night * (load.protocol in _SAMPLED)
