"""Writes to records that are kept in plain files."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from io import BytesIO
from pathlib import Path

from linkhealth.domain.changes import Edit, conflict, manual
from linkhealth.errors import InputError
from linkhealth.records.parsing import read_whole
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import read_records
from linkhealth.sources.archives import is_archive
from linkhealth.sources.writers.base import NotWrittenError, Writer

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class FileWriter(Writer):
    def document_of(self, edit: Edit) -> str:
        return edit.file or ""

    def load(self, name: str) -> bytes:
        try:
            with self._path(name).open("rb") as file:
                head = file.read(1024)
                if is_archive(head) or head.startswith(_OLD_WORKBOOK):
                    raise NotWrittenError(manual("edit_in_archive"))
                file.seek(0)
                return read_whole(file)
        except NotADirectoryError:
            raise NotWrittenError(manual("edit_in_archive")) from None
        except FileNotFoundError:
            raise NotWrittenError(conflict("edit_record_gone")) from None
        except OSError as error:
            raise InputError(error.strerror) from None

    def records(self, name: str, data: bytes) -> Iterable[RawRecord]:
        return read_records(BytesIO(data), name)

    def save(self, name: str, before: bytes, after: bytes) -> None:
        path = self._path(name).resolve()  # a symbolic link stays one
        draft = path.with_name(f".{path.name[:60]}.linkhealth")  # hidden, so that no harvest reads what a crash left
        try:
            status = path.stat()
            if not os.access(path, os.W_OK):  # renaming onto it would succeed
                raise InputError("the file is read-only")
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                shutil.copymode(path, draft)
                with suppress(PermissionError, AttributeError):  # Windows has no chown
                    os.chown(draft, status.st_uid, status.st_gid)
                file.write(after)
                file.flush()
                os.fsync(file.fileno())
            if path.read_bytes() != before:
                raise NotWrittenError(conflict("edit_raced"))
            draft.replace(path)
        except OSError as error:
            raise InputError(error.strerror) from None
        finally:
            with suppress(OSError):
                draft.unlink()

    def patch(self, name: str, before: bytes, after: bytes) -> bytes:
        """Its path starts at the top of the file's git repository, or else at the source's folder."""
        path, location = self._path(name).resolve(), Path(self.source.location)
        tops = [folder for folder in path.parents if (folder / ".git").exists()]
        top = next(folder for folder in [*tops, location, *path.parents] if folder in path.parents)
        old, new = (_quoted(os.fsencode(f"{side}/{path.relative_to(top).as_posix()}")) for side in "ab")
        header = b"diff --git %b %b\n--- %b\n+++ %b\n" % (old, new, old, new)
        return header + b"".join(_hunks(BytesIO(before).readlines(), BytesIO(after).readlines()))

    def _path(self, name: str) -> Path:
        location = Path(self.source.location)
        if not name:
            raise InputError("its file is not known until the next ingest")
        return location / name if location.is_dir() else location


def _quoted(path: bytes) -> bytes:
    escaped = b"".join(b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in path)
    return path if escaped == path and b" " not in path else b'"%b"' % escaped


class _LineByLine(SequenceMatcher[bytes]):
    """Pairs the lines by their numbers where it can, as difflib's own matching takes quadratic time."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        if len(old) == len(new):
            ends = [0, *(at + step for at in range(len(old)) if old[at] != new[at] for step in (0, 1)), len(old)]
            runs = [
                (start, start, end - start) for start, end in zip(ends[::2], ends[1::2], strict=True) if end > start
            ]
            self.matching_blocks = [*runs, (len(old), len(old), 0)]


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in _LineByLine(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield b"@@ -%d,%d +%d,%d @@\n" % (old_start + 1, old_end - old_start, new_start + 1, new_end - new_start)
        for tag, i, j, k, m in group:
            sides = [(b" ", old[i:j])] if tag == "equal" else [(b"-", old[i:j]), (b"+", new[k:m])]
            for sign, lines in sides:
                for line in lines:
                    yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
