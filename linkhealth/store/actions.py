"""Takes a curator's step on some links, and undoes it. Nothing is deleted either way."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Update, and_, or_, select

from linkhealth.domain.actions import DECISIONS, ActionKind, validate_note, validate_url
from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.store.checks import repair_from
from linkhealth.store.database import AnyRow, chunked
from linkhealth.store.desk.rows import link_rows
from linkhealth.store.desk.schema import STANDS, action_links, actions, proposals
from linkhealth.store.dialect import insert_many
from linkhealth.store.schema import IS_CURRENT, links, targets


@dataclass(frozen=True, slots=True)
class ActionRequest:
    kind: ActionKind
    note: str = ""
    days: int | None = None  # for which a snooze or a check by hand lasts
    new_url: str = ""


@dataclass(frozen=True, slots=True)
class Action:
    id: int
    kind: ActionKind
    subject: str
    size: int
    note: str
    until: datetime | None
    taken_by: str
    taken_at: datetime
    undone_by: str | None
    undone_at: datetime | None


def take(
    connection: Connection,
    step: ActionRequest,
    link_ids: Sequence[int],
    who: str,
    now: datetime,
    subject: str | None = None,
) -> Action:
    """Links that it does not fit are passed over, such as those with no repair. If it fits none, that is an error."""
    note = validate_note(step.note)
    if step.kind is ActionKind.REMOVE and not note:
        raise UsageError("Say in a note why the distribution is removed, for those who look for it later.")
    chosen = _current(connection, links.c.id, link_ids)
    if not chosen:
        raise UsageError("There is no such link in the catalogue now.")
    rows = _affected(connection, step, chosen)
    until = now + timedelta(days=step.days) if step.days and step.kind not in DECISIONS else None
    subject = subject or chosen[0].url + (f" and {len(chosen) - 1:,} more" if len(chosen) > 1 else "")
    values = {"kind": step.kind, "subject": subject, "size": len(rows), "note": note, "until": until}
    added = actions.insert().values(**values, taken_by=who, taken_at=now).returning(actions)
    action = _action(connection.execute(added).one())
    insert_many(connection, action_links, [{"action_id": action.id, **row} for row in rows])
    if step.kind is ActionKind.SNOOZE:
        _derive_snoozes(connection, action.id)
    if step.kind in DECISIONS:  # it answers what was proposed for those links
        decided = proposals.c.link_id.in_(select(action_links.c.link_id).where(action_links.c.action_id == action.id))
        connection.execute(_settling(who, now).where(decided).values(action_id=action.id))
    return action


def undo(connection: Connection, action_id: int, who: str, now: datetime) -> Action | None:
    """An earlier step on the same links stands again."""
    this = actions.c.id == action_id
    connection.execute(actions.update().where(this, actions.c.undone_at.is_(None)).values(undone_by=who, undone_at=now))
    if (row := connection.execute(select(actions).where(this)).first()) is None:
        return None
    if row.kind == ActionKind.SNOOZE:
        _derive_snoozes(connection, action_id)
    reopened = proposals.update().values(settled_by=None, settled_at=None, action_id=None)
    connection.execute(reopened.where(proposals.c.action_id == action_id))
    return _action(row)


def settle_proposal(connection: Connection, proposal_id: int, accept: bool, who: str, now: datetime) -> Action | None:
    """Accepting one is a decision for a new location."""
    this = and_(proposals.c.id == proposal_id, proposals.c.settled_at.is_(None))
    if (row := connection.execute(select(proposals).where(this)).first()) is None:
        raise UsageError("That proposal is settled already, or does not exist.")
    if not accept:
        connection.execute(_settling(who, now).where(this))
        return None
    if any(
        link.decision in (ActionKind.REMOVE, ActionKind.RETIRE) for link in link_rows(connection, [row.link_id], now)
    ):
        raise UsageError("That link is to be removed, or its record retired. Undo that decision first.")
    step = ActionRequest(ActionKind.RELOCATE, f"Proposed by {row.proposed_by}. {row.note}"[:1000], new_url=row.url)
    return take(connection, step, [row.link_id], who, now)


def targets_of(connection: Connection, link_ids: Sequence[int]) -> list[int]:
    return sorted({row.target_id for row in _current(connection, links.c.id, link_ids)})


def recent_actions(connection: Connection, limit: int, before: int | None = None) -> list[Action]:
    """Newest first."""
    query = select(actions).order_by(actions.c.id.desc()).limit(limit)
    return [_action(row) for row in connection.execute(query.where(actions.c.id < before) if before else query)]


def actions_on(connection: Connection, link_id: int, target_id: int, limit: int) -> list[tuple[Action, str | None]]:
    """Newest first, each with the link's new URL if it gives one."""
    bears = or_(action_links.c.link_id == link_id, actions.c.kind.not_in(DECISIONS))
    query = (
        select(actions, action_links.c.new_url).join(action_links).where(action_links.c.target_id == target_id, bears)
    )
    rows = connection.execute(query.distinct().order_by(actions.c.id.desc()).limit(limit))
    return [(_action(row), row.new_url) for row in rows]


