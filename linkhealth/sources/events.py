"""What a harvester yields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from linkhealth.records.raw import RawRecord


@dataclass(frozen=True, slots=True)
class Document:
    """A file of records, which is read only if it is new."""

    name: str
    digest: bytes | None  # of the file's path and bytes; None for a large file
    read: Callable[[], Iterator[RawRecord]]


@dataclass(frozen=True, slots=True)
class HarvestError:
    """Records were missed. The harvest goes on, but will withdraw nothing."""

    problem: str


@dataclass(frozen=True, slots=True)
class HarvestWarning:
    """A place holds no records, but may have held some. That matters only if records turn out to be gone."""

    problem: str


@dataclass(frozen=True, slots=True)
class RecordTotal:
    """How many records to expect, for the progress bar."""

    records: int


HarvestEvent = RawRecord | Document | HarvestError | HarvestWarning | RecordTotal
