"""Which undos the catalogue has yet to make, or a harvest has yet to show."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, FromClause, Select, and_, case, func, or_, select

from linkhealth.domain.actions import DECISIONS_ON_ONE_LINK, ActionKind
from linkhealth.domain.changes import ChangeState
from linkhealth.store.decisions import action_links, actions
from linkhealth.store.dialect import WeekAfter, among
from linkhealth.store.schema import links, sources
from linkhealth.store.successors import link_successors
from linkhealth.store.writes import UNCONFIRMED, catalogue_writes, is_write_of, may_be_made


def is_undo_open(step: FromClause, action: FromClause, applied: FromClause, undo: FromClause) -> ColumnElement[bool]:
    """Whether an undone action's write is still being taken back. `undo` is the last attempt at that, if any."""
    # A person needs longer than one harvest to see it. Nothing would end the entry if they chose to leave the link.
    is_for_a_person = and_(undo.c.state == ChangeState.MANUAL, links.c.withdrawn_at.is_not(None))
    # The record may have moved to another file, or been edited at that very moment.
    is_to_retry = and_(undo.c.state == ChangeState.CONFLICT, _has_written_address(step))
    shown_until = case(
        (is_for_a_person, WeekAfter(undo.c.written_at)),
        (is_to_retry, WeekAfter(action.c.undone_at)),
        else_=undo.c.written_at,
    )
    is_over = and_(undo.c.state.not_in(UNCONFIRMED), sources.c.completed_at > shown_until)
    was_made = action.c.undone_at.is_not(None), may_be_made(applied)
    return and_(*was_made, ~func.coalesce(is_over, False), _later_decisions(applied).scalar_subquery().is_(None))


def _has_written_address(step: FromClause) -> ColumnElement[bool]:
    """Whether the last harvest still found the address that the step wrote."""
    later = links.alias()
    query = select(later.c.id).join_from(link_successors, later, later.c.id == link_successors.c.successor_id)
    query = query.where(link_successors.c.link_id == step.c.link_id, later.c.withdrawn_at.is_(None))
    query = query.where(step.c.new_url.in_((later.c.url, later.c.raw_url)))
    return query.correlate(step).scalar_subquery().is_not(None)


def _later_decisions(applied: FromClause) -> Select[int]:
    """A decision on the link that a write has made says where that link is to end, so an undo gives way to it."""
    step, action, write = action_links.alias(), actions.alias(), catalogue_writes.alias()
    tables = link_successors.join(step, step.c.link_id == link_successors.c.successor_id).join(action)
    tables = tables.outerjoin(write, is_write_of(write, step, is_undo=False))
    has_not_lapsed = or_(step.c.ended_at.is_(None), write.c.state == ChangeState.APPLIED)
    return (
        select(action.c.id)
        .select_from(tables)
        .where(link_successors.c.link_id == applied.c.link_id, action.c.taken_at > applied.c.written_at)
        .where(action.c.undone_at.is_(None), action.c.kind.in_(DECISIONS_ON_ONE_LINK))
        .where(or_(action.c.kind != ActionKind.REPAIR, has_not_lapsed))
        .limit(1)
        .correlate(applied)
    )


def _is_being_restored(*, exactly: bool) -> ColumnElement[bool]:
    step, action = action_links.alias(), actions.alias()
    applied, undo = catalogue_writes.alias(), catalogue_writes.alias()
    tables = step.join(action).join(applied, is_write_of(applied, step, is_undo=False))
    tables = tables.outerjoin(undo, is_write_of(undo, step, is_undo=True))
    found = select(step.c.link_id).select_from(tables).where(step.c.link_id == links.c.id)
    found = found.where(is_undo_open(step, action, applied, undo), *([applied.c.is_reversible] if exactly else []))
    return found.limit(1).correlate(links, sources).scalar_subquery().is_not(None)


# For a link that is joined to its source. An undo will bring it back, so its decisions hold though it is withdrawn.
IS_BEING_RESTORED = _is_being_restored(exactly=True)


def links_to_take_out(connection: Connection, link_ids: Collection[int]) -> dict[int, str]:
    """Those of the links that an undone step has made, while the undo is open, each with the address it restores."""
    successor = link_successors.c.successor_id
    tables = link_successors.join(links, links.c.id == link_successors.c.link_id).join(sources)
    query = select(successor, func.coalesce(links.c.raw_url, links.c.url)).select_from(tables)
    return dict(connection.execute(query.where(among(successor, link_ids), _is_being_restored(exactly=False))).all())
