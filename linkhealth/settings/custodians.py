"""Finds the custodian of a link in the settings."""

from functools import lru_cache
from typing import NamedTuple

from linkhealth.domain.urls import matches_host
from linkhealth.settings.mail import clean_email
from linkhealth.settings.root import Settings


class Responsible(NamedTuple):
    address: str | None  # whom mail goes to
    public_contact: str | None  # whom visitors can ask


def responsible_for(
    settings: Settings,
    source_name: str,
    *,
    publisher: str | None,
    host: str,
    link_custodian: str | None = None,
    record_contact: str | None = None,
) -> Responsible:
    """The most specific custodian wins: the CSV row, the first matching [[custodians]], the record, then the source.

    Text that is not one mail address is passed over.
    """
    source = settings.source(source_name)
    publisher = _folded(publisher)
    matching = (
        rule
        for rule in settings.custodians
        if (rule.publisher or rule.host)
        and (not rule.publisher or _folded(rule.publisher) == publisher)
        and (rule.host is None or matches_host(rule.host, host))
    )
    rule = next(matching, None)
    of_record = record_contact if source and source.write_to_record_contacts else None
    named = (link_custodian, rule.address if rule else None, of_record, source.custodian if source else None)
    return Responsible(
        next(filter(None, map(clean_email, named)), None),
        (rule and rule.public_contact) or (source and source.public_contact) or None,
    )


def languages_for(settings: Settings, address: str, source_name: str) -> list[str | None]:
    """The languages in which to write to a custodian, best first: their own, the source's, the portal's."""
    source = settings.source(source_name)
    own = [rule.language for rule in settings.custodians if rule.address == address]
    return [*own, source.language if source else None, settings.language]


@lru_cache(4096)
def _folded(name: str | None) -> str:
    return " ".join((name or "").split()).casefold()
