"""Socrata's exports, which are built on request. The dataset's metadata answers for all its formats."""

import re

from linkhealth.net.visit import Visit
from linkhealth.probes.platform_api import Item, NoApi, get_json, is_gone, is_private, platform_probe

_NAME = "Socrata"
_ID = r"([a-z0-9]{4}-[a-z0-9]{4})"
_EXPORT = re.compile(
    rf"(https?://[^/?#]+)/(?:api/(?:v3/)?views/{_ID}/(?:rows|columns|export|query)\.\w+|api/geospatial/{_ID}"
    rf"|resource/{_ID}\.(?:csv|json|geojson|xml|rdf))(?:$|\?)"
)


def _item_of(url: str) -> Item | None:
    found = _EXPORT.match(url)
    return Item(found[1], found[found.lastindex or 0]) if found else None


async def _check(visit: Visit, item: Item) -> None:
    response, answer = await get_json(visit, f"{item.site}/api/views/{item.id}.json")
    if not response.reason and (answer.get("id") or (not response.is_whole and response.content.startswith(b"{"))):
        return
    if answer.get("error") is not True:
        raise NoApi
    if response.status_code == 404:
        raise is_gone(_NAME)
    raise is_private(_NAME) if response.status_code in (401, 403) else NoApi


SOCRATA = platform_probe(_NAME, _item_of, _check)
