"""The report for curators: what is broken, why, and what could not be checked."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from sqlalchemy import Connection

from linkhealth.domain.enums import ROLES, Health, Protocol, Role
from linkhealth.domain.text import counted, printable
from linkhealth.report.quality import quality_lines
from linkhealth.settings import Settings
from linkhealth.store import overview
from linkhealth.store.database import Database
from linkhealth.store.incidents import Incident, incident_totals, incidents
from linkhealth.store.scope import IncidentPart, Scope

_COLUMNS = (Health.BROKEN, Health.FAILING, Health.SUSPECT, Health.UNVERIFIABLE, Health.HEALTHY, Health.UNCHECKED)
_HEADINGS = {
    Health.BROKEN: "Broken",
    Health.FAILING: "Failing (on more than one day)",
    Health.SUSPECT: "Suspect (failed, but not yet confirmed on later days)",
}


def build_report(database: Database, settings: Settings, now: datetime, limit: int, scope: Scope) -> str:
    """Build the report, with at most `limit` entries in each list."""
    with database.read() as connection:
        totals = overview.totals(connection, scope)
        sections = [
            _headline(totals),
            _table(totals),
            _incidents(connection, scope, now, limit),
            _repairs(*overview.waiting_repairs(connection, scope)),
        ]
        for health in _HEADINGS:
            for role in (role for role in ROLES if (role, health) in totals.targets):
                some = overview.some_targets(connection, health, role, limit, scope)
                sections.append(_targets(health, role, some, totals.targets[role, health], settings.calendar.zone))
        if unverifiable := overview.unverifiable_by_reason(connection, scope):
            lines = ["Unverifiable (neither healthy nor broken)"]
            for reason, count, example in unverifiable:
                lines += [f"  {count:>6,}  {reason}: {reason.explanation}", f"          such as {printable(example)}"]
            sections.append(iter(lines))
        if not scope.publisher:  # quality is counted by source
            sections.append(quality_lines(connection, scope.source))
        return "\n\n".join(filter(None, map("\n".join, sections)))


def _headline(totals: overview.Totals) -> Iterator[str]:
    if not totals.records:
        yield "There are no records yet. Start with: linkhealth run LOCATION"
        return
    broken = [f"{count:,} {role}" for role in ROLES if (count := totals.targets.get((role, Health.BROKEN)))]
    yield f"Broken targets: {', '.join(broken) or 'none'}."
    yield (
        f"{totals.marked_records:,} of {counted(totals.records, 'record')} marked. "
        f"{counted(totals.links, 'link')} to {counted(sum(totals.targets.values()), 'distinct target')}."
    )


def _table(totals: overview.Totals) -> Iterator[str]:
    roles = [role for role in ROLES if any((role, health) in totals.targets for health in Health)]
    widths = {health: max(len(health), 9) + 1 for health in _COLUMNS}
    if roles:
        yield f"{'':<14}" + "".join(f"{health:>{width}}" for health, width in widths.items())
    for role in roles:
        cells = (f"{totals.targets.get((role, health), 0):>{width},}" for health, width in widths.items())
        yield f"{role:<14}" + "".join(cells)


def _incidents(connection: Connection, scope: Scope, now: datetime, limit: int) -> Iterator[str]:
    found: Sequence[Incident | IncidentPart]
    if scope:
        found, total = (theirs := scope.incidents(connection, now))[:limit], len(theirs)
    else:
        found, total = incidents(connection, now, limit), incident_totals(connection, now)[0]
    if found:
        yield "Incidents (failing and broken links by cause)"
    for each in found:
        yield f"  {each.cause.headline}: {printable(each.where)}"
        yield f"    {counted(each.records, 'record')}, {counted(each.links, 'link')}. {each.reason.advice}"
    yield from _more(total - len(found))


def _repairs(verified: int, undone: int, suggested: int) -> Iterator[str]:
    if verified or undone or suggested:
        yield "Repairs (new addresses and layers that were found)"
    if verified:
        yield f"  Verified for {counted(verified, 'link')}. See them with: linkhealth apply --all-verified --dry-run"
    if undone:
        yield f"  Undone for {counted(undone, 'link')}. Accept them again under Repairs in: linkhealth serve"
    if suggested:
        yield f"  Suggested for {counted(suggested, 'link')}. Review them under Repairs in: linkhealth serve"


def _targets(health: Health, role: Role, some: list[overview.TargetSummary], total: int, zone: tzinfo) -> Iterator[str]:
    yield f"{_HEADINGS[health]}: {role}"
    for target in some:
        last_ok = target.last_ok_at
        worked = f"last worked {last_ok.astimezone(zone):%Y-%m-%d}" if last_ok else "never seen working"
        others = f" and {counted(target.records - 1, 'other record')}" if target.records > 1 else ""
        record = f"; in “{printable(target.title)[:70]}”{others}" if target.title else ""
        service = f"{target.protocol} layer {target.layer}" if target.layer else target.protocol
        yield "  " + printable(target.url if service in (Protocol.HTTP, Protocol.FTP) else f"{target.url}  ({service})")
        yield f"    {target.reason}; {worked}{record}"
    yield from _more(total - len(some))


def _more(left_out: int) -> Iterator[str]:
    if left_out > 0:
        yield f"  and {left_out:,} more (see --limit, or linkhealth export)"
