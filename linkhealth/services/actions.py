"""What curators can ask for, whether by a form or by the API."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import Connection

from linkhealth.domain.actions import ActionKind, validate_url
from linkhealth.domain.urls import host_of
from linkhealth.errors import UsageError
from linkhealth.records.raw import RawRecord
from linkhealth.services.ingest import put_records
from linkhealth.store import actions, check_requests
from linkhealth.store.catalogue import IngestCounts
from linkhealth.store.desk.filters import LinkFilter, Words
from linkhealth.store.desk.freshness import Part, note_edit
from linkhealth.store.desk.listing import FEW, link_ids
from linkhealth.web.dependencies import LARGEST_ID, Site


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Chosen(Strict):
    """Either some links, or all those of an incident."""

    links: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field([], max_length=10_000)
    cause: Words = Field("", description="An incident's `cause`.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.links) == bool(self.cause.strip()):
            raise ValueError("choose either links or the cause of an incident")
        return self


class NewAction(Chosen):
    kind: ActionKind
    note: Words = Field("", description="Needed for `remove`.")
    days: int = Field(30, ge=1, le=3650, description="For `snooze`.")
    new_url: Words = Field("", description="For `relocate`.")


class NewMove(Strict):
    old_prefix: Words
    new_prefix: Words


@dataclass(frozen=True, slots=True)
class ChecksAsked:
    accepted: int  # targets
    over_cap: int


def check(site: Site, chosen: Chosen) -> ChecksAsked:
    with site.database.read() as connection:
        target_ids = actions.targets_of(connection, _link_ids(site, connection, chosen))
    if not target_ids:
        raise UsageError("There is no such link in the catalogue now.")
    with site.database.write() as connection:
        requested = check_requests.request_checks(connection, target_ids, site.clock())
    if requested.accepted:
        site.crawls.check_requested()
    return ChecksAsked(len(requested.accepted), len(requested.over_cap))


def act(site: Site, asked: NewAction, who: str) -> actions.Action:
    days = site.settings.server.hand_check_days if asked.kind is ActionKind.HAND_CHECK else asked.days
    step = actions.ActionRequest(asked.kind, asked.note, days, asked.new_url)
    with site.database.write() as connection:
        ids = _link_ids(site, connection, asked)
        action = actions.take(connection, step, ids, who, site.clock(), asked.cause.partition(" ")[2] or None)
    _recount(site, action)
    return action


def undo(site: Site, action_id: int, who: str) -> actions.Action | None:
    with site.database.write() as connection:
        action = actions.undo(connection, action_id, who, site.clock())
    _recount(site, action)
    return action


def settle(site: Site, proposal_id: int, accept: bool, who: str) -> actions.Action | None:
    with site.database.write() as connection:
        action = actions.settle_proposal(connection, proposal_id, accept, who, site.clock())
    _recount(site, action)
    return action


def move(site: Site, asked: NewMove, who: str) -> int:
    """Returns how many targets the next crawl will try at the new address."""
    old, new = validate_url(asked.old_prefix), validate_url(asked.new_prefix)
    if old.endswith("/") != new.endswith("/"):  # one was typed without it; a path would be glued to the other
        old, new = old.removesuffix("/") + "/", new.removesuffix("/") + "/"
    if old == new:
        raise UsageError("The old and the new prefix are the same.")
    with site.database.write() as connection:
        if not (affected := check_requests.add_move(connection, old, new, host_of(old), who, site.clock())):
            raise UsageError("No link in trouble starts with the old prefix. Copy it from one, scheme and all.")
    return affected


def put(site: Site, source: str, records: list[RawRecord]) -> IngestCounts:
    try:
        return put_records(site, source, records)
    finally:
        note_edit(site.database, site.clock())


def _recount(site: Site, action: actions.Action | None) -> None:
    """The next page can count a small incident for itself. After a large step, it must wait for the tallies."""
    (site.keeper.refresh if action and action.size > FEW else site.keeper.wake)(Part.WORK)


def _link_ids(site: Site, connection: Connection, chosen: Chosen) -> list[int]:
    return chosen.links or link_ids(connection, site.settings, site.clock(), LinkFilter(cause=chosen.cause))
