"""Unpacks zip, gzip and tar as they are read, and refuses those that expand beyond reason."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from linkhealth.errors import InputError
from linkhealth.records.parsing import MEGABYTE, stream_from

DEEPEST_ARCHIVE = 4  # a .tar.gz is two
MOST_EXPANSION = 500  # records shrink to a tenth or so; deflate can reach a thousandth
_FREE_BYTES = 32 * MEGABYTE  # up to this, any ratio is fine

# zipfile raises RuntimeError for a password and for a method that it lacks, and ValueError for bad offsets and names.
_ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)

Member = tuple[str, Callable[[], IO[bytes]]]  # a name, and an opener that works until the next member is read


def is_archive(head: bytes) -> bool:
    return _is_zip(head) or _is_gzip(head) or head[257:262] == b"ustar"


def _is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_gzip(head: bytes) -> bool:
    return head.startswith(b"\x1f\x8b")


class Unpacker:
    """Unpacks one file, and keeps its decompression budget, nested archives included."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._packed = self._unpacked = 0

    def members(self, head: bytes, stream: IO[bytes], depth: int) -> Iterator[Member]:
        """Yield an archive's members. The one member of a gzip file has no name."""
        if depth >= DEEPEST_ARCHIVE:
            raise InputError(f"its archives are nested more than {DEEPEST_ARCHIVE} deep")
        with _unpacking():
            if _is_zip(head):
                yield from self._zip(stream, depth)
            elif _is_gzip(head):
                yield "", lambda: self._counted(gzip.GzipFile(fileobj=stream, mode="rb").read)
            else:
                yield from self._tar(stream)

    def _zip(self, stream: IO[bytes], depth: int) -> Iterator[Member]:
        with ExitStack() as stack:
            file = self._file
            if depth:  # its index is at its end, so it must be possible to seek
                file = stack.enter_context(TemporaryFile())
                shutil.copyfileobj(stream, file)
            archive = stack.enter_context(zipfile.ZipFile(file))
            self._packed = max(self._packed, self._file.tell())
            entries = sorted(
                (entry for entry in archive.infolist() if entry.filename), key=lambda entry: entry.filename
            )
            self._check(sum(entry.file_size for entry in entries))
            if "xl/workbook.xml" in archive.NameToInfo or "META-INF/manifest.xml" in archive.NameToInfo:
                raise InputError('it is an office document; save the sheet as .xlsx, .ods or "CSV UTF-8"')
            for entry in entries:
                if not entry.is_dir():
                    yield entry.filename, partial(self._zip_member, archive, entry)

    def _zip_member(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
        if entry.flag_bits & 1:
            raise InputError("it is locked with a password")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile sets the others no bound
            raise InputError("it is packed by a method other than deflate; zip it again with the usual settings")
        with _unpacking():
            return self._counted(archive.open(entry).read)

    def _tar(self, stream: IO[bytes]) -> Iterator[Member]:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would remember them all
                if entry.isfile() and (member := archive.extractfile(entry)):
                    yield entry.name.removeprefix("./"), partial(self._counted, member.read)
            # tarfile takes a cut for the end. A whole archive has a second empty block after the one it has read.
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise InputError("the archive is cut short or damaged")
        while stream.read(MEGABYTE):  # to the checksum of any gzip round it
            pass

    def _counted(self, read: Callable[[int], bytes]) -> IO[bytes]:
        def counting(size: int) -> bytes:
            with _unpacking():
                data = read(size)
            self._unpacked += len(data)
            self._packed = max(self._packed, self._file.tell())
            self._check(self._unpacked)
            return data

        return stream_from(counting)

    def _check(self, unpacked: int) -> None:
        if unpacked > _FREE_BYTES + MOST_EXPANSION * self._packed:
            raise InputError(
                f"it expands to more than {MOST_EXPANSION} times its size; if that is right, unpack it first"
            )


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"the archive is cut short or damaged ({str(error)[:100]})") from None
