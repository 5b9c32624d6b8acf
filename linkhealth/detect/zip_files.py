"""Reads the record that ends a ZIP file, as section 4.3.16 of PKWARE's APPNOTE lays it out."""

import struct
from typing import NamedTuple

EXTENSIONS = frozenset({"zip", "kmz"})
START, END = b"PK\x03\x04", b"PK\x05\x06"
_RECORD = struct.Struct("<4s6xHL4xH")  # signature, members, size of the directory, length of the comment
LONGEST_END = _RECORD.size + 0xFFFF


class ZipEnd(NamedTuple):
    members: int  # ZIP64 puts its greatest value here
    has_directory: bool  # whether the bytes hold the whole directory, with every member's checksum


def read_end(last_bytes: bytes) -> ZipEnd | None:
    at = last_bytes.rfind(END, 0, max(len(last_bytes) - _RECORD.size + len(END), 0))
    if at < 0:
        return None
    _, members, directory_size, _ = _RECORD.unpack_from(last_bytes, at)
    return ZipEnd(members, directory_size <= at)
