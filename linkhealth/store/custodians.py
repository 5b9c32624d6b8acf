"""Who answers for each stored link."""

from collections import defaultdict
from functools import lru_cache, partial

from sqlalchemy import Connection, select

from linkhealth.domain.enums import DISTRIBUTION_ROLES
from linkhealth.settings import Settings
from linkhealth.settings.custodians import responsible_for
from linkhealth.store.database import AnyRow
from linkhealth.store.link_view import LinkView, select_links
from linkhealth.store.notifications import custodian_notices
from linkhealth.store.schema import links


class CustodianDirectory:
    """Finds the email address of a link's custodian. Many links have the same contacts, so results are cached."""

    def __init__(self, settings: Settings) -> None:
        self._responsible = lru_cache(None)(partial(responsible_for, settings))
        self._roles = {source.name: source.custodian_roles for source in settings.sources}
        self.roles = set(DISTRIBUTION_ROLES).union(*self._roles.values())

    def is_for_custodian(self, link: LinkView) -> bool:
        return not link.own and link.role in self._roles.get(link.source, DISTRIBUTION_ROLES)

    def address(self, link: LinkView) -> str | None:
        """Who hears of the link in digests."""
        return self.custodian_of(link) if self.is_for_custodian(link) else None

    def custodian_of(self, link: LinkView | AnyRow, host: str | None = None) -> str | None:
        """Who answers for the link, whatever its role; or who would if it were at that host."""
        clues = {"link_custodian": link.custodian, "record_contact": link.contact}
        return self._responsible(link.source, publisher=link.publisher, host=host or link.host, **clues).address


def custodians_of_shared_targets(connection: Connection, settings: Settings) -> dict[int, str | None]:
    """By link, where mail has told of a target whose links have different custodians."""
    query = select_links("target_id", "id", "source", "publisher", "host", "custodian", "contact")
    directory = CustodianDirectory(settings)
    by_target: dict[int, dict[int, str | None]] = defaultdict(dict)
    for link in connection.execute(query.where(links.c.target_id.in_(select(custodian_notices.c.target_id)))):
        by_target[link.target_id][link.id] = directory.custodian_of(link)
    shared = (theirs for theirs in by_target.values() if len(set(theirs.values())) > 1)
    return {link_id: address for theirs in shared for link_id, address in theirs.items()}
