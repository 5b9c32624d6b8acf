"""Files, folders and archives."""

import os
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

from xxhash import xxh3_128_digest

from linkhealth.domain.file_types import extension_of
from linkhealth.errors import InputError
from linkhealth.records.formats import claimed_extensions
from linkhealth.records.parsing import MEGABYTE, EmptyError, OtherTableError, PassedOverError, look_ahead
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import read_records
from linkhealth.records.readers.workbook import is_packed_workbook
from linkhealth.sources.archives import Unpacker, is_archive
from linkhealth.sources.events import (
    Document,
    HarvestError,
    HarvestEvent,
    SkippedFile,
    SkippedFileError,
)
from linkhealth.sources.ignore import (
    FileFilter,
    is_hidden,
    is_ignored,
    is_other_content,
    is_unread_workbook,
    promises_records,
)

_LARGEST_DIGESTED = MEGABYTE // 8  # what is read from a file at first, and all of most single records
_WORKBOOK = 'it is a kind of workbook that is not read; save it as .xlsx, .ods or "CSV UTF-8"'


def harvest_files(location: Path, wanted: FileFilter) -> Iterator[HarvestEvent]:
    """A large document streams from its file, so read each one before asking for the next."""
    if os.path.isdir(location):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return _folder(str(location), "", wanted, set())
    if not os.path.lexists(location):
        raise InputError(f"{location} does not exist")
    return _file(str(location), location.name, wanted, alone=True)


def harvest_stream(file: IO[bytes], path: str, wanted: FileFilter) -> Iterator[HarvestEvent]:
    """Read an open file as one of a folder's, in which it has this path."""
    return _contents(file, path, path, wanted, False, Unpacker(file), 0)


def passed_over_by_name(path: str) -> SkippedFile | None:
    return SkippedFile(shown_name(path), _WORKBOOK, is_notable=True) if is_unread_workbook(path) else None


def _folder(path: str, prefix: str, wanted: FileFilter, visited: set[str]) -> Iterator[HarvestEvent]:
    if (real := os.path.realpath(path)) in visited:  # by way of a symbolic link
        return
    visited.add(real)
    try:
        with os.scandir(path) as listing:
            entries = sorted((entry.name, _kind(entry)) for entry in listing)
    except OSError as error:
        yield HarvestError(f"{shown_name(prefix or path)}: {_cause(error)}")
        return
    if prefix and wanted.takes(prefix[:-1]) and all(is_hidden(name) for name, _ in entries):
        yield Document(shown_name(prefix), None, _read_nothing)
    for name, kind in entries:
        if kind == "folder" and not is_hidden(name) and wanted.enters(prefix + name):
            yield from _folder(f"{path}/{name}", f"{prefix}{name}/", wanted, visited)
        elif kind == "file" and wanted.takes(prefix + name):
            if skipped := passed_over_by_name(prefix + name):
                yield skipped
            elif not is_ignored(name):
                yield from _file(f"{path}/{name}", prefix + name, wanted, alone=False)


def _kind(entry: os.DirEntry[str]) -> str:
    """A link that leads nowhere counts as a file, so that opening it says what is wrong."""
    try:
        if entry.is_dir():
            return "folder"
        return "file" if entry.is_file() or not entry.stat() else "device"
    except OSError:
        return "file"


def _read_nothing() -> Iterator[RawRecord]:
    raise EmptyError("it is empty")


def _file(path: str, name: str, wanted: FileFilter, alone: bool) -> Iterator[HarvestEvent]:
    name = shown_name(name)
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (a Path for each file would slow a large folder)
            yield from _contents(file, name, name, wanted, alone, Unpacker(file), 0)
    except OSError as error:
        yield HarvestError(f"{name}: {_cause(error)}")


def _contents(
    stream: IO[bytes], file: str, name: str, wanted: FileFilter, alone: bool, unpacker: Unpacker, depth: int
) -> Iterator[HarvestEvent]:
    """`file` is the full path within the source. `name` is the shorter form that messages and record keys use."""
    try:
        head, stream = look_ahead(stream, _LARGEST_DIGESTED)
        if (
            not is_archive(head)
            or extension_of(name) in claimed_extensions()
            or (_has_no_telling_name(name) and is_packed_workbook(head))
        ):
            digest = xxh3_128_digest(head) + file.encode() if isinstance(stream, BytesIO) else None
            yield Document(name, digest, partial(_read, stream, file, name, alone))
            return
        member = None
        for member, open_member in unpacker.members(head, stream, depth):
            inner = shown_name((member if alone else f"{name}/{member}") if member else name.removesuffix(".gz"))
            path = f"{file}/{shown_name(member)}" if member else file
            if member and not wanted.takes(inner):
                continue
            if is_unread_workbook(member):
                yield SkippedFile(path, _WORKBOOK, is_notable=True)
            elif (alone and not member) or not is_ignored(member or inner):
                try:
                    yield from _contents(open_member(), path, inner, wanted, alone and not member, unpacker, depth + 1)
                except InputError as error:
                    yield HarvestError(f"{inner}: {error}")
        if member is None:
            yield Document(name, None, _read_nothing)
    except InputError as error:
        yield HarvestError(f"{name}: {error}")


def _has_no_telling_name(name: str) -> bool:
    """A download may be called anything. A zip file, though, may show the first bytes of a workbook inside it."""
    return extension_of(name) != "zip"


def _read(stream: IO[bytes], file: str, name: str, alone: bool) -> Iterator[RawRecord]:
    found = False
    try:
        for record in read_records(stream, name):
            found, record.file = True, file
            yield record
    except OSError as error:
        raise InputError(_cause(error)) from None
    except PassedOverError as error:
        if alone and not found:
            raise
        raise SkippedFileError(
            SkippedFile(file, str(error), is_notable=True, parts=(error.parts or ("",)) if found else ())
        ) from None
    except InputError as error:
        if isinstance(error, EmptyError) and (alone or promises_records(name)):
            raise InputError(str(error)) from None
        if alone or found or not is_other_content(name, error):
            raise
        is_notable = isinstance(error, OtherTableError) and error.has_addresses and promises_records(name)
        raise SkippedFileError(SkippedFile(file, str(error), is_notable)) from None
    else:
        if not found:
            raise EmptyError("it holds no records")


def _cause(error: OSError) -> str:
    return f"it cannot be read ({error.strerror or error})"


def shown_name(name: str) -> str:
    """A file's name need not be valid text."""
    return name.encode(errors="backslashreplace").decode()
