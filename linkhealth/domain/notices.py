"""What is served, but not right. A notice changes no health.

A probe adds `Notice.X.message()` to the notes of an ok verdict. The notice stands until an ok check lacks it.
"""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum

from linkhealth.domain.fingerprints import Fingerprint, is_unrecognisable
from linkhealth.domain.messages import Message, Param, declare_messages, message

CHANGE_IS_SHOWN_FOR = timedelta(days=30)


class Notice(StrEnum):
    SHRUNK = "shrunk"
    CHANGED = "changed"
    STALE = "stale"
    MIXED_CONTENT = "mixed_content"
    NO_CORS = "no_cors"
    NO_RANGE = "no_range"
    BLANK_SAMPLE = "blank_sample"
    CERTIFICATE_EXPIRES = "certificate_expires"

    def message(self, **params: Param) -> Message:
        return message(self.value, **params)


declare_messages(
    shrunk="The file has shrunk from {old:,} to {new:,} bytes.",
    changed="It is nothing like what it was. Its title is “{new}”, and was “{old}”.",
    stale="Its record promises an update every {days} days, and the file is more than twice as old.",
    mixed_content="The https link ends at an http download, which browsers block.",
    no_cors="The service sends no CORS header, so a web map on another site cannot read it.",
    no_range="This format is read in parts, but the server ignores Range.",
    blank_sample="The layer used to give data, and its sample is now blank.",
)


def notices_of_change(old: Fingerprint, new: Fingerprint) -> Iterator[Message]:
    if (size := old.size or old.rounded_size) and new.size is not None and has_shrunk(size, new.size):
        yield Notice.SHRUNK.message(old=size, new=new.size)
    if is_unrecognisable(old, new):
        yield Notice.CHANGED.message(old=old.title, new=new.title)


def has_shrunk(old: float, new: float) -> bool:
    return new < old / 2
