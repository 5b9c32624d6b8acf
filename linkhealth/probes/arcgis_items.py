"""Items of ArcGIS Online and Enterprise. Their pages and apps are one script for any id, so the sharing API decides."""

import re

from linkhealth.domain.urls import with_query
from linkhealth.net.visit import Visit
from linkhealth.probes.base import NotApplicable
from linkhealth.probes.platform_api import Item, NoApi, get_json, ids_in, is_gone, is_private, platform_probe

_NAME = "ArcGIS"
_PAGE = re.compile(
    r"(https?://[^/?#]+(?:/[^/?#]+)??)/(?:home|apps)/"
    r"(?:[^?#]*\?(?:[^#]*&)?(?:id|appid|webmap|webscene|layers)=|(?:dashboards|storymaps/stories)/)"
    r"([0-9a-f]{32})(?:$|[&/?#])"
)


def _item_of(url: str) -> Item | None:
    found = _PAGE.match(url)
    return Item(found[1], found[2]) if found else None


async def _check(visit: Visit, item: Item) -> None:
    _, answer = await get_json(visit, f"{item.site}/sharing/rest/content/items/{item.id}?f=json")
    if answer.get("id") == item.id:
        return
    if not isinstance(error := answer.get("error"), dict):
        raise NoApi
    if error.get("messageCode") == "CONT_0001":
        raise is_gone(_NAME)
    raise is_private(_NAME) if error.get("code") in (403, 498, 499) else NotApplicable


async def _search(visit: Visit, site: str, ids: list[str]) -> set[str]:
    query = {"f": "json", "num": len(ids), "q": f"id:({' OR '.join(ids)})"}
    _, answer = await get_json(visit, with_query(f"{site}/sharing/rest/search", query))
    return ids_in(answer.get("results"))


ARCGIS_ITEMS = platform_probe(_NAME, _item_of, _check, _search)
