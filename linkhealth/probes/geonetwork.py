"""GeoNetwork's record pages. The record is named in the fragment, which no server sees, so its API decides."""

from linkhealth.domain.targets import GEONETWORK_RECORD
from linkhealth.net.visit import Visit
from linkhealth.probes.platform_api import Item, NoApi, get_json, is_gone, is_private, platform_probe

_NAME = "GeoNetwork"


def _item_of(url: str) -> Item | None:
    found = GEONETWORK_RECORD.match(url) if "#" in url else None
    return Item(found[1], found[2]) if found else None


async def _check(visit: Visit, item: Item) -> None:
    response, answer = await get_json(visit, f"{item.site}/api/records/{item.id}?increasePopularity=false")
    if answer.get("code") == "resource_not_found":
        raise is_gone(_NAME)
    if answer.get("code") == "forbidden":
        raise is_private(_NAME)
    if response.reason or response.is_html or not response.content.lstrip().startswith((b"{", b"<")):
        raise NoApi


GEONETWORK = platform_probe(_NAME, _item_of, _check)
