"""Fills a database with a large, made-up catalogue that has been checked, much faster than ingesting and crawling it.

It is uneven on purpose, as real ones are: sources lie one after another, the last is not checked yet, a few hosts and
publishers hold most links, and trouble comes by the folder. Its hosts are under .invalid: never crawl it.
"""

import json
import random
from datetime import timedelta
from functools import cache

from sqlalchemy import case, literal, null, or_, select, text

from linkhealth.domain.cadence import next_due
from linkhealth.domain.causes import cause_of
from linkhealth.domain.enums import ROLES, Health, Outcome, Protocol, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import target_of
from linkhealth.settings.sources import Source
from linkhealth.store.database import CHUNK
from linkhealth.store.dialect import UtcDateTime, hash64, insert_many, sync_sequence
from linkhealth.store.read_model import rebuild
from linkhealth.store.schema import checks, links, records, runs, targets, transitions
from linkhealth.store.search import search_queue
from linkhealth.store.sources import register_source
from linkhealth.store.trend import record_trend

SOURCES = {"national": 0.55, "regions": 0.3, "research": 0.095, "small": 0.005, "newcomer": 0.05}
LINKS_PER_RECORD = 4
PUBLISHERS = 3000
HOSTS = 2000
LICENCE = "https://licences.invalid/open"  # one target that a twelfth of the records share

_THEMES = ("rivers", "soil", "roads", "forest", "census", "air", "coast", "parcels", "schools", "climate", "noise")
_FATES = {  # of a folder, with its weight
    (Health.HEALTHY, None): 90,
    (Health.BROKEN, Reason.NOT_FOUND): 2.5,
    (Health.BROKEN, Reason.DNS): 1,
    (Health.FAILING, Reason.SERVER_ERROR): 1.5,
    (Health.SUSPECT, Reason.TIMEOUT): 1,
    (Health.UNVERIFIABLE, Reason.BLOCKED): 2,
    (Health.UNVERIFIABLE, Reason.ROBOTS): 2,
}
_FAILURES = {Health.SUSPECT: 1, Health.FAILING: 2, Health.BROKEN: 3}
_EVIDENCE = json.dumps(
    {"curl": "curl -r 0-4095 https://a.invalid/a.zip", "exchanges": [["GET", LICENCE, 206, 0.1, ""]]}
)


def fill(database, settings, link_count, history_days=0):
    """Each checked target has its last check; with `history_days`, also those that its cadence would have made."""
    now, chance = settings.clock()(), random.Random(1)
    filler, first = _Filler(settings, now, chance), 1
    for name, share in SOURCES.items():
        source_id, _ = register_source(database, settings, Source(name=name, location=f"{name}.csv"))
        end = first + max(1, round(link_count * share / LINKS_PER_RECORD))
        for start in range(first, end, CHUNK):
            rows = {records: [], targets: [], links: []}
            for record_id in range(start, min(start + CHUNK, end)):
                filler.add_record(rows, name, source_id, record_id)
            with database.write() as connection:
                for table, some in rows.items():
                    insert_many(connection, table, some)
        first = end
    _add_history(database, now, history_days)
    with database.write(for_long=True) as connection:
        for table in (records, targets, links):
            sync_sequence(connection, table)
        connection.execute(search_queue.insert().from_select(["record_id"], select(records.c.id)))
        connection.execute(runs.insert().values(kind="crawl", status="done", started_at=now, ended_at=now, summary={}))
        rebuild(connection)
    record_trend(database, now.date())
    settle(database)


def settle(database):
    """What PostgreSQL does by itself after a while."""
    if database.engine.dialect.name == "postgresql":
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


@cache
def _fate(host, theme):
    chance = random.Random(f"{host} {theme}")
    return *chance.choices(list(_FATES), list(_FATES.values()))[0], chance.randrange(1, 200), chance.random() < 0.2


