"""Items of DSpace 7 and later, whose pages are made by a script from the REST API."""

import re

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.visit import Visit
from linkhealth.probes.base import NotApplicable
from linkhealth.probes.platform_api import Item, NoApi, get_json, is_gone, is_private, platform_probe

_NAME = "DSpace"
_PAGE = re.compile(
    r"(https?://[^/?#]+)/(?:items|entities/\w+)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/full)?/?(?:$|[?#])"
)


def _item_of(url: str) -> Item | None:
    found = _PAGE.match(url)
    return Item(found[1], found[2]) if found else None


async def _check(visit: Visit, item: Item) -> None:
    response, answer = await get_json(visit, f"{item.site}/server/api/core/items/{item.id}")
    if answer.get("uuid") == item.id:
        if answer.get("withdrawn"):
            raise CheckError(Reason.NOT_FOUND, message("tombstone"))
        return
    if not answer:
        raise NoApi
    # Its errors are those of any Spring application, so the API's root must say that this is DSpace.
    _, root = await get_json(visit.branch(), f"{item.site}/server/api")
    if not any(name.startswith("dspace") for name in root):
        raise NoApi
    if response.status_code == 404:
        raise is_gone(_NAME)
    raise is_private(_NAME) if response.status_code in (401, 403) else NotApplicable


DSPACE = platform_probe(_NAME, _item_of, _check)
