"""What a harvester yields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from linkhealth.domain.text import printable
from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord


@dataclass(frozen=True, slots=True)
class Document:
    """A file of records, which is read only if it is new. One with a digest may be pickled for another process."""

    name: str
    digest: bytes | None  # of the file's path and bytes; None for a large file, which streams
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
class SkippedFile:
    """A file that is taken for something other than records. That matters if it held records at the last harvest."""

    file: str  # its path within the source
    cause: str
    is_notable: bool  # it may be meant as a table of links, so the user is told in any case
    parts: tuple[str, ...] = ()  # if the rest was read, how the locators of links in the unread parts would start

    def __str__(self) -> str:
        return f"{printable(self.file)}{' (in part)' if self.parts else ''}: {self.cause}"


class SkippedFileError(InputError):
    """Raised by reading a Document that turns out to be a SkippedFile."""

    def __init__(self, skipped: SkippedFile) -> None:
        super().__init__(skipped.cause)
        self.skipped = skipped


@dataclass(frozen=True, slots=True)
class RecordTotal:
    """How many records to expect, for the progress bar."""

    records: int


HarvestEvent = RawRecord | Document | HarvestError | HarvestWarning | SkippedFile | RecordTotal
