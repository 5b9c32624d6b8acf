"""One verdict with its evidence, for people and for programs."""

from collections.abc import Iterator

from linkhealth.domain.listed import ok_evidence
from linkhealth.domain.masking import mask
from linkhealth.domain.records import Link
from linkhealth.domain.text import printable
from linkhealth.domain.verdicts import Verdict


def explanation_lines(link: Link, verdict: Verdict) -> Iterator[str]:
    reason, evidence = verdict.reason, verdict.evidence
    yield printable(f"{verdict.outcome}{f' ({reason})' if reason else ''}: {link.url}")
    facts = [("as", f"{link.role}, {link.protocol}" + (f", layer {link.layer}" if link.layer else ""))]
    for exchange in evidence.exchanges:
        came = " ".join(filter(None, [str(exchange.status or ""), exchange.error])) or "ok"
        facts.append(("request", f"{exchange.method} {exchange.url} -> {came} in {exchange.seconds:.2f} s"))
    facts.append(("evidence", ok_evidence(verdict) or ""))
    facts.append(("answer", evidence.excerpt))
    facts += [("note", str(note)) for note in verdict.notes]
    if reason:
        facts += [("reason", f"{reason.explanation} {verdict.detail}".strip()), ("advice", reason.advice)]
    if repair := verdict.repair:
        layer = f", layer {repair.layer(link.layer)}" if link.layer else ""
        facts.append(("repair", f"{repair.kind.description} Use {repair.url(link.url)}{layer}"))
    facts.append(("repeat", evidence.curl))
    yield from (f"  {label:<8} {printable(text)}" for label, text in facts if text)


def explanation_data(link: Link, verdict: Verdict) -> dict[str, object]:
    reason, evidence, repair = verdict.reason, verdict.evidence, verdict.repair
    return {
        "url": mask(link.url),
        "role": link.role,
        "protocol": link.protocol,
        "layer": link.layer,
        "outcome": verdict.outcome,
        "evidence": ok_evidence(verdict),
        "reason": reason,
        "explanation": reason and reason.explanation,
        "advice": reason and reason.advice,
        "detail": mask(str(verdict.detail)) or None,
        "notes": [mask(str(note)) for note in verdict.notes],
        "http_status": evidence.status,
        "seconds": round(evidence.seconds, 3),
        "requests": [
            {
                "method": each.method,
                "url": mask(each.url),
                "status": each.status,
                "seconds": each.seconds,
                "error": each.error,
            }
            for each in evidence.exchanges
        ],
        "excerpt": mask(evidence.excerpt),
        "curl": mask(evidence.curl),
        "repair": repair
        and {"kind": repair.kind, "url": mask(repair.url(link.url)), "layer": repair.layer(link.layer)},
    }
