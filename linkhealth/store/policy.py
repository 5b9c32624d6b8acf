"""Copies what the settings say of each link into its row, so that queries need no patterns."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from sqlalchemy import Connection, bindparam, case, select

from linkhealth.domain.cadence import PRIORITY
from linkhealth.domain.enums import Role
from linkhealth.domain.urls import url_matcher
from linkhealth.settings import Settings
from linkhealth.store.database import CHUNK, Database
from linkhealth.store.dialect import among, lock_rows
from linkhealth.store.read_model import records_of_targets, updating
from linkhealth.store.schema import links, sources, targets
from linkhealth.store.targets import derive_targets


class Policy:
    """The settings that bear on the links of one source."""

    def __init__(self, settings: Settings, source_name: str, last_exclude: Sequence[str] = ()) -> None:
        """A source that leaves the configuration keeps its exclusions."""
        source = settings.source(source_name)
        self.exclude = exclude = source.exclude if source else tuple(last_exclude)
        self._cadence_days = {
            role: settings.crawl.cadence_of(role, source.cadence_days if source else None) for role in Role
        }
        self._exclude = url_matcher(exclude)
        self._priority = url_matcher(settings.crawl.priority)
        self._host_is_excluded = lru_cache(4096)(lambda host: settings.host_rule(host).exclude)
        self.is_own = lru_cache(4096)(settings.is_own_host)
        host_rules = [(rule.pattern, rule.exclude) for rule in settings.hosts]
        cadences = list(self._cadence_days.values())
        basis = (
            exclude,
            cadences if len(set(cadences)) > 1 else cadences[0],
            settings.crawl.priority,
            settings.own_hosts,
            host_rules,
        )
        self.digest = blake2b(repr(basis).encode(), digest_size=8).hexdigest()

    def excludes(self, url: str, host: str) -> bool:
        return bool(self._exclude.match(url)) or self._host_is_excluded(host)

    def cadence_days(self, url: str, role: Role = Role.DOWNLOAD) -> int:
        return PRIORITY if self._priority.match(url) else self._cadence_days[role]


def apply_policy(database: Database, settings: Settings) -> None:
    with database.read() as connection:
        known = connection.execute(select(*sources.c["id", "name", "policy", "exclude"])).all()
    for source in known:
        policy = Policy(settings, source.name, source.exclude)
        if policy.digest == source.policy:
            continue
        today = settings.calendar.day(settings.clock()())
        marked = sources.update().where(sources.c.id == source.id)
        applying = f"applying {policy.digest}"
        with database.write() as connection:  # if we are killed half-way, no settings will seem to be in step
            connection.execute(marked.values(policy=applying, exclude=policy.exclude))
        after: int | None = 0
        while after is not None:
            with database.write() as connection:
                after = _apply_to_chunk(connection, source.id, policy, after, today)
            database.yield_to_writers()
        with database.write() as connection:  # a writer with other settings has cleared the mark
            connection.execute(marked.values(policy=case((sources.c.policy == applying, policy.digest), else_="")))


def _apply_to_chunk(connection: Connection, source_id: int, policy: Policy, after: int, today: int) -> int | None:
    rows = connection.execute(
        select(
            *links.c["id", "url", "role", "excluded", "cadence_days", "target_id", "record_id"],
            *targets.c["host", "own"],
        )
        .join_from(links, targets)
        .where(links.c.source_id + 0 == source_id, links.c.id > after)
        .order_by(links.c.id)
        .limit(CHUNK)
    ).all()
    changed, touched, stale = [], set(), set()
    for row in rows:
        excluded, cadence_days = policy.excludes(row.url, row.host), policy.cadence_days(row.url, row.role)
        if (excluded, cadence_days) != (row.excluded, row.cadence_days):
            changed.append({"link": row.id, "excluded": excluded, "cadence_days": cadence_days})
            touched.add(row.target_id)
            stale.add(row.record_id)
    own = {row.target_id: not row.own for row in rows if policy.is_own(row.host) != row.own}
    if changed or own:
        lock_rows(connection, targets, touched | own.keys())
        with updating(connection, stale | records_of_targets(connection, own)):
            if own:
                values = [{"target": target_id, "own": is_own} for target_id, is_own in own.items()]
                connection.execute(targets.update().where(targets.c.id == bindparam("target")), values)
            if changed:
                connection.execute(links.update().where(links.c.id == bindparam("link")), changed)
                derive_targets(connection, touched)
                latest = today + targets.c.cadence_days  # a shorter cadence need not wait for the longer one to run out
                too_late = targets.update().where(among(targets.c.id, touched), targets.c.due_day > latest)
                connection.execute(too_late.values(due_day=latest))
    return rows[-1].id if len(rows) == CHUNK else None
