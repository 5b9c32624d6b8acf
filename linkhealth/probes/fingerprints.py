"""Takes the fingerprint of a file or page from the response that a check already has."""

import re
from dataclasses import replace

from linkhealth.detect import zip_files
from linkhealth.detect.http_dates import http_date
from linkhealth.detect.listings import MD5
from linkhealth.domain.fingerprints import Fingerprint, digest_of, page_fingerprint
from linkhealth.net.listings import store_behind
from linkhealth.net.request import FIRST_BYTES
from linkhealth.net.response import Response

_CONTENT_RANGE = re.compile(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})")
_LATEST_TIME = 2**32


def fingerprint_of(response: Response) -> Fingerprint | None:
    """None for a response that is not the resource, such as a 202."""
    if response.status_code not in (200, 203, 206):
        return None
    if response.is_html and not response.is_bodiless:
        page = response.page
        return replace(page_fingerprint(page.title, page.heading, page.text), page_size=_size(response))
    is_small = response.is_whole and len(response.content) <= FIRST_BYTES
    from_end = has_last_bytes(response) and not response.is_whole
    sample = response.content[-FIRST_BYTES:] if from_end else response.content[:FIRST_BYTES]
    is_sampled = not response.is_bodiless and (is_small or len(sample) == FIRST_BYTES)
    end = zip_files.read_end(sample) if from_end else None
    return Fingerprint(
        digest=digest_of(sample) if is_sampled else "",
        size=_size(response),
        from_end=from_end,
        covers_all=is_sampled and (is_small or bool(end and end.has_directory)),
        checksum=_checksum(response),
        modified=_modified(response),
    )


def has_last_bytes(response: Response) -> bool:
    span = _CONTENT_RANGE.match(response.headers.get("content-range", "")) if response.status_code == 206 else None
    return bool(span and int(span[2]) + 1 == int(span[3]) and int(span[3]) - int(span[1]) == len(response.content))


def _checksum(response: Response) -> str:
    """Only a store's ETag is an MD5, and not that of an upload in parts or of a file under a KMS key."""
    etag, encryption = response.headers.get("etag", "").strip('"'), response.headers.get("x-amz-server-side-encryption")
    return etag if MD5.fullmatch(etag) and store_behind(response) and encryption in (None, "AES256") else ""


def _size(response: Response) -> int | None:
    if response.is_whole and not response.is_bodiless:
        return len(response.content)
    if "content-encoding" in response.headers:  # the headers then give the size in transit
        return None
    if response.status_code == 206:
        span = _CONTENT_RANGE.match(response.headers.get("content-range", ""))
        return int(span[3]) if span else None
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() and len(length) <= 18 else None


def _modified(response: Response) -> int | None:
    moment = http_date(response.headers.get("last-modified", ""))
    return seconds if moment and 0 < (seconds := int(moment.timestamp())) < _LATEST_TIME else None
