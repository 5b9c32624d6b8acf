"""What a link gave when it worked, by which the same thing is recognised at another address."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from itertools import pairwise

from linkhealth.domain.messages import Message, declare_messages, message

_BITS = 64
_NEAR, _FAR = 12, 22  # differing bits of a SimHash; unrelated texts differ in about 32
_FEWEST_WORDS, _MOST_WORDS = 10, 500
_WORD = re.compile(r"\w+")

declare_messages(
    other_kind="It is not the same kind of thing: a file, a page or a layer.",
    other_size="Its size is {new:,} bytes, and was {old:,}.",
    other_bytes="It has the same size, but other bytes.",
    other_checksum="It has the same size and the same 4 KB that were read, but another checksum.",
    bytes_not_compared="Its bytes could not be compared with those of the old file.",
    other_title="Its title is “{new}”, and was “{old}”.",
    other_text="Its text differs.",
    titles_not_compared="It has the same text, but only one of the two titles is known.",
    other_fields="It has the same title, but other fields, scales or filters.",
    title_was_shared="Several layers had the title “{title}”.",
)


class Kind(StrEnum):
    FILE = "file"
    PAGE = "page"
    LAYER = "layer"


@dataclass(frozen=True, slots=True)
class Fingerprint:
    kind: Kind = Kind.FILE
    digest: str = ""  # of the bytes read, of a page's own text, or of an ArcGIS layer's definition
    is_shared: bool = False  # whether another page or layer has its title too
    telling_steps: int = 0  # if others have its digest too, how many closing steps of its path tell it from them
    telling_endings: frozenset[tuple[str, ...]] = field(default=frozenset(), compare=False)  # those steps, of them all
    may_have_twin: bool = field(default=False, compare=False)  # whether one of them may have the very same bytes
    was_replaced: bool = False  # whether its link has since given something that is nothing like it
    # A file's.
    size: int | None = None
    rounded_size: int | None = None  # of a file that only an index such as Apache's has shown
    from_end: bool = False  # whether the bytes read were the last rather than the first
    covers_all: bool = False  # whether they were the whole file, or a ZIP's directory with its checksums
    checksum: str = ""  # the MD5 of the whole file, as an object store gives it in its listing or as an ETag
    modified: int | None = None  # in Unix time
    # A page's or a layer's.
    title: str = ""
    name: str = ""  # a page's heading, or a layer's name without its workspace
    simhash: int = 0
    page_size: int | None = field(default=None, compare=False)  # not stored, as it may differ at each request

    @property
    def identifies(self) -> bool:
        """Whether it holds enough to tell its subject from others."""
        if self.kind is Kind.FILE:
            return self.size is not None and bool(self.digest or self.checksum)
        return bool(self.digest if self.kind is Kind.PAGE else self.title)


def digest_of(content: bytes) -> str:
    return blake2b(content, digest_size=10).hexdigest()


def page_fingerprint(title: str, heading: str, text: str) -> Fingerprint:
    words = _WORD.findall(text[:50_000].casefold())
    if len(words) < _FEWEST_WORDS:  # such as the shell of an application, which is the same for every page
        return Fingerprint(Kind.PAGE, title=title[:300], name=heading[:300])
    digest = digest_of(" ".join(words).encode(errors="replace"))
    return Fingerprint(Kind.PAGE, digest, title=title[:300], name=heading[:300], simhash=_simhash(words[:_MOST_WORDS]))


def difference(old: Fingerprint, new: Fingerprint) -> Message | None:
    """How `new` differs from `old`, which identifies its subject. None if they are the same thing."""
    if old.kind is not new.kind:
        return message("other_kind")
    if old.kind is Kind.FILE:
        return _file_difference(old, new)
    if old.kind is Kind.PAGE and old.digest == new.digest and old.name == new.name and old.name:
        return None  # a new site may add its own name to the title
    if old.title != new.title:
        return title_difference(old, new)
    is_shared = old.is_shared or new.is_shared
    if old.kind is Kind.LAYER:
        if old.name != new.name and old.digest and new.digest and old.digest != new.digest:
            return message("other_fields")
        return message("title_was_shared", title=old.title) if is_shared and old.name != new.name else None
    is_near = new.digest and old.title and not is_shared and old.name == new.name and _distance(old, new) <= _NEAR
    return None if is_near or old.digest == new.digest else message("other_text")


def title_difference(old: Fingerprint, new: Fingerprint) -> Message:
    """For two whose titles differ. The title of a page that needs our account is not kept."""
    if old.kind is Kind.PAGE and not (old.title and new.title):
        return message("titles_not_compared" if old.digest == new.digest else "other_text")
    return message("other_title", old=old.title, new=new.title)


def contradiction(old: Fingerprint, new: Fingerprint) -> Message | None:
    """What shows two files to be different, however little is known of them. Dates change in a move, so they do not."""
    if old.kind is not Kind.FILE or new.kind is not Kind.FILE:
        return None
    (old_size, old_margin), (new_size, new_margin) = size_and_margin(old), size_and_margin(new)
    if old_size is not None and new_size is not None and abs(old_size - new_size) > old_margin + new_margin:
        return message("other_size", old=old_size, new=new_size)
    has_sample = _has_like_sample(old, new)
    if old.checksum and new.checksum and old.checksum != new.checksum:
        return message("other_checksum" if has_sample and old.digest == new.digest else "other_bytes")
    return message("other_bytes") if has_sample and old.digest != new.digest else None


def size_and_margin(file: Fingerprint) -> tuple[int | None, float]:
    """An index rounds a size to a whole K, M or G, or to a tenth of one."""
    if not file.rounded_size:
        return file.size, 0
    unit = 1024 ** ((file.rounded_size.bit_length() - 1) // 10)
    return file.rounded_size, unit * (0.06 if file.rounded_size % unit else 0.6)


def is_identical(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether a checksum of the whole file agrees."""
    return old.size == new.size and (_same_checksum(old, new) or (old.covers_all and old.digest == new.digest))


