"""Writes to records that are kept in plain files."""

import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from io import BytesIO
from pathlib import Path

from linkhealth.domain.changes import Edit, conflict, failed, manual
from linkhealth.errors import InputError
from linkhealth.records.classify import record_key, role_rules, typed_record
from linkhealth.records.parsing import read_whole
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import read_records
from linkhealth.settings.sources import Source
from linkhealth.sources.archives import is_archive
from linkhealth.sources.documents import read_documents
from linkhealth.sources.files import harvest_files
from linkhealth.sources.ignore import FileFilter
from linkhealth.sources.writers.base import NotWrittenError, Writer

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"

Drafts = dict[Path, bytes]  # files as a dry run has left them, for when another source or name leads to one again


class FileWriter(Writer):
    def __init__(self, source: Source, drafts: Drafts) -> None:
        super().__init__(source)
        self._location, self._drafts = Path(source.location), drafts

    def document_of(self, edit: Edit) -> str:
        return edit.file or ""

    def other_documents(self, edits: Collection[Edit]) -> dict[Edit, list[str]]:
        """A harvest joins the records that share a key, and keeps the name of only the first one's file."""
        keys, links = {edit.record for edit in edits}, defaultdict(list)
        if not keys or not self._location.is_dir():
            return {}
        roles = role_rules(self.source.roles)
        for raw in read_documents(harvest_files(self._location, FileFilter(self.source.include, self.source.ignore))):
            if isinstance(raw, RawRecord) and (key := record_key(raw)) in keys:
                for link in typed_record(raw, self.source.strip_params, roles).links:
                    links[key, link.url, link.layer].append(link)
        own = {edit: edit.own_links(links[edit.record, edit.url, edit.layer], edit.is_undo) for edit in edits}
        found = {edit: sorted({link.file or "" for link in own[edit]}) for edit in edits}
        return {edit: names for edit, names in found.items() if names not in ([], [edit.file])}

    def load(self, name: str) -> bytes:
        if (path := self._path(name)) in self._drafts:
            return self._drafts[path]
        try:
            with path.open("rb") as file:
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
        path = self._path(name)
        draft = path.with_name(f".{path.name[:60]}.linkhealth")  # hidden, so that no harvest reads what a crash left
        try:
            status = path.stat()
            if not os.access(path, os.W_OK):  # renaming onto it would succeed
                raise NotWrittenError(failed("edit_error", error="the file is read-only"))
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                shutil.copystat(path, draft)  # with its access list; writing then sets the time
                with suppress(PermissionError, AttributeError):  # Windows has no chown
                    os.chown(draft, -1, status.st_gid)  # any of the group's members may do this
                    os.chown(draft, status.st_uid, -1)
                file.write(after)
                file.flush()
                os.fsync(file.fileno())
            if path.read_bytes() != before:
                raise NotWrittenError(conflict("edit_raced"))
            draft.replace(path)
        except OSError as error:
            raise NotWrittenError(failed("edit_error", error=str(error.strerror))) from None
        finally:
            with suppress(OSError):
                draft.unlink()

    def patch(self, name: str, before: bytes, after: bytes) -> bytes:
        """Its path starts at the top of the file's git repository, or else at the source's folder."""
        path, location = self._path(name), self._location.resolve()
        self._drafts[path] = after
        tops = [folder for folder in path.parents if (folder / ".git").exists()]
        top = next(folder for folder in [*tops, location, *path.parents] if folder in path.parents)
        old, new = (_quoted(os.fsencode(f"{side}/{path.relative_to(top).as_posix()}")) for side in "ab")
        header = b"diff --git %b %b\n--- %b\n+++ %b\n" % (old, new, old, new)
        return header + b"".join(_hunks(BytesIO(before).readlines(), BytesIO(after).readlines()))

    def _path(self, name: str) -> Path:
        """The file itself, so that a symbolic link to it stays one. Whoever can add a file could add such a link."""
        if not name:
            raise InputError("its file is not known until the next ingest")
        top = Path(os.path.realpath(self._location))
        path = Path(os.path.realpath(top / name)) if top.is_dir() else top
        if not path.is_relative_to(top):
            raise NotWrittenError(manual("edit_outside_folder"))
        return path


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
