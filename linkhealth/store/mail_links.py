"""The links that mail is about."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import CTE, ColumnElement, Connection, Select, select

from linkhealth.domain.enums import IN_TROUBLE, Health, Role
from linkhealth.store.filters import View, is_unhandled, view_condition
from linkhealth.store.link_view import LinkView, read_links
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import IS_CURRENT, links
from linkhealth.store.successors import link_successors

_IS_OPEN = ~custodian_notices.c.recovered


def curators_links(connection: Connection, now: datetime) -> list[LinkView]:
    """The failing, broken and unverifiable links that no curator has dealt with. Thumbnails never alert."""
    in_trouble = links.c.health.in_(IN_TROUBLE) & is_unhandled(links, now)
    kinds = (in_trouble, view_condition(links, View.UNVERIFIABLE, now))
    return [link for kind in kinds for link in read_links(connection, now, kind, links.c.role != Role.THUMBNAIL)]


def custodians_links(connection: Connection, now: datetime, roles: Collection[Role]) -> list[LinkView]:
    """The links that are failing or broken, those that custodians last heard of as broken, and their replacements."""
    in_trouble = links.c.health.in_(IN_TROUBLE) & links.c.role.in_(roles)
    corrects_told = links.c.id.in_(select(_corrections().c.link_id))
    return _read_any(connection, now, roles, (in_trouble, _is_told(_IS_OPEN), _replaces_told(_IS_OPEN), corrects_told))


def corrected_targets(connection: Connection) -> dict[int, dict[int, str]]:
    """By link, the targets that it has corrected and that a custodian last heard of as broken, each with its host."""
    corrected: dict[int, dict[int, str]] = defaultdict(dict)
    for link_id, target_id, host in connection.execute(select(_corrections())):
        corrected[link_id][target_id] = host
    return dict(corrected)


def _corrections() -> CTE:
    """A correction may itself have been corrected, so the successors are followed to the end."""
    first = select(link_successors.c.successor_id.label("link_id"), *links.c["target_id", "host"])
    first = first.join_from(link_successors, links, links.c.id == link_successors.c.link_id)
    found = first.where(_is_told(_IS_OPEN)).cte(recursive=True)
    later = select(link_successors.c.successor_id, *found.c["target_id", "host"])
    return found.union(later.where(link_successors.c.link_id == found.c.link_id))


def links_told_to(connection: Connection, now: datetime, roles: Collection[Role], address: str) -> list[LinkView]:
    """The links that a custodian has heard of, and their replacements. Once told of as mended, only if they fail."""
    theirs = custodian_notices.c.address == address
    fails_again = _is_told(theirs) & (links.c.health + "" != Health.HEALTHY)  # the sum keeps planners off its index
    kinds = (_is_told(theirs & _IS_OPEN), _replaces_told(theirs & _IS_OPEN), fails_again)
    return _read_any(connection, now, roles, kinds)


def replacements_in_other_roles(connection: Connection, roles: Collection[Role]) -> set[tuple[str, int]]:
    """The links that replace those which only a curator's message can have told of: who was told, and the link's id."""
    by_message = _IS_OPEN & custodian_notices.c.target_id.not_in(_told_targets_in(roles))
    return {(row.address, row.id) for row in connection.execute(_replacements(by_message))}


def _told_targets_in(roles: Collection[Role]) -> Select[int]:
    other, notices = links.alias(), custodian_notices.alias()
    return select(other.c.target_id).where(other.c.target_id.in_(select(notices.c.target_id)), other.c.role.in_(roles))


def _is_told(notices: ColumnElement[bool]) -> ColumnElement[bool]:
    return links.c.target_id.in_(select(custodian_notices.c.target_id).where(notices))


def _replaces_told(notices: ColumnElement[bool]) -> ColumnElement[bool]:
    return links.c.id.in_(select(_replacements(notices).subquery().c.id))


def _replacements(notices: ColumnElement[bool]) -> Select[str, int]:
    """A link that changes its address is withdrawn, and its record gains a later link in the same role."""
    old, new = links.alias(), links.alias()
    replaces = (new.c.record_id == old.c.record_id) & (new.c.role == old.c.role) & (new.c.id > old.c.id)
    told = custodian_notices.join(old, old.c.target_id == custodian_notices.c.target_id).join(new, replaces)
    query = select(custodian_notices.c.address, new.c.id).select_from(told)
    return query.where(notices, old.c.withdrawn_at.is_not(None))


def _read_any(
    connection: Connection, now: datetime, roles: Collection[Role], kinds: Collection[ColumnElement[bool]]
) -> list[LinkView]:
    """One query for each kind, so that each can use its own index.

    A curator's message tells of links in any role. But a digest that told of a service did not tell of a thumbnail
    that shares its target.
    """
    may_be_told = links.c.role.in_(roles) | links.c.target_id.not_in(_told_targets_in(roles))
    found = (
        link for kind in kinds for link in read_links(connection, now, kind, may_be_told, IS_CURRENT, ~links.c.own)
    )
    return list({link.id: link for link in found}.values())
