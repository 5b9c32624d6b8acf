"""Keeps an action to what its curator saw. Links that have changed since the page was shown are passed over."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, func, select

from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.enums import IN_TROUBLE, Health
from linkhealth.domain.masking import mask
from linkhealth.domain.text import translated
from linkhealth.errors import UsageError
from linkhealth.locale import N_, gettext, ngettext
from linkhealth.store.decisions import STANDS, action_links, actions
from linkhealth.store.dialect import among, prefer_indexes
from linkhealth.store.proposals import proposals
from linkhealth.store.schema import IS_CURRENT, checks, links, targets, transitions

_MOST_NAMED = 5
_LONGEST_NAME = 120


class Seen(NamedTuple):
    """The latest rows that there were when a page was shown. Ids are used, as clocks differ and can be simulated."""

    action: int
    check: int
    transition: int
    link: int
    proposal: int

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("-")))

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Conflict(StrEnum):
    DECIDED = "decided"
    JOINED = "joined"
    RECOVERED = "recovered"
    RECHECKED = "rechecked"


_WORDING = {
    Conflict.DECIDED: N_("%(url)s (%(who)s chose “%(step)s” meanwhile)"),
    Conflict.JOINED: N_("%(url)s (it joined the incident after the page was shown)"),
    Conflict.RECOVERED: N_("%(url)s (it works again)"),
    Conflict.RECHECKED: N_("%(url)s (it was checked again, so look at its repair again)"),
}


@dataclass(frozen=True, slots=True)
class PassedOver:
    link_id: int
    url: str
    why: Conflict
    by: str | None = None
    step: ActionKind | None = None

    def __str__(self) -> str:
        step = self.step and translated(self.step.label)
        return gettext(_WORDING[self.why], url=mask(self.url)[:_LONGEST_NAME], who=self.by, step=step)


class ConflictError(UsageError):
    """What an action was about has changed since its page was shown."""


def describe(passed_over: Sequence[PassedOver]) -> str:
    if not passed_over:
        return ""
    named = "; ".join(map(str, passed_over[:_MOST_NAMED]))
    if rest := passed_over[_MOST_NAMED:]:
        named += "; " + ngettext("and %(num)s more", "and %(num)s more", len(rest))
    return ngettext(
        "Passed over %(num)s link: %(links)s.", "Passed over %(num)s links: %(links)s.", len(passed_over), links=named
    )


def latest(connection: Connection) -> Seen:
    tables = actions, checks, transitions, links, proposals
    last_ids = (select(func.max(table.c.id)).scalar_subquery() for table in tables)
    return Seen(*(last or 0 for last in connection.execute(select(*last_ids)).one()))


def handled_since(connection: Connection, seen: Seen, cause: str) -> list[int]:
    """The links that an action has taken out of this incident."""
    found = select(links.c.id).select_from(action_links.join(links)).join(targets, targets.c.id == links.c.target_id)
    prefer_indexes(connection)
    theirs = (targets.c.cause == cause, targets.c.health + "" != Health.SUSPECT, IS_CURRENT)
    found = found.join(actions, STANDS).where(action_links.c.action_id > seen.action, *theirs)
    return list(connection.scalars(found))


def changed_since(
    connection: Connection, seen: Seen, link_ids: Sequence[int], kind: ActionKind, of_incident: bool
) -> list[PassedOver]:
    """The links that an action of this kind must leave alone."""
    prefer_indexes(connection)
    chosen = select(links.c.id, links.c.url).where(among(links.c.id, link_ids))
    its_changes = select(transitions.c.id).where(
        transitions.c.target_id == links.c.target_id, transitions.c.id > seen.transition
    )
    tests: dict[Conflict, ColumnElement[bool]] = {}
    if kind is ActionKind.REPAIR:
        its_checks = select(checks.c.id).where(checks.c.target_id == links.c.target_id, checks.c.id > seen.check)
        tests[Conflict.RECHECKED] = its_checks.exists()
    was_down = its_changes.where(transitions.c.old_health != Health.UNCHECKED).exists()
    tests[Conflict.RECOVERED] = (links.c.health + "" == Health.HEALTHY) & was_down
    if of_incident:
        went_down = its_changes.where(transitions.c.old_health.not_in(IN_TROUBLE)).exists()
        tests[Conflict.JOINED] = (links.c.id > seen.link) | went_down
    found = {
        link_id: PassedOver(link_id, url, why)
        for why, test in tests.items()
        for link_id, url in connection.execute(chosen.where(test))
    }
    later = chosen.add_columns(actions.c.taken_by, actions.c.kind).select_from(links.join(action_links))
    later = later.join(actions, STANDS).where(action_links.c.action_id > seen.action).order_by(actions.c.id)
    if not of_incident:  # a snooze and a decision do not replace each other
        later = later.where(actions.c.kind.in_(DECISIONS if kind in DECISIONS else [kind]))
    for link_id, url, who, step in connection.execute(later):
        found[link_id] = PassedOver(link_id, url, Conflict.DECIDED, who, ActionKind(step))
    return [found[link_id] for link_id in sorted(found)]
