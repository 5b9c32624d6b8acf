"""IIIF manifests, collections and image services. They are judged by the bytes that the plain check has read."""

import re
from typing import Any

from linkhealth.detect import formats
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.response import Response

_DOCUMENT = re.compile(r"/(?:manifest(?:\.json)?|info\.json)$", re.I)  # other things have these names too
_CONTEXT = re.compile(r"iiif\.io\\?/api|shared-canvas\.org")


def is_named_like_iiif(path: str) -> bool:
    return bool(_DOCUMENT.search(path))


def may_be_faulty(response: Response) -> bool:
    """Whether the response would be a fault, if the link is IIIF. A long JSON document is no stub, and passes."""
    if response.is_bodiless or not formats.is_text(response.content):
        return False
    return response.is_html or (response.is_whole and _fault(response) is not None)


def judge(response: Response, path: str, is_declared: bool) -> None:
    """Raise the fault of a response that the record, the URL or the document itself says is IIIF."""
    is_named = is_named_like_iiif(path)
    if response.is_html:  # records also call a viewer IIIF
        if is_named and (is_declared or "iiif" in path.lower()):
            raise CheckError(Reason.SERVICE_ERROR, message("page_instead_of_json"))
        return
    is_stub = formats.json_object(response) == {}
    is_iiif = is_declared or (is_named and ("iiif" in path.lower() or is_stub or _CONTEXT.search(response.text)))
    if is_iiif and (fault := _fault(response)):
        raise fault


def _fault(response: Response) -> CheckError | None:
    document: dict[str, Any] = formats.json_object(response) or {}
    if "width" in document and "height" in document:  # an image service
        return None
    kind = str(document.get("type") or document.get("@type") or "").removeprefix("sc:")
    if kind == "Manifest":
        sequences = document.get("sequences")
        has_canvas = isinstance(sequences, list) and any(isinstance(s, dict) and s.get("canvases") for s in sequences)
        shows_something = has_canvas or document.get("items") or document.get("mediaSequences")
        return None if shows_something else CheckError(Reason.EMPTY, message("manifest_empty"))
    is_other_resource = kind and _CONTEXT.search(response.text) and not kind.startswith("ImageService")
    return None if is_other_resource else CheckError(Reason.SERVICE_ERROR, message("not_iiif"))
