"""What the probes of platforms share: asking an API that may not be there, about items that several links name."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from linkhealth.detect import formats
from linkhealth.domain.enums import Expectation, Outcome, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Target
from linkhealth.net.errors import CheckError
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.visit import Visit
from linkhealth.probes.base import Job, NotApplicable, Probe, Results
from linkhealth.probes.results import conclude, ok_result

_JSON = RequestOptions("application/json", 2_000_000)
_FEWEST_TO_SEARCH = 3  # a search may miss some, so for fewer items it saves nothing
_MOST_LINKS = 200
_IDS_PER_SEARCH = 50  # so that the URL stays within 2 KB


class NoApi(NotApplicable):
    """The answer is not the platform's, so its API is not asked again in this run."""


@dataclass(frozen=True, slots=True)
class Item:
    site: str  # the URL under which the platform is installed
    id: str


async def get_json(visit: Visit, url: str) -> tuple[Response, dict[str, Any]]:
    """The response, and its JSON object or an empty one. A server in trouble is not asked for the link as well."""
    try:
        response = await visit.get(url, _JSON)
    except CheckError as error:
        if error.reason is Reason.TIMEOUT:
            raise
        raise NotApplicable from None
    if response.reason and response.reason.outcome is Outcome.UNDETERMINED:
        raise CheckError(response.reason)
    if response.status_code >= 500:
        raise NotApplicable
    return response, formats.json_object(response) or {}


def is_gone(platform: str) -> CheckError:
    return CheckError(Reason.NOT_FOUND, message("platform_lacks_item", platform=platform))


def is_private(platform: str) -> CheckError:
    return CheckError(Reason.NEEDS_LOGIN, message("platform_item_private", platform=platform))


def platform_probe(
    name: str,
    item_of: Callable[[str], Item | None],
    check: Callable[[Visit, Item], Awaitable[None]],
    search: Callable[[Visit, str, list[str]], Awaitable[Collection[str]]] | None = None,
) -> Probe:
    """A probe that runs `check` once for all the links to an item.

    `search` gives those of a site's ids that one request finds. A search index lags, so the rest go to `check`.
    """
    notes = (message("platform_has_item", platform=name),)

    def takes(target: Target) -> bool:
        is_plain = target.protocol is Protocol.HTTP and target.expectation is not Expectation.PICTURE
        return is_plain and bool(item_of(target.url))

    def job_key(target: Target) -> object:
        item = item_of(target.url)
        return item.site if item and search else item

    async def check_item(visit: Visit, item: Item) -> Notes:
        await check(visit, item)
        return notes

    async def check_job(visit: Visit, job: Job) -> Results:
        indexes: dict[Item, list[int]] = {}
        for index, probe_input in enumerate(job):
            if item := item_of(probe_input.target.url):
                indexes.setdefault(item, []).append(index)
        items, absent = list(indexes), visit.network.per_run(_sites_without_api)
        api = name, items[0].site, visit.account is not None
        for start in range(0, len(items), _IDS_PER_SEARCH):
            some, searching = items[start : start + _IDS_PER_SEARCH], visit.branch()
            found: Collection[str] = ()
            if search and len(some) >= _FEWEST_TO_SEARCH and api not in absent:
                with suppress(CheckError, NotApplicable):
                    found = await search(searching, some[0].site, [item.id for item in some])
            for item in sorted(some, key=lambda item: item.id not in found):
                if api in absent:
                    return
                try:
                    if item.id in found:
                        result = ok_result(notes, searching.evidence())
                    else:
                        branch = visit.branch()
                        result = await conclude(branch, check_item(branch, item))
                except NotApplicable as why:
                    if isinstance(why, NoApi):
                        absent.add(api)
                    continue
                for index in indexes[item]:
                    yield index, result

    return Probe(takes, check_job, job_key, _MOST_LINKS)


def ids_in(entries: object) -> set[str]:
    """The `id` of each object in a JSON list."""
    return (
        {str(entry.get("id")) for entry in entries if isinstance(entry, dict)} if isinstance(entries, list) else set()
    )


def _sites_without_api(_: Network) -> set[tuple[str, str, bool]]:
    return set()
