"""Each target's fingerprint, and how its file's size and date have changed."""

import json
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime

from sqlalchemy import BigInteger, Column, Connection, ForeignKey, Table, Text, select

from linkhealth.domain.fingerprints import Fingerprint, Kind, is_unrecognisable
from linkhealth.store.dialect import Id
from linkhealth.store.schema import metadata

_MOST_VERSIONS = 12
_DEFAULTS = {field.name: field.default for field in fields(Fingerprint) if field.compare}

fingerprints = Table(
    "fingerprints",
    metadata,
    Column("target_id", Id, ForeignKey("targets.id"), primary_key=True),
    Column("latest", Text, nullable=False),  # JSON
    Column("before_redirect", Text),  # likewise, while a redirect is not verified, or another page is in its place
    Column("size", BigInteger),
    Column("modified", BigInteger),  # in Unix time
    Column("versions", Text, nullable=False),  # JSON: the last few changes, as [seen, size, modified]
)


@dataclass(frozen=True, slots=True)
class FileVersion:
    seen_at: datetime  # for the first time
    size: int | None
    modified_at: datetime | None


def encode(fingerprint: Fingerprint) -> str:
    values = ((name, getattr(fingerprint, name), default) for name, default in _DEFAULTS.items())
    return json.dumps({name: value for name, value, default in values if value != default})


def decode(text: str | None) -> Fingerprint | None:
    if not text:
        return None
    values = json.loads(text)
    return Fingerprint(Kind(values.pop("kind", Kind.FILE)), **values)


def undoubted(before_redirect: str | None, latest: str | None) -> Fingerprint | None:
    """What the link gave before anything doubtful took its place, however little is known of that."""
    original, last = decode(before_redirect), decode(latest)
    if not (original and last):
        return last
    return None if original == Fingerprint() else replace(original, was_replaced=is_unrecognisable(original, last))


def original_of(before_redirect: str | None, latest: str | None) -> Fingerprint | None:
    """What a change is measured from: the undoubted fingerprint, or the latest if that says too little."""
    original = undoubted(before_redirect, latest)
    return original if original and (original.identifies or original.was_replaced) else decode(latest)


def with_version(versions: str | None, fingerprint: Fingerprint, now: datetime) -> str:
    known, version = json.loads(versions or "[]"), [fingerprint.size, fingerprint.modified]
    if version != [None, None] and (not known or known[-1][1:] != version):
        known.append([int(now.timestamp()), *version])
    return json.dumps(known[-_MOST_VERSIONS:])


def file_versions(connection: Connection, target_id: int) -> list[FileVersion]:
    """Newest first."""
    stored = connection.scalar(select(fingerprints.c.versions).where(fingerprints.c.target_id == target_id))
    return [
        FileVersion(datetime.fromtimestamp(seen, UTC), size, moment(modified))
        for seen, size, modified in reversed(json.loads(stored or "[]"))
    ]


def moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
