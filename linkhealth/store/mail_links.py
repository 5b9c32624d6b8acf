"""The links that mail is about."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, select

from linkhealth.domain.enums import DISTRIBUTION_ROLES, IN_TROUBLE, Health, Role
from linkhealth.store.dialect import among
from linkhealth.store.filters import View, is_unhandled, view_condition
from linkhealth.store.link_view import LinkView, read_links
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import IS_CURRENT, links

_IS_FOR_CUSTODIANS = (IS_CURRENT, links.c.role.in_(DISTRIBUTION_ROLES), ~links.c.own)


def curators_links(connection: Connection, now: datetime) -> list[LinkView]:
    """The failing, broken and unverifiable links that no curator has dealt with. Thumbnails never alert."""
    in_trouble = links.c.health.in_(IN_TROUBLE) & is_unhandled(links, now)
    kinds = (in_trouble, view_condition(links, View.UNVERIFIABLE, now))
    return [link for kind in kinds for link in read_links(connection, now, kind, links.c.role != Role.THUMBNAIL)]


def custodians_links(connection: Connection, now: datetime) -> list[LinkView]:
    """The downloads and services that are broken, or that were when a custodian last heard of them."""
    broken = read_links(connection, now, links.c.health == Health.BROKEN, *_IS_FOR_CUSTODIANS)
    told = links.c.target_id.in_(select(custodian_notices.c.target_id))
    no_longer = read_links(connection, now, told, links.c.health != Health.BROKEN, *_IS_FOR_CUSTODIANS)
    return list({link.id: link for link in broken + no_longer}.values())  # one may recover between the two queries


def links_of_targets(connection: Connection, now: datetime, target_ids: Iterable[int]) -> list[LinkView]:
    """The targets' downloads and services, whoever answers for them."""
    return read_links(connection, now, among(links.c.target_id, target_ids), *_IS_FOR_CUSTODIANS)
