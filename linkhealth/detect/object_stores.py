"""What the errors of S3, Google Cloud Storage and Azure Blob Storage mean. Their statuses alone mislead."""

import re
import time
from enum import Enum, auto
from urllib.parse import parse_qs

from linkhealth.detect import phrases
from linkhealth.detect.response import SniffedResponse

_CODE = re.compile(r"<Error[\s>].*?<Code>(\w+)</Code>", re.S)
_MESSAGE = re.compile(r"<Message>([^<]*)</Message>")
_BUCKET_IN_HOST = re.compile(r".+\.(?:s3[.-].*amazonaws\.com|storage\.googleapis\.com|cloudfront\.net)")
_RESTRICTED = frozenset(
    {
        # Private. Azure tells strangers that a private container does not exist; a lost blob is BlobNotFound.
        "PublicAccessNotPermitted", "NoAuthenticationInformation", "ResourceNotFound",
        # Archived.
        "BlobArchived", "BlobBeingRehydrated", "InvalidObjectState",
        # Requester pays.
        "UserProjectMissing",
    }
)  # fmt: skip


class Refusal(Enum):
    RESTRICTED = auto()  # the file is private, archived or paid for by the requester
    EXPIRED = auto()  # the URL's signature has run out
    UNEXPLAINED = auto()  # a store that hides its list says this of a private file and of a deleted one alike


def refusal_in(response: SniffedResponse, query: str) -> Refusal | None:
    """How an object store refuses the request, if that is what the response is."""
    if not 400 <= response.status_code < 500 or response.is_html:
        return None
    text = response.text[:2000]
    code = found[1] if (found := _CODE.search(text)) else response.headers.get("x-ms-error-code", "")
    if code in _RESTRICTED or phrases.STORE_WANTS_ACCOUNT.found_in(text):
        return Refusal.RESTRICTED
    if code == "ExpiredToken" or (code and phrases.SIGNATURE_EXPIRED.found_in(text)):
        return Refusal.EXPIRED
    if code != "AccessDenied":
        return None
    if _has_expired(query):  # CloudFront does not say so
        return Refusal.EXPIRED
    said = found[1] if (found := _MESSAGE.search(text)) else ""
    return Refusal.UNEXPLAINED if said.lower().strip(". ") in ("", "access denied") else None


def bucket_of(origin: str, hostname: str, path: str) -> str:
    """The URL prefix of a file's bucket. Unless the host names the bucket, the path's first folder may."""
    folder, is_in_folder, _ = path.removeprefix("/").partition("/")
    return f"{origin}/{folder}/" if is_in_folder and not _BUCKET_IN_HOST.fullmatch(hostname) else f"{origin}/"


def _has_expired(query: str) -> bool:
    parameters = parse_qs(query.removeprefix("?"))
    expires = parameters.get("Expires", [""])[0]
    return "Signature" in parameters and bool(re.fullmatch(r"[0-9]{1,12}", expires)) and int(expires) < time.time()
