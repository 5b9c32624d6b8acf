"""Tries the likely repairs of links that do not work, and keeps only the repairs that work."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind, candidates, is_lasting
from linkhealth.domain.targets import Target
from linkhealth.domain.verdicts import Verdict
from linkhealth.net.network import Network
from linkhealth.probes.prober import check_job
from linkhealth.probes.results import ProbeInput
from linkhealth.store.queue import DueTarget

TRY_AGAIN_AFTER = timedelta(days=7)

_WITH_PORT = re.compile(r"\w+://[^/?]*:\d+(?:[/?]|$)")


def needs_repair_search(due: DueTarget, verdict: Verdict, now: datetime) -> bool:
    """Most first failures pass by themselves, so they cost a host no more requests."""
    if verdict.repair or not (verdict.outcome is Outcome.FAILED or verdict.reason is Reason.UNSUPPORTED_SCHEME):
        return False
    if due.requested:
        return True
    has_lasted = due.failures > 0 or verdict.reason in (Reason.UNSUPPORTED_SCHEME, Reason.MALFORMED_URL)
    return has_lasted and (due.repairs_tried_at is None or now - due.repairs_tried_at >= TRY_AGAIN_AFTER)


async def find_repairs(
    network: Network, failed: Sequence[tuple[Target, Verdict]], moves: Sequence[tuple[str, str]]
) -> dict[Target, Repair]:
    """Targets with one URL, such as the layers of a service, try each candidate together as one job."""
    found: dict[Target, Repair] = {}
    for url in dict.fromkeys(target.url for target, _ in failed):
        reasons = [(target, verdict.reason) for target, verdict in failed if target.url == url]
        for repair in candidates(url, list(moves)):
            targets = [target for target, reason in reasons if target not in found and _could_help(repair, url, reason)]
            if targets and is_lasting(repair.url(url)):
                job = [ProbeInput(_repaired(target, repair)) for target in targets]
                async for index, result in check_job(network, job):
                    if result.verdict.outcome is Outcome.OK:
                        found[targets[index]] = repair
    return found


def _could_help(repair: Repair, url: str, reason: Reason | None) -> bool:
    if reason in (Reason.LAYER_MISSING, Reason.LAYER_ERROR):  # the same service, spelt otherwise, lacks it too
        return repair.kind is RepairKind.MOVE
    if repair.kind is RepairKind.HTTPS and _WITH_PORT.match(url):  # a port that answers http does not speak TLS
        return reason in (Reason.CONNECTION, Reason.CLIENT_ERROR, Reason.BAD_RESPONSE)
    return True


def _repaired(target: Target, repair: Repair) -> Target:
    url = repair.url(target.url)
    if target.protocol is Protocol.OTHER:
        from linkhealth.records.classify import typed_link

        return typed_link(url).target
    return replace(target, url=url, capabilities_url=target.capabilities_url and repair.url(target.capabilities_url))
