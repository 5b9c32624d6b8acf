"""ArcGIS Hub's pages and exports. An export is built on request, and a site allows one request a minute."""

import re
from urllib.parse import unquote

from linkhealth.domain.urls import with_query
from linkhealth.net.visit import Visit
from linkhealth.probes.base import NotApplicable
from linkhealth.probes.platform_api import Item, NoApi, get_json, ids_in, is_gone, is_private, platform_probe

_NAME = "ArcGIS Hub"
# A dataset is an item, an item's layer (id_0), or a slug (organisation::name).
_DATASET = re.compile(
    r"(https?://[^/?#]+)/(?:datasets|maps|documents|content|apps|api/v3/datasets(?=/[^/]+/downloads/))/"
    r"([0-9a-f]{32}(?:_\d+)?|[\w-]+(?:::|%3[Aa]%3[Aa])[\w%-]+)"
    r"(?:\.\w+|/(?:about|explore|api|data|downloads/data)?)?(?:$|[?#])"
)
_EXPORT = re.compile(r"(https?://[^/?#]+)/api/download/v1/items/([0-9a-f]{32})/\w+(?:\?(?:.*&)?layers=(\d+)(?:&|$))?")
_FEW_FIELDS = {"fields[datasets]": "slug"}


def _item_of(url: str) -> Item | None:
    if found := _EXPORT.match(url):
        return Item(found[1], "_".join(filter(None, found.group(2, 3))))
    found = _DATASET.match(url)
    return Item(found[1], unquote(found[2])) if found else None


async def _check(visit: Visit, item: Item) -> None:
    api = f"{item.site}/api/v3/datasets"
    url = with_query(api, {"filter[slug]": item.id}) if "::" in item.id else f"{api}/{item.id}"
    response, answer = await get_json(visit, with_query(url, _FEW_FIELDS))
    data = answer.get("data")
    if any(re.match("[0-9a-f]{32}", found) for found in ids_in(data if "::" in item.id else [data])):
        return
    if data == []:  # a slug may have been changed, and the old one still be served
        raise NotApplicable
    if not isinstance(answer.get("errors"), list):
        raise NoApi
    if response.status_code == 404:
        await _require_hub(visit.branch(), item.site)
        raise is_gone(_NAME)
    raise is_private(_NAME) if response.status_code in (401, 403) else NotApplicable


async def _require_hub(visit: Visit, site: str) -> None:
    """Other sites have such paths and such errors too. Only Hub lists its datasets at this one."""
    known = visit.network.per_run(_known_hubs)
    if site not in known:
        _, answer = await get_json(visit, with_query(f"{site}/api/v3/datasets", {"page[size]": 1, **_FEW_FIELDS}))
        if not isinstance(answer.get("data"), list):
            raise NoApi
        known.add(site)


async def _search(visit: Visit, site: str, ids: list[str]) -> set[str]:
    if not (ids := [found for found in ids if "::" not in found]):
        return set()
    query = {"filter[id]": f"any({','.join(ids)})", "page[size]": len(ids), **_FEW_FIELDS}
    _, answer = await get_json(visit, with_query(f"{site}/api/v3/datasets", query))
    if found := ids_in(answer.get("data")):
        visit.network.per_run(_known_hubs).add(site)
    return found


def _known_hubs(_: object) -> set[str]:
    return set()


ARCGIS_HUB = platform_probe(_NAME, _item_of, _check, _search)
