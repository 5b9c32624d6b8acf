"""Takes a curator's action on some links, and undoes it. Nothing is deleted either way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Update, and_, func, select

from linkhealth.domain.actions import DECISIONS, DECISIONS_ON_ONE_LINK, ActionKind, validate_note, validate_url
from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.locale import gettext, ngettext
from linkhealth.records.classify import typed_link
from linkhealth.store import conflicts
from linkhealth.store.changes import awaiting_harvest
from linkhealth.store.checks import repair_from
from linkhealth.store.conflicts import ConflictError, PassedOver, Seen
from linkhealth.store.database import AnyRow
from linkhealth.store.decisions import STANDS, action_links, actions
from linkhealth.store.dialect import among, insert_many, lock, lock_rows, prefer_indexes
from linkhealth.store.notices import changed_links
from linkhealth.store.proposals import proposals
from linkhealth.store.read_model import refresh_records, refresh_targets
from linkhealth.store.schema import IS_CURRENT, links, records, targets

_RUN_OUT = (ActionKind.SNOOZE, ActionKind.HAND_CHECK)
_RECENT = 1000  # actions among which a repeated one is looked for


@dataclass(frozen=True, slots=True)
class ActionRequest:
    kind: ActionKind
    note: str = ""
    days: int | None = None  # for which a snooze or a check by hand lasts
    new_url: str = ""
    seen: Seen | None = None
    cause: str = ""  # of the incident whose links these are
    shown: int | None = None  # how many links that incident had on the page
    new_layer: str | None = None  # of a new location, if it differs


@dataclass(frozen=True)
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
    passed_over: tuple[PassedOver, ...] = ()  # only in the answer to the request


def lock_actions(connection: Connection) -> None:
    lock(connection, "actions")


def take(
    connection: Connection,
    request: ActionRequest,
    link_ids: Sequence[int],
    who: str,
    now: datetime,
    subject: str | None = None,
) -> Action:
    """Links that the action does not fit are passed over, such as those with no repair. If it fits none, it fails.

    An action that stands already is not stored again, so that one undoing ends it.
    """
    note = validate_note(request.note)
    if request.kind is ActionKind.REMOVE and not note:
        raise UsageError(gettext("Say in a note why the distribution is removed, for those who look for it later."))
    lock_actions(connection)
    lock_links(connection, among(links.c.id, link_ids), request.kind)
    until = now + timedelta(days=request.days) if request.days and request.kind in _RUN_OUT else None
    passed_over = _passed_over(connection, request, link_ids)
    left_out = {link.link_id for link in passed_over}
    chosen = [link for link in _current(connection, links.c.id, link_ids) if link.id not in left_out]
    if same := _same_action(connection, request, link_ids, who, until):
        _answer_proposals(connection, same, request.seen, now)
        return same
    # The record no longer has such a link's URL, so the decision could not be made, and the harvest would drop it.
    if request.kind in DECISIONS_ON_ONE_LINK and (
        corrected := awaiting_harvest(connection, [link.id for link in chosen])
    ):
        url = next(link.url for link in chosen if link.id in corrected)
        chosen = [link for link in chosen if link.id not in corrected]
        if request.kind is not ActionKind.REPAIR or not chosen:
            raise ConflictError(
                gettext(
                    "%(url)s has just been corrected in the catalogue."
                    " Undo that step first, or wait for the next harvest.",
                    url=url,
                )
            )
    if not chosen and passed_over:
        raise ConflictError(conflicts.describe(passed_over))
    if not chosen and request.cause:
        raise ConflictError(gettext("This incident has no links left: they have recovered, or are snoozed or decided."))
    if not chosen:
        raise UsageError(gettext("There is no such link in the catalogue now."))
    if request.shown and len(chosen) > request.shown:
        raise ConflictError(
            ngettext(
                "This incident has grown from %(shown)s to %(num)s link. Look at it again.",
                "This incident has grown from %(shown)s to %(num)s links. Look at it again.",
                len(chosen),
                shown=request.shown,
            )
        )
    rows = _affected(connection, request, chosen)
    subject = subject or chosen[0].url + (f" and {len(chosen) - 1:,} more" if len(chosen) > 1 else "")
    values = {"kind": request.kind, "subject": subject, "link_count": len(rows), "note": note, "until": until}
    added = actions.insert().values(**values, taken_by=who, taken_at=now).returning(actions)
    action = action_from(connection.execute(added).one())
    insert_many(connection, action_links, [{"action_id": action.id, **row} for row in rows])
    _answer_proposals(connection, action, request.seen, now)
    _refresh(connection, action)
    return replace(action, passed_over=tuple(passed_over))


def undo(connection: Connection, action_id: int, who: str, now: datetime) -> Action | None:
    """Once an action is undone, an earlier one on the same links stands again."""
    lock_actions(connection)
    this = actions.c.id == action_id
    connection.execute(actions.update().where(this, actions.c.undone_at.is_(None)).values(undone_by=who, undone_at=now))
    if (row := connection.execute(select(actions).where(this)).first()) is None:
        return None
    lock_links(connection, _is_covered_by(action_id), ActionKind(row.kind))
    reopened = proposals.update().values(settled_by=None, settled_at=None, action_id=None)
    connection.execute(reopened.where(proposals.c.action_id == action_id))
    _refresh(connection, action_from(row))
    return action_from(row)


def settle_proposal(connection: Connection, proposal_id: int, accept: bool, who: str, now: datetime) -> Action | None:
    """Accepting a proposal is a decision for a new location."""
    lock_actions(connection)
    this = and_(proposals.c.id == proposal_id, proposals.c.settled_at.is_(None))
    if (row := connection.execute(select(proposals).where(this)).first()) is None:
        raise UsageError(gettext("That proposal is settled already, or its custodian has replaced it."))
    if not accept:
        connection.execute(_settling(who, now).where(this))
        return None
    if connection.scalar(select(links.c.decision).where(links.c.id == row.link_id)) in (
        ActionKind.REMOVE,
        ActionKind.RETIRE,
    ):
        raise UsageError(gettext("That link is to be removed, or its record retired. Undo that decision first."))
    request = ActionRequest(ActionKind.RELOCATE, f"Proposed by {row.proposed_by}. {row.note}"[:1000], new_url=row.url)
    return take(connection, request, [row.link_id], who, now)


def targets_of(connection: Connection, link_ids: Sequence[int]) -> list[int]:
    return sorted({row.target_id for row in _current(connection, links.c.id, link_ids)})


def _passed_over(connection: Connection, request: ActionRequest, link_ids: Sequence[int]) -> list[PassedOver]:
    if not request.seen:
        return []
    gone = conflicts.handled_since(connection, request.seen, request.cause) if request.cause else []
    return conflicts.changed_since(connection, request.seen, [*link_ids, *gone], request.kind, bool(request.cause))


def _same_action(
    connection: Connection, request: ActionRequest, link_ids: Sequence[int], who: str, until: datetime | None
) -> Action | None:
    """The curator's own action that the request repeats, if nothing has replaced it on any of these links."""
    theirs = select(actions).where(actions.c.taken_by == who, actions.c.kind == request.kind)
    recent = actions.c.id > select(func.max(actions.c.id) - _RECENT).scalar_subquery()
    alike = theirs.where(recent, actions.c.note == validate_note(request.note), actions.c.undone_at.is_(None))
    if request.cause:
        alike = alike.where(actions.c.subject == request.cause.partition(" ")[2])
    else:
        alike = alike.where(
            actions.c.id.in_(select(action_links.c.action_id).where(action_links.c.link_id == link_ids[0]))
        )
    row = connection.execute(alike.order_by(actions.c.id.desc()).limit(1)).first()
    if row is None or (until and abs(until - row.until) > timedelta(hours=1)):
        return None
    if request.cause:  # the action took its links out of the incident
        is_repeated = not link_ids or bool(request.seen and row.id > request.seen.action)
        return action_from(row) if is_repeated else None
    kinds = DECISIONS if request.kind in DECISIONS else [request.kind]
    on_links = select(*action_links.c["link_id", "action_id", "new_url", "new_layer"]).join(actions, STANDS)
    on_links = on_links.where(among(action_links.c.link_id, link_ids), actions.c.kind.in_(kinds))
    last = {link_id: tuple(rest) for link_id, *rest in connection.execute(on_links.order_by(actions.c.id))}
    in_force = links.c.decided if request.kind in DECISIONS else links.c.hand_checked_until.is_not(None)
    if request.kind is not ActionKind.SNOOZE and connection.scalar(
        select(links.c.id).where(among(links.c.id, link_ids), ~in_force).limit(1)
    ):
        return None
    chosen = _current(connection, links.c.id, link_ids)
    if not chosen or any(link.id not in last for link in chosen):
        return None
    wanted = [each for each in _affected(connection, request, chosen) if each["link_id"] in last]
    is_same = all(last[each["link_id"]] == (row.id, each["new_url"], each["new_layer"]) for each in wanted)
    return action_from(row) if is_same else None


