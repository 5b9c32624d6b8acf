"""Which links a list holds, and which indexes lead to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, Connection, FromClause, and_, exists, literal, select

from linkhealth.domain.enums import IN_TROUBLE, ROLES, Health, Protocol, Role
from linkhealth.domain.reasons import Reason
from linkhealth.domain.search_terms import search_terms
from linkhealth.domain.urls import fold_host, host_of
from linkhealth.settings import Settings
from linkhealth.store.desk import schema as desk
from linkhealth.store.desk.dialect import full_text
from linkhealth.store.links import has_url
from linkhealth.store.proposals import is_long_broken
from linkhealth.store.schema import IS_ACTIVE, IS_CURRENT, links, records, sources, targets

WORST_FIRST = (Health.BROKEN, Health.FAILING, Health.SUSPECT, Health.UNVERIFIABLE, Health.UNCHECKED, Health.HEALTHY)
_FROM_LINKS = links.join(targets)
_FROM_TARGETS = targets.join(
    links, links.c.target_id == targets.c.id + 0
)  # the sum keeps planners from turning it round
_GATES = (Reason.NEEDS_LOGIN, Reason.BLOCKED)
_MOST_WORDS = 12
_SHORTEST_BEGINNING = 3

Condition = ColumnElement[bool]
Words = Annotated[str, Field(max_length=8000, pattern=r"^[^\x00]*$")]


class View(StrEnum):
    UNVERIFIABLE = "unverifiable"  # and not checked by hand
    GATED = "gated"  # it was open, and is now behind a sign-in or a block
    OWN = "own"
    SNOOZED = "snoozed"
    REPAIRS = "repairs"  # with a verified repair that waits to be accepted
    DECISIONS = "decisions"


class LinkFilter(BaseModel):
    view: View | None = None
    q: Words | None = Field(
        default=None, description="A link's URL, or words of its URL, layer, record title or record id."
    )
    health: Health | None = None
    role: Role | None = None
    protocol: Protocol | None = None
    reason: Reason | None = None
    source: Words | None = None
    publisher: Words | None = None
    host: Words | None = None
    cause: Words | None = Field(default=None, description="The links of this incident.")
    target: int | None = Field(default=None, ge=1, lt=2**63, description="The links that share this `target_id`.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A form sends its empty fields too."""
        if not isinstance(given, dict):
            return given
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in trimmed.items() if value != ""}


@dataclass(frozen=True)
class Route:
    """An index that leads to all the links that can match, and the order in which it gives them."""

    name: str
    condition: Condition
    order: tuple[ColumnElement[Any], ...] = (targets.c.id, links.c.id)
    tables: FromClause = _FROM_TARGETS
    subset: Condition | None = None  # of its links

    def counts(self) -> Iterator[tuple[FromClause, Condition]]:
        """Ways to count its links. The last is exact; the others count too few, but are much quicker."""
        if self.tables is _FROM_TARGETS:
            yield targets, self.condition
        if self.subset is not None:
            yield self.tables, self.subset
        yield self.tables, self.condition


@dataclass(frozen=True)
class Absent:
    """The healths that no matching link had when the tallies were made. Only a later transition can change that."""

    healths: frozenset[Health] = frozenset()
    last_transition: int = 0


@dataclass
class Criteria:
    healths: list[Health] = field(default_factory=lambda: list(WORST_FIRST))
    conditions: list[Condition] = field(default_factory=lambda: [IS_CURRENT])  # of a link joined to its target
    routes: list[Route] = field(default_factory=list)

    def only(self, *healths: Health) -> None:
        self.healths = [health for health in self.healths if health in healths]

    def by_index(self, name: str, condition: Condition) -> None:
        self.conditions.append(condition)
        self.routes.append(Route(name, condition))


