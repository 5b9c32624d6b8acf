"""The one place that types links: by what the record declares first, then by the URL."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from unicodedata import normalize

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.records import Link, Record
from linkhealth.domain.urls import is_web_or_ftp, url_matcher, without_parameters
from linkhealth.records.frequencies import update_days
from linkhealth.records.layers import layer_of
from linkhealth.records.protocols import UrlParts, protocol_of
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.roles import role_of
from linkhealth.records.url_fields import mail_addresses, starts_like_url, urls_in

RULES_VERSION = 4  # raise it when readers or typing change, so that unchanged records are read again

LONGEST_URL = 16_000  # more than servers accept
LONGEST_TEXT = 1000
_LONGEST_KEY = 500
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_INVISIBLE = "\ufeff\u200b"  # they come along when an address is pasted

RoleRules = Sequence[tuple[re.Pattern[str], Role]]  # URL patterns, with the role that a source gives their links


def role_rules(roles: Mapping[str, Role]) -> RoleRules:
    return [(url_matcher([pattern]), role) for pattern, role in roles.items()]


def typed_link(url: str, role: Role | None = None, protocol: str = "", layer: str = "") -> Link:
    """Type a lone URL, as if a CSV row had given these cells."""
    raw = RawLink(url, "", role, protocol, layer, usual_role=Role.DOWNLOAD, by_curator=True)
    return _typed(raw, urls_in(storable(url))[0])


def typed_record(raw: RawRecord, strip_params: Sequence[str] = (), roles: RoleRules = ()) -> Record:
    """Type a record's links. Of links with the same URL, role, protocol and layer, the first is kept."""
    links: dict[object, Link] = {}
    for raw_link in raw.links:
        field = storable(raw_link.url)
        for url in filter(None, urls_in(field)):
            spelling = storable(raw_link.raw_url) if raw_link.raw_url else url if url in field else field
            role = next((role for pattern, role in roles if pattern.match(url)), None) if roles else None
            link = _typed(
                replace(raw_link, role=role) if role else raw_link,
                without_parameters(url, strip_params) if strip_params and starts_like_url(url) else url,
                spelling,
                raw.file,
            )
            links.setdefault((link.url, link.role, link.protocol, link.layer), link)
    page = storable(raw.landing_page)
    return Record(
        record_key(raw),
        _line(raw.title) or "",
        tuple(links.values()),
        _line(raw.publisher),
        next(iter(mail_addresses(raw.contact)), None),
        page if is_web_or_ftp(page) and len(page) <= LONGEST_URL else None,
        raw.file or None,
        rights=_line(raw.rights),
        update_days=update_days(raw.frequency[:200]) if raw.frequency else None,
    )


def record_key(raw: RawRecord) -> str:
    """The record's key, short enough for any database to index. A key that is cut or cleaned ends with a hash."""
    given = normalize("NFC", raw.key.strip())  # an accent can be typed, and saved, in two ways
    key = storable(given)
    if key == given and len(key) <= _LONGEST_KEY:
        return key
    return f"{key[: _LONGEST_KEY - 40]}…{blake2b(ascii(given).encode(), digest_size=16).hexdigest()}"


def storable(text: str) -> str:
    """The text trimmed, and without the characters that a database would refuse."""
    return (
        text.strip()
        if text.isascii() and "\0" not in text
        else _UNSTORABLE.sub("", text).strip().strip(_INVISIBLE).strip()
    )


def _typed(raw: RawLink, url: str, spelling: str = "", file: str = "") -> Link:
    address = UrlParts.of(url[:LONGEST_URL])
    # A URL that is cut short is another URL, which must not be fetched.
    protocol, protocol_declared = protocol_of(raw, address) if len(url) <= LONGEST_URL else (Protocol.OTHER, False)
    role, role_declared = role_of(raw, address, protocol)
    layer, layer_declared, may_be_title = layer_of(raw, address, protocol, protocol_declared)
    return Link(
        _cut(url) if protocol is Protocol.OTHER else url,
        role,
        protocol,
        storable(layer) or None if 0 < len(layer) <= LONGEST_URL else None,
        _line(raw.format),
        _line(raw.name),
        _label(raw.place[:LONGEST_URL]) or "",
        role_declared,
        protocol_declared,
        layer_declared,
        _line(raw.custodian),
        may_be_title,
        spelling if spelling != url and 0 < len(spelling) <= LONGEST_URL else None,
        storable(raw.locator or raw.place)[:LONGEST_TEXT] or None,
        file or None,
    )


def _line(text: str) -> str | None:
    return _cut(" ".join(storable(text).split())) or None if text else None


_label = lru_cache(256)(_line)  # for the few texts that most links repeat


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"