def _answer_proposals(connection: Connection, action: Action, seen: Seen | None, now: datetime) -> None:
    """A decision settles what was proposed for its links, but not what came after its curator's page was shown."""
    if action.kind in DECISIONS:
        decided = proposals.c.link_id.in_(select(action_links.c.link_id).where(action_links.c.action_id == action.id))
        answering = _settling(action.taken_by, now).where(decided).values(action_id=action.id)
        connection.execute(answering.where(proposals.c.id <= seen.proposal) if seen else answering)


def _settling(who: str, now: datetime) -> Update:
    return proposals.update().where(proposals.c.settled_at.is_(None)).values(settled_by=who, settled_at=now)


def action_from(row: AnyRow) -> Action:
    return Action(row.id, ActionKind(row.kind), *row[2 : len(actions.c)])


def _current(connection: Connection, column: Any, values: Sequence[int]) -> list[AnyRow]:
    found = select(*links.c["id", "record_id", "target_id", "url", "layer"]).join(targets).where(IS_CURRENT)
    found = found.add_columns(*targets.c["health", "repair_kind", "repair_old", "repair_new"]).order_by(links.c.id)
    found = found.add_columns(*links.c["protocol", "name", "layer_declared"])
    prefer_indexes(connection)
    return list(connection.execute(found.where(among(column, values))))


