"""Links as templates, attachments and webhooks show them: masked, on one line each, and grouped by incident."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, tzinfo
from typing import NamedTuple

from sqlalchemy import Connection

from linkhealth.domain.causes import Cause
from linkhealth.domain.masking import has_secret
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import RepairKind
from linkhealth.domain.text import printable, translated
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.store.history import last_faults
from linkhealth.store.link_view import LinkView
from linkhealth.store.proposals import OwnProposal, latest_proposals
from linkhealth.store.repairs import rejected_repairs

_LONGEST_LINE = 300
_LONGEST_URL = 4000


class ShownLink(NamedTuple):
    source: str
    record: str
    title: str
    record_page: str | None  # a URL that is safe as an href
    url: str
    href: str | None  # the URL again, if it is safe and whole
    layer: str | None
    role: str
    health: str
    last_ok: date | None
    reason: Reason | None
    detail: str
    restriction: str  # says so if the link last worked only with our account
    reproduce: str
    repair_kind: RepairKind | None
    repair_url: str | None
    repair_layer: str | None
    proposal: OwnProposal | None


@dataclass(frozen=True, slots=True)
class ShownIncident:
    cause: Cause | None  # None for links that cannot be checked
    where: str
    reason: Reason
    count: int
    links: list[ShownLink]  # the incident's first few links


@dataclass(frozen=True, slots=True)
class IncidentList:
    count: int
    incidents: list[ShownIncident]

    @property
    def left_out(self) -> int:
        return self.count - sum(len(incident.links) for incident in self.incidents)


def one_line(text: str, longest: int = _LONGEST_LINE) -> str:
    """Other people's text as one masked line, safe to show."""
    line = " ".join(printable(text).split()).encode(errors="replace").decode()  # a lone surrogate has no bytes
    return line if len(line) <= longest else line[: longest - 1] + "…"


class Viewer:
    """Shows these links to a custodian or, with no address, to the curators."""

    def __init__(self, connection: Connection, zone: tzinfo, links: Sequence[LinkView], address: str = "") -> None:
        self._zone = zone
        self._faults = last_faults(connection, (link.target_id for link in links))
        self._proposals = latest_proposals(connection, address)[address] if address else {}
        self._rejected = rejected_repairs(connection, [link.id for link in links if link.repair])

    def link(self, link: LinkView) -> ShownLink:
        if link.repair and link.id in self._rejected:
            link = replace(link, repair=None, repair_url=None, repair_layer=None)
        fault, proposal = self._faults.get(link.target_id), self._proposals.get(link.id)
        new_url, new_layer = link.repair_url or link.url, link.repair_layer
        curl = fault.evidence.curl if fault else ""
        if not curl and is_web_or_ftp(link.url):
            curl = f"curl -gsSL -D - -o /dev/null {shlex.quote(link.url)}"
        return ShownLink(
            source=one_line(link.source),
            record=one_line(link.record),
            title=one_line(link.title or link.record),
            record_page=_href(link.landing_page),
            url=one_line(link.url, _LONGEST_URL),
            href=_href(link.url),
            layer=link.layer and one_line(link.layer),
            role=link.role,
            health=link.health,
            last_ok=link.last_ok_at.astimezone(self._zone).date() if link.last_ok_at else None,
            reason=link.reason,
            detail=one_line(translated(fault.detail)) if fault else "",
            restriction=translated(message("works_with_account")) if link.restricted else "",
            reproduce=one_line(curl, 2 * _LONGEST_URL),
            repair_kind=link.repair,
            repair_url=one_line(new_url, _LONGEST_URL) if new_url != link.url else None,
            repair_layer=one_line(new_layer) if new_layer and new_layer != link.layer else None,
            proposal=proposal and proposal._replace(url=one_line(proposal.url, _LONGEST_URL)),
        )

    def listing(self, links: Sequence[LinkView], room: int) -> IncidentList:
        """List the links by incident. Incidents share the limit, so that a large one does not hide the others."""
        groups = by_incident(links)[:room]
        shares = [0] * len(groups)
        for turn in range(room):
            for n, group in enumerate(groups):
                if room and turn < len(group):
                    shares[n] += 1
                    room -= 1
        return IncidentList(len(links), [self._incident(*pair) for pair in zip(groups, shares, strict=True)])

    def _incident(self, links: Sequence[LinkView], share: int) -> ShownIncident:
        first = links[0]
        cause = Cause.parse(first.cause) if first.cause else None
        where = one_line(cause.where([link.url for link in links]) if cause else first.host)
        return ShownIncident(cause, where, Reason(first.reason or ""), len(links), list(map(self.link, links[:share])))


def by_incident(links: Sequence[LinkView]) -> list[list[LinkView]]:
    """Group links by cause, largest group first. A group's links share their reason, so it is explained once."""
    groups: dict[tuple[str, str], list[LinkView]] = defaultdict(list)
    for link in sorted(links, key=lambda link: link.id):
        groups[link.cause or link.host, link.reason or ""].append(link)
    return sorted(groups.values(), key=len, reverse=True)


def _href(url: str | None) -> str | None:
    if url and is_web_or_ftp(url) and url.isprintable() and len(url) <= _LONGEST_URL and not has_secret(url):
        return url
    return None