def is_unrecognisable(old: Fingerprint, new: Fingerprint) -> bool:
    """Whether something that is nothing like `old` stands in its place, as on a parked domain."""
    if old.kind is new.kind is Kind.LAYER:  # only a number is given to another layer, when a service is published anew
        return old.name.isdecimal() and old.name == new.name and old.identifies and new.title not in ("", old.title)
    if new.kind is not Kind.PAGE:
        return False
    if old.kind is not Kind.PAGE:
        return bool(old.digest or old.size or old.title)
    if not old.identifies:  # of a short page, only the title is known
        return new.identifies and old.title not in ("", new.title) and not shares_title_word(old, new)
    return old.title != new.title and (not new.identifies or _distance(old, new) >= _FAR)


def shares_title_word(old: Fingerprint, new: Fingerprint) -> bool:
    """Words are split at spaces alone, as a parking page's title often has the domain's name."""
    return any(len(word) > 3 for word in set(old.title.casefold().split()) & set(new.title.casefold().split()))


def _file_difference(old: Fingerprint, new: Fingerprint) -> Message | None:
    is_compared = new.size is not None and (_has_like_sample(old, new) or _same_checksum(old, new))
    return contradiction(old, new) or (None if is_compared else message("bytes_not_compared"))


def _has_like_sample(old: Fingerprint, new: Fingerprint) -> bool:
    return bool(old.digest and new.digest) and old.from_end == new.from_end


def _same_checksum(old: Fingerprint, new: Fingerprint) -> bool:
    return bool(old.checksum) and old.checksum == new.checksum


def _distance(old: Fingerprint, new: Fingerprint) -> int:
    return (old.simhash ^ new.simhash).bit_count()


def _simhash(words: list[str]) -> int:
    """Charikar's hash over pairs of words: each bit is the majority of that bit in the pairs' hashes."""
    pairs = {f"{first} {second}".encode(errors="replace") for first, second in pairwise(words)}
    hashes = b"".join(blake2b(pair, digest_size=_BITS // 8).digest() for pair in pairs)
    bits = f"{int.from_bytes(hashes):0{len(pairs) * _BITS}b}"
    return sum((bits[n::_BITS].count("1") * 2 > len(pairs)) << n for n in range(_BITS))
