"""Tells the files that merely lie among records from record files that have been damaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import splitext

from linkhealth.domain.file_types import NEVER_RECORDS, RECORDS, extension_of
from linkhealth.domain.urls import last_segment
from linkhealth.errors import InputError
from linkhealth.records.formats import claimed_extensions
from linkhealth.records.parsing import NotRecordsError, OtherTableError

TEXT_TABLES = frozenset({"csv", "tsv", "txt"})
WORKBOOKS = frozenset({"xls", "xlsx", "xlsm", "xlsb", "ods", "numbers"})

_IGNORED_NAMES = frozenset("readme license licence copying notice changelog authors contributing robots".split())


@dataclass(frozen=True)
class FileFilter:
    """A source's `include` and `ignore` patterns."""

    include: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def enters(self, folder: str) -> bool:
        return not _matches(folder, self.ignore)

    def takes(self, file: str) -> bool:
        return self.enters(file) and (not self.include or _matches(file, self.include))


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """A pattern matches whole names: the file's, a folder's above it, or several in a row. A leading / anchors it."""
    for pattern in patterns:
        pattern = pattern.lower().replace("\\", "/").replace("**/", "*").removeprefix("./").rstrip("/")
        if fnmatchcase(f"/{path.lower()}/", f"{pattern}/*" if pattern.startswith("/") else f"*/{pattern}/*"):
            return True
    return False


def is_unread_workbook(path: str) -> bool:
    return extension_of(path) in WORKBOOKS - claimed_extensions() and not is_hidden(last_segment(path))


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that version control, editors or operating systems leave."""
    return name.startswith((".", "~$")) or name.endswith("~") or name in ("__MACOSX", "@eaDir", "lost+found")


def is_ignored(path: str) -> bool:
    """Whether a file's name alone shows that it holds no records."""
    if any(is_hidden(part) for part in path.split("/") if part not in (".", "..")):
        return True
    extension, stem = extension_of(path), splitext(last_segment(path).lower())[0]
    return not promises_records(path) and (extension in NEVER_RECORDS or stem in _IGNORED_NAMES)


def is_other_content(name: str, error: InputError) -> bool:
    """Whether a file that gave this error is something else, rather than records gone bad."""
    if isinstance(error, OtherTableError) and extension_of(name) in WORKBOOKS | {"csv", "tsv"}:
        return True
    return isinstance(error, NotRecordsError) and (error.well_formed or not promises_records(name))


def promises_records(name: str) -> bool:
    return (extension := extension_of(name)) in RECORDS or extension in claimed_extensions()
