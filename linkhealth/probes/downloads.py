"""Downloads and pictures, judged by their first bytes. A ZIP file is judged by its last."""

import codecs
import re

from linkhealth.detect import formats, phrases, zip_files
from linkhealth.domain import file_types
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.messages import Notes, declare_messages, message
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError, HostPaused, HostUnreachable
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.base import PLAIN_DOWNLOAD, Probe
from linkhealth.probes.fingerprints import has_last_bytes
from linkhealth.probes.pages import plain_link
from linkhealth.probes.results import error_from_text, require_success
from linkhealth.probes.soft_404 import PAGE, Soft404Detector

_RANGED = RequestOptions(limit=FIRST_BYTES, ranged=True)
_LAST = RequestOptions(limit=FIRST_BYTES, ranged=True, from_end=True)
_LONGEST_END = RequestOptions(limit=zip_files.LONGEST_END, ranged=True, from_end=True)
_PLAIN = RequestOptions(limit=FIRST_BYTES)
_ENCODINGS = ("content-encoding", "x-goog-stored-content-encoding")
_NEED_NO_CONFIRMING = (Reason.NEEDS_LOGIN, Reason.THROTTLED)
_READ_IN_PARTS = re.compile(
    r"(?:\.(?:pmtiles|fgb|(?:geo)?parquet|copc\.laz|cog)|[/_.-]cogs?(?:[/_.-].*)?\.tiff?)$", re.I
)

declare_messages(
    zip_without_end="The ZIP file lacks the directory that ends one.",
    zip_without_members="The ZIP file has no members.",
    no_features="The file has no features.",
)


async def probe_download(visit: Visit, target: Target) -> Notes:
    if target.protocol is Protocol.OTHER:
        raise CheckError(Reason.UNSUPPORTED_SCHEME)
    parsed = ParsedUrl.parse(target.url)
    is_zip = formats.promised_extension(parsed.path) in zip_files.EXTENSIONS
    response = require_success(await _some_bytes(visit, target.url, parsed, _LAST if is_zip else _RANGED))
    if is_zip and response.status_code == 206 and not response.is_whole:
        notes = await _judge_part_of_zip(visit, target, response)
    else:
        notes = await _judge_start(visit, target, response)
    return (*notes, *_notices(visit))


async def _judge_part_of_zip(visit: Visit, target: Target, part: Response) -> Notes:
    """A right ending shows that the file is whole. Only a wrong one costs more requests."""
    if not has_last_bytes(part):  # the server has misread the range
        is_start = " 0-" in part.headers.get("content-range", "")
        return await _judge_start(visit, target, part if is_start else await visit.get(target.url, _PLAIN))
    if not zip_files.read_end(part.content):
        start = await visit.get(target.url, _RANGED)
        notes = await _judge_start(visit, target, start)
        if not start.content.startswith(zip_files.START):
            return notes
        part = await visit.get(target.url, _LONGEST_END)  # a long comment may follow the directory
        if not has_last_bytes(part):
            return notes
    _require_members(part.content)
    return ()


def _require_members(last_bytes: bytes) -> None:
    if not (end := zip_files.read_end(last_bytes)):
        raise CheckError(Reason.DAMAGED, message("zip_without_end"))
    if not end.members:
        raise CheckError(Reason.EMPTY, message("zip_without_members"))


def _notices(visit: Visit) -> Notes:
    if not (response := visit.response) or response.is_html:
        return ()
    found = []
    if visit.chain[0].scheme == "https" and response.parsed_url.scheme == "http":
        found.append(Notice.MIXED_CONTENT.message())
    is_unranged = response.status_code == 200 and not (response.is_whole or response.is_bodiless)
    if is_unranged and _READ_IN_PARTS.search(visit.chain[0].path):
        found.append(Notice.NO_RANGE.message())
    return tuple(found)


async def _judge_start(visit: Visit, target: Target, response: Response) -> Notes:
    url, is_picture, parsed = target.url, target.expectation is Expectation.PICTURE, visit.chain[0]
    require_success(response)
    if response.status_code == 202:
        return (message("file_being_built"),)
    if response.is_part_of_page:
        response = require_success(await visit.get(url, PAGE))
    if response.is_bodiless:
        return ()
    extension = formats.promised_extension(parsed.path)
    if not response.is_html:
        if response.is_whole and extension:
            _require_content(response, extension, is_query=bool(parsed.query))
        return _judge_bytes(response, extension, is_picture)
    if extension in ("xls", "doc") and "html" not in response.headers.get("content-type", ""):
        return (message("html_export"),)
    if is_picture or (extension and not _is_viewer_of(response, formats.file_name(parsed.path))):
        raise CheckError(Reason.WRONG_CONTENT, message("page_instead_of_file"))
    notes = await Soft404Detector(visit).judge(response)
    return (*notes, message("leads_to_page"))


def _require_content(whole: Response, extension: str, is_query: bool) -> None:
    """A query that finds nothing today still works."""
    if extension in zip_files.EXTENSIONS and whole.content.startswith((zip_files.START, zip_files.END)):
        _require_members(whole.content)
    if extension == "geojson" and not is_query and (formats.json_object(whole) or {}).get("features") == []:
        raise CheckError(Reason.EMPTY, message("no_features"))


async def _some_bytes(visit: Visit, url: str, parsed: ParsedUrl, ranged: RequestOptions) -> Response:
    """Some servers refuse Range or HEAD, with any status or none, so only a plain GET proves an error."""
    by_head = visit.network.settings.host_rule(parsed.host).method == "head"
    try:
        first = await (visit.get(url, _PLAIN, method="HEAD") if by_head else visit.get(url, ranged))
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
    if first.reason is Reason.NOT_FOUND and not by_head and visit.network.honours_range(first.parsed_url):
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
    if extension and not formats.starts_as(extension, response):
        raise CheckError(Reason.WRONG_CONTENT, message("does_not_start_as", extension=extension))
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