class _Filler:
    def __init__(self, settings, now, chance):
        self.settings, self.now, self.chance = settings, now, chance
        self.today = settings.calendar.day(now)
        self.link_count = self.target_count = 0
        self.licence_id = None
        self.is_own = cache(settings.is_own_host)

    def add_record(self, rows, source, source_id, record_id):
        chance, key = self.chance, f"record-{record_id}"
        publisher = int(PUBLISHERS * chance.random() ** 3)
        host, theme = f"host{publisher % HOSTS}.invalid", chance.choice(_THEMES)
        title = f"{theme.title()} survey {chance.randrange(1980, 2026)}, sheet {chance.getrandbits(20):x}"
        names = {"id": record_id, "source_id": source_id, "key": key, "identifier": f"{source}:{key}"}
        rows[records].append({**names, "title": title, "publisher": f"Publisher {publisher}"})
        place, name = f"https://{host}/{theme}", f"{chance.getrandbits(40):x}"
        fate = (Health.UNCHECKED, None, 0, False) if source == "newcomer" else _fate(host, theme)
        for url, role, protocol, layer in (
            (f"{place}/data/{name}.zip", Role.DOWNLOAD, Protocol.HTTP, None),
            (f"{place}/ows?service=WMS", Role.SERVICE, Protocol.WMS, name),
            (LICENCE if record_id % 12 == 1 else f"{place}/about/{name}", Role.DOCUMENTATION, Protocol.HTTP, None),
            (f"{place}/previews/{name}.png", Role.THUMBNAIL, Protocol.HTTP, None),
        ):
            if url != LICENCE:
                target_id = self._add_target(rows, target_of(url, role, protocol, layer), role, *fate)
            else:
                target = target_of(url, role, protocol, layer)
                self.licence_id = self.licence_id or self._add_target(
                    rows, target, role, Health.HEALTHY, None, 9, False
                )
                target_id = self.licence_id
            self.link_count += 1
            ids = {"id": self.link_count, "source_id": source_id, "record_id": record_id, "target_id": target_id}
            typed = {"url": url, "role": role.value, "protocol": protocol.value, "layer": layer, "place": "url"}
            declared = dict.fromkeys(("role_declared", "protocol_declared", "layer_declared"), True)
            policy = {"url_digest": hash64(url), "excluded": False, "cadence_days": 7}
            rows[links].append(ids | typed | declared | policy)

    def _add_target(self, rows, target, role, health, reason, days, repairable):
        self.target_count += 1
        host, outcome = target.host, reason.outcome if reason else Outcome.OK
        checked = health is not Health.UNCHECKED
        since = self.now - timedelta(days=days, seconds=self.target_count % 20_000)
        checked_at = self.now - timedelta(hours=13)
        repair = ("move", "https://", "https://new.") if repairable and health is Health.BROKEN else (None,) * 3
        rows[targets].append(
            {
                "id": self.target_count,
                "key": target.key,
                "job": target.job,
                "host": host,
                "url": target.url,
                "protocol": target.protocol.value,
                "expectation": target.expectation.value,
                "layer": target.layer,
                "active": True,
                "rank": ROLES.index(role),
                "cadence_days": 7,
                "own": self.is_own(host),
                "health": health.value,
                "consecutive_failures": _FAILURES.get(health, 0),
                "last_counted_at": checked_at if health in _FAILURES else None,
                "last_ok_at": (since if reason else checked_at) if checked else None,
                "last_checked_at": checked_at if checked else None,
                "health_since": since if checked else None,
                "outcome": outcome.value if checked else None,
                "reason": reason and reason.value,
                "cause": str(cause_of(target, reason)) if health in _FAILURES else None,
                **dict(zip(("repair_kind", "repair_old", "repair_new"), repair, strict=True)),
                "due_day": next_due(self.today - 1, target.url, 7, outcome, timedelta()) if checked else 0,
            }
        )
        return self.target_count


def _add_history(database, now, days):
    checked = targets.c.last_checked_at.is_not(None)
    for back in range(days, -1, -1):
        at = literal(now - timedelta(days=back, hours=13), UtcDateTime)
        as_now = targets.c.health_since <= at if back else checked
        was_due = or_(targets.c.id % 7 == back % 7, targets.c.cause.is_not(None) & as_now) if back else checked
        found = (case((as_now, targets.c.outcome), else_="ok"), case((as_now, targets.c.reason), else_=null()))
        made = select(targets.c.id, at, *found, literal(0.1), literal(_EVIDENCE)).where(checked, was_due)
        with database.write() as connection:
            columns = ["target_id", "checked_at", "outcome", "reason", "duration", "evidence"]
            connection.execute(checks.insert().from_select(columns, made))
    changed = select(*targets.c["id", "health_since"], literal("unchecked"), *targets.c["health", "reason"])
    with database.write() as connection:
        columns = ["target_id", "changed_at", "old_health", "new_health", "reason"]
        connection.execute(transitions.insert().from_select(columns, changed.where(checked)))
