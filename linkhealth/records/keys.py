"""Keys for records that have no identifier. Each is the same at the next harvest, and is no other record's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from linkhealth.domain.masking import mask
from linkhealth.records.raw import RawRecord


def keyed_by_file(records: Iterable[RawRecord], name: str) -> Iterator[RawRecord]:
    """Key records by file and title, so that a record keeps its key when its links are corrected."""
    taken: Counter[str] = Counter()
    for record in records:
        if not record.key.strip():
            key = f"{mask(name)}#{' '.join(record.title.split())[:200] or _fingerprint(record)}"
            taken[key] += 1
            record.key = key if taken[key] == 1 else f"{key}#{taken[key]}"
        yield record


def keyed_by_content(records: Iterator[RawRecord]) -> Iterator[RawRecord]:
    for record in records:
        if not record.key.strip():
            record.key = _fingerprint(record)
        yield record


def _fingerprint(record: RawRecord) -> str:
    content = ascii((record.title, sorted({link.url for link in record.links})))
    return blake2b(content.encode(), digest_size=12).hexdigest()
