"""Checks a link again with its host's credentials, if the public is refused it."""

from collections.abc import Callable
from dataclasses import replace

from linkhealth.domain.enums import Outcome
from linkhealth.domain.masking import MASK
from linkhealth.domain.messages import Message, Text, map_strings, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.rewrites import origin_of
from linkhealth.errors import InputError
from linkhealth.net.credentials import HostAccount
from linkhealth.net.errors import CheckError
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.base import Job, Results
from linkhealth.probes.results import ProbeResult, error_result
from linkhealth.settings import Settings

# Many servers hide what is private, behind a 404, an error, or a list that leaves it out.
_MAY_BE_PRIVATE = (
    Reason.NEEDS_LOGIN, Reason.BLOCKED, Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SOFT_404, Reason.WRONG_CONTENT,
    Reason.WITHDRAWN_ACCESS, Reason.SERVICE_ERROR, Reason.LAYER_MISSING, Reason.LISTED_FILES_GONE, Reason.NO_SAMPLE,
)  # fmt: skip


async def with_account(settings: Settings, check: Callable[[HostAccount | None, Job], Results], job: Job) -> Results:
    """Every link is first checked as the public sees it, so what needs the account is known to be restricted."""
    rule = settings.host_rule(job[0].target.host) if settings.hosts and job else None
    refused: dict[str, dict[int, ProbeResult]] = {}  # by origin
    async for index, result in check(None, job):
        if rule and rule.has_account and job[index].may_use_account and result.verdict.reason in _MAY_BE_PRIVATE:
            refused.setdefault(ParsedUrl.parse(job[index].target.url).origin, {})[index] = result
        else:
            yield index, result
    for origin, public in refused.items():
        assert rule
        try:
            account = HostAccount(rule, ParsedUrl.parse(origin), settings.crawl.allow_networks)
        except InputError as error:
            unusable = CheckError(Reason.NEEDS_LOGIN, message("account_unusable", problem=str(error)))
            for index, result in public.items():
                yield index, error_result(unusable, result.verdict.evidence)
            continue
        indexes = list(public)
        async for position, result in check(account, [job[index] for index in indexes]):
            yield indexes[position], _explained(_without_secrets(result, account), account)


def _explained(signed_in: ProbeResult, account: HostAccount) -> ProbeResult:
    verdict = signed_in.verdict
    if verdict.outcome is Outcome.OK:
        return signed_in.amended(restricted=True, notes=(message("works_with_account"), *verdict.notes))
    if verdict.reason is Reason.NEEDS_LOGIN:
        detail = message("account_refused") if account.was_sent else message("account_needs_https")
        return signed_in.amended(detail=detail)
    return signed_in


def _without_secrets(result: ProbeResult, account: HostAccount) -> ProbeResult:
    """What only the account may see is not kept, and a server may repeat what it was sent."""
    verdict = result.verdict
    exchanges, was_redirected = [], False
    for each in verdict.evidence.exchanges:  # a redirect may lead to a URL that opens the file to whoever has it
        url = f"{origin_of(each.url)}/{MASK}" if was_redirected else account.hidden_in(each.url)
        exchanges.append(replace(each, url=url))
        was_redirected |= each.status in range(300, 400)
    evidence = replace(verdict.evidence, excerpt="", exchanges=tuple(exchanges))
    detail, *notes = (map_strings(_unquoted(text), account.hidden_in) for text in (verdict.detail, *verdict.notes))
    wordless = verdict.fingerprint and replace(verdict.fingerprint, title="", name="")
    return result.amended(evidence=evidence, detail=detail, notes=tuple(notes), repair=None, fingerprint=wordless)


def _unquoted(text: Text) -> Text:
    """Our own sentence without the server's words and URLs. Plain text is all the server's."""
    if isinstance(text, str):
        return ""
    return Message(text.code, tuple((name, MASK if name in ("url", "error") else value) for name, value in text.params))