def _affected(connection: Connection, request: ActionRequest, chosen: list[AnyRow]) -> list[dict[str, Any]]:
    def affected(link: AnyRow, url: str | None = None, layer: str | None = None) -> dict[str, Any]:
        return {"link_id": link.id, "target_id": link.target_id, "new_url": url, "new_layer": layer}

    match request.kind:
        case ActionKind.REPAIR:
            mended = [(link, repair) for link in chosen if (repair := repair_from(link))]
            if not mended:
                raise UsageError(gettext("There is no verified repair to accept."))
            return [affected(link, repair.url(link.url), repair.layer(link.layer)) for link, repair in mended]
        case ActionKind.RELOCATE:
            if len({link.url for link in chosen}) > 1:
                raise UsageError(
                    gettext("A new location is for one address. For a moved site, give its old and new prefix.")
                )
            if (url := validate_url(request.new_url)) == chosen[0].url and request.new_layer in (None, chosen[0].layer):
                raise UsageError(gettext("That is the address that the link has already."))
            return [affected(link, url, _layer_at(url, link, request.new_layer)) for link in chosen]
        case ActionKind.HAND_CHECK:
            chosen = [link for link in chosen if link.health == Health.UNVERIFIABLE]
            if not chosen:
                raise UsageError(
                    gettext("Only an unverifiable link can be checked by hand. For any other, ask for a check.")
                )
        case ActionKind.DISMISS:
            noticed = changed_links(connection, [link.id for link in chosen])
            if not (chosen := [link for link in chosen if link.id in noticed]):
                raise UsageError(gettext("No link has this notice."))
        case ActionKind.RETIRE:
            chosen = _current(connection, links.c.record_id, [link.record_id for link in chosen])
    if request.kind not in DECISIONS:  # it covers every link of their targets
        chosen = _current(connection, links.c.target_id, [link.target_id for link in chosen])
    return [affected(link) for link in chosen]


def _layer_at(url: str, link: AnyRow, chosen: str | None) -> str | None:
    """A link's layer at a new location. One that its URL names, as in /MapServer/3, changes with that URL."""
    if chosen not in (None, link.layer):
        return chosen
    old, new = (typed_link(each).layer or typed_link(each, protocol=link.protocol).layer for each in (link.url, url))
    is_in_record = link.layer_declared or link.layer != old or (not new and link.name == link.layer)
    return link.layer if is_in_record else new


def _is_covered_by(action_id: int) -> ColumnElement[bool]:
    return links.c.id.in_(select(action_links.c.link_id).where(action_links.c.action_id == action_id))


def lock_links(connection: Connection, which: ColumnElement[bool], kind: ActionKind) -> None:
    """Keep crawls and ingests from changing what the action is about. Only a decision locks records this early."""
    rows = connection.execute(select(*links.c["target_id", "record_id"]).where(which)).all()
    lock_rows(connection, targets, {row.target_id for row in rows})
    if kind in DECISIONS:
        lock_rows(connection, records, {row.record_id for row in rows})


def _refresh(connection: Connection, action: Action) -> None:
    """A decision bears on its links, and any other action on all the links of their targets."""
    rows = connection.execute(select(*links.c["target_id", "record_id"]).where(_is_covered_by(action.id))).all()
    if action.kind is ActionKind.SNOOZE:
        _derive_snoozes(connection, action.id)
    if action.kind in DECISIONS:
        refresh_records(connection, {row.record_id for row in rows})
    else:
        refresh_targets(connection, {row.target_id for row in rows})


def _derive_snoozes(connection: Connection, action_id: int) -> None:
    """Give the action's targets the end of their latest standing snooze."""
    snoozes = select(actions.c.until).where(action_links.c.target_id == targets.c.id, STANDS)
    latest = snoozes.where(actions.c.kind == ActionKind.SNOOZE).order_by(action_links.c.action_id.desc()).limit(1)
    touched = select(action_links.c.target_id).where(action_links.c.action_id == action_id)
    connection.execute(targets.update().where(targets.c.id.in_(touched)).values(snoozed_until=latest.scalar_subquery()))
