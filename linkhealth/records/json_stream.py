"""Reads a large JSON document without holding its list of records in memory."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from typing import IO, Any

import ijson  # type: ignore[import-untyped]

from linkhealth.errors import InputError
from linkhealth.records.parsing import DEEPEST, LARGEST_WHOLE, MEGABYTE, TOO_DEEP, stream_from

# People paste control characters into texts, where the parser refuses them. Between values, a space does as well.
_CONTROLS_TO_SPACES = bytes.maketrans(bytes(range(1, 32)), b" " * 31)
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class StreamedList(list[Any]):
    """Stands for a list in a file, whose items are parsed each time that it is iterated. It cannot be indexed."""

    def __init__(self, file: IO[bytes], prefix: str) -> None:
        self._file, self._prefix = file, prefix

    def __iter__(self) -> Iterator[Any]:
        yield from ijson.items(_from_start(self._file), f"{self._prefix}.item".lstrip("."), use_float=True)

    def __bool__(self) -> bool:
        return True


def outline(file: IO[bytes], names: Collection[str]) -> Any:
    """The document, with a StreamedList for each list that is reached by these names alone.

    Returns None if the parser refuses the document. It is stricter than Python's own, which also takes NaN and UTF-16.
    """
    builder, depth = ijson.ObjectBuilder(), 0
    streamed_from = 0  # the depth of the list that is being passed over
    held = 0  # at least this many bytes of the file are in the builder
    try:
        for prefix, event, value in ijson.parse(_from_start(file), use_float=True):
            if (depth := depth + _NESTING.get(event, 0)) > DEEPEST:
                raise InputError(TOO_DEEP)
            if streamed_from:
                streamed_from *= depth >= streamed_from
            elif event == "start_array" and all(name in names for name in prefix.split(".") if name):
                builder.event("value", StreamedList(file, prefix))
                streamed_from = depth
            else:
                builder.event(event, value)
                if (held := held + (len(value) + 3 if isinstance(value, str) else 1)) > LARGEST_WHOLE:
                    raise InputError(f"over {LARGEST_WHOLE // MEGABYTE} MB of it is not in a list of records")
    except (ijson.JSONError, UnicodeDecodeError):
        return None
    return builder.value


def _from_start(file: IO[bytes]) -> IO[bytes]:
    """A stream with a position of its own, as two lists of one file may be read at once."""
    file.seek(0)
    position = len(BOM_UTF8) if file.read(3) == BOM_UTF8 else 0

    def read(size: int) -> bytes:
        nonlocal position
        file.seek(position)
        position += len(data := file.read(size))
        return data.translate(_CONTROLS_TO_SPACES)

    return stream_from(read)
