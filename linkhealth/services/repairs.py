"""Repairs, suggestions, moves and notices, as the desk and `apply` use them."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.archive import archive_url
from linkhealth.domain.enums import Health
from linkhealth.domain.masking import mask
from linkhealth.domain.notices import Notice
from linkhealth.domain.text import translated
from linkhealth.domain.urls import host_of
from linkhealth.errors import NotFoundError, UsageError
from linkhealth.locale import gettext
from linkhealth.services.actions import Acceptance
from linkhealth.services.context import Context
from linkhealth.store import actions, moves, notices, repair_lists
from linkhealth.store.conflicts import Conflict, ConflictError, PassedOver, describe
from linkhealth.store.database import chunked
from linkhealth.store.filters import QueryText
from linkhealth.store.fingerprints import FileVersion, file_versions
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.repair_lists import Offer, RepairGroup
from linkhealth.store.repair_search import LostTarget, repaired_targets
from linkhealth.store.repairs import Finding, end_lapsed_acceptances, save_findings

_HOSTS_AT_ONCE = 100


class SuggestionAcceptance(Acceptance):
    url: QueryText | None = Field(None, description="The suggestion that was shown. If it has changed, it is refused.")
    layer: QueryText | None = Field(None, description="Goes with `url`.")


@dataclass(frozen=True, slots=True)
class NoticedLink:
    link: LinkView
    detail: str


@dataclass(frozen=True, slots=True)
class LinkFindings:
    """What a link's page shows beside its health."""

    offer: Offer | None
    notices: list[str]
    versions: list[FileVersion]
    archive_url: str | None


def groups(context: Context, limit: int, offset: int = 0) -> list[RepairGroup]:
    with context.database.read() as connection:
        return repair_lists.groups(connection, context.clock(), limit, offset)


def offers(context: Context, limit: int, after: int = 0, *, group: int | None = None) -> list[Offer]:
    """The verified repairs of a group, or with no group the suggestions."""
    with context.database.read() as connection:
        ids = repair_lists.waiting_links(connection, group, limit, after)
        return repair_lists.offers(connection, context.clock(), ids)


def accept_group(context: Context, group: int, asked: Acceptance, who: str) -> actions.Action:
    """Accept every verified repair that one rewrite explains."""
    request = asked.action(ActionKind.REPAIR)
    with context.database.write() as connection:
        actions.lock_actions(connection)
        ids = repair_lists.waiting_links(connection, group, None, 0)
        if request.seen:  # `take` passes these over, and names them
            ids += repair_lists.decided_links(connection, group, request.seen.action)
        if not ids:
            raise UsageError(gettext("No repair of that group is waiting."))
        return actions.take(connection, request, ids, who, context.clock())


def accept_suggestion(context: Context, link_id: int, asked: SuggestionAcceptance, who: str) -> actions.Action:
    """A suggestion is accepted alone, as a new location that the curator gives."""
    with context.database.write() as connection:
        if not (found := repair_lists.offers(connection, context.clock(), [link_id])):
            raise UsageError(gettext("That link has no suggestion now."))
        [offer] = found
        if asked.url and (mask(asked.url), asked.layer) != (mask(offer.url), offer.layer):
            raise ConflictError(describe([PassedOver(link_id, offer.link.url, Conflict.RECHECKED)]))
        request = asked.action(ActionKind.RELOCATE, new_url=offer.url, new_layer=offer.layer)
        return actions.take(connection, request, [link_id], who, context.clock())


def findings(context: Context, link_id: int) -> LinkFindings:
    now = context.clock()
    with context.database.read() as connection:
        if not (found := links_by_id(connection, now, [link_id])):
            raise NotFoundError(gettext("There is no such link."))
        [link] = found
        return LinkFindings(
            next(iter(repair_lists.offers(connection, now, [link.id])), None),
            [translated(notice) for notice in notices.notices_of_links(connection, now, [link.id])[link.id]],
            file_versions(connection, link.target_id),
            archive_url(link.url, link.last_ok_at) if link.health is Health.BROKEN else None,
        )


def recent_moves(context: Context, limit: int | None = None) -> list[moves.Move]:
    with context.database.read() as connection:
        return moves.recent_moves(connection, limit)


def undo_move(context: Context, move_id: int, who: str) -> moves.Move:
    with context.database.write() as connection:
        if move := moves.undo_move(connection, move_id, who, context.clock()):
            return move
    raise NotFoundError(gettext("There is no such move."))


def notice_counts(context: Context) -> dict[Notice, int]:
    with context.database.read() as connection:
        return notices.count_notices(connection, context.clock())


def noticed_links(context: Context, kind: Notice, limit: int, after: int = 0) -> list[NoticedLink]:
    now = context.clock()
    with context.database.read() as connection:
        ids = notices.links_with_notice(connection, now, kind, limit, after)
        raised = notices.notices_of_links(connection, now, ids)
        shown = links_by_id(connection, now, ids)
    return [
        NoticedLink(link, translated(notice)) for link in shown for notice in raised[link.id] if notice.code == kind
    ]


def recheck_repairs(
    context: Context, link_ids: Collection[int], *, dry_run: bool = False, seconds: float | None = None
) -> set[int]:
    """Try these links' verified repairs again, and withdraw any that has died.

    Returns the links whose repair works, or was not reached within the `seconds`.
    """
    from linkhealth.net import event_loop  # the pages need no network stack

    with context.database.read() as connection:
        by_link = repaired_targets(connection, link_ids)
    targets = list({one.id: one for one in by_link.values()}.values())
    tried, found = event_loop.run(_recheck(context, targets, seconds))
    working = {target_id for target_id, finding in found.items() if finding and finding.assessment.is_verified}
    if not dry_run:
        for ids in chunked(sorted(found)):
            with context.database.write() as connection:
                save_findings(connection, {target_id: found[target_id] for target_id in ids}, context.clock())
        for ids in chunked([link_id for link_id in link_ids if link_id not in by_link]):  # they have no repair now
            with context.database.write() as connection:
                end_lapsed_acceptances(connection, actions.targets_of(connection, ids), context.clock())
    return {link_id for link_id, target in by_link.items() if target.id in working or target.id not in tried}


async def _recheck(
    context: Context, targets: Sequence[LostTarget], seconds: float | None
) -> tuple[set[int], dict[int, Finding | None]]:
    from linkhealth.crawl.guest import Guest
    from linkhealth.crawl.repair_verifier import Verifier, batches
    from linkhealth.net.network import Network

    by_new_host = defaultdict(list)
    for target in targets:
        by_new_host[host_of(target.proposed_move[1])].append(target)
    tried: set[int] = set()
    found: dict[int, Finding | None] = {}
    slots = asyncio.Semaphore(_HOSTS_AT_ONCE)

    async def recheck_host(network: Network, host: str) -> None:
        async with slots:
            verifier = Verifier(network, context.clock)
            for batch in batches(by_new_host[host]):
                found.update(await verifier.recheck(batch))
                tried.update(target.id for target in batch)
            await network.hang_up_idle(host)

    with Guest(context.database) as guest, suppress(TimeoutError):
        async with Network(context.settings, guest) as network, asyncio.timeout(seconds):
            await asyncio.gather(*(recheck_host(network, host) for host in by_new_host))
    return tried, found
