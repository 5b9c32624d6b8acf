"""What tonight's crawl will cost each host, and whether every host fits in its cadence."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from linkhealth.domain.enums import Protocol
from linkhealth.domain.urls import host_of
from linkhealth.net.robots import Robots
from linkhealth.probes.results import SAMPLES_PER_RUN
from linkhealth.settings import Settings
from linkhealth.store import origins, queue
from linkhealth.store.database import Database
from linkhealth.store.hosts import paused_hosts


@dataclass
class HostPlan:
    host: str
    delay: float
    delay_is_theirs: bool  # their robots.txt asks for more than we would leave
    is_paused: bool
    due: int = 0
    requests: int = 0  # tonight, if all goes well
    requests_per_night: float = 0  # on average, to keep its cadence

    @property
    def seconds(self) -> float:
        return self.requests * self.delay

    @property
    def seconds_per_night(self) -> float:
        return self.requests_per_night * self.delay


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
        paused = paused_hosts(connection, max(now, calendar.opening(day)))
        for origin, text in origins.robots_with_delay(connection):
            if not settings.host_rule(host := host_of(origin)).ignore_robots:
                their_delays[host] = max(their_delays[host], Robots(text).crawl_delay)
    hosts: dict[str, HostPlan] = {}
    for load in loads:
        if load.host not in hosts:
            ours, theirs = settings.host_delay(load.host), their_delays[load.host]
            hosts[load.host] = HostPlan(load.host, max(ours, theirs), theirs > ours, load.host in paused)
        plan = hosts[load.host]
        if load.host and load.due:
            plan.requests += _requests(load.protocol, load.due) + (not plan.due)  # the first also reads robots.txt
        if load.host:
            plan.requests_per_night += _requests(load.protocol, load.targets) * load.per_night / load.targets
        plan.due += load.due
    allowed = min((calendar.length(day).total_seconds(), "window"), (settings.crawl.max_minutes * 60, "max_minutes"))
    busiest = sorted(hosts.values(), key=lambda plan: (-plan.seconds, -plan.requests, plan.host))
    return Plan(calendar.opening(day).astimezone(calendar.zone), *allowed, busiest, sum(n.per_night for n in loads))


def _requests(protocol: Protocol | None, targets: int) -> int:
    if protocol is None:
        return targets
    return 1 + (min(targets, SAMPLES_PER_RUN) if protocol in (Protocol.WMS, Protocol.WFS, Protocol.ARCGIS) else 0)
