"""What curators can do, whether by a form or by the API."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import Connection

from linkhealth.domain.actions import ActionKind, validate_note, validate_url
from linkhealth.domain.causes import CauseKind
from linkhealth.domain.urls import host_of
from linkhealth.errors import NotFoundError, UsageError
from linkhealth.locale import gettext
from linkhealth.services.context import Context
from linkhealth.store import actions, check_requests, moves
from linkhealth.store.conflicts import Seen
from linkhealth.store.filters import LinkFilter, QueryText
from linkhealth.store.incident_notes import Note, add_note
from linkhealth.store.link_lists import link_ids

LARGEST_ID = 2**63 - 1


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class LinkSelection(StrictModel):
    """Either some links, or all those of an incident."""

    links: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field([], max_length=10_000)
    cause: QueryText = Field("", description="An incident's `cause`.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.links) == bool(self.cause.strip()):
            raise ValueError("choose either links or the cause of an incident")
        return self


class Acceptance(StrictModel):
    seen: str | None = Field(
        None,
        pattern=r"^[0-9]{1,18}(-[0-9]{1,18}){4}$",
        description="From `/api/seen`. Links that have changed since then are passed over.",
    )

    def action(self, kind: ActionKind, **details: Any) -> actions.ActionRequest:
        return actions.ActionRequest(kind, seen=Seen.parse(self.seen) if self.seen else None, **details)


class NewAction(Acceptance, LinkSelection):
    kind: ActionKind
    note: QueryText = Field("", description="Needed for `remove`.")
    days: int = Field(30, ge=1, le=3650, description="For `snooze`.")
    new_url: QueryText = Field("", description="For `relocate`.")
    shown: int | None = Field(
        None, ge=1, description="With `cause`: the action is refused if it would cover more links."
    )


class NewNote(StrictModel):
    cause: str = Field(
        max_length=400, pattern=rf"^({'|'.join(CauseKind)}) [^\x00]*$", description="An incident's `cause`."
    )
    text: str = Field(pattern=r"[^\s\x00]")


class NewMove(StrictModel):
    old_prefix: QueryText
    new_prefix: QueryText


@dataclass(frozen=True, slots=True)
class RequestedChecks:
    accepted: int  # targets
    over_cap: int


def request_checks(context: Context, selection: LinkSelection) -> RequestedChecks:
    """Queue checks for whichever crawl holds their hosts."""
    with context.database.read() as connection:
        target_ids = actions.targets_of(connection, _link_ids(context, connection, selection))
    if not target_ids:
        raise UsageError(gettext("There is no such link in the catalogue now."))
    with context.database.write() as connection:
        requested = check_requests.request_checks(connection, target_ids, context.clock())
    return RequestedChecks(len(requested.accepted), len(requested.over_cap))


def take(context: Context, request: NewAction, who: str) -> actions.Action:
    days = context.settings.server.hand_check_days if request.kind is ActionKind.HAND_CHECK else request.days
    action = request.action(
        request.kind, days=days, **request.model_dump(include={"note", "new_url", "cause", "shown"})
    )
    with context.database.write() as connection:
        actions.lock_actions(connection)
        ids = _link_ids(context, connection, request)
        return actions.take(connection, action, ids, who, context.clock(), request.cause.partition(" ")[2] or None)


def undo(context: Context, action_id: int, who: str) -> actions.Action:
    with context.database.write() as connection:
        action = actions.undo(connection, action_id, who, context.clock())
    if action is None:
        raise NotFoundError(gettext("There is no such action."))
    return action


def settle_proposal(context: Context, proposal_id: int, accept: bool, who: str) -> actions.Action | None:
    with context.database.write() as connection:
        return actions.settle_proposal(connection, proposal_id, accept, who, context.clock())


def note_incident(context: Context, request: NewNote, who: str) -> Note:
    note = Note(validate_note(request.text), who, context.clock())
    with context.database.write() as connection:
        add_note(connection, request.cause, note)
    return note


def add_move(context: Context, request: NewMove, who: str) -> int:
    """Returns how many targets the next crawl will try at the new address."""
    old, new = validate_url(request.old_prefix), validate_url(request.new_prefix)
    if old.endswith("/") != new.endswith("/"):  # one was typed without it; a path would be glued to the other
        old, new = old.removesuffix("/") + "/", new.removesuffix("/") + "/"
    if old == new:
        raise UsageError(gettext("The old and the new prefix are the same."))
    with context.database.write() as connection:
        if not (affected := moves.add_move(connection, old, new, host_of(old), who, context.clock())):
            raise UsageError(
                gettext("No link in trouble starts with the old prefix. Copy it from one, scheme and all.")
            )
    return affected


def _link_ids(context: Context, connection: Connection, selection: LinkSelection) -> list[int]:
    return selection.links or link_ids(connection, context.settings, context.clock(), LinkFilter(cause=selection.cause))
