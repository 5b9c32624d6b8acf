"""What a URL's extension promises, and what the first bytes of a response are."""

import codecs
import json
import re
from functools import lru_cache
from urllib.parse import unquote

import puremagic

from linkhealth.detect import phrases
from linkhealth.detect.response import SniffedResponse
from linkhealth.detect.walls import states_gone
from linkhealth.domain.file_types import BINARY, TEXT_OR_BINARY, extension_of
from linkhealth.domain.messages import Text, message
from linkhealth.domain.urls import last_segment

_UNMISTAKABLE = frozenset({"zip", "pdf", "png", "gif", "gz", "7z", "csv", "json", "geojson", "xml", "gml"})
_ERROR_FIELDS = frozenset(
    """error errors exception success ok status statuscode status_code code errorcode error_code message msg detail
    details description error_description reason title type instance timestamp time path url help id requestid
    request_id traceid trace_id trace stack stacktrace messages""".split()
)
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # the WHATWG's binary data bytes
_XML_ERROR = re.compile(
    rb"\s*(?:<\?.*?\?>\s*|<!.*?>\s*)*+<(?:\w+:)?(?:(?:Service)?ExceptionReport|(?:[Aa]pi|Service)?[Ee]rror)[\s>]", re.S
)
# THREDDS puts a dataset's file name after each of its services, of which only fileServer sends the file.
_VIEW_OF_DATASET = re.compile(r"/thredds/(?:iso|ncml|uddc|ncss|dodsC|dap4|cdmremote|catalog)/")
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n|(?:(?:\.\./)*\.git)?/annex/objects/"
)
_JSON_FORMATS = ("json", "geojson", "topojson", "jsonld")
_XML_FORMATS = ("xml", "gml", "kml", "gpx", "xsd", "sld")
_JSON_SCALAR = re.compile(rb'(?:".*|-?[\d.eE+-]+|true|false|null)\s*', re.S)
_DELIMITER = re.compile(r"[\t|]|[,;]\S|[,;].*[,;]")  # of a table's header, as opposed to a sentence's comma
_MOST_LINES = 3
_LONGEST_MESSAGE = 200


def file_name(path: str) -> str:
    return unquote(last_segment(path).partition(";")[0]).strip()


def promised_extension(path: str) -> str | None:
    extension = extension_of(file_name(path))
    is_promise = (extension in BINARY or extension in TEXT_OR_BINARY) and not _VIEW_OF_DATASET.search(path)
    return extension if is_promise else None


def is_text(head: bytes) -> bool:
    return not _NOT_IN_TEXT.search(head) and b"%PDF-" not in head[:1024]


def other_format(head: bytes, extension: str) -> str | None:
    """The name of the binary format that the bytes have, if that is plainly not the one promised."""
    if extension not in _UNMISTAKABLE or is_text(head):
        return None
    known = _signatures(head[:8])
    if not known or f".{extension}" in known:
        return None
    return known.get(".zip") or next(iter(known.values()))


@lru_cache(1000)
def _signatures(start: bytes) -> dict[str, str]:
    try:
        return {found.extension: found.name for found in puremagic.magic_string(start) if len(found.byte_match) > 2}
    except (puremagic.PureError, ValueError):
        return {}


def error_message(response: SniffedResponse) -> Text | None:
    """The error's text, if the whole response is an error document rather than data."""
    head = response.content.removeprefix(codecs.BOM_UTF8)
    if _XML_ERROR.match(head):
        return " ".join(re.sub(r"<[^<>]*>", " ", response.text[:2000]).split())[:_LONGEST_MESSAGE] or message(
            "error_report"
        )
    if _POINTER.match(head):
        return message("lfs_pointer")
    if phrases.SCRIPT_CRASH.start(start := head[:_LONGEST_MESSAGE].decode(errors="replace").lstrip()):
        return " ".join(start.split())
    if not response.is_whole or not is_text(head):
        return None
    text = response.text.lstrip("\ufeff").strip()
    if text.startswith("{"):
        return " ".join(text.split())[:_LONGEST_MESSAGE] if is_json_error(json_object(response)) else None
    first, *more = text.splitlines() or [""]
    is_table = more and re.search(r"[,;\t|]", first)
    if len(text) > _LONGEST_MESSAGE or is_table or text.startswith(("[", "<")):
        return None
    is_message = states_gone(first) or phrases.GONE_HEADLINE.are_all_of(first) or re.match(r"(?i)error:|404$", first)
    is_sentence = not _DELIMITER.search(first) and len(more) < _MOST_LINES
    return " ".join(text.split()) if is_message or (is_sentence and _tells_of_error(first)) else None


def _tells_of_error(line: str) -> bool:
    return phrases.ERROR_SENTENCE.found_in(line) or phrases.BAD_MOMENT.found_in(line)


def starts_as(extension: str | None, response: SniffedResponse) -> bool:
    """Whether text starts as its format must. Formats that may start with anything always do."""
    start = response.content.removeprefix(codecs.BOM_UTF8).lstrip()
    if not start or not is_text(start):
        return True
    if extension in _XML_FORMATS:
        return start.startswith(b"<")
    if extension in _JSON_FORMATS:
        return start.startswith((b"{", b"[")) or (extension == "json" and bool(_JSON_SCALAR.fullmatch(start)))
    return True


def json_object(response: SniffedResponse) -> dict[str, object] | None:
    try:
        value = json.loads(response.text.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def is_json_error(document: dict[str, object] | None) -> bool:
    """Data may have a field named "error" too, so the document must hold nothing but the talk of errors."""
    if not document:
        return False
    fields = {name.lower(): value for name, value in document.items()}
    if fields.get("error") is True and "message" in fields:
        return True
    if any(value for name, value in fields.items() if name not in _ERROR_FIELDS):
        return False
    status = str(fields.get("status") or fields.get("statuscode") or ("message" in fields and fields.get("code")))
    said = " ".join(str(fields.get(name, "")) for name in ("message", "detail", "description")).strip()
    error = fields.get("error") or fields.get("errors") or fields.get("exception")
    return bool(
        isinstance(error, str | dict | list) or error is True or fields.get("success") is False
        or re.fullmatch(r"error|fail\w*|[45]\d\d|not_?found", status, re.I)
        or phrases.GONE.found_in(said) or phrases.GONE_HEADLINE.are_all_of(said)
    )  # fmt: skip
