"""Downloads and pictures, judged by their first bytes."""

import codecs
import re

from linkhealth.detect import formats, phrases
from linkhealth.domain import file_types
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError, HostPaused, HostUnreachable
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.base import PLAIN_DOWNLOAD, Probe
from linkhealth.probes.pages import plain_link
from linkhealth.probes.results import error_from_text, require_success
from linkhealth.probes.soft_404 import PAGE, Soft404Detector

_RANGED = RequestOptions(limit=FIRST_BYTES, ranged=True)
_PLAIN = RequestOptions(limit=FIRST_BYTES)
_ENCODINGS = ("content-encoding", "x-goog-stored-content-encoding")
_NEED_NO_CONFIRMING = (Reason.NEEDS_LOGIN, Reason.THROTTLED)


async def probe_download(visit: Visit, target: Target) -> Notes:
    if target.protocol is Protocol.OTHER:
        raise CheckError(Reason.UNSUPPORTED_SCHEME)
    url, is_picture = target.url, target.expectation is Expectation.PICTURE
    parsed = ParsedUrl.parse(url)
    response = require_success(await _first_bytes(visit, url, parsed))
    if response.status_code == 202:
        return (message("file_being_built"),)
    if response.is_part_of_page:
        response = require_success(await visit.get(url, PAGE))
    if response.is_bodiless:
        return ()
    extension = formats.promised_extension(parsed.path)
    if not response.is_html:
        return _judge_bytes(response, extension, is_picture)
    if extension in ("xls", "doc") and "html" not in response.headers.get("content-type", ""):
        return (message("html_export"),)
    if is_picture or (extension and not _is_viewer_of(response, formats.file_name(parsed.path))):
        raise CheckError(Reason.WRONG_CONTENT, message("page_instead_of_file"))
    notes = await visit.network.per_run(Soft404Detector).judge(visit.chain, response)
    return (*notes, message("leads_to_page"))


async def _first_bytes(visit: Visit, url: str, parsed: ParsedUrl) -> Response:
    """Some servers refuse Range or HEAD, with any status or none, so only a plain GET proves an error."""
    by_head = visit.network.settings.host_rule(parsed.host).method == "head"
    try:
        first = await (visit.get(url, _PLAIN, method="HEAD") if by_head else visit.get(url, _RANGED))
    except CheckError as error:
        if error.reason not in (Reason.CONNECTION, Reason.BAD_RESPONSE) or parsed.scheme == "ftp":
            raise
        try:
            return await visit.get(url, _PLAIN, retry=False)
        except (HostPaused, HostUnreachable):
            raise error from None
    looks_wrong = "html" in first.headers.get("content-type", "") or first.headers.get("content-length") == "0"
    if (first.status_code == 206 and not first.content) or (by_head and not first.reason and looks_wrong):
        return await visit.get(url, _PLAIN)
    if first.reason is None or first.reason in _NEED_NO_CONFIRMING:
        return first
    if first.reason.outcome is Outcome.UNDETERMINED and first.parsed_url.host in visit.network.paused_hosts:
        return first
    # A first response that was retried has used up the retries.
    return await visit.get(
        url, _PLAIN, retry=first.reason.outcome is not Outcome.UNDETERMINED and first.status_code != 500
    )


def _judge_bytes(response: Response, extension: str | None, is_picture: bool) -> Notes:
    if response.is_whole and not response.content.removeprefix(codecs.BOM_UTF8).strip():
        raise CheckError(Reason.EMPTY)
    if text := formats.error_message(response):
        raise error_from_text(text, Reason.WRONG_CONTENT)
    # A server may offer a .gz file as an encoding of its content, which we, or Google's storage, have then unpacked.
    unpacked = extension in ("gz", "tgz") and any("gzip" in response.headers.get(name, "") for name in _ENCODINGS)
    if (is_picture or extension in file_types.BINARY) and formats.is_text(response.content) and not unpacked:
        if is_picture and b"<svg" in response.content:
            return ()
        raise CheckError(
            Reason.WRONG_CONTENT,
            message("text_instead_of_format", extension=extension) if extension else message("text_instead_of_file"),
        )
    if extension and not unpacked and (found := formats.other_format(response.content, extension)):
        return (message("other_format", extension=extension, format=found),)
    return ()


def _is_viewer_of(response: Response, name: str) -> bool:
    """Whether the page shows this file, as a code host or wiki does. A wiki writes underscores as spaces."""
    named = re.compile(r"\S*" + "[ _]".join(map(re.escape, re.split("[ _]", name))), re.I)
    if not named.search(response.page.title[:500]):
        return False
    rest = [named.sub("", line[:500]).strip() for line in response.page.headlines]
    return not any(phrases.GONE_HEADLINE.are_all_of(line) or phrases.ERROR_WORD.are_all_of(line) for line in rest)


DOWNLOADS = Probe(lambda target: True, plain_link(probe_download), priority=PLAIN_DOWNLOAD)
