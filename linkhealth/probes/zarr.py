"""Zarr stores. A store is a folder or a prefix in a bucket, so only its metadata file shows that it is there."""

import re

from linkhealth.domain.enums import Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import below, pairs_of, with_pairs
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.net.visit import Visit
from linkhealth.probes.base import NotApplicable, Probe, one_by_one
from linkhealth.probes.results import require_success

_STORE = re.compile(r"[^?]*[^/]/[^/?]*\.zarr(?:/[^./?]+)*/?(?:$|\?)", re.I)  # or a group or array within it
_METADATA = ("zarr.json", ".zgroup", ".zarray", ".zmetadata")  # of version 3, then those of version 2
_IS_METADATA = re.compile(rb'\s*\{.*"(?:zarr_format|node_type|consolidated_metadata|attributes|metadata)"', re.S)
_START = RequestOptions(limit=16_384)


async def probe_zarr(visit: Visit, target: Target) -> Notes:
    """Without metadata the link's own URL is checked, which tells a lost store from a private one."""
    for name in _METADATA:
        try:
            response = await visit.get(with_pairs(below(target.url, name), pairs_of(target.url)), _START)
        except CheckError as error:
            raise error if error.no_response else NotApplicable from None
        if response.is_server_trouble:
            require_success(response)
        if not response.reason and _IS_METADATA.match(response.content):
            return (message("zarr_store"),)
    raise NotApplicable


ZARR = Probe(lambda target: target.protocol is Protocol.HTTP and bool(_STORE.match(target.url)), one_by_one(probe_zarr))