def _settling(who: str, now: datetime) -> Update:
    return proposals.update().where(proposals.c.settled_at.is_(None)).values(settled_by=who, settled_at=now)


def _action(row: AnyRow) -> Action:
    return Action(row.id, ActionKind(row.kind), *row[2 : len(actions.c)])


def _current(connection: Connection, column: Any, values: Sequence[int]) -> list[AnyRow]:
    found = select(*links.c["id", "record_id", "target_id", "url", "layer"]).join(targets).where(IS_CURRENT)
    found = found.add_columns(*targets.c["health", "repair_kind", "repair_old", "repair_new"]).order_by(links.c.id)
    return [row for some in chunked(sorted(set(values))) for row in connection.execute(found.where(column.in_(some)))]


def _affected(connection: Connection, step: ActionRequest, chosen: list[AnyRow]) -> list[dict[str, Any]]:
    def affected(link: AnyRow, url: str | None = None, layer: str | None = None) -> dict[str, Any]:
        return {"link_id": link.id, "target_id": link.target_id, "new_url": url, "new_layer": layer}

    match step.kind:
        case ActionKind.REPAIR:
            mended = [(link, repair) for link in chosen if (repair := repair_from(link))]
            if not mended:
                raise UsageError("There is no verified repair to accept.")
            return [affected(link, repair.url(link.url), repair.layer(link.layer)) for link, repair in mended]
        case ActionKind.RELOCATE:
            if len({link.url for link in chosen}) > 1:
                raise UsageError("A new location is for one address. For a moved site, give its old and new prefix.")
            if (url := validate_url(step.new_url)) == chosen[0].url:
                raise UsageError("That is the address that the link has already.")
            return [affected(link, url, link.layer) for link in chosen]
        case ActionKind.HAND_CHECK:
            chosen = [link for link in chosen if link.health == Health.UNVERIFIABLE]
            if not chosen:
                raise UsageError("Only an unverifiable link can be checked by hand. For any other, ask for a check.")
        case ActionKind.RETIRE:
            chosen = _current(connection, links.c.record_id, [link.record_id for link in chosen])
    return [affected(link) for link in chosen]


def _derive_snoozes(connection: Connection, action_id: int) -> None:
    """Give the action's targets the end of their latest standing snooze."""
    snoozes = select(actions.c.until).where(action_links.c.target_id == targets.c.id, STANDS)
    latest = snoozes.where(actions.c.kind == ActionKind.SNOOZE).order_by(action_links.c.action_id.desc()).limit(1)
    touched = select(action_links.c.target_id).where(action_links.c.action_id == action_id)
    connection.execute(targets.update().where(targets.c.id.in_(touched)).values(snoozed_until=latest.scalar_subquery()))
