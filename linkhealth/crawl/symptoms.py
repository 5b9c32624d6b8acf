"""How a result would look alike on every host, if our own network had caused it."""

import re

from linkhealth.domain.enums import Expectation, Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.probes.results import ProbeResult

Symptom = tuple[str, str]  # what every request meets, in words for the operator; and what tells one page from another

SILENCE = "give no answer", ""
STATUSES_OF_LIFE = (206, 404, 410)  # no web filter sends them
SINKHOLE = "resolve to private addresses", ""
_UNTRUSTED = "have certificates that we cannot trust", ""
_WITHOUT_STATUS: dict[Reason | None, Symptom] = {
    Reason.DNS: ("have no name", ""),
    Reason.PRIVATE_ADDRESS: SINKHOLE,
    Reason.TLS: _UNTRUSTED,
    Reason.TLS_CHAIN: _UNTRUSTED,
    Reason.BAD_RESPONSE: ("give answers that we cannot read", ""),
}
_WORD = re.compile(r"(?<!\S)[^\W\d]+(?=[.,:;!]?(?:\s|$))")  # not the URL or the number that a notice may quote
_WORDS_COMPARED = 10
_WEB_FILTER = re.compile(r"\b(web|content|url|internet) ?filter", re.IGNORECASE)


def is_evidence(result: ProbeResult) -> bool:
    """Whether the result says anything of the network, which a malformed URL or a listed file does not."""
    evidence, reason = result.verdict.evidence, result.verdict.reason
    return bool(result.no_response or evidence.status or (evidence.exchanges and reason in _WITHOUT_STATUS))


def symptom_of(result: ProbeResult, expectation: Expectation) -> Symptom | None:
    """None for an answer that only the host itself can have given. Any page may be a web filter's notice."""
    verdict = result.verdict
    if result.no_response or not verdict.evidence.status:
        return _WITHOUT_STATUS.get(verdict.reason, SILENCE)
    is_data = verdict.outcome is Outcome.OK and expectation is not Expectation.PAGE and not verdict.notes
    if is_data or verdict.evidence.status in STATUSES_OF_LIFE:
        return None
    words = _WORD.findall(verdict.evidence.excerpt)[:_WORDS_COMPARED]
    return "answer with one same page", " ".join([str(verdict.evidence.status), *words])


def names_web_filter(symptom: Symptom) -> bool:
    return bool(_WEB_FILTER.search(symptom[1]))


def symptom_of_robots(result: ProbeResult) -> Symptom | None:
    """Many hosts have one same robots.txt, which starts with a comment or a rule, unlike any notice."""
    excerpt = result.verdict.evidence.excerpt.lower()
    return None if excerpt.startswith(("#", "user-agent", "sitemap")) else symptom_of(result, Expectation.PAGE)
