"""The digest by which links are indexed. It is the same for all spellings of a URL."""

from zlib import crc32

from linkhealth.domain.url_spelling import normal_form
from linkhealth.store.dialect import hash64

# A fragment changes only these bits. So one index finds a URL with its own fragment, or with any.
_FRAGMENT_BITS = 2**24 - 1


def url_digest(url: str) -> int:
    address, _, fragment = normal_form(url).partition("#")
    return hash64(address) ^ (crc32(fragment.encode()) & _FRAGMENT_BITS)


def digests_with_any_fragment(digest: int) -> tuple[int, int]:
    """The lowest and the highest digest that the same address can have."""
    return digest & ~_FRAGMENT_BITS, digest | _FRAGMENT_BITS
