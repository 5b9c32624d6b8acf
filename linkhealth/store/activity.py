"""What curators have done, and what has become of each action since."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, or_, select

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.store.actions import Action, action_from
from linkhealth.store.decisions import LATEST_DECISION, action_links, actions
from linkhealth.store.dialect import prefer_indexes
from linkhealth.store.link_view import LinkView, links_by_id
from linkhealth.store.schema import links, targets

_SAMPLE = 50  # links from which a list tells the state of a larger action


class ActionState(StrEnum):
    STANDING = "standing"
    REPLACED = "replaced"  # by a later action
    ENDED = "ended"  # its time is up, or the link's health has changed so that it no longer applies
    FINISHED = "finished"  # the catalogue no longer has the link
    UNDONE = "undone"


@dataclass(frozen=True, kw_only=True)
class PastAction(Action):
    state: ActionState
    is_mixed: bool  # some of its links are in another state, or it has too many to tell
    link_id: int  # its first link, whose new URL and layer follow
    new_url: str | None
    new_layer: str | None


@dataclass(frozen=True)
class CoveredLink:
    link: LinkView
    state: ActionState
    new_url: str | None
    new_layer: str | None


def recent_actions(connection: Connection, now: datetime, limit: int, before: int = 0) -> list[PastAction]:
    """Newest first."""
    latest = select(actions).order_by(actions.c.id.desc()).limit(limit)
    return _past(connection, now, latest.where(actions.c.id < before) if before else latest)


def one_action(connection: Connection, now: datetime, action_id: int) -> PastAction | None:
    return next(iter(_past(connection, now, select(actions).where(actions.c.id == action_id))), None)


def actions_on(connection: Connection, now: datetime, link_id: int, target_id: int, limit: int) -> list[PastAction]:
    """The actions that bear on a link, newest first, each in its state for that link."""
    theirs = action_links.c.target_id == target_id
    bears = and_(theirs, or_(action_links.c.link_id == link_id, actions.c.kind.not_in(DECISIONS)))
    found = select(actions).join(action_links).where(bears).distinct().order_by(actions.c.id.desc()).limit(limit)
    return _past(connection, now, found, bears)


def covered_links(connection: Connection, now: datetime, action_id: int, limit: int, after: int) -> list[CoveredLink]:
    prefer_indexes(connection)
    query = _states(now).where(action_links.c.action_id == action_id, action_links.c.link_id > after).limit(limit)
    rows = {link_id: rest for link_id, *rest in connection.execute(query)}
    found = links_by_id(connection, now, list(rows))
    return [CoveredLink(link, ActionState(rows[link.id][0]), *rows[link.id][1:]) for link in found]


def _past(
    connection: Connection, now: datetime, query: Select[*tuple[Any, ...]], *only: ColumnElement[bool]
) -> list[PastAction]:
    prefer_indexes(connection)
    states, found = _states(now).where(*only).limit(_SAMPLE), []
    for action in map(action_from, connection.execute(query).all()):
        rows = connection.execute(states.where(action_links.c.action_id == action.id)).all()
        counts = Counter(ActionState(row.state) for row in rows)
        state = _summary(list(counts))
        holds_for_all = state in (ActionState.STANDING, ActionState.UNDONE) or (action.until and action.until <= now)
        is_sampled = not only and not holds_for_all and action.size > len(rows) == _SAMPLE
        first = {"link_id": rows[0].link_id, "new_url": rows[0].new_url, "new_layer": rows[0].new_layer}
        found.append(PastAction(**vars(action), **first, state=state, is_mixed=len(counts) > 1 or is_sampled))
    return found


def _summary(states: Sequence[ActionState]) -> ActionState:
    return next(state for state in ActionState if state in states)


def _states(now: datetime) -> Select[*tuple[Any, ...]]:
    """For each link of an action: its id, the action's state for it, and its URL and layer if they are new."""
    later, later_links = actions.alias(), action_links.alias()
    is_decision, is_retirement = actions.c.kind.in_(DECISIONS), actions.c.kind == ActionKind.RETIRE

    def followed(*alike: ColumnElement[bool]) -> ColumnElement[bool]:
        after = (later_links.c.action_id > actions.c.id, later.c.undone_at.is_(None))
        found = select(later.c.id).select_from(later_links.join(later)).where(*after, *alike).limit(1)
        return found.correlate(actions, action_links).scalar_subquery().is_not(None)

    decided_again = followed(later_links.c.link_id == action_links.c.link_id, later.c.kind.in_(DECISIONS))
    taken_again = followed(later_links.c.target_id == action_links.c.target_id, later.c.kind == actions.c.kind)
    is_gone = case((is_retirement, action_links.c.ended_at.is_not(None)), else_=links.c.withdrawn_at.is_not(None))
    state = case(
        (actions.c.undone_at.is_not(None), ActionState.UNDONE.value),
        (case((is_decision, decided_again), else_=taken_again), ActionState.REPLACED.value),
        (and_(is_decision, is_gone), ActionState.FINISHED.value),
        (and_(is_decision, LATEST_DECISION.scalar_subquery().is_distinct_from(actions.c.id)), ActionState.ENDED.value),
        (actions.c.until <= now, ActionState.ENDED.value),
        (and_(actions.c.kind == ActionKind.HAND_CHECK, links.c.hand_checked_until.is_(None)), ActionState.ENDED.value),
        else_=ActionState.STANDING.value,
    )
    new_url = case((action_links.c.new_url != links.c.url, action_links.c.new_url))
    new_layer = case((action_links.c.new_layer.is_distinct_from(links.c.layer), action_links.c.new_layer))
    return (
        select(action_links.c.link_id, state.label("state"), new_url.label("new_url"), new_layer.label("new_layer"))
        .select_from(action_links.join(actions).join(links).join(targets, targets.c.id == links.c.target_id))
        .order_by(action_links.c.link_id)
    )
