"""Which folders list their files, and what the listings last said of the files that the catalogue has."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import unquote

from sqlalchemy import Boolean, Column, Connection, Integer, Table, Text, bindparam, func, select

from linkhealth.detect.listings import Entry
from linkhealth.domain.enums import Expectation, Health, Outcome, Protocol
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.listed import LEAST_LINKS
from linkhealth.store.database import AnyRow
from linkhealth.store.dialect import among, insert_or_update, lock_rows, prefer_indexes
from linkhealth.store.fingerprints import moment
from linkhealth.store.schema import IS_ACTIVE, metadata, targets

listings = Table(
    "listings",
    metadata,
    Column("host", Text, primary_key=True),
    Column("folder", Text, primary_key=True),  # its URL
    Column("deep", Boolean, primary_key=True),  # whether the folders below it are listed with it
    Column("asked_day", Integer, nullable=False),
    Column("kind", Text),  # net.listings.Lister; a store that refuses has a kind too
    Column("root", Text, nullable=False),
    Column("pages", Integer, nullable=False),  # 0 if it gave no listing
)

_DATE_MARGIN = timedelta(days=1)  # an index gives local time, and FTP only the day
_IS_FILE = (
    IS_ACTIVE,
    targets.c.protocol.in_((Protocol.HTTP, Protocol.FTP)),
    targets.c.expectation.in_((Expectation.DOWNLOAD, Expectation.PICTURE)),
    ~targets.c.url.contains("?"),
    ~targets.c.url.endswith("/"),
    func.length(targets.c.url) < 600,  # its folder must fit in an index
)


class Place(NamedTuple):
    folder: str
    deep: bool


class PlaceState(NamedTuple):
    asked_day: int
    kind: str | None = None
    root: str = ""
    pages: int = 0


def survey(connection: Connection, host: str) -> tuple[str | None, dict[Place, PlaceState]]:
    """The URL of one of the host's files, if it has enough for a listing; and what is known of its places."""
    one = select(targets.c.url).where(targets.c.host == host, *_IS_FILE).offset(LEAST_LINKS - 1).limit(1)
    rows = connection.execute(select(*listings.c[*Place._fields, *PlaceState._fields]).where(listings.c.host == host))
    return connection.scalar(one), {Place(*row[:2]): PlaceState(*row[2:]) for row in rows}


def files_by_folder(connection: Connection, host: str) -> Mapping[str, Sequence[int]]:
    found: dict[str, array[int]] = defaultdict(lambda: array("q"))
    query = select(*targets.c["id", "url"]).where(targets.c.host == host, *_IS_FILE)
    for target_id, url in connection.execute(query.execution_options(yield_per=2000)):
        if url.count("/") > 2:
            found[folder_of(url)].append(target_id)
    return dict(found)


def folder_of(url: str) -> str:
    return url[: url.rfind("/") + 1]


def names_below(connection: Connection, folder: str, target_ids: Collection[int]) -> dict[int, str]:
    """The name that each file would have in the folder's listing."""
    prefer_indexes(connection)
    rows = connection.execute(select(*targets.c["id", "url"]).where(among(targets.c.id, target_ids)))
    return {target_id: unquote(url[len(folder) :]) for target_id, url in rows}


def note_entries(connection: Connection, entries: Mapping[int, Entry | None]) -> None:
    """Store what a listing says of these targets. One that has left it, or has changed in it, is fetched first."""
    prefer_indexes(connection)
    changes = []
    known = select(*targets.c["id", "listed_stamp", "health", "last_fetched_at"]).where(among(targets.c.id, entries))
    for target_id, old, health, fetched_at in connection.execute(known).all():
        entry = entries[target_id]
        if entry and (entry.is_folder or entry.is_archived or entry.size == 0):
            entry = None  # its being listed does not promise that it is served
        if (new := entry and _stamp(entry)) != old:
            values = {"target": target_id, "listed_stamp": new, "listed_checksum": entry and entry.checksum}
            values["listed_size"] = entry.size if entry and entry.size_is_exact else None
            # A first entry may already show a change since the file was fetched.
            is_newer = entry and entry.modified_at and fetched_at and entry.modified_at > fetched_at - _DATE_MARGIN
            is_news = old is not None or bool(is_newer) or health not in (Health.HEALTHY, Health.UNCHECKED)
            changes.append((is_news, values))
    lock_rows(connection, targets, [values["target"] for _, values in changes])
    update = targets.update().where(targets.c.id == bindparam("target"))
    for is_news, statement in ((False, update), (True, update.values(due_day=0, fetch_due_day=0))):
        if rows := [values for news, values in changes if news is is_news]:
            connection.execute(statement, rows)


def _stamp(entry: Entry) -> str:
    """It starts with the size. Empty for a bare name, which shows that the file is there, but not unchanged."""
    is_bare = entry.size is None and not entry.modified_at
    return "" if is_bare else f"{entry.size} {entry.modified_at} {entry.checksum}"


def listed_fingerprint(row: AnyRow) -> Fingerprint | None:
    """What stands for a file until it is fetched, from a target's three `listed_` columns."""
    if row.listed_size is not None:
        return Fingerprint(size=row.listed_size, checksum=row.listed_checksum or "")
    size = (row.listed_stamp or "").partition(" ")[0]
    return Fingerprint(rounded_size=int(size)) if size.isdecimal() else None


def with_listed_checksum(row: AnyRow, fetched: Fingerprint) -> Fingerprint:
    """Azure gives a checksum only in its listing, which may have been read before the file was last replaced."""
    version = f"{fetched.size} {moment(fetched.modified)}".removesuffix("+00:00")
    is_of_this_version = row.listed_checksum and row.listed_stamp.startswith(version)
    return replace(fetched, checksum=fetched.checksum or row.listed_checksum) if is_of_this_version else fetched


def latest_fetch_worked(connection: Connection, target_ids: Collection[int], since: datetime) -> bool:
    """Whether the latest fetch of any of these listed files worked for the public, and was made since then."""
    prefer_indexes(connection)
    failed_at = func.max(targets.c.last_checked_at).filter((targets.c.outcome != Outcome.OK) | targets.c.restricted)
    query = select(func.max(targets.c.last_fetched_at), failed_at)
    worked, failed = connection.execute(
        query.where(among(targets.c.id, target_ids), targets.c.listed_stamp.is_not(None))
    ).one()
    return bool(worked and worked >= since and (not failed or worked > failed))


def was_read(connection: Connection, host: str, folder: str, day: int) -> bool:
    """Whether a listing that covers the folder was read on that day."""
    read = select(*listings.c[*Place._fields]).filter_by(host=host, asked_day=day).where(listings.c.pages > 0)
    above = [folder[: n + 1] for n, character in enumerate(folder) if character == "/"]
    places = connection.execute(read.where(listings.c.folder.in_(above)))
    return any(place.deep or place.folder == folder for place in places)


def save_place(connection: Connection, host: str, place: Place, state: PlaceState) -> None:
    insert_or_update(connection, listings, [{"host": host, **place._asdict(), **state._asdict()}])


def forget_places(connection: Connection, host: str, places: Collection[Place]) -> None:
    for folder, deep in places:
        connection.execute(listings.delete().filter_by(host=host, folder=folder, deep=deep))


def pages_by_host(connection: Connection, before: int | None = None) -> dict[str, int]:
    """The requests that each host's listings take. With a day, only the listings that were last read before it."""
    query = select(listings.c.host, func.sum(listings.c.pages)).where(listings.c.pages > 0).group_by(listings.c.host)
    return dict(connection.execute(query if before is None else query.where(listings.c.asked_day < before)).all())
