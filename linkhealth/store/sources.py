"""The sources that the database knows."""

from collections.abc import Sequence
from hashlib import scrypt
from itertools import count

from sqlalchemy import exists, literal, select

from linkhealth.domain.masking import has_secret, mask
from linkhealth.domain.urls import host_of, path_of, query_of
from linkhealth.errors import UsageError
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.store.database import AnyRow, Database
from linkhealth.store.dialect import lock
from linkhealth.store.policy import Policy
from linkhealth.store.schema import records, sources


def register_source(database: Database, settings: Settings, source: Source) -> tuple[int, Policy]:
    """A source with no location has only been named, so what is known of it stays."""
    known = {"name": source.name, "location": mask(source.location), "has_badges": source.has_badges}
    known["fingerprint"] = _fingerprint(source.location)
    with database.write() as connection:
        lock(connection, "sources")
        stored = connection.execute(select(sources).where(sources.c.name == source.name)).first()
        policy = Policy(settings, source.name, stored.exclude if stored else ())
        if stored is None:
            new = sources.insert().values(**known, policy=policy.digest, exclude=policy.exclude)
            return connection.execute(new.returning(sources.c.id)).scalar_one(), policy
        # A process that was started with other settings leaves the next command to put its links right.
        applied = {"policy": policy.digest if stored.policy == policy.digest else ""}
        changes = known | applied if source.location else applied
        connection.execute(sources.update().where(sources.c.id == stored.id).values(changes))
        return stored.id, policy


def identifier_prefix(name: str) -> str:
    """What the identifiers of a source's records start with."""
    return name.replace("%", "%25").replace(":", "%3A") + ":"


def adopt_sources(database: Database, settings: Settings) -> bool:
    """A newly configured source takes over what was read from its location under a name that is not configured."""
    adopted = False
    with database.write() as connection:
        lock(connection, "sources")
        stored = connection.execute(select(sources).order_by(sources.c.id.desc())).all()
        orphans = [row for row in stored if not settings.source(row.name)]
        names = {row.name for row in stored}
        for source in settings.sources:
            if source.name not in names and (row := _read_from(source.location, orphans)):
                orphans.remove(row)
                orphan = row.id
                identifier = literal(identifier_prefix(source.name)) + records.c.key
                connection.execute(sources.update().where(sources.c.id == orphan).values(name=source.name))
                connection.execute(records.update().where(records.c.source_id == orphan).values(identifier=identifier))
                adopted = True
    return adopted


def unread_sources(database: Database, settings: Settings) -> list[str]:
    """The sources that have a location and current records, but are not in the configuration."""
    is_current = exists().where(records.c.source_id == sources.c.id, records.c.withdrawn_at.is_(None))
    with database.read() as connection:
        names = connection.scalars(select(sources.c.name).where(sources.c.location != "", is_current))
        return sorted(name for name in names if not settings.source(name))


def source_id(database: Database, name: str) -> int:
    with database.read() as connection:
        known: dict[str, int] = dict(connection.execute(select(sources.c.name, sources.c.id)).all())
    if name not in known:
        raise UsageError(f"No source named {name!r} has been ingested. Known: {', '.join(sorted(known)) or 'none'}.")
    return known[name]


def name_for_location(database: Database, location: str, suggestion: str, reserved: set[str]) -> str:
    """The name that this location had before, or else a new one. Two locations must never share a name."""
    with database.read() as connection:
        stored = connection.execute(select(sources).order_by(sources.c.id)).all()
    if row := _read_from(location, [row for row in stored if row.name not in reserved]):
        return str(row.name)
    taken = reserved | {row.name for row in stored}
    names = (suggestion if n == 1 else f"{suggestion}-{n}" for n in count(1))
    return next(name for name in names if name not in taken)


def _read_from(location: str, stored: Sequence[AnyRow]) -> AnyRow | None:
    """The source that was read from this location. One of the first release has no fingerprint, and fits any."""
    alike = [row for row in stored if mask(row.location) == mask(location)]
    wanted = (_fingerprint(location), None) if alike else ()
    return next((row for fingerprint in wanted for row in alike if row.fingerprint == fingerprint), None)


def _fingerprint(location: str) -> str | None:
    """Tells apart locations that look the same when masked, since a `key` may choose a sheet as well as open it.

    The hash is slow and short, so that it is no way to find a secret. A changed password is the same location.
    """
    if not has_secret(location):
        return None
    address = f"{path_of(location)}?{query_of(location)}"
    return scrypt(ascii(address).encode(), salt=host_of(location).encode(), n=2**14, r=8, p=1, dklen=4).hex()