def criteria_of(connection: Connection, wanted: LinkFilter, settings: Settings, now: datetime) -> Criteria:
    criteria = Criteria()
    if wanted.target:
        criteria.by_index("target", targets.c.id == wanted.target)
    if wanted.q:
        _search(connection, criteria, wanted.q)
    if wanted.cause:
        criteria.only(*IN_TROUBLE)
        criteria.by_index("cause", targets.c.cause == wanted.cause)
        criteria.conditions.append(desk.is_unhandled(now))
    if wanted.reason:
        criteria.by_index("reason", targets.c.reason == wanted.reason)
    if wanted.view:
        _view(criteria, wanted.view, settings, now)
    if wanted.publisher:
        named = records.c.publisher == wanted.publisher
        indexed = and_(named, desk.HAS_PUBLISHER) if len(wanted.publisher) <= desk.LONGEST_PUBLISHER else named
        criteria.conditions.append(exists().where(records.c.id == links.c.record_id, named).correlate(links))
        criteria.routes.append(_by_record("publisher", indexed))
    if wanted.host:
        host = host_of(wanted.host if "://" in wanted.host else f"http://{wanted.host}") or fold_host(wanted.host)
        criteria.by_index("host", targets.c.host == host)
    if wanted.source:
        source_id = connection.scalar(select(sources.c.id).where(sources.c.name == wanted.source)) or 0
        criteria.conditions.append(links.c.source_id == source_id)
        criteria.routes.append(_by_record("source", records.c.source_id == source_id))
    if wanted.role:
        criteria.conditions += [targets.c.rank <= ROLES.index(wanted.role), links.c.role == wanted.role]
    if wanted.protocol:
        criteria.conditions.append(links.c.protocol == wanted.protocol)
        if wanted.protocol is not Protocol.HTTP:
            rare = and_(links.c.protocol == wanted.protocol, desk.IS_NOT_PLAIN)
            criteria.routes.append(Route("protocol", rare, (links.c.id,), _FROM_LINKS))
    if wanted.health:
        criteria.only(wanted.health)
    return criteria


def has_health(*healths: Health) -> Condition:
    return and_(targets.c.health.in_(healths), IS_ACTIVE)


def _by_record(name: str, condition: Condition) -> Route:
    return Route(name, condition, (records.c.id, links.c.id), _FROM_LINKS.join(records))


def _view(criteria: Criteria, view: View, settings: Settings, now: datetime) -> None:
    match view:
        case View.UNVERIFIABLE | View.GATED:
            criteria.only(Health.UNVERIFIABLE)
            if view is View.GATED:
                criteria.conditions += [targets.c.reason.in_(_GATES), targets.c.last_ok_at.is_not(None)]
            criteria.conditions += [~desk.is_checked_by_hand(now), desk.is_unhandled(now)]
        case View.OWN:
            criteria.by_index("own", desk.IS_OWN)
        case View.SNOOZED:
            criteria.by_index("snoozed", targets.c.snoozed_until > now)
        case View.REPAIRS:
            criteria.by_index("repairs", desk.HAS_REPAIR)
            criteria.conditions.append(desk.is_unhandled(now))
        case View.DECISIONS:
            criteria.only(Health.BROKEN)
            criteria.by_index("due", is_long_broken(settings, now))
            criteria.conditions.append(desk.is_unhandled(now))


def _search(connection: Connection, criteria: Criteria, text: str) -> None:
    if connection.scalar(select(links.c.id).where(has_url(text), IS_CURRENT).limit(1)):
        criteria.conditions.append(has_url(text))
        criteria.routes.append(Route("url", has_url(text), (links.c.id,), _FROM_LINKS))
        return
    whole = search_terms(text)[:_MOST_WORDS]
    if not whole:
        criteria.only()
        return
    begun = whole.pop() if len(whole[-1]) >= _SHORTEST_BEGINNING else None
    spaced = literal(" ") + desk.link_words.c.words + " "
    has_all = [spaced.contains(f" {word} ") for word in whole] + ([spaced.contains(f" {begun}")] if begun else [])
    criteria.conditions.append(exists().where(desk.link_words.c.link_id == links.c.id, *has_all).correlate(links))
    found = full_text(connection, whole, begun)
    tables = _FROM_LINKS.join(found.table, found.link_id == links.c.id)
    as_whole_word = full_text(connection, [*whole, begun], None).condition if begun else None
    criteria.routes.append(Route("words", found.condition, (found.link_id,), tables, as_whole_word))
