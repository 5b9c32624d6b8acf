"""Checks a link again with its host's credentials, if the public is refused it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from linkhealth.domain.enums import Outcome
from linkhealth.domain.masking import MASK
from linkhealth.domain.messages import Message, Text, map_strings, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.rewrites import origin_of
from linkhealth.domain.targets import Target
from linkhealth.errors import InputError
from linkhealth.net.credentials import HostAccount
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.url import ParsedUrl
from linkhealth.probes.base import Job, Results
from linkhealth.probes.lookups import Lookups
from linkhealth.probes.neighbours import MOST_NEIGHBOURS, Neighbours
from linkhealth.probes.results import ProbeInput, ProbeResult, error_result

# Many servers hide what is private, behind a 404, an error, or a list that leaves it out.
_MAY_BE_PRIVATE = (
    Reason.NEEDS_LOGIN, Reason.BLOCKED, Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SOFT_404, Reason.WRONG_CONTENT,
    Reason.WITHDRAWN_ACCESS, Reason.SERVICE_ERROR, Reason.LAYER_MISSING, Reason.LISTED_FILES_GONE, Reason.NO_SAMPLE,
)  # fmt: skip
# Some servers crash on an expired token.
_MAY_BE_EXPIRED = (*_MAY_BE_PRIVATE, Reason.SERVER_ERROR)
_ABSENT = (Reason.NOT_FOUND, Reason.LAYER_MISSING, Reason.LISTED_FILES_GONE)
_PUBLIC_IS_REFUSED = message("public_is_refused")

_Check = Callable[[HostAccount | None, Job], Results]


async def with_account(network: Network, check: _Check, job: Job) -> Results:
    """Every link is first checked as the public sees it, so what needs the account is known to be restricted."""
    settings = network.settings
    rule = settings.host_rule(job[0].target.host) if settings.hosts and job else None
    refused: dict[str, dict[int, ProbeResult]] = {}  # by origin
    async for index, result in check(None, job):
        lookups = job[index].lookups
        if result.verdict.reason not in _MAY_BE_PRIVATE or not job[index].may_use_account:
            yield index, result
        elif rule and rule.has_account:
            refused.setdefault(ParsedUrl.parse(job[index].target.url).origin, {})[index] = result
        elif await lookups.was_restricted() and await _may_be_shut_out(result, result, lookups):
            yield index, _needs_login(message("account_missing"), result)
        else:
            yield index, result
    for origin, public in refused.items():
        assert rule
        try:
            account = HostAccount(rule, ParsedUrl.parse(origin), settings.crawl.allow_networks)
        except InputError as error:
            for index, result in public.items():
                unusable = _needs_login(message("account_unusable", problem=str(error)), result)
                yield index, result if await _needs_no_account(result, job[index].lookups) else unusable
            continue
        indexes = list(public)
        async for position, result in check(account, [job[index] for index in indexes]):
            index = indexes[position]
            result = _explained(_without_secrets(result, account), public[index], account)
            if result.verdict.restricted:
                network.per_run(Neighbours).note_working(job[index].target.host)
            elif result.verdict.outcome is Outcome.UNVERIFIABLE:
                result = public[index] if await _needs_no_account(public[index], job[index].lookups) else result
            elif await _may_be_shut_out(public[index], result, job[index].lookups):
                is_in_doubt = await _is_account_in_doubt(network, check, job[index])
                result = _needs_login(message("account_in_doubt"), result) if is_in_doubt else result
            yield index, result


async def _may_be_shut_out(public: ProbeResult, final: ProbeResult, lookups: Lookups) -> bool:
    """Whether a failure may only mean that we were not let in. A host that refuses strangers openly hides nothing."""
    reason = final.verdict.reason
    if final.verdict.outcome is not Outcome.FAILED or reason not in _MAY_BE_EXPIRED:
        return False
    if reason is not public.verdict.reason:  # an error that only the account gets may be about the account
        return reason not in _ABSENT
    if last_ok := await lookups.last_ok():  # a store's same refusal is `withdrawn_access` once we have had the file
        return _PUBLIC_IS_REFUSED not in last_ok.notes or reason is Reason.WITHDRAWN_ACCESS
    return not await lookups.has_failed_with(reason)  # a loss that has outlasted its history stands


async def _needs_no_account(public: ProbeResult, lookups: Lookups) -> bool:
    """Whether the public's failure stands although the account cannot confirm it."""
    if public.verdict.outcome is not Outcome.FAILED:
        return False
    if await _was_public(lookups):
        return True
    # Until the account has opened a link, the host's earlier failures may all be of hidden ones.
    has_opened_any = await lookups.was_restricted() or bool(await lookups.other_restricted(1))
    return has_opened_any and not await _may_be_shut_out(public, public, lookups)


async def _was_public(lookups: Lookups) -> bool:
    """A layer may have been ok without ever being fetched."""
    return not await lookups.was_restricted() and (await lookups.was_served() or bool(await lookups.last_ok()))


async def _is_account_in_doubt(network: Network, check: _Check, probe_input: ProbeInput) -> bool:
    """Whether the link may be private, while the account opens no other link of its host."""
    lookups = probe_input.lookups
    others = partial(lookups.other_restricted, MOST_NEIGHBOURS)

    async def is_opened(target: Target) -> bool:
        """A link that has become public shows nothing. The input has no history, so it tries no neighbours itself."""
        return any([found.verdict.restricted async for _, found in with_account(network, check, [ProbeInput(target)])])

    if await _was_public(lookups) or not (await lookups.was_restricted() or await others()):
        return False
    return not await network.per_run(Neighbours).any_works(probe_input.target.host, others, is_opened)


def _needs_login(detail: Message, result: ProbeResult) -> ProbeResult:
    return error_result(CheckError(Reason.NEEDS_LOGIN, detail), result.verdict.evidence)


def _explained(signed_in: ProbeResult, public: ProbeResult, account: HostAccount) -> ProbeResult:
    verdict = signed_in.verdict
    if verdict.outcome is Outcome.OK:
        refusal = (_PUBLIC_IS_REFUSED,) if public.verdict.reason in (Reason.NEEDS_LOGIN, Reason.BLOCKED) else ()
        return signed_in.amended(restricted=True, notes=(message("works_with_account"), *refusal, *verdict.notes))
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
