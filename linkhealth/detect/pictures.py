"""Tells whether a small PNG picture is all of one colour, as a map with nothing on it is."""

import struct
import zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_MOST_BYTES = 300_000


def is_blank_png(data: bytes) -> bool | None:
    """None if it is no whole PNG, or is large or interlaced."""
    try:
        width, height, depth, colour, interlaced = struct.unpack_from(">IIBBxxB", data, 16)
        bits = depth * _CHANNELS[colour]
        step, length = max(bits // 8, 1), 1 + (width * bits + 7) // 8
        rows = zlib.decompressobj().decompress(_image_data(data), _MOST_BYTES)
    except (struct.error, zlib.error, KeyError):
        return None
    if not data.startswith(_SIGNATURE) or interlaced or length == 1 or not rows or len(rows) != length * height:
        return None
    # Every filter leaves the first pixel as it is, and turns a row of that colour into bytes that follow from it.
    pixel, zero = rows[1 : 1 + step], bytes(step)
    half = bytes(value - value // 2 for value in pixel)
    first_row = {0: (pixel, pixel), 1: (pixel, zero), 2: (pixel, pixel), 3: (pixel, half), 4: (pixel, zero)}
    later_rows = first_row | {2: (zero, zero), 3: (half, zero), 4: (zero, zero)}
    for start in range(0, len(rows), length):
        head, rest = (later_rows if start else first_row).get(rows[start], (b"", b""))
        if rows[start + 1 : start + length] != head + rest * ((length - 1) // step - 1):
            return False
    return True


def _image_data(data: bytes) -> bytes:
    pieces, at = [], len(_SIGNATURE)
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        pieces += [data[at + 8 : at + 8 + size]] if kind == b"IDAT" else []
        at += size + 12
    return b"".join(pieces)
