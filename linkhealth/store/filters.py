"""Which links a list holds. Where it can, a condition applies alike to `links` and to `link_counts`."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, Table, and_, false, or_, true

from linkhealth.domain.enums import ROLES, Health, Protocol, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.urls import fold_host, host_of
from linkhealth.settings import Settings
from linkhealth.store.counts import FLAWS, is_awake
from linkhealth.store.schema import IS_NOT_HTTP, IS_UNDECIDED_BROKEN, LONGEST_INDEXED, links, source_id_of

Condition = ColumnElement[bool]
QueryText = Annotated[str, Field(max_length=8000, pattern=r"^[^\x00]*$")]


class View(StrEnum):
    UNVERIFIABLE = "unverifiable"  # and not checked by hand
    GATED = "gated"  # it was open, and is now behind a sign-in or a block
    OWN = "own"
    SNOOZED = "snoozed"
    REPAIRS = "repairs"  # with a verified repair that waits to be accepted
    DECISIONS = "decisions"


class Flaw(StrEnum):
    """What is wrong with how a record gives a link. Each is a measure of `link_counts`."""

    UNTYPED = "untyped"
    NOT_URLS = "not_urls"


class FormQuery(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A form sends its empty fields too."""
        if not isinstance(given, dict):
            return given
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in trimmed.items() if value != ""}


class LinkFilter(FormQuery):
    view: View | None = None
    q: QueryText | None = Field(
        default=None, description="A link's URL, or words of its URL, layer, record title or record id."
    )
    health: Health | None = None
    role: Role | None = None
    protocol: Protocol | None = None
    reason: Reason | None = None
    flaw: Flaw | None = None
    source: QueryText | None = None
    publisher: QueryText | None = None
    host: QueryText | None = None
    cause: QueryText | None = Field(default=None, description="The links of this incident.")
    target: int | None = Field(default=None, ge=1, lt=2**63, description="The links that share this `target_id`.")


def is_unhandled(table: Table, now: datetime) -> Condition:
    """The link is neither snoozed nor decided."""
    return and_(is_awake(table, now), table.c.decided == false())


def decision_due_since(settings: Settings, now: datetime) -> datetime:
    """A link that has been broken since this moment or earlier waits for a decision."""
    return now - timedelta(days=settings.health.decide_after_days)


def view_condition(table: Table, view: View, now: datetime) -> Condition:
    """For DECISIONS this is only the part that `link_counts` knows; `other_conditions` has the rest."""
    c = table.c
    match view:
        case View.UNVERIFIABLE | View.GATED:
            unchecked_by_hand = or_(c.hand_checked_until.is_(None), c.hand_checked_until <= now)
            gated = c.gated == true() if view is View.GATED else true()
            return and_(c.health == Health.UNVERIFIABLE, gated, unchecked_by_hand, is_unhandled(table, now))
        case View.OWN:
            return c.own == true()
        case View.SNOOZED:
            return c.snoozed_until > now
        case View.REPAIRS:
            return and_(c.repairable == true(), c.decided == false())
        case View.DECISIONS:
            return and_(c.health == Health.BROKEN, is_unhandled(table, now))


def counted_conditions(table: Table, wanted: LinkFilter, now: datetime) -> list[Condition]:
    """The part of the filter that `link_counts` can answer."""
    equal = {"health": wanted.health, "protocol": wanted.protocol, "reason": wanted.reason}
    found = [table.c[name] == value for name, value in equal.items() if value]
    if wanted.role:
        found.append(table.c.rank == ROLES.index(wanted.role))
    if wanted.source:
        found.append(table.c.source_id == source_id_of(wanted.source))
    if wanted.view:
        found.append(view_condition(table, wanted.view, now))
    if table is links and wanted.flaw:
        found += FLAWS[wanted.flaw]
    if table is links and (wanted.protocol not in (None, Protocol.HTTP) or wanted.flaw is Flaw.NOT_URLS):
        found.append(IS_NOT_HTTP)  # SQLite uses a partial index only if the query repeats its condition
    return found


def other_conditions(wanted: LinkFilter, settings: Settings, now: datetime) -> list[Condition]:
    """The rest of the filter, but for its search."""
    found = []
    if wanted.target:
        found.append(links.c.target_id == wanted.target)
    if wanted.cause:
        found += [links.c.incident == wanted.cause, is_awake(links, now)]
    if wanted.publisher:
        found.append(links.c.publisher == wanted.publisher[:LONGEST_INDEXED])
    if wanted.host:
        host = host_of(wanted.host if "://" in wanted.host else f"http://{wanted.host}") or fold_host(wanted.host)
        found.append(links.c.host == host)
    if wanted.view is View.DECISIONS:
        found += [IS_UNDECIDED_BROKEN, links.c.health_since <= decision_due_since(settings, now)]
    return found
